"""What a worker holds, and how fast it stays, under text that never repeats."""

import random
import string
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import orjson

from benchmarks import vocabularies
from benchmarks.measure import Row
from benchmarks.servers import MODEL, Endpoint, memory_megabytes, mergebook, race
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition

MODELS = 50
BUDGET = 512 << 20


def new_words(rng: random.Random, size: int = 20_000) -> str:
    letters = (string.ascii_lowercase * 9).ljust(256).encode()
    return rng.randbytes(size).translate(letters).decode()


def one_model() -> Iterator[Row]:
    rng, tokenizer = random.Random(0), TokenizerCore(Definition(vocabularies.table("cl100k")))
    with ThreadPoolExecutor(32) as pool:
        sizes = list(
            pool.map(lambda text: (tokenizer.encode(text), tokenizer.nbytes)[1], [new_words(rng) for _ in range(2000)])
        )
    yield Row("cl100k with a full cache", "32 threads", "limit", max(sizes) / 1e6, 64, "MB", 1)


def many_models() -> Iterator[Row]:
    rng = random.Random(0)
    files = {"file": vocabularies.path("cl100k").read_bytes()}
    with mergebook(memory_budget_bytes=BUDGET) as (server, key):
        endpoint, idle = Endpoint(server.port, "/encode", key), memory_megabytes(server)
        names = [f"{MODEL}-{number}" for number in range(MODELS)]
        for name in names:
            # A special token of its own, or equal models would share one tokenizer.
            options = {"name": name, "pattern": "cl100k", "special_tokens": orjson.dumps({name: 100_300})}
            server.request("POST", "/import", key, files=files, data=options).raise_for_status()

        def rate(models: list[str]) -> float:
            bodies = [{"model_id": model, "text": new_words(rng)} for model in models * (1000 // len(models))]
            return race([endpoint], bodies, turns=1)[0][0]

        alone = min(rate(names[:1]) for _ in range(2))
        rates, sizes = zip(*((rate(names), memory_megabytes(server) - idle) for _ in range(8)), strict=True)
    case = f"{MODELS} copies of cl100k in rotation"
    yield Row("`POST /encode`, 20 kB of new words", case, "one model", rates[-1], alone, "req/s")
    yield Row("Memory above idle", case, "the budget", max(sizes), BUDGET / 1e6, "MB", 1)


def run() -> Iterator[Row]:
    yield from one_model()
    yield from many_models()
