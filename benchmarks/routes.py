"""The routes that have no rival, on cl100k unless stated. The first call may build what later ones reuse."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

from benchmarks import corpora
from benchmarks.measure import Row, seconds
from benchmarks.servers import MODEL, mergebook


def run() -> Iterator[Row]:
    text, names = "".join(corpora.documents("unseen", 200))[: 10**6], count()
    model = f"/models/{MODEL}@1"
    with mergebook() as (server, key):

        def call(method: str, path: str, body: dict[str, Any] | None = None) -> None:
            named = body and {name: f"m{next(names)}" if name == "name" else value for name, value in body.items()}
            server.request(method, path, key, json=named).raise_for_status()

        call("POST", "/train", {"name": "", "text": text, "vocab_size": 8192})
        cases = [
            ("GET", "/models", None, "a short list"),
            ("GET", f"{model}/merges?limit=100", None, "100"),
            ("GET", f"{model}/merges?limit=100000", None, "100,000"),
            ("GET", f"{model}/tokens?q=ing", None, "by text"),
            ("GET", "/models/bench/m0@1/curve", None, "8,192 tokens"),
            *(
                ("GET", f"{model}/export?format={name}", None, name)
                for name in ("mergebook", "tiktoken", "huggingface")
            ),
            ("GET", f"/hub/{MODEL}/resolve/1/tokenizer.json", None, "tokenizer.json"),
            ("PUT", f"/models/{MODEL}/aliases/prod", {"version": 1}, ""),
            ("POST", f"{model}/shrink", {"name": "", "vocab_size": 50_000}, "to 50,000"),
            ("POST", "/train", {"name": "", "text": text[:1000], "vocab_size": 300}, "1 kB"),
            ("POST", "/train", {"name": "", "text": text, "vocab_size": 104_000, "base": MODEL}, "extend on 1 MB"),
            ("POST", "/compare", {"model_ids": [MODEL, "m0"], "samples": {"a": text}}, "two models, 1 MB"),
            ("POST", "/encode", {"model_id": MODEL, "text": text, "tokens": True}, "`tokens`, 1 MB"),
            ("POST", "/tokenize", {"model": MODEL, "prompt": text}, "1 MB"),
        ]
        for method, path, body, case in cases:
            first, *later = (1000 * seconds(partial(call, method, path, body)) for _ in range(4))
            route = path.replace(model, "…").replace(MODEL, "…").replace("/models/bench/m0@1", "…").partition("?")[0]
            yield Row(f"`{method} {route}`", case, "first call", min(later), first, "ms")
