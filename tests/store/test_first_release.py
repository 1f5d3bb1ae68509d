"""Every version must open a registry that the first release wrote, and give its ids. Never remake these files.

The vocabularies are tiny ones of our own, of each kind that can be trained or imported.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from mergebook.errors import Gone
from mergebook.jobs import Jobs
from mergebook.store.facts import facts_of
from mergebook.store.records import ADMIN, Filters
from tests.support.database import KINDS
from tests.support.old_registries import opened
from tests.support.trainer import trainer_thread

FOLDER = Path(__file__).parent / "release_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.fixture(scope="module", params=KINDS)
def registry(request, tmp_path_factory):
    with opened(FOLDER, request.param, tmp_path_factory.mktemp("release_1")) as registry:
        yield registry


def test_the_audit_log_starts_with_what_the_first_release_noted(registry):
    store = registry.store
    noted = {("create_key", key.id, key.created_at) for key in store.keys.all()}
    for name in {model_id.partition("@")[0] for model_id in EXPECTED["models"]}:
        detail = store.catalog.describe(ADMIN, name)
        noted |= {("publish", record.model_id, record.created_at) for record in detail.versions}
        noted |= {("alias", f"{name}@{move.alias}", move.moved_at) for move in detail.history}
    assert {action for action, _, _ in noted} == {"create_key", "publish", "alias"}
    assert noted <= {(event.action, event.target, event.time) for event in store.audit.page(ADMIN, Filters()).events}


@pytest.mark.parametrize("model_id", EXPECTED["models"])
def test_a_stored_model_gives_the_same_ids_and_text(registry, model_id):
    record, tokenizer = registry.load(registry.authenticate(EXPECTED["reader_key"]), model_id)
    ids = [tokenizer.encode(text, "parse", add_template=True).tolist() for text in EXPECTED["texts"]]
    texts = [tokenizer.decode(np.array(row, np.int32)).decode() for row in ids]
    assert {"fingerprint": tokenizer.table.fingerprint, "ids": ids, "texts": texts} == EXPECTED["models"][model_id]
    assert record.fingerprint == tokenizer.table.fingerprint


@pytest.mark.parametrize("model_id", EXPECTED["models"])
def test_a_record_shows_what_a_new_one_would(registry, model_id):
    record, tokenizer = registry.load(ADMIN, model_id)
    facts = facts_of(tokenizer.definition)
    assert {name: getattr(record, name) for name in facts} == facts
    assert record.pair_template is None and record.assumed_roles == list(record.roles)


def test_a_job_queued_before_an_upgrade_gives_the_same_model_after_it(registry):
    with pytest.raises(Gone):
        registry.resolve(ADMIN, "search/queued@1")
    with trainer_thread(registry):
        record, _ = Jobs(registry).wait(ADMIN, EXPECTED["queued_job"]["id"])
    assert (record.version, record.fingerprint) == (2, EXPECTED["queued_job"]["fingerprint"])
