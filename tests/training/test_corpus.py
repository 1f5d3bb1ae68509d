import gzip
import io
import json
import random
import tracemalloc
import zlib
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import zstandard

from mergebook.errors import Invalid, Malformed, Problem, TooLarge, UnsupportedMedia
from mergebook.files import expand_paths
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.training.corpus.counting import count_sources, count_texts
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.local import Reading
from mergebook.training.corpus.source import Source
from mergebook.training.options import TrainOptions
from mergebook.training.tally import MAGIC, Tally
from mergebook.training.trainer import corpus_pipeline, train
from tests.support import naive
from tests.support.corpora import tar
from tests.support.texts import FRAGMENTS, random_text

FUZZ_ROUNDS = 500
GPT4 = Pipeline(splits=STOCK_PATTERNS["gpt4"])
ADDED = (AddedToken("<s>", 0), AddedToken("<s><s>!", 1), AddedToken("''", 2))
FLAGGED = (AddedToken("<s>", 0, lstrip=True), AddedToken("!", 1, rstrip=True), AddedToken("the", 2, single_word=True))
PIPELINES = [
    *(Pipeline(splits=splits) for splits in STOCK_PATTERNS.values()),
    Pipeline(splits=(r"\b\w+",)),
    Pipeline(added_tokens=ADDED),
    Pipeline(added_tokens=ADDED, splits=GPT4.splits),
    Pipeline(added_tokens=FLAGGED, splits=STOCK_PATTERNS["gpt2"], prefix_space="always"),
    corpus_pipeline(TrainOptions(vocab_size=300, symbols="characters")),
    corpus_pipeline(TrainOptions(vocab_size=300, symbols="characters", digits=1, normalize="NFKC")),
    Pipeline(added_tokens=(AddedToken("  ", 0, normalized=True),), normalizers=("NFC",), splits=(r"\p{N}", r"\S+")),
    Pipeline(normalizers=("NFKD", "lowercase"), splits=(r"[\s\S]{1,2}",)),
]
TEXTS = ["naïve text\r\nwith lines\n", "", "中文 and more text"]
JSONL = "".join(json.dumps({"id": 1, "text": text}, ensure_ascii=False) + "\n" for text in TEXTS)


class Trickle:
    """A stream that hands over a few bytes at a time."""

    def __init__(self, data, rng):
        self.stream, self.rng = io.BytesIO(data), rng

    def read(self, size):
        return self.stream.read(min(size, self.rng.choice([1, 2, 3, 20, 90])))


def tally_of(data, name="", limits=None, pipeline=GPT4, **options):
    return count_sources([Source.of(io.BytesIO(data), name, **options)], pipeline, limits or Limits()).to_bytes()


@pytest.mark.parametrize("threads", [1, 3])
def test_pieces_are_counted_in_the_order_first_seen(threads, monkeypatch):
    monkeypatch.setattr("mergebook.training.corpus.documents.BLOCK_BYTES", 2000)
    rng = random.Random(1)
    texts = [random_text(rng, 200) + "long" * rng.randint(3, 9) for _ in range(300)]
    tally = count_texts(texts, GPT4, Limits(threads=threads))
    pieces = [tally.text[start:end].decode() for start, end in pairwise([0, *tally.ends])]
    expected = Counter(piece for text in texts for piece in naive.split(text, GPT4.splits))
    assert list(zip(pieces, tally.counts.tolist(), strict=True)) == list(expected.items())


@pytest.mark.parametrize("threads", [1, 3])
def test_an_archive_in_any_order_counts_as_its_folder(threads, tmp_path, monkeypatch):
    monkeypatch.setattr("mergebook.training.corpus.counting._SMALL_SHARES", 3)
    rng = random.Random(3)
    names = [f"{folder}{number}" for folder in ("a/", "a-", "a.b/c/", "b") for number in range(20)]
    files = {name: random_text(rng, 30).replace("\0", "").encode() for name in rng.sample(names, len(names))}
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    folder = count_sources(Reading().sources(expand_paths(tmp_path)), GPT4, Limits())
    assert tally_of(tar(files), "a.tar", Limits(threads=threads)) == folder.to_bytes()


