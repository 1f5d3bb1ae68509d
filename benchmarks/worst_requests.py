"""For each route, the requests that cost a server most: the largest allowed, and small ones with huge effects."""

import gzip
import random
import string
from collections.abc import Callable
from typing import NamedTuple

import orjson

from benchmarks import corpora, vocabularies
from benchmarks.servers import MODEL
from tests.support.api import multipart

MB = 10**6
LARGEST = 130 * MB
LARGEST_IN_WORKER = 12 * MB  # Anything larger has a process of its own, so this size tests the estimates hardest.
SIZES = (LARGEST_IN_WORKER // 10, LARGEST_IN_WORKER, LARGEST)
SLOW_TO_LOAD = {"bench/characters": "gemma3", "bench/unigram": "FacebookAI/xlm-roberta-base"}
LONG_TOKEN = 58040  # 128 spaces in cl100k.
REGEX_MODEL, CHAT_MODEL, LARGE_MODEL = "bench/regex", "bench/chat", "bench/o200k"
PLAIN = {"Content-Type": "text/plain"}


class Request(NamedTuple):
    path: str
    body: bytes | None = None
    headers: dict[str, str] = {"Content-Type": "application/json"}  # noqa: RUF012
    chunked: bool = False
    reads_answer: bool = True


def post(path: str, model: str = MODEL, **fields: object) -> Request:
    return Request(path, orjson.dumps({"model_id": model, **fields}))


def repeated(path: str, field: str, item: bytes, size: int, model_field: str = "model_id") -> Request:
    items = (item + b",") * (size // (len(item) + 1)) + item
    return Request(path, b'{"%b":"%b","%b":[%b]}' % (model_field.encode(), MODEL.encode(), field.encode(), items))


def gzipped(request: Request) -> Request:
    return request._replace(body=gzip.compress(request.body, 1), headers=request.headers | {"Content-Encoding": "gzip"})


def form(path: str, file: bytes, filename: str, **fields: str) -> Request:
    parts = multipart(*((name, value.encode()) for name, value in fields.items()), ("file", file, filename))
    return Request(path, parts["data"], {"Content-Type": parts["content_type"]})


def prose(size: int) -> str:
    """With an emoji, which makes a Python string four times as large."""
    text = "".join(corpora.documents("prose", 500))
    return (text * (size // len(text) + 1))[: size * 95 // 100] + "🦊"


def new_words(size: int) -> bytes:
    return random.Random(0).randbytes(size).translate((string.ascii_lowercase * 9).ljust(256).encode())


def parts(count: int) -> list[str]:
    """Texts of 100 MB together, with an emoji in each."""
    text = prose(100 * MB - 4 * count)
    return [text[len(text) * part // count : len(text) * (part + 1) // count] + "🦊" for part in range(count)]


def jsonl(texts: list[str]) -> Request:
    lines = b"\n".join(orjson.dumps({"text": text}) for text in texts)
    return Request(f"/encode?model_id={MODEL}", lines, {"Content-Type": "application/x-ndjson"})


def long_chat(texts: list[str]) -> Request:
    return post("/encode", CHAT_MODEL, messages=[{"role": "user", "content": text} for text in texts])


def training(**corpus: object) -> Request:
    return Request("/train", orjson.dumps({"name": "json", "vocab_size": 257, "wait": False, **corpus}))


def encode() -> list[Request]:
    return [
        *(post("/encode", text=prose(size)) for size in SIZES),
        *(post("/encode", text="\x7f" * size, offsets="chars", tokens=True) for size in SIZES[:2]),
        *(post("/encode", text="a" * size) for size in (LARGEST_IN_WORKER, 32 * MB)),
        *(repeated("/encode", "texts", b'"ab"', size) for size in SIZES),
        post("/encode", text=prose(100 * MB))._replace(reads_answer=False),
    ]


def count() -> list[Request]:
    rows = b'{"text":"a"}\n' * (LARGEST_IN_WORKER // 13)
    return [
        *(post("/count", REGEX_MODEL, text=prose(size)) for size in SIZES[:2]),
        *(post("/count", text=prose(size))._replace(chunked=True) for size in SIZES),
        Request(f"/count?model_id={MODEL}", rows, {"Content-Type": "application/x-ndjson"}),
        post("/count", text=prose(100 * MB), refused=True),
    ]


def chat() -> list[Request]:
    return [
        *(post("/encode", CHAT_MODEL, messages=[{"role": "user", "content": prose(size)}]) for size in SIZES),
        *(post("/count", CHAT_MODEL, messages=[{"role": "user", "content": "a"}] * (size // 30)) for size in SIZES[:2]),
        *(post("/count", CHAT_MODEL, messages=[{"role": "user", "a": [[]] * (size // 3)}]) for size in SIZES[:2]),
    ]


def decode() -> list[Request]:
    return [
        *(repeated("/decode", "ids", b"%d" % LONG_TOKEN, size) for size in (60_000, 6 * MB)),
        *(repeated("/decode", "ids", item, size) for item in (b"1", b"[1]") for size in SIZES),
        *(repeated("/detokenize", "tokens", b"9906", size, "model") for size in SIZES),
    ]


def slices() -> list[Request]:
    return [
        gzipped(post("/truncate", text=new_words(20_000).decode() * 1600, max_tokens=10**9)),
        *(post("/truncate", text=prose(size), max_tokens=10**9) for size in SIZES),
        post("/chunk", text=prose(SIZES[0]), max_tokens=512, overlap=400),
        post("/chunk", text=prose(SIZES[0]), max_tokens=4),
        *(post("/chunk", text=prose(size), max_tokens=512) for size in SIZES[1:]),
    ]


def compare() -> list[Request]:
    bodies = ({"model_ids": [MODEL, LARGE_MODEL] * 8, "samples": {"a": prose(size)}} for size in (1000, 8 * MB))
    return [Request("/compare", orjson.dumps(body)) for body in bodies] * 2


def first_use() -> list[Request]:
    return [post("/encode", model, text="Hello") for model in SLOW_TO_LOAD]


def transfer() -> list[Request]:
    file = vocabularies.path("o200k").read_bytes()
    tokens = b",".join(b'"%d":%d' % (number, number) for number in range(LARGEST_IN_WORKER // 18))
    vocabulary = b'{"model":{"type":"BPE","merges":[],"vocab":{%b}}}' % tokens
    return [
        *(form("/import", file, "ranks.tiktoken", name=f"copy-{number}") for number in range(3)),
        form("/import", vocabulary, "tokenizer.json", name="numbers"),
        form("/import", b'{"model":[%b[]]}' % (b"[]," * (LARGEST_IN_WORKER // 3)), "tokenizer.json", name="lists"),
        *(Request(f"/models/{model}/export?format=huggingface") for model in (MODEL, LARGE_MODEL) * 3),
        *(Request(f"/hub/{model}/resolve/main/tokenizer.json") for model in (MODEL, LARGE_MODEL) * 3),
        *[Request(f"/models/{LARGE_MODEL}/merges?limit=100000"), Request(f"/models/{LARGE_MODEL}/tokens?q=e")] * 8,
    ]


def train() -> list[Request]:
    path = "/train?name=words&vocab_size=257&wait=false"
    return [
        Request(path, new_words(LARGEST), PLAIN, chunked=True),
        gzipped(Request(path, b"a" * LARGEST, PLAIN)),
        *(training(text=new_words(size).decode()) for size in SIZES[:2]),
    ]


LONG_TEXTS: dict[str, Callable[[], Request]] = {
    "`/encode`": lambda: post("/encode", text=parts(1)[0]),
    "`/encode`, plain": lambda: Request(f"/encode?model_id={MODEL}", parts(1)[0].encode(), PLAIN),
    "`/encode`, 4 texts": lambda: post("/encode", texts=parts(4)),
    "`/encode`, a million texts": lambda: post("/encode", texts=parts(10**6)),
    "`/encode`, 4 lines of JSONL": lambda: jsonl(parts(4)),
    "`/encode`, a million lines of JSONL": lambda: jsonl(parts(10**6)),
    "`/encode`, a chat of one message": lambda: long_chat(parts(1)),
    "`/encode`, a chat of 10,000 messages, one with an emoji": lambda: long_chat(
        ["🦊", *(text.encode("ascii", "replace").decode() for text in parts(10_000))]
    ),
    "`/truncate`, to 512 tokens": lambda: post("/truncate", text=parts(1)[0], max_tokens=512),
    "`/truncate`, keeping most": lambda: post("/truncate", text=parts(1)[0], max_tokens=19 * 10**6),
    "`/chunk`": lambda: post("/chunk", text=parts(1)[0], max_tokens=512),
    "`/chunk`, 4 texts": lambda: post("/chunk", texts=parts(4), max_tokens=512),
    "`/chunk`, a million texts": lambda: post("/chunk", texts=parts(10**6), max_tokens=512),
    "`/train`": lambda: training(text=parts(1)[0]),
    "`/train`, a million texts": lambda: training(texts=parts(10**6)),
}
MIXES: dict[str, Callable[[], list[Request]]] = {
    "`/encode`": encode,
    "`/count`": count,
    "loading models": first_use,
    "chats": chat,
    "`/decode`, `/detokenize`": decode,
    "`/truncate`, `/chunk`": slices,
    "`/compare`": compare,
    "`/import`, exports, `/hub`, pages": transfer,
    "`/train`": train,
}
