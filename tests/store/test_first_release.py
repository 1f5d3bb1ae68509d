"""Every version must open a registry that the first release wrote, and give its ids. Never remake these files.

The vocabularies are tiny ones of our own, of each kind that can be trained or imported.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from mergebook.errors import Gone
from mergebook.jobs import Jobs, trainer_thread
from mergebook.registry import Registry
from mergebook.settings import Settings
from mergebook.store.records import ADMIN

FOLDER = Path(__file__).parent / "release_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.fixture
def registry(tmp_path):
    shutil.copy(FOLDER / "registry.sqlite", tmp_path / "registry.db")
    return Registry(Settings(data_dir=tmp_path))


@pytest.mark.parametrize("model_id", EXPECTED["models"])
def test_a_stored_model_gives_the_same_ids_and_text(registry, model_id):
    record, tokenizer = registry.load(registry.authenticate(EXPECTED["reader_key"]), model_id)
    ids = [tokenizer.encode(text, "parse", add_template=True).tolist() for text in EXPECTED["texts"]]
    texts = [tokenizer.decode(np.array(row, np.int32)).decode() for row in ids]
    assert {"fingerprint": tokenizer.table.fingerprint, "ids": ids, "texts": texts} == EXPECTED["models"][model_id]
    assert record.fingerprint == tokenizer.table.fingerprint


def test_a_job_queued_before_an_upgrade_gives_the_same_model_after_it(registry):
    with pytest.raises(Gone):
        registry.resolve(ADMIN, "search/queued@1")
    with trainer_thread(registry):
        record, _ = Jobs(registry).wait(ADMIN, EXPECTED["queued_job"]["id"])
    assert (record.version, record.fingerprint) == (2, EXPECTED["queued_job"]["fingerprint"])
