import random
from itertools import pairwise

import pytest

from mergebook.errors import Invalid, TooLarge
from mergebook.tokenizer.chunks import chunk, truncate
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import AddedToken
from mergebook.tokenizer.spans import encode_with_offsets
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from tests.support.tables import random_table
from tests.support.texts import random_text

ALPHABET = "the of中文🦊é\n"
PIPELINES = {
    "plain": {"splits": STOCK_PATTERNS["gpt4"]},
    "unsplit": {},
    "normalizing": {"splits": STOCK_PATTERNS["gpt2"], "normalizers": ("NFC", "lowercase"), "prefix_space": "always"},
    "swallowing": {"added_tokens": (AddedToken("of", 5000, special=False, lstrip=True),), "normalizers": ("trim_end",)},
}


def tokenizer_of(name, **more):
    return TokenizerCore(Definition(random_table(random.Random(1), ALPHABET, 600, **PIPELINES[name], **more)))


def sample_texts(rng):
    sizes = [0, 1, 2, 5, 30, 200]
    return [random_text(rng, size) for size in sizes] + ["".join(rng.choices(ALPHABET, k=size)) for size in sizes]


@pytest.mark.parametrize("unit, codec, width", [("chars", "utf-32-le", 4), ("utf16", "utf-16-le", 2)])
def test_offsets_cover_the_characters_that_a_token_touches(unit, codec, width):
    tokenizer, texts = tokenizer_of("plain"), sample_texts(random.Random(2))
    batch, in_bytes = encode_with_offsets(tokenizer, texts, "bytes")
    in_units = encode_with_offsets(tokenizer, texts, unit)[1]
    for text, (first, last) in zip(texts, pairwise([0, *batch.ends]), strict=True):
        data = text.encode()
        assert encode_with_offsets(tokenizer, [text], unit)[1].tolist() == in_units[first:last].tolist()
        for id_, (start, end), span in zip(
            batch.ids[first:last], in_bytes[first:last], in_units[first:last], strict=True
        ):
            assert data[start:end] == tokenizer.table.token(id_)
            before, after = (len(part.decode(errors="ignore").encode(codec)) for part in (data[:start], data[end:]))
            assert span.tolist() == [before // width, (len(text.encode(codec)) - after) // width]


@pytest.mark.parametrize("name", PIPELINES)
def test_offsets_of_a_batch_equal_those_of_each_text(name):
    tokenizer, texts = tokenizer_of(name), [*sample_texts(random.Random(3)), "e\u0301  ", "  ", "Éof"]
    alone = [encode_with_offsets(tokenizer, [text], "chars")[1].tolist() for text in texts]
    assert encode_with_offsets(tokenizer, texts, "chars")[1].tolist() == [span for spans in alone for span in spans]
    for text, spans in zip(texts, alone, strict=True):
        assert all(0 <= start <= end <= len(text) for start, end in spans)


def test_a_template_spans_nothing():
    tokenizer = tokenizer_of("plain", bos_ids=(1,), eos_ids=(2,))
    batch, spans = encode_with_offsets(tokenizer, ["x", "y"], "chars", add_template=True)
    assert batch.ids.tolist() == [1, 120, 2, 1, 121, 2]
    assert spans.tolist() == [[0, 0], [0, 1], [0, 0]] * 2


@pytest.mark.parametrize("name", PIPELINES)
@pytest.mark.parametrize("max_tokens, overlap", [(5, 0), (5, 4), (6, 2), (17, 0), (17, 16), (64, 8), (2**40, 0)])
def test_chunks_fit_and_cover_the_text(name, max_tokens, overlap):
    tokenizer = tokenizer_of(name)
    for text in [*sample_texts(random.Random(max_tokens)), "   "]:
        chunks = chunk(tokenizer, text, max_tokens, overlap)
        for part in chunks:
            assert part.text == text[part.start : part.end] != ""
            assert part.count == len(tokenizer.encode(part.text)) <= max_tokens
        for before, after in pairwise(chunks):
            assert before.start < after.start <= before.end < after.end
        assert [(chunks[0].start, chunks[-1].end)] == [(0, len(text))] if text else chunks == []
        if not overlap:
            assert "".join(part.text for part in chunks) == text


@pytest.mark.parametrize("name", PIPELINES)
@pytest.mark.parametrize("max_tokens", [5, 6, 40])
def test_truncation_keeps_one_end_and_fits(name, max_tokens):
    tokenizer = tokenizer_of(name)
    for text in sample_texts(random.Random(max_tokens)):
        head, tail = truncate(tokenizer, text, max_tokens, "start"), truncate(tokenizer, text, max_tokens, "end")
        assert text.startswith(head.text)
        assert text.endswith(tail.text)
        for kept in (head, tail):
            assert kept.count == len(tokenizer.encode(kept.text)) <= max_tokens
            assert kept.text == text if len(tokenizer.encode(text)) <= max_tokens else kept.count >= max_tokens - 5


@pytest.fixture(scope="module")
def bytewise():
    return TokenizerCore(Definition(random_table(random.Random(1), "a", 0)))


@pytest.mark.parametrize(
    "text, first",
    [
        ("x" * 31 + "\n\nab. cd efghijk", "x" * 31 + "\n\n"),
        ("x" * 29 + "\r\n\r\nab. cd efghijk", "x" * 29 + "\r\n\r\n"),
        ("x" * 33 + "ab. cd efghijk", "x" * 33 + "ab. "),
        ("x" * 33 + "abc cd efghijk", "x" * 33 + "abc cd "),
        ("中" * 10 + "。文文文文", "中" * 10 + "。"),
        ("too early. " + "x" * 40, "too early. " + "x" * 29),
    ],
)
def test_a_chunk_ends_at_the_best_place_nearby(bytewise, text, first):
    assert chunk(bytewise, text, 40)[0].text == first


def test_chunks_overlap_by_the_tokens_asked_for(bytewise):
    assert [part.text for part in chunk(bytewise, "abcdefgh", 4, 2)] == ["abcd", "cdef", "efgh"]


def test_impossible_requests_are_refused(bytewise):
    with pytest.raises(Invalid, match="overlap"):
        chunk(bytewise, "abc", 2, 2)
    with pytest.raises(Invalid, match="position 3 alone takes 4 tokens"):
        chunk(bytewise, "aéb🦊", 3)
    with pytest.raises(Invalid, match="position 1 alone takes 4 tokens"):
        truncate(bytewise, "a🦊", 3, "end")
    with pytest.raises(TooLarge):
        chunk(bytewise, "a" * 100_000, 50_000, 49_999)
