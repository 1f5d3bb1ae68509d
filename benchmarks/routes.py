"""The routes that have no rival: those of the registry on cl100k, and those that depend on the model for each kind."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import orjson

from benchmarks import samples
from benchmarks.measure import Row, first_and_later
from benchmarks.servers import MODEL, mergebook
from mergebook import Client
from tests.support.published import repository
from tests.support.server import Server

_NEW_NAME = {"name": "new"}  # Numbered at each call, so that the model is really stored.
_numbers = count()


class Case(NamedTuple):
    route: str  # The method and the path, in which "…" is the model's.
    label: str = ""
    body: dict[str, Any] | None = None


def _row(server: Server, key: str, model: str, case: Case) -> Row:
    method, path = case.route.replace("/hub/…", f"/hub/{model}").replace("…", f"/models/{model}@1").split()
    data = case.body and orjson.dumps(case.body)

    def call() -> None:
        body = data and data.replace(b'"name":"new"', b'"name":"new%d"' % next(_numbers), 1)
        server.request(method, path, key, {"Content-Type": "application/json"}, data=body).raise_for_status()

    return first_and_later(f"`{case.route.partition('?')[0]}`", case.label, call)


def registry() -> Iterator[Row]:
    text = samples.texts()["1 MB"]
    cases = [
        Case("GET /models", "a short list"),
        Case("GET …/merges?limit=100", "100"),
        Case("GET …/merges?limit=100000", "100,000"),
        Case("GET …/tokens?q=ing", "by text"),
        Case("GET /models/bench/small/curve", "8,192 tokens"),
        Case("GET /models/bench/extended/new_tokens", "100"),
        *(Case(f"GET …/export?format={name}", name) for name in ("mergebook", "tiktoken", "huggingface")),
        Case("GET /hub/…/resolve/1/tokenizer.json", "tokenizer.json"),
        Case(f"PUT /models/{MODEL}/aliases/prod", "", {"version": 1}),
        Case("POST …/shrink", "to 50,000", _NEW_NAME | {"vocab_size": 50_000}),
        Case("POST …/load"),
        Case("POST /train", "1 kB", _NEW_NAME | {"text": text[:1000], "vocab_size": 300}),
        Case("POST /train", "extend on 1 MB", _NEW_NAME | {"text": text, "vocab_size": 104_000, "base": MODEL}),
        Case("POST /compare", "two models, 1 MB", {"model_ids": [MODEL, "small"], "samples": {"a": text}}),
        Case("POST /encode", "`tokens`, 1 MB", {"model_id": MODEL, "text": text, "tokens": True}),
        Case("POST /tokenize", "1 MB", {"model": MODEL, "prompt": text}),
        Case("GET /usage"),
        Case("GET /audit"),
    ]
    with mergebook() as (server, key):
        for order in (
            {"name": "small", "vocab_size": 8192},
            {"name": "extended", "vocab_size": 102_000, "base": MODEL},
        ):
            server.request("POST", "/train", key, json=order | {"text": text}).raise_for_status()
        yield from (_row(server, key, MODEL, case) for case in cases)


def _with_text(model: str, text: str, ids: list[int]) -> list[Case]:
    given, half = {"model_id": model, "text": text}, len(ids) // 2
    return [
        Case("POST /encode", "", given),
        Case("POST /encode", "offsets and tokens", given | {"offsets": "chars", "tokens": True}),
        Case("POST /encode", "a pair", given | {"text_pair": text, "add_template": True}),
        Case("POST /count", "a chat", {"model_id": f"{model}-chat", "messages": samples.chat(text)}),
        Case("POST /decode", "", {"model_id": model, "ids": ids}),
        Case("POST /decode", "`previous_ids`", {"model_id": model, "ids": ids[half:], "previous_ids": ids[:half]}),
        Case("POST /truncate", "", given | {"max_tokens": 256}),
        Case("POST /chunk", "", given | {"max_tokens": 256}),
        Case("POST /tokenize", "with names", {"model": model, "prompt": text, "return_token_strs": True}),
        Case("POST /compare", "", {"model_ids": [model, MODEL], "samples": {"a": text}}),
    ]


def _of_the_model() -> list[Case]:
    return [
        Case("POST …/amend", "", _NEW_NAME | {"special_tokens": ["<|new|>"]}),
        Case("GET …/tokens?q=ing"),
        Case("GET …/tokenizer_info"),
        Case("GET …/export?format=mergebook", "mergebook"),
        Case("GET …/exports"),
        Case("GET /hub/…/resolve/1/tokenizer.json"),
    ]


def each_kind(kinds: dict[str, str] = samples.KINDS) -> Iterator[Row]:
    with mergebook() as (server, key), mergebook() as (second, second_key):
        client, target = Client(server.url, key), Client(second.url, second_key)
        for kind, source in kinds.items():
            model = f"bench/kind{next(_numbers)}"
            yield first_and_later(
                "`POST /import`, a folder", kind, partial(client.import_model, model, repository(source))
            )
            yield first_and_later("`Client.copy`", kind, partial(client.copy, model, target))
            client.amend(model, name=f"{model}-chat", chat_template=samples.TEMPLATE)
            cases = {"": _of_the_model()}
            for size, text in samples.texts().items():
                cases[size] = _with_text(model, text, client.encode(model, text).ids)
            for size, some in cases.items():
                for case in some:
                    label = ", ".join(filter(None, [kind, size, case.label]))
                    yield _row(server, key, model, case._replace(label=label))


def run() -> Iterator[Row]:
    yield from registry()
    yield from each_kind()
