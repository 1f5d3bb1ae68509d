"""A version's configuration through the API: import, the record, amend, pairs, streaming decode and /hub."""

import json

import pytest
import tiktoken
import tokenizers

from mergebook import formats
from tests.support.api import END, multipart, ok, problem, train
from tests.support.repositories import TEMPLATE, TOKENIZER, repository
from tests.support.vocabularies import BYTES, mixed_texts, rank_file, ranks_of, sentencepiece_model

CONFIG = {"eos_token": "<new>", "bos_token": None, "model_max_length": 64, "chat_template": TEMPLATE}


def imported(client, files, name="repo", **query):
    parts = [("file", data, filename) for filename, data in files.items()]
    return client.post("/import", query_string={"name": name, **query}, **multipart(*parts))


def post(client, path, **body):
    return client.post(path, json=body)


def test_the_record_shows_what_the_files_said(client):
    files = repository(tokenizer_config=CONFIG, added_tokens={"word": 261, "<new>": 262})
    record = ok(imported(client, {f"C:/my/model/{name}": data for name, data in files.items()}), 201)
    assert record["roles"] == {"eos": "<new>", "pad": "<pad>"} and record["assumed_roles"] == ["pad"]
    assert (record["added_tokens"], record["special_tokens"]["<new>"]) == ({"word": 261}, 262)
    assert (record["max_length"], record["chat_template"], record["offset_rule"]) == (64, TEMPLATE, "trim")
    assert record["pair_template"] == "<s>:0 $A:0 </s>:0 </s>:0 $B:0 </s>:0"
    assert ok(post(client, "/tokenize", model="repo", prompt="a"))["max_model_len"] == 64
    info = ok(client.get("/tokenizer_info?model=repo"))
    assert (info["eos_token"], info["bos_token"], info["chat_template"]) == ("<new>", None, TEMPLATE)
    assert ok(imported(client, files))["version"] == 1
    problem(imported(client, {"a/tokenizer.json": TOKENIZER, "b/tokenizer.json": TOKENIZER}), 422, "two parts")


@pytest.mark.parametrize("add_template", [False, True])
def test_pairs_and_their_offsets_are_those_of_tokenizers(client, add_template):
    bert = json.loads(TOKENIZER) | {
        "post_processor": {"type": "BertProcessing", "cls": ["<s>", 258], "sep": ["</s>", 259]}
    }
    firsts, seconds = mixed_texts(50, ["<s>"]), mixed_texts(50, seed=1)
    for data in (TOKENIZER, json.dumps(bert).encode()):
        ok(imported(client, {"file": data}), 201)
        options = {"model_id": "repo", "special": "parse", "add_template": add_template}
        answer = ok(post(client, "/encode", texts=firsts, text_pair=seconds, offsets="chars", **options))
        theirs = tokenizers.Tokenizer.from_str(data.decode())
        expected = theirs.encode_batch(list(zip(firsts, seconds, strict=True)), add_special_tokens=add_template)
        assert answer["ids"] == [each.ids for each in expected]
        assert answer["type_ids"] == [each.type_ids for each in expected]
        assert answer["offsets"] == [list(map(list, each.offsets)) for each in expected]
        assert ok(post(client, "/count", text=firsts[3], text_pair=seconds[3], **options))["count"] == len(expected[3])
    problem(post(client, "/encode", model_id="repo", texts=["a"], text_pair=[]), 422, "text_pair")
    problem(post(client, "/encode", model_id="repo", text="a", text_pair=["b"]), 422, "text_pair")


def test_no_pair_template_is_invented(client):
    ok(imported(client, {"file": sentencepiece_model()}), 201)
    problem(post(client, "/encode", model_id="repo", text="a", text_pair="b", add_template=True), 422, "pair")
    served = ok(client.get("/hub/local/repo/resolve/1/tokenizer.json"))
    assert [list(item) for item in served["post_processor"]["pair"]] == [["Sequence"], ["Sequence"]]


def test_decoding_after_previous_ids(client):
    ok(imported(client, {"file": sentencepiece_model()}), 201)
    ids = ok(post(client, "/encode", model_id="repo", text="one \U0001f9a9 two"))["ids"]
    answers = [
        ok(post(client, "/decode", model_id="repo", ids=[id_], previous_ids=ids[:at])) for at, id_ in enumerate(ids)
    ]
    assert "".join(answer["text"] for answer in answers) == "one \U0001f9a9 two"
    assert not any(answer.get("lossy") for answer in answers)
    rows = ok(post(client, "/decode", model_id="repo", ids=[ids, ids], previous_ids=[[], ids]))
    assert rows["texts"] == ["one \U0001f9a9 two", " one \U0001f9a9 two"]
    assert ok(post(client, "/decode", model_id="repo", ids=ids, previous_ids=None))["text"] == "one \U0001f9a9 two"
    problem(
        post(client, "/decode", model_id="repo", ids=[5], previous_ids=[5, 9999]), 422, "previous_ids", "position 1"
    )
    problem(post(client, "/decode", model_id="repo", ids=[[5], [5]], previous_ids=[5]), 422, "one list for each")


