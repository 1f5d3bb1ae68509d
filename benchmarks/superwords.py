"""Models of 65,536 tokens of which a fifth are superwords, from nine tenths of each corpus."""

import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import tokenizers

import mergebook
from benchmarks import corpora, servers
from benchmarks.measure import Row, best, megabytes, require_equal, seconds, seconds_for_each
from mergebook import formats

VOCAB_SIZE, SHARE = 65_536, 0.2
CORPORA = ["prose", "code", "multilingual"]


def train(texts: list[str], share: float) -> mergebook.Tokenizer:
    return mergebook.train(texts=texts, vocab_size=VOCAB_SIZE, superwords=share)


@cache
def model_of(corpus: str, share: float) -> mergebook.Tokenizer:
    return train(corpora.with_held_out(corpus)[0], share)


def tokens() -> Iterator[Row]:
    shares = []
    for corpus in CORPORA:
        held_out = corpora.with_held_out(corpus)[1]
        ours, plain = (sum(map(model_of(corpus, share).count, held_out)) for share in (SHARE, 0))
        shares.append(100 * ours / plain)
        yield Row("Held-out text, superwords", corpus, "plain BPE", ours, plain, "tokens")
    yield Row("Held-out text, superwords", "mean", "plain BPE", statistics.mean(shares), 100, "%", 1 / 0.7)


def speed() -> Iterator[Row]:
    for corpus in CORPORA:
        texts = corpora.with_held_out(corpus)[0]
        times = best(*(partial(seconds, partial(train, texts, share)) for share in (SHARE, 0)), rounds=2)
        yield Row("Train superwords", corpus, "plain BPE", *times, "s", 1 / 5)


def encoding() -> Iterator[Row]:
    """One thread and one pass, so that no cache has seen the text."""
    for corpus in CORPORA:
        model, held_out = model_of(corpus, SHARE), corpora.with_held_out(corpus)[1]
        checked, timed = held_out[:50], held_out[50:]
        peer = tokenizers.Tokenizer.from_str(formats.write(model._definition, "huggingface").data.decode())
        require_equal(model.encode_batch(checked), [peer.encode(text).ids for text in checked], f"the ids of {corpus}")
        fresh = mergebook.Tokenizer(model._definition)
        fresh.count("")
        rates = (megabytes(timed) / seconds_for_each(encode, timed) for encode in (fresh.encode, peer.encode))
        yield Row("Encode with superwords", corpus, "tokenizers", *rates, "MB/s", 10)


def memory(corpus: str = "large") -> Iterator[Row]:
    """The same training with and without superwords, each on a new server."""
    file, peaks = corpora.path(corpus), []
    for share in (SHARE, 0):
        with servers.mergebook(workers=2) as (server, key), ThreadPoolExecutor() as pool:
            baseline = peak = servers.memory_megabytes(server)
            client = mergebook.Client(server.url, key)
            training = pool.submit(client.train, "large", file, vocab_size=VOCAB_SIZE, superwords=share)
            while not training.done():
                time.sleep(0.05)
                peak = max(peak, servers.memory_megabytes(server))
            require_equal(training.result().vocab_size, VOCAB_SIZE, "the vocabulary's size")
        peaks.append(peak - baseline)
    yield Row("Train superwords, memory above idle", f"{file.stat().st_size / 1e9:.1f} GB", "plain BPE", *peaks, "MB")


def run() -> Iterator[Row]:
    yield from tokens()
    yield from speed()
    yield from encoding()
    yield from memory()