def test_long_pieces_of_a_shuffled_archive_are_not_held_once_for_each_file():
    archive = tar({str(number): b"a" * 500_000 for number in range(199, 99, -1)})
    tally_of(b"a")  # Loads the kernels.
    tracemalloc.start()
    try:
        tally_of(archive, "a.tar", Limits(threads=1))
        assert tracemalloc.get_traced_memory()[1] < len(archive) / 2
    finally:
        tracemalloc.stop()


def test_a_long_text_is_counted_in_slices(monkeypatch):
    texts, limits = ["a b", "中文 and é\n" * 2000, "b c"], Limits(sample_bytes=1 << 20)
    whole = count_texts(texts, GPT4, limits, [1, 2, 2]).to_bytes()
    monkeypatch.setattr("mergebook.training.corpus.blocks.BLOCK_BYTES", 100)
    monkeypatch.setattr("mergebook.training.corpus.blocks._LONG_TEXT", 400)
    assert count_texts([text.encode() for text in texts], GPT4, limits, [1, 2, 2]).to_bytes() == whole


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_a_stream_cut_anywhere_gives_the_same_tally(pipeline):
    rng = random.Random(2)
    for size in [1, 5, 30, 30, 200, 200, 600]:
        text = "".join(rng.choices([*FRAGMENTS, *["<s>", "!", "e\u0301\u0323", "  "] * 3], k=size)).replace("\0", "\1")
        streamed = count_sources([Source.of(Trickle(text.encode(), rng))], pipeline, Limits(threads=2))
        assert streamed.to_bytes() == count_texts([text], pipeline, Limits()).to_bytes(), text


def test_a_long_text_is_held_only_until_a_piece_ends():
    text, limits = b"some words " * 300_000, Limits(max_document_bytes=1000)
    assert tally_of(text, limits=limits) == count_texts([text.decode()], GPT4, limits).to_bytes()
    with pytest.raises(TooLarge, match="No piece"):
        tally_of(text, limits=limits, pipeline=Pipeline())


@pytest.mark.parametrize("words", ["some words ", "没有空格，\n"])
def test_a_long_text_is_cut_though_each_text_gains_a_space(words):
    pipeline = corpus_pipeline(TrainOptions(vocab_size=300, symbols="characters"))
    text, limits = words * 200_000, Limits(max_document_bytes=1000)
    assert tally_of(text.encode(), limits=limits, pipeline=pipeline) == count_texts([text], pipeline, limits).to_bytes()


@pytest.mark.parametrize(
    "data, name, options",
    [
        (JSONL.encode(), "a.jsonl", {"media_type": "text/plain"}),
        (JSONL.encode("utf-8-sig"), "", {"media_type": "application/x-ndjson"}),
        (JSONL.replace("}\n", "}\r\n \r\n\n").rstrip().encode(), "A.NDJSON", {}),
        (JSONL.encode("utf-16"), "a.jsonl", {"charset": "UTF-16"}),
        (JSONL.replace('"text"', '"body"').encode(), "a.jsonl", {"text_field": "body"}),
        (gzip.compress(JSONL.encode()[:9]) + gzip.compress(JSONL.encode()[9:]), "a.jsonl.gz", {}),
        (zstandard.compress(JSONL.encode()[:9]) + zstandard.compress(JSONL.encode()[9:]), "a.jsonl.zst", {}),
        (gzip.compress(JSONL.encode()), "c4.json.gz", {}),
        (gzip.compress(JSONL.encode()), "a.jsonl", {"content_encoding": "gzip"}),
    ],
)
def test_each_way_to_save_jsonl_gives_the_same_tally(data, name, options):
    expected = count_texts(TEXTS, GPT4, Limits()).to_bytes()
    assert tally_of(data, name, **options) == expected
    trickled = Source.of(Trickle(data, random.Random(3)), name, **options)
    assert count_sources([trickled], GPT4, Limits()).to_bytes() == expected


