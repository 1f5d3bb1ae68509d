"""What a platform team does, with real servers: promotion, usage across workers, purging, and the log."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from msgspec.structs import asdict

import mergebook
from mergebook.errors import Gone, Invalid
from tests.support.database import KINDS, fresh_database
from tests.support.server import ROOT, Server, eventually

KEY = "the-admin-key-of-production"
TEXT = "the cat sat on the mat, and the rat ate the hat. " * 3


@pytest.fixture(scope="module")
def production(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("production"), admin_key=KEY) as running:
        yield running


@pytest.fixture
def staging(environment):
    with mergebook.Client() as client:
        yield client


@pytest.fixture
def target(production):
    with mergebook.Client(production.url, KEY) as client:
        yield client


def lasting(record):
    own = ("created_at", "created_by", "last_used_at")
    return {name: value for name, value in asdict(record).items() if name not in own}


def test_a_copy_is_whole_and_keeps_a_number_that_is_free(run, staging, target):
    def copy(model, *options):
        return run("copy", model, "--to", target.url, *options, MERGEBOOK_TO_KEY=KEY)

    first = staging.train("promoted", texts=[TEXT], vocab_size=270, special_tokens=["<s>"], description="é")
    second, third = (staging.shrink(first.model_id, vocab_size=size) for size in (265, 260))
    assert json.loads(copy(third.model_id, "--json").stdout)["parent"] is None  # Its parent is not there yet.
    for record in (first, second):
        assert copy(record.model_id).stderr == ""
        assert lasting(target.model(record.model_id)) == lasting(record)
        assert target.export(record.model_id) == staging.export(record.model_id)
    assert target.model("promoted").version == 3

    target.train("taken", texts=["another text"], vocab_size=257)
    for _ in range(2):
        assert "has the number 2" in copy(first.model_id, "--name", "taken").stderr
        copy(first.model_id)
    assert [len(target.audit(name)) for name in ("promoted", "taken")] == [3, 2]
    target.delete(first.model_id)
    with pytest.raises(Gone, match="restore"):
        staging.copy(first.model_id, target)


def test_the_key_of_one_server_never_goes_to_the_other(run, server):
    assert "MERGEBOOK_TO_KEY" in run("copy", "base", "--to", server.url, "--name", "other", status=1).output


def test_an_empty_address_does_not_mean_this_server(run):
    assert "empty" in run("copy", "base", "--to", "", status=1, MERGEBOOK_TO_KEY=KEY).output


def test_a_copy_that_differs_is_not_stored(staging, target, monkeypatch):
    other = staging.train("other", texts=["another text"], vocab_size=257)
    monkeypatch.setattr(staging, "export", lambda _, export=staging.export: export(other.model_id))
    with pytest.raises(Invalid, match="fingerprint"):
        staging.copy("base", target, name="differs")
    assert target.models("differs") == []


def test_the_first_releases_models_are_copied_with_their_fingerprints(tmp_path, target):
    folder = ROOT / "tests/store/release_1"
    (tmp_path / "data").mkdir()
    shutil.copy(folder / "registry.sqlite", tmp_path / "data/registry.db")
    with Server(tmp_path, admin_key=KEY, trainers=0) as old, mergebook.Client(old.url, KEY) as client:
        for model_id, expected in json.loads((folder / "expected.json").read_text())["models"].items():
            assert client.copy(model_id, target).fingerprint == expected["fingerprint"]


@pytest.mark.parametrize("kind", KINDS)
def test_usage_of_all_workers_shows_by_itself_and_is_exact_after_a_clean_stop(kind, tmp_path):
    def encode(_):
        server.request("POST", "/encode", json={"model_id": "demo", "text": "zqz"}).raise_for_status()

    def counted():
        rows = server.request("GET", "/usage").json()["usage"]
        return [sum(row[name] for row in rows) for name in ("requests", "tokens")]

    with fresh_database(kind) as url, Server(tmp_path, database_url=url, workers=2) as server:
        server.request("POST", "/train", json={"name": "demo", "text": TEXT, "vocab_size": 260})
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(encode, range(40)))
            eventually(lambda: server.request("GET", "/models/local/demo@1").json()["last_used_at"])
            list(pool.map(encode, range(40)))
        assert server.stop() == 0
        server.start()
        assert counted() == [80, 240]


def test_a_load_by_the_library_counts_even_from_its_cache(staging):
    model_id = staging.train("loaded", texts=[TEXT], vocab_size=259).model_id
    mergebook.load(model_id)
    (before,) = staging.usage("loaded")
    mergebook.load(model_id)
    assert [row.requests for row in staging.usage("loaded")] == [before.requests + 1]


def test_a_purge_leaves_no_bytes_in_the_data_folder(production, target):
    def files_hold(word):
        return any(word in file.read_bytes() for file in Path(production.folder, "data").glob("registry.db*"))

    options = {"special_tokens": ["<|xyzzy|>"], "description": "xyzzy", "vocab_size": 300}
    target.train("private", texts=["xyzzyplugh " * 50], **options)
    target.delete("private@1")
    assert files_hold(b"xyzzyplugh")
    target.purge("private@1")
    assert not files_hold(b"xyzzy")


def test_the_commands_and_the_log_show_changes_and_use(run, staging, server):
    key = staging.create_key("guests", expires_at=datetime.now(UTC) + timedelta(days=1))
    staging.train("watched", texts=[TEXT], vocab_size=259)
    run("share", "watched", "guests")
    run("count", "local/watched", input="zqz", MERGEBOOK_KEY=key.key)
    assert run("usage", "watched").stdout.split()[-4:] == ["guests", "local/watched@1", "1", "3"]
    assert "used by: guests" in run("delete", "watched@1", status=1).output
    run("delete", "watched@1", "--force")
    assert "Purged local/watched@1" in run("purge", "watched@1").stdout
    assert "teams=[guests]" in run("audit", "watched", "--action", "sharing").stdout
    events = json.loads(run("audit", "watched", "--json").stdout)["events"]
    assert [event["action"] for event in events] == ["purge", "delete", "sharing", "publish"]

    def logged():
        return [line["target"] for line in server.logged("request") if line["target"]]

    eventually(lambda: logged().count("local/watched@1") >= 2)
    assert {key.id, "local/watched"} <= set(logged())
