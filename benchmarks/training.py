"""Training 32,768 tokens with GPT-2's split pattern, on all cores."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

import gigabpe
import orjson
import rustbpe
from huggingface_hub import hf_hub_download

from benchmarks import corpora, vocabularies
from benchmarks.measure import Row, best, require_equal, seconds
from benchmarks.servers import MODEL, Endpoint, exchange, memory_megabytes, mergebook
from mergebook import formats
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.tokenizer.table import Table
from mergebook.training.corpus.counting import count_sources, count_texts
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.source import Source
from mergebook.training.options import TrainOptions
from mergebook.training.trainer import corpus_pipeline, train
from tests.support.server import Server
from tests.support.training import trained

VOCAB_SIZE = 32_768
OPTIONS = TrainOptions(vocab_size=VOCAB_SIZE, pattern="gpt2")


def with_gigabpe(file: Path) -> None:
    gigabpe.train_bpe([str(file)], VOCAB_SIZE, pretokenizer="bytelevel")


def in_process(file: Path) -> Table:
    with file.open("rb") as stream:
        return train(count_sources([Source.of(stream, file.name)], corpus_pipeline(OPTIONS), Limits()), OPTIONS).table


def over_http(server: Server, key: str, file: Path) -> None:
    """Under a new name each time, so that the model is really stored. The kernel sends the file, at no cost to us."""
    query = f"name=m{time.monotonic_ns()}&vocab_size={VOCAB_SIZE}&pattern=gpt2"
    head = (
        f"POST /train?{query} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {key}\r\n"
        f"Content-Type: application/x-ndjson\r\nContent-Length: {file.stat().st_size}\r\n\r\n"
    )
    with Endpoint(server.port, "/train").connect() as connection, file.open("rb") as stream:
        connection.sendall(head.encode())
        connection.sendfile(stream)
        require_equal(orjson.loads(exchange(connection, b""))["vocab_size"], VOCAB_SIZE, "the vocabulary's size")


def check_against_rustbpe(corpus: str) -> None:
    """gigabpe numbers bytes in another order, so its ties differ. rustbpe follows rules that we offer."""
    options = TrainOptions(
        vocab_size=VOCAB_SIZE, pattern="gpt2", pair_count="overlapping", tie_break="lowest_ids", max_token_bytes=4096
    )
    texts, peer = corpora.documents(corpus), rustbpe.Tokenizer()
    peer.train_from_iterator(iter(texts), VOCAB_SIZE, pattern=STOCK_PATTERNS["gpt2"][0])
    ours = train(count_texts(texts, corpus_pipeline(options), Limits()), options).table.tokens()
    require_equal(ours, {id_: bytes(token) for token, id_ in peer.get_mergeable_ranks()}, f"the merges of {corpus}")


def against_gigabpe() -> Iterator[Row]:
    with mergebook() as (server, key):
        for corpus in corpora.NAMES:
            check_against_rustbpe(corpus)
            plain = corpora.plain_path(corpus)
            works = partial(in_process, plain), partial(over_http, server, key, corpora.path(corpus))
            direct, served, theirs = best(*(partial(seconds, work) for work in (*works, partial(with_gigabpe, plain))))
            yield Row("Train in process", corpus, "gigabpe", direct, theirs, "s", 2)
            yield Row("`POST /train`", corpus, "gigabpe in process", served, theirs, "s", 1.2)


def large_corpus() -> Iterator[Row]:
    large = corpora.path("large")
    with mergebook(workers=2) as (server, key), ThreadPoolExecutor() as pool, tempfile.TemporaryDirectory() as folder:
        tenth = Path(folder, "tenth.jsonl")
        with large.open("rb") as lines, tenth.open("wb") as stream:
            stream.writelines(islice(lines, 0, None, 10))
        small, whole = (seconds(partial(over_http, server, key, file)) for file in (tenth, large))
        yield Row("`POST /train`", "1.4 GB", "gigabpe in process", whole, _gigabpe_seconds("large"), "s", 1)
        yield Row("`POST /train`", "1.4 GB", "twelve times a tenth of it", whole, 12 * small, "s", 1)

    # Again on a new server, since watching it takes processor time.
    with mergebook(workers=2) as (server, key), ThreadPoolExecutor() as pool:
        endpoint = Endpoint(server.port, "/encode", key)
        request = endpoint.request(orjson.dumps({"model_id": MODEL, "text": corpora.documents("prose", 1)[0][:200]}))
        with endpoint.connect() as connection:

            def latency() -> float:
                time.sleep(0.005)
                start = time.perf_counter()
                exchange(connection, request)
                return 1000 * (time.perf_counter() - start)

            idle, baseline = [latency() for _ in range(1000)], memory_megabytes(server)
            training, busy, peak = pool.submit(over_http, server, key, large), [], baseline
            while not training.done():
                busy += [latency() for _ in range(10)]
                peak = max(peak, memory_megabytes(server))
            training.result()
    yield Row("`POST /train`, memory above idle", "1.4 GB", "limit", peak - baseline, 600, "MB", 1)
    p99s = (statistics.quantiles(latencies, n=100)[-1] for latencies in (busy, idle))
    yield Row("`POST /encode`, 200 B, p99", "during that training", "idle", *p99s, "ms")


def extending() -> Iterator[Row]:
    """By 16,384 tokens, on nine tenths of a corpus; measured on the other tenth."""
    texts, held_out = corpora.with_held_out("multilingual")
    roberta = Path(hf_hub_download("FacebookAI/roberta-base", "tokenizer.json")).read_bytes()
    for name, base in {"cl100k": vocabularies.table("cl100k"), "RoBERTa": formats.read(roberta, None).table}.items():
        table = trained(texts, base, vocab_size=base.vocab_size + 16_384).table
        sizes = (len(TokenizerCore(Definition(model)).encode_batch(held_out).ids) for model in (table, base))
        yield Row("Held-out text after extending", name, "before", *sizes, "tokens")


def _gigabpe_seconds(corpus: str) -> float:
    return seconds(partial(with_gigabpe, corpora.plain_path(corpus)))


def run() -> Iterator[Row]:
    yield from against_gigabpe()
    yield from large_corpus()
    yield from extending()
