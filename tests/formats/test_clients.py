"""Other projects' clients against a real server."""

import json
import os
import subprocess
import sys

import pytest
import tokenizers
from tiktoken.load import load_tiktoken_bpe

from tests.support.server import Server
from tests.support.vocabularies import BYTES, added, mixed_texts, rank_file, sentencepiece_model, tokenizer_json

KEY = "a-long-admin-key-for-these-tests"
TEXTS = mixed_texts(60, ["<s>", "</s>"])
RANKS = BYTES | {b"ab": 256, b" ab": 257}
FIRST = tokenizer_json(
    RANKS,
    [(b"a", b"b"), (b" ", b"ab")],
    r" ?\S+|\s",
    added_tokens=[added("<s>", 258, special=True), added("</s>", 259, special=True)],
    post_processor={"type": "RobertaProcessing", "cls": ["<s>", 258], "sep": ["</s>", 259]},
)

# In a process of its own, because these libraries read HF_ENDPOINT when they are imported.
HUB_CLIENT = """
import json, os, sys
import huggingface_hub, tokenizers, transformers
texts, results = json.load(sys.stdin), {}
for revision in ("1", "prod", "main"):
    plain = tokenizers.Tokenizer.from_pretrained("local/demo", revision=revision, token=os.environ["HF_TOKEN"])
    auto = transformers.AutoTokenizer.from_pretrained("local/demo", revision=revision)
    results[revision] = {
        "tokenizers": [plain.encode(text).ids for text in texts],
        "transformers": auto(texts)["input_ids"],
        "eos": auto.eos_token,
        "files": sorted(os.listdir(huggingface_hub.snapshot_download("local/demo", revision=revision))),
    }
json.dump(results, sys.stdout)
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("clients"), admin_key=KEY) as server:
        for fields, file in [
            ({"name": "demo"}, FIRST),
            ({"name": "demo"}, sentencepiece_model()),
            ({"name": "ranks", "pattern": "gpt2"}, rank_file(RANKS)),
        ]:
            server.request("POST", "/import", data=fields, files={"file": file}).raise_for_status()
        server.request("PUT", "/models/local/demo/aliases/prod", json={"version": 1}).raise_for_status()
        yield server


def post(server, path, **body):
    return server.request("POST", path, json=body).json()


def test_hub_clients(server, tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {"HF_ENDPOINT": f"{server.url}/hub", "HF_HOME": str(tmp_path), "HF_TOKEN": KEY}
    environment |= {"HF_HUB_DISABLE_TELEMETRY": "1"}
    client = subprocess.run(
        [sys.executable, "-c", HUB_CLIENT], input=json.dumps(TEXTS), env=environment, text=True, capture_output=True
    )
    assert client.returncode == 0, client.stderr
    results = json.loads(client.stdout)
    for revision in ("1", "prod", "main"):
        ids = post(server, "/encode", model_id=f"demo@{revision}", texts=TEXTS, special="parse", add_template=True)[
            "ids"
        ]
        files = ["tokenizer.json", "tokenizer_config.json"]
        assert results[revision] == {"tokenizers": ids, "transformers": ids, "eos": "</s>", "files": files}
    assert results["prod"] == results["1"] != results["main"]


def test_hub_headers(server):
    path = "/hub/local/demo/resolve/{}/{}"
    head, config = (
        server.request("HEAD", path.format(1, file)) for file in ("tokenizer.json", "tokenizer_config.json")
    )
    by_commit = server.request("GET", path.format(head.headers["X-Repo-Commit"], "tokenizer.json"))
    assert int(head.headers["Content-Length"]) == len(by_commit.content)
    assert by_commit.headers["ETag"] == head.headers["ETag"] != config.headers["ETag"]


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("local/demo/resolve/main/config.json", "EntryNotFound"),
        ("api/models/local/demo/tree/main/folder", "EntryNotFound"),
        ("local/demo/resolve/9/tokenizer.json", "RevisionNotFound"),
        (f"local/demo/resolve/00000001{'f' * 32}/tokenizer.json", "RevisionNotFound"),
        (f"api/models/local/demo/revision/{'f' * 40}", "RevisionNotFound"),
        ("local/nothing/resolve/main/tokenizer.json", "RepoNotFound"),
    ],
)
def test_hub_errors(server, path, code):
    response = server.request("GET", f"/hub/{path}")
    assert (response.status_code, response.headers["X-Error-Code"]) == (404, code)


def test_tiktoken_loads_an_export(server, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    url = server.url.replace("://", f"://user:{KEY}@")
    assert load_tiktoken_bpe(f"{url}/models/local/ranks@1/export?format=tiktoken") == RANKS


def test_vllm(server):
    expected = tokenizers.Tokenizer.from_str(FIRST.decode()).encode("ab abé</s>")
    answer = post(server, "/tokenize", model="demo@1", prompt="ab abé</s>", return_token_strs=True, unknown=1)
    assert (answer["tokens"], answer["token_strs"], answer["count"]) == (expected.ids, expected.tokens, 7)
    bare = post(server, "/models/local/demo@1/tokenize", prompt="ab", add_special_tokens=False)
    assert (bare["model_id"], bare["tokens"], bare["token_strs"]) == ("local/demo@1", [256], None)
    assert post(server, "/detokenize", model="demo@1", tokens=expected.ids)["prompt"] == "<s>ab abé</s></s>"
    for path in ("/tokenizer_info?model=demo@1", "/models/local/demo@1/tokenizer_info"):
        assert server.request("GET", path).json()["eos_token"] == "</s>"


def test_llama_cpp(server):
    path = "/models/local/demo@1/tokenize"
    assert post(server, path, content="ab<s>")["tokens"] == [256, 258]
    assert post(server, path, content="<s>", parse_special=False, add_special=True)["tokens"] == [258, 60, 115, 62, 259]
    pieces = [{"id": 257, "piece": " ab"}, {"id": 195, "piece": [195]}, {"id": 169, "piece": [169]}]
    assert post(server, path, content=" abé", with_pieces=True)["tokens"] == pieces
    assert post(server, "/models/local/demo@1/detokenize", tokens=[257, 195])["content"] == " ab\ufffd"
    assert post(server, path, content=["a", 5, "b"], add_special=None, parse_special=None)["tokens"] == [97, 5, 98]
    assert post(server, path, content=["a", "b"], add_special=True)["tokens"] == [258, 97, 259, 98]
    assert post(server, path, content=[5, "b"], add_special=True)["tokens"] == [5, 98]
    assert post(server, path, content=[])["tokens"] == []


def test_llama_cpp_keeps_the_space_that_vllm_drops(server):
    ids = post(server, "/encode", model_id="demo@2", text="two")["ids"]
    answer = post(server, "/detokenize", model="demo@2", tokens=ids)
    assert (answer["prompt"], answer["content"]) == ("two", " two")


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("/tokenize", {"prompt": "a"}, "`model`"),
        ("/tokenize", {"model": "demo", "messages": [{"role": "user", "content": "a"}]}, "chat template"),
        ("/tokenize", {"model": "demo", "content": ["a", 9999]}, "no id 9999"),
        ("/detokenize", {"model": "demo", "tokens": [[1]]}, "`tokens`"),
        ("/detokenize", {"model": "demo", "tokens": [1, 2**70]}, "position 1"),
    ],
)
def test_protocol_errors(server, path, body, named):
    problem = post(server, path, **body)
    assert (problem["status"], named in problem["detail"]) == (422, True)