def test_files_and_tallies_add_up():
    files = [("a.txt", TEXTS[0].encode("utf-8-sig")), ("b.txt", b""), ("c.tally", tally_of(TEXTS[2].encode()))]
    sources = (Source.of(io.BytesIO(data), name) for name, data in files)
    assert count_sources(sources, GPT4, Limits()).to_bytes() == count_texts(TEXTS, GPT4, Limits()).to_bytes()


@pytest.mark.parametrize(
    "data, name, options, problem, detail",
    [
        (b'{"text": "a"}\n\n{"txt": "b"}\n', "a.jsonl", {}, Invalid, "a.jsonl: Line 3"),
        (b'{"text": "a"}\n' * 200_000 + b"[\n" * 900_000, "a.jsonl", {}, Invalid, "Line 200001 "),
        (b'{"text": "\\ud800"}', "a.jsonl", {}, Invalid, "Line 1 .* surrogate"),
        (b'{"text": "a"}\r{"text": "b"}', "a.jsonl", {}, Invalid, "CR alone"),
        (b"", "a.gz", {}, Malformed, "cut short"),
        (b'{"text": "a"}', "a.jsonl", {"text_field": '"'}, Invalid, "text_field"),
        (b"caf\xe9 au lait", "a.txt", {}, Invalid, "a.txt: The text is not utf-8 at byte 3"),
        ("é".encode()[:1], "", {}, Invalid, "at byte 0"),
        (b"a", "", {"charset": "zlib"}, UnsupportedMedia, "charset"),
        (b"a", "", {"content_encoding": "br"}, UnsupportedMedia, "Content-Encoding"),
        (gzip.compress(b"some text")[:-1], "a.gz", {}, Malformed, "cut short"),
        (zstandard.compress(b"some text")[:-1], "a.zst", {}, Malformed, "cut short"),
        (b"some text", "a.gz", {}, Malformed, "not gzip"),
        (gzip.compress(b"a " * 10**6), "a.gz", {"limits": Limits(max_bytes=10**6)}, TooLarge, "expands"),
        (b"a b c d", "", {"limits": Limits(max_pieces=3)}, TooLarge, "distinct"),
        (b"a" * 100, "a.jsonl", {"limits": Limits(max_document_bytes=50)}, TooLarge, "Line 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_corpus_is_refused_with_the_cause(data, name, options, problem, detail):
    with pytest.raises(problem, match=detail):
        tally_of(data, name, **options)


def test_a_tally_from_another_pattern_is_refused():
    with pytest.raises(Invalid, match="another split pattern"):
        tally_of(tally_of(b"text", pipeline=Pipeline()), "a.tally")


def test_tallies_that_would_overflow_are_refused():
    huge = replace(count_texts(["a" * 1024], GPT4, Limits()), counts=np.array([2**50])).to_bytes()
    with pytest.raises(TooLarge, match="stand for"):
        count_sources((Source.of(io.BytesIO(huge), "a.tally") for _ in range(20)), GPT4, Limits())


def test_a_forged_tally_is_refused_or_trains():
    rng, options = random.Random(4), TrainOptions(vocab_size=270)
    pipeline = corpus_pipeline(options)
    original = count_texts(TEXTS, pipeline, Limits()).to_bytes()[len(MAGIC) + 4 :]
    outcomes = Counter()
    for _ in range(FUZZ_ROUNDS):
        body = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            body[rng.randrange(len(body))] = rng.choice([0, 1, 0x7F, 0x80, 0xFF, rng.randrange(256)])
        try:
            forged = MAGIC + zlib.crc32(body).to_bytes(4, "little") + body
            outcomes[train(Tally.from_bytes(tally_of(forged, "a.tally")), options).table.vocab_size > 256] += 1
        except Problem:
            outcomes["refused"] += 1
    assert outcomes.keys() == {True, "refused"}
