"""The options of a training give one model, whether by command, route or library, from files or from a tally."""

import gzip
import json
from pathlib import Path

import msgspec
import pyarrow
import pytest
from pyarrow import parquet
from transformers import AutoTokenizer

import mergebook

ENGLISH, KOREAN = "The cat sat on the mat in 2024. The Cat of the house sat on it.\n", "고양이가 앉았다. 쥐가 앉았다."
CASES = {
    "--symbols characters --digits 1": {"symbols": "characters", "digits": 1},
    "--superwords 0.05 --normalize NFKC --normalize lowercase": {
        "superwords": 0.05,
        "normalize": ["NFKC", "lowercase"],
    },
}


@pytest.fixture
def corpus(environment):
    Path("corpus/ko").mkdir(parents=True)
    Path("corpus/en.txt").write_text(ENGLISH)
    parquet.write_table(pyarrow.table({"text": [KOREAN]}), "corpus/ko/a.parquet")


def answer_of(run, line):
    return json.loads(run(*line.split(), "--json").stdout)


@pytest.mark.parametrize("flags", CASES)
def test_every_way_gives_the_same_model(run, server, corpus, flags):
    options = CASES[flags] | {"vocab_size": 320}
    expected = mergebook.train(texts=[ENGLISH, *[KOREAN] * 3], **options).fingerprint
    run(*f"tally corpus {flags} --weight ko/*.parquet=3".split())
    for inputs in ("corpus --weight ko/*.parquet=3", "corpus.tally"):
        assert answer_of(run, f"train ways {inputs} {flags} --vocab-size 320")["fingerprint"] == expected
    request = options | {"name": "ways", "texts": [ENGLISH, KOREAN], "weights": [1, 3]}
    assert server.request("POST", "/train", json=request).json()["fingerprint"] == expected


def test_a_weight_that_cannot_be_meant_is_refused(run, corpus):
    for weight, status, cause in [
        ("kr/**=3", 1, "matches no file"),
        ("ko=0.5", 2, "whole number"),
        ("ko=0", 1, ">= 1"),
    ]:
        assert cause in run("train", "x", "corpus", "--vocab-size", 300, "--weight", weight, status=status).output


def test_what_the_hub_serves_is_ready_for_transformers(run, server, corpus):
    flags = "--special-token [B] --special-token [P] --role bos=[B] --role pad=[P] --add-bos --reserved-tokens 2"
    run(*f"train ready corpus --vocab-size 270 {flags}".split())
    Path("hub").mkdir()
    for name in ("tokenizer.json", "tokenizer_config.json"):
        Path("hub", name).write_bytes(server.request("GET", f"/hub/local/ready/resolve/main/{name}").content)
    peer = AutoTokenizer.from_pretrained("hub")
    assert (len(peer), peer.bos_token_id, peer.pad_token_id) == (270, 266, 267)
    assert peer(["a", "a!"], padding=True).input_ids == [[266, 97, 267], [266, 97, 33]]


def test_compare_and_new_tokens_agree_with_the_library(run, corpus):
    model_id = answer_of(run, "train more corpus/ko --base base --vocab-size 275")["model_id"]
    base, model = mergebook.load("base"), mergebook.load(model_id)
    new = answer_of(run, "new-tokens more")
    assert [token["id"] for token in new] == list(range(270, 275))
    assert [token["base_ids"] for token in new] == [token.base_ids for token in model.new_tokens(base)]
    assert all(base.decode_bytes(token["base_ids"]) == model.decode_bytes([token["id"]]) for token in new)
    assert "does not extend" in run("new-tokens", "base", "--base", "more", status=1).output

    local = answer_of(run, "compare base more --on corpus/en.txt corpus/ko")  # Parquet is counted here.
    assert local["models"][1]["samples"]["corpus/ko"]["tokens"] == model.count(KOREAN) < base.count(KOREAN)
    sent = mergebook.Client().compare(["base", "more"], on=["corpus/en.txt", "corpus/ko"], curve=True)
    assert msgspec.to_builtins(sent) == local


def test_a_comparison_that_is_made_here_loads_from_the_named_server(run, server):
    Path("held.txt.gz").write_bytes(gzip.compress(b"the cat"))
    shown = run("compare", "base", "--on", "held.txt.gz", "--url", server.url, MERGEBOOK_URL="no address").stdout
    assert "local/base@1" in shown
