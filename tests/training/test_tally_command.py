import gzip
import json
import random

import pyarrow
import pytest
from click.testing import CliRunner
from distributed import LocalCluster
from pyarrow import parquet

from mergebook.cli import main
from tests.support.server import Server
from tests.support.texts import random_text

TEXTS = [f"{random_text(random.Random(seed), 60)}<s>".replace("\0", "") for seed in range(30)]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for number, text in enumerate(TEXTS[:10]):
        (folder / f"a{number}.txt").write_bytes(text.encode())
    lines = "\n".join(json.dumps({"text": text}) for text in TEXTS[10:20])
    (folder / "b.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    parquet.write_table(pyarrow.table({"text": TEXTS[20:], "n": [None, *range(9)]}), folder / "c.parquet")
    return folder


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster.scheduler_address


def tally(*arguments, url="http://127.0.0.1:1"):
    return CliRunner().invoke(main, ["tally", *map(str, arguments)], env={"MERGEBOOK_URL": url})


def fingerprints(server, file, **options):
    """Of the model from the tally file, and of the one from an upload of the texts."""
    options |= {"name": "m", "special_tokens": ["<s>"]}
    from_tally = server.request("POST", "/train", params=options, files={"file": (file.name, file.read_bytes())})
    uploaded = server.request("POST", "/train", json=options | {"texts": TEXTS})
    return from_tally.json()["fingerprint"], uploaded.json()["fingerprint"]


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_tally_trains_the_same_model_as_the_upload(corpus, server, on_cluster, request, tmp_path):
    where = ["--scheduler", request.getfixturevalue("scheduler")] if on_cluster else []
    result = tally(corpus, "--special-token", "<s>", "-o", tmp_path / "c.tally", "--json", *where)
    assert json.loads(result.stdout)["documents"] == len(TEXTS)
    models = [
        fingerprints(server, tmp_path / "c.tally", vocab_size=500, tie_break=r) for r in ("first_seen", "lowest_ids")
    ]
    assert all(from_tally == uploaded for from_tally, uploaded in models)
    assert models[0] != models[1]


def test_a_tally_can_extend_a_base(corpus, server, tmp_path):
    server.request("POST", "/train", json={"name": "base", "text": "the of", "vocab_size": 259, "pattern": "gpt2"})
    tally(corpus, "--base", "base", "--special-token", "<s>", "-o", tmp_path / "c.tally", url=server.url)
    from_tally, uploaded = fingerprints(server, tmp_path / "c.tally", vocab_size=300, base="base")
    assert from_tally == uploaded


def test_a_second_run_does_not_count_the_first(tmp_path):
    (tmp_path / "a.txt").write_text("some text")
    runs = [tally(tmp_path, "-o", tmp_path / "all.tally", "--json").stdout for _ in range(2)]
    assert [json.loads(run)["documents"] for run in runs] == [1, 1]


@pytest.mark.parametrize("on_cluster", [False, True])
@pytest.mark.parametrize("field, message", [("body", "no column `body`"), ("n", "holds int64")])
def test_a_fault_is_named_and_nothing_is_written(corpus, tmp_path, on_cluster, request, field, message):
    where = ["--scheduler", request.getfixturevalue("scheduler")] if on_cluster else []
    result = tally(corpus / "c.parquet", "--text-field", field, "-o", tmp_path / "c.tally", *where)
    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [])
    assert message in result.stderr