def test_amending_makes_a_chat_model_with_the_same_ids(client):
    first = train(client)
    changes = {"special_tokens": ["<|im_end|>", END], "roles": {"eos": "<|im_end|>"}, "max_length": 99}
    second = ok(post(client, "/models/local/demo@1/amend", chat_template=TEMPLATE, **changes), 201)
    assert (second["source"], second["parent"], second["training"]) == ("amended", "local/demo@1", first["training"])
    assert second["special_tokens"] == first["special_tokens"] | {"<|im_end|>": first["vocab_size"]}
    texts = mixed_texts(30, ["<|im_end|>", "the fox"])
    before, after = (ok(post(client, "/encode", model_id=f"demo@{n}", texts=texts))["ids"] for n in (1, 2))
    assert before == after
    chat = ok(post(client, "/encode", model_id="demo@2", messages=[{"role": "user", "content": "Hi"}]))
    assert chat["ids"][-1] == first["vocab_size"]
    assert ok(client.get("/models/local/demo@2/curve"))["points"]
    assert ok(post(client, "/models/local/demo@2/amend", **changes))["version"] == 2
    smaller = ok(post(client, "/models/local/demo@2/shrink", vocab_size=270, name="small"), 201)
    assert all(smaller[field] == second[field] for field in ("roles", "max_length", "chat_template"))
    third = ok(post(client, "/models/local/demo@2/amend", chat_template=None, roles={"eos": None}), 201)
    assert (third["chat_template"], third["roles"], third["max_length"]) == (None, {}, 99)


def test_a_new_token_fills_a_gap_and_takes_no_role_unasked(client):
    ok(imported(client, {"file": rank_file(BYTES)}, pattern="gpt2", special_tokens='{"<|endoftext|>": 300}'), 201)
    record = ok(post(client, "/models/local/repo/amend", special_tokens={"</s>": 280}), 201)
    assert (record["vocab_size"], record["roles"]) == (301, {"eos": "<|endoftext|>"})
    assert ok(post(client, "/decode", model_id="repo", ids=[280]))["text"] == "</s>"


def test_a_wrong_amendment_stores_nothing(client):
    train(client)
    for changes, phrase in [
        ({}, "chat_template"),
        ({"roles": {"eos": "<none>"}}, "special_tokens"),
        ({"roles": {"eos_token": END}}, "'eos'"),
        ({"special_tokens": ["a"]}, "id 97"),
        ({"special_tokens": {"<x>": 97}}, "another token"),
        ({"special_tokens": {"<x>": 400, "<y>": 400}}, "another token"),
        ({"special_tokens": [""]}, "empty"),
        ({"max_length": 0}, "max_length"),
        ({"chat_template": "{% if"}, "template"),
    ]:
        problem(post(client, "/models/local/demo/amend", **changes), 422, phrase)
    assert len(ok(client.get("/models/local/demo"))["versions"]) == 1


def test_hub_files_are_built_once_and_the_commit_follows_them(client, monkeypatch):
    builds, build = [], formats.hub_files
    monkeypatch.setattr(formats, "hub_files", lambda model: builds.append(model) or build(model) | changed)
    changed, names = {}, ["one", "two", "three"]
    for size, name in enumerate(names, 270):
        train(client, name, vocab_size=size)
    commits = [ok(client.get(f"/hub/api/models/local/{name}"))["sha"] for name in names * 2]
    ok(client.get(f"/hub/local/one/resolve/{commits[0]}/tokenizer.json"))
    assert len(builds) == 3 and commits[:3] == commits[3:]
    changed = {"tokenizer_config.json": b"{}"}
    monkeypatch.setattr("mergebook.registry.hub_cache.code_digest", lambda: "upgraded")
    assert ok(client.get("/hub/api/models/local/one"))["sha"] != commits[0]


def test_hub_files_keep_to_the_budget_and_go_with_a_purge(make_app):
    app = make_app(memory_budget_bytes=1)
    client, folder = app.test_client(), app.extensions["registry"].store.database.run_folder / "hub"
    for size in (270, 271):
        record = train(client, vocab_size=size)
        ok(client.get("/hub/local/demo/resolve/main/tokenizer.json"))
        assert [kept.name.partition("-")[0] for kept in folder.iterdir()] == [record["fingerprint"]]
    ok(client.delete("/models/local/demo@2"))
    ok(client.post("/models/local/demo@2/purge"))
    assert not list(folder.iterdir())


@pytest.mark.parametrize("regex", [r"\s+\Z|\S+|\s", r"é+$|\S|\s"])
def test_a_tiktoken_export_comes_with_its_pattern(client, regex):
    record = train(client, text="a  \nb  \néé\n" * 50 + "éé  \n", regex=regex, vocab_size=260)
    export = client.get("/models/local/demo/export?format=tiktoken")
    texts = ["a  \n", "a  \nb  ", "éé\n", "éé\néé"]
    expected = ok(post(client, "/encode", model_id="demo", texts=texts))["ids"]
    for pattern in (record["tiktoken_pattern"], export.headers["X-Tiktoken-Pattern"]):
        theirs = tiktoken.Encoding("test", pat_str=pattern, mergeable_ranks=ranks_of(export.data), special_tokens={})
        assert theirs.encode_batch(texts) == expected
