"""Encoding and decoding over HTTP: one worker each, and no text sent twice."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from statistics import geometric_mean

from benchmarks import corpora, vocabularies
from benchmarks.measure import Row, best, require_equal
from benchmarks.servers import Endpoint, mergebook, race, rival
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition


class Reader:
    """Hands out consecutive slices of a corpus, by size in bytes."""

    def __init__(self, corpus: str) -> None:
        self._data, self._position = "".join(corpora.documents(corpus)).encode(), 0

    def texts(self, size: int, count: int) -> list[str]:
        starts = range(self._position, self._position + size * count, size)
        self._position = starts.stop
        return [self._data[start : start + size].decode(errors="ignore") for start in starts]


def rates(endpoints: list[Endpoint], bodies: list[dict], field: str = "ids") -> list[float]:
    measured, answers = race(endpoints, bodies)
    for theirs in answers[1:]:
        require_equal([answer[field] for answer in answers[0]], [answer[field] for answer in theirs], endpoints[0].path)
    return measured


def against_wrappers() -> Iterator[Row]:
    tokenizer = TokenizerCore(Definition(vocabularies.table("cl100k")))
    for corpus in corpora.NAMES:
        reader = Reader(corpus)
        with mergebook() as (server, key), rival() as port:
            both = [Endpoint(server.port, "/encode", key), Endpoint(port, "/gigatoken/encode")]
            against_tiktoken = []
            for label, size, count in (("20 kB", 20_000, 1000), ("1 MB", 10**6, 20)):
                bodies = [{"text": text} for text in reader.texts(size, count)]
                ours, giga, tik = rates([*both, Endpoint(port, "/tiktoken/encode")], bodies)
                against_tiktoken.append((ours, tik))
                yield Row(f"`POST /encode`, {label}", corpus, "Flask + gigatoken", ours, giga, "req/s", 1.2)
            means = map(geometric_mean, zip(*against_tiktoken, strict=True))
            yield Row("`POST /encode`, mean of both", corpus, "Flask + tiktoken", *means, "req/s", 6.5)

            bodies = [{"text": text} for text in reader.texts(200, 5000)]
            yield Row("`POST /encode`, 200 B", corpus, "Flask + gigatoken", *rates(both, bodies), "req/s", 1)
            bodies = [{"texts": reader.texts(100, 1000)} for _ in range(60)]
            yield Row("`POST /encode`, 1,000 texts", corpus, "Flask + gigatoken", *rates(both, bodies), "req/s", 1.5)

            both = [Endpoint(server.port, "/decode", key), Endpoint(port, "/gigatoken/decode")]
            bodies = [{"ids": tokenizer.encode(text)[:250_000]} for text in Reader(corpus).texts(1_600_000, 30)]
            measured = rates(both, bodies, "text")
            yield Row("`POST /decode`, 250,000 ids", corpus, "Flask + gigatoken", *measured, "req/s", 1.5)


def cost_of_keys() -> Iterator[Row]:
    bodies = [{"text": text} for text in Reader("prose").texts(200, 20_000)]
    with mergebook() as (keyed, key), mergebook(keys=False) as (opened, _):
        measured, _ = race([Endpoint(keyed.port, "/encode", key), Endpoint(opened.port, "/encode")], bodies, turns=40)
    yield Row("`POST /encode`, 200 B, with keys", "prose", "open mode", *measured, "req/s", 0.95)


def token_tools() -> Iterator[Row]:
    """Each beside a plain `/encode` of the same text, which the server has seen before."""
    tools = {
        "`/count`": ("/count", {}, 1),
        "`/encode` with offsets": ("/encode", {"offsets": "chars"}, 1 / 2),
        "`/chunk`": ("/chunk", {"max_tokens": 512}, 1 / 3),
        "`/truncate`": ("/truncate", {"max_tokens": 512}, None),
    }
    prose = "".join(corpora.documents("prose", 1000))
    unspaced = "".join(islice(filter(str.isalpha, "".join(corpora.documents("multilingual", 2000))), 7_000_000))
    cases = {
        "prose, 100 kB": (prose[:100_000], 100),
        "prose, 10 MB": (prose[: 10**7], 2),
        "no spaces, 100 kB": (unspaced.encode()[:100_000].decode(errors="ignore"), 30),
        "no spaces, 10 MB": (unspaced.encode()[: 10**7].decode(errors="ignore"), 2),
    }
    with mergebook() as (server, key):

        def milliseconds(path: str, body: dict, count: int) -> float:
            return 1000 / race([Endpoint(server.port, path, key)], [body] * count, turns=1)[0][0]

        for case, (text, count) in cases.items():
            requests = [("/encode", {}), *((path, options) for path, options, _ in tools.values())]
            trials = (partial(milliseconds, path, {"text": text, **options}, count) for path, options in requests)
            plain, *times = best(*trials)
            for (work, (*_, target)), time in zip(tools.items(), times, strict=True):
                yield Row(work, case, "`/encode`", time, plain, "ms", target)


def run() -> Iterator[Row]:
    for benchmark in (against_wrappers, cost_of_keys, token_tools):
        yield from benchmark()
