"""Every later version must open what format 2 first stored, and give its ids. Once released, never remake these files.

The vocabularies are tiny ones of our own. The imported ones' ids were checked against their libraries.
"""

import json
from pathlib import Path

import msgspec
import pytest

import mergebook
from mergebook.errors import Gone
from mergebook.jobs import Jobs
from mergebook.store.records import ADMIN, Filters
from tests.support.database import KINDS
from tests.support.old_registries import opened
from tests.support.trainer import trainer_thread

FOLDER = Path(__file__).parent / "release_2"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.fixture(params=KINDS)
def registry(request, tmp_path):
    with opened(FOLDER, request.param, tmp_path) as registry:
        yield registry


def assert_behaves_as(model_id, tok):
    expected, texts = EXPECTED["models"][model_id], EXPECTED["texts"]
    encoded = [tok.encode(text, special="parse", add_template=True, offsets="chars") for text in texts]
    found = {"fingerprint": tok.fingerprint, "roles": tok.roles, "max_length": tok.max_length}
    found["ids"] = [each.ids for each in encoded]
    found["offsets"] = [list(map(list, each.offsets)) for each in encoded]
    found["texts"] = tok.decode_batch(found["ids"])
    if "chat" in expected:
        found["chat"] = tok.encode(messages=EXPECTED["messages"])
    if "pair" in expected:
        found["pair"] = tok.encode(texts[1], text_pair=texts[2], add_template=True).ids
    assert found == expected


def test_every_stored_model_gives_the_same_ids_spans_and_text(registry):
    reader = registry.authenticate(EXPECTED["reader_key"])
    for model_id, expected in EXPECTED["models"].items():
        record = registry.resolve(reader, model_id)
        assert (record.fingerprint, record.roles) == (expected["fingerprint"], expected["roles"])
        assert_behaves_as(model_id, mergebook.Tokenizer(registry.store.versions.definition(record)))
    assert registry.resolve(reader, "search/chat@prod").parent == "search/chat@1"
    with pytest.raises(Gone, match="is purged"):
        registry.resolve(ADMIN, "search/purged@1")


def test_usage_and_events_are_as_they_were(registry):
    assert msgspec.to_builtins(registry.store.usage.page(ADMIN, Filters()).usage) == EXPECTED["usage"]
    assert msgspec.to_builtins(registry.store.audit.page(ADMIN, Filters()).events) == EXPECTED["events"]


def test_a_queued_job_gives_the_same_model(registry):
    with trainer_thread(registry):
        record, _ = Jobs(registry).wait(ADMIN, EXPECTED["queued_job"]["id"])
    assert (record.model_id, record.fingerprint) == ("search/chat@3", EXPECTED["queued_job"]["fingerprint"])


def test_an_export_loads():
    assert_behaves_as("search/chat@2", mergebook.load(FOLDER / "chat.mergebook.json"))


def test_a_tally_trains_the_model_that_its_corpus_did():
    trained = mergebook.train(FOLDER / "superwords.tally", vocab_size=320, superwords=0.2)
    assert_behaves_as("search/superwords@1", trained)
