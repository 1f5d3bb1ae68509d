import random
from itertools import accumulate, pairwise

import pytest
import regex
from tokenizers import Tokenizer as Reference

import mergebook
from mergebook.answers.tokens import Chunk
from mergebook.errors import Invalid, TooLarge
from mergebook.kernels.arrays import as_array
from mergebook.kernels.finish.clusters import cluster_around
from mergebook.tokenizer import chunks
from mergebook.tokenizer.chunks import cutter, truncation
from mergebook.tokenizer.chunks.graphemes import cluster_classes
from mergebook.tokenizer.configuration import Configuration
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.options import Chunking, Truncating
from mergebook.tokenizer.pipeline import AddedToken
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from tests.support import vocabularies
from tests.support.server import ROOT
from tests.support.shapes import PIPELINES, sample_texts, tokenizer_of
from tests.support.tables import random_table
from tests.support.texts import random_text

# One of each class that the rules for clusters know, and whole clusters.
CLUSTER_PARTS = [
    *"a \r\n\x01\u0301\u200c\u200d\u094d\u1cf5क\u093f\u0600🇳🇴👩🏽❤\ufe0f\u1100\u1161\u11a8가각",
    "👩‍👩‍👧",
    "🇸🇪",
]


def chunk(core, text, max_tokens=None, overlap=0, **options):
    return chunks.chunk(core, [text], Chunking(max_tokens=max_tokens, overlap=overlap, **options))[0]


def truncate(core, text, max_tokens=None, keep="start", **options):
    kept, count = chunks.truncate(core, text, Truncating(max_tokens=max_tokens, keep=keep, **options))
    start = 0 if keep == "start" else len(text) - len(kept)
    return Chunk(kept, start, start + len(kept), count)


def texts_of(core, text, max_tokens, **options):
    return [part.text for part in chunk(core, text, max_tokens, **options)]


def cuts_inside_fitting_clusters(text, cuts, fits):
    clusters = regex.finditer(r"\X", text)
    return [
        found[0] for found in clusters if cuts.intersection(range(found.start() + 1, found.end())) and fits(found[0])
    ]


@pytest.mark.parametrize("name", PIPELINES)
@pytest.mark.parametrize("max_tokens, overlap", [(5, 0), (5, 4), (6, 2), (17, 0), (17, 16), (64, 8), (2**31 - 1, 0)])
def test_chunks_fit_and_cover_the_text(name, max_tokens, overlap):
    tokenizer = tokenizer_of(name)
    for text in [*sample_texts(random.Random(max_tokens)), "   "]:
        parts = chunk(tokenizer, text, max_tokens, overlap)
        for part in parts:
            assert part.text == text[part.start : part.end] != ""
            assert part.count == len(tokenizer.encode(part.text)) <= max_tokens
        for before, after in pairwise(parts):
            assert before.start < after.start <= before.end < after.end
        assert [(parts[0].start, parts[-1].end)] == [(0, len(text))] if text else parts == []
        if not overlap:
            assert "".join(part.text for part in parts) == text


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
            assert kept.text == text if len(tokenizer.encode(text)) <= max_tokens else kept.count >= max_tokens - 8


@pytest.mark.parametrize("name", PIPELINES)
@pytest.mark.parametrize("keep", ["start", "end"])
def test_a_large_budget_is_walked_in_strides(name, keep, monkeypatch):
    core, text = tokenizer_of(name), random_text(random.Random(1), 3000)
    total = len(core.encode(text))
    monkeypatch.setattr(truncation, "STRIDE_BYTES", 200)
    for max_tokens in (total // 3, total - 1, total, 2 * total):
        kept = truncate(core, text, max_tokens, keep)
        assert kept.text == text[kept.start : kept.end]
        assert 0.98 * min(total, max_tokens) <= kept.count == len(core.encode(kept.text)) <= max_tokens
        assert (kept.text == text) == (max_tokens >= total)


@pytest.mark.parametrize(
    "splits", [*filter(None, STOCK_PATTERNS.values()), (r"\d{1,3}", r" ?\w+|\s+(?!\S)"), (r"a+b|.",)]
)
def test_counts_that_are_read_off_between_gaps_are_those_of_each_chunk_alone(splits):
    rng, alphabet = random.Random(1), ["'s", "'l", "\r\n", *"aabAl  \n\n\t12.'/é中。"]
    core = TokenizerCore(Definition(random_table(rng, "".join(alphabet), 2000, splits=splits)))
    assert core.encode_verbatim(b"a", "text") is not None
    assert core.splitter.gaps.between.any()
    for _ in range(60):
        text = "".join(rng.choices(rng.sample(alphabet, rng.randint(3, 12)), k=300))
        for part in chunk(core, text, rng.randint(6, 30), rng.choice([0, 5])):
            assert part.count == len(core.encode(part.text))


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
        list(chunks.chunk_rounds(bytewise, ["a" * 10_000], Chunking(max_tokens=5000, overlap=4999), max_chars=100_000))


def test_clusters_are_those_of_regex():
    rng = random.Random(1)
    for _ in range(3000):
        text = "".join(rng.choices(rng.sample(CLUSTER_PARTS, 5), k=8))
        bounds = [0, *accumulate(len(cluster.encode()) for cluster in regex.findall(r"\X", text))]
        expected = [(start, end) for start, end in pairwise(bounds) for _ in range(start, end)]
        data = as_array(text.encode())
        assert [cluster_around(data, cluster_classes(), 0, at) for at in range(len(data))] == expected, ascii(text)


@pytest.mark.parametrize("name", PIPELINES)
@pytest.mark.parametrize("max_tokens, overlap", [(5, 0), (9, 0), (12, 6), (30, 0)])
def test_no_cluster_that_could_fit_is_cut(name, max_tokens, overlap):
    core, rng = tokenizer_of(name), random.Random(max_tokens)
    for _ in range(10):
        text = "".join(rng.choices(rng.sample(CLUSTER_PARTS, 6), k=40))
        parts = chunk(core, text, max_tokens, overlap)
        kept = [truncate(core, text, max_tokens, keep) for keep in ("start", "end")]
        assert all(part.count == len(core.encode(part.text)) <= max_tokens for part in parts + kept)
        assert overlap or "".join(part.text for part in parts) == text
        cuts = {cut for part in parts + kept for cut in (part.start, part.end)}
        assert not cuts_inside_fitting_clusters(text, cuts, lambda cluster: len(core.encode(cluster)) <= max_tokens)


@pytest.mark.parametrize("name", PIPELINES)
@pytest.mark.parametrize("structure, overlap", [("text", 0), ("markdown", 0), ("code", 7)])
def test_small_windows_give_chunks_as_full(name, structure, overlap, monkeypatch):
    core, text = tokenizer_of(name), (ROOT / "CONTRIBUTING.md").read_text()
    expected = chunk(core, text, 40, overlap, structure=structure)
    monkeypatch.setattr(cutter, "WINDOW_BYTES", 50)
    parts = chunk(core, text, 40, overlap, structure=structure)
    assert all(part.count == len(core.encode(text[part.start : part.end])) <= 40 for part in parts)
    assert all(before.end >= after.start for before, after in pairwise(parts))
    assert abs(len(parts) - len(expected)) <= len(expected) // 20


def test_the_template_counts_and_the_model_knows_its_length():
    table = random_table(random.Random(1), "a", 0, bos_ids=(1,), eos_ids=(2,))
    core = TokenizerCore(Definition(table, Configuration(max_length=5)))
    assert [(part.text, part.count) for part in chunk(core, "abcde")] == [("abc", 5), ("de", 4)]
    assert [(part.text, part.count) for part in chunk(core, "abcde", add_template=False)] == [("abcde", 5)]
    assert [truncate(core, "abcde", keep=keep).text for keep in ("start", "end")] == ["abc", "cde"]
    assert (truncate(core, "").count, chunk(core, "")) == (2, [])
    with pytest.raises(Invalid, match="template alone takes 2"):
        chunk(core, "a", 2)
    with pytest.raises(Invalid, match="give `max_tokens`"):
        chunk(TokenizerCore(Definition(table)), "a")


def test_special_tokens_are_counted_as_asked(monkeypatch):
    monkeypatch.setattr(cutter, "WINDOW_BYTES", 50)
    core = TokenizerCore(Definition(random_table(random.Random(1), "a", 0, added_tokens=(AddedToken("<s>", 300),))))
    assert texts_of(core, "ab<s>cd<s>", 3, special="parse") == ["ab<s>", "cd<s>"]
    assert texts_of(core, "ab<s>c", 3) == ["ab<", "s>c"]
    with pytest.raises(Invalid, match=r"texts\[1\]: .* at character 900"):
        chunks.chunk(core, ["a", "é" * 900 + "<s>", "<s>"], Chunking(max_tokens=3, special="reject"))
    with pytest.raises(Invalid, match="at character 9000"):
        truncate(core, "é" * 9000 + "<s>", 3, special="reject")


def test_each_of_many_texts_is_cut_as_it_would_be_alone():
    core, texts = tokenizer_of("normalizing"), sample_texts(random.Random(1)) * 3
    assert chunks.chunk(core, texts, Chunking(max_tokens=20)) == [chunk(core, text, 20) for text in texts]


MARKDOWN = [
    "# Title\n\n## First\n\nShort.\n\n",
    "Second\n------\n\nIt has some code.\n\n",
    "````sh\n# no heading\n\n```\nls | wc\n\n# nor this one\n````\n",
    "\n| a. b | c. d. e. f. g |\n|---|---|\n",
    "| one. two. three | four. five. six. seven |\n\n",
    "### Third\n\nThe end, which takes a few more words.",
]
CODE = [
    "import os\n\n",
    "# Why.\n@cached\ndef first():\n    a = 1\n\n    return a\n\n\n",
    "if (a) {\n  first();\n}\nelse {\n  second();\n}\n",
    "class Last:\n    one = 1\n    two = 2\n\n    three = 3\n",
]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("structure, parts, max_tokens", [("markdown", MARKDOWN, 59), ("code", CODE, 61)])
def test_a_chunk_follows_the_structure(bytewise, structure, parts, max_tokens, ending):
    parts = [part.replace("\n", ending) for part in parts]
    found = texts_of(bytewise, "".join(parts), max_tokens + 3 * (ending != "\n"), structure=structure)
    assert [part.strip() for part in found] == [part.strip() for part in parts]


def test_fences_and_rows_stay_whole_wherever_they_fit(bytewise):
    text, blocks = "".join(MARKDOWN), [MARKDOWN[2], MARKDOWN[4][:-1], "| a. b | c. d. e. f. g |\n"]
    for max_tokens in range(8, 130):
        for overlap in (0, 7):
            found = texts_of(bytewise, text, max_tokens, overlap=overlap, structure="markdown")
            assert overlap or "".join(found) == text
            assert all(any(block in part for part in found) for block in blocks if len(block) <= max_tokens)
    assert texts_of(bytewise, "```\nab cd\nef gh ij\n```", 12, structure="markdown")[0] == "```\nab cd\n"


def test_flags_stay_whole_in_cl100k():
    tok = mergebook.load(vocabularies.vocab_folder() / "cl100k_base.tiktoken")
    assert [part.text for part in tok.chunk("ab🇳🇴🇸🇪🇫🇮", 10)] == ["ab🇳🇴", "🇸🇪", "🇫🇮"]


@pytest.mark.parametrize(
    "name, limit",
    [
        ("FacebookAI/roberta-base", 512),
        ("sentence-transformers/all-MiniLM-L6-v2", 256),
        ("FacebookAI/xlm-roberta-base", 512),
    ],
)
def test_the_models_own_tokenizer_takes_each_chunk_whole(name, limit):
    folder = vocabularies.real_folder(name)
    tok, reference = mergebook.load(folder), Reference.from_file(str(folder / "tokenizer.json"))
    reference.no_truncation()
    reference.no_padding()
    rng = random.Random(1)
    texts = [page.read_text() for page in ROOT.glob("docs/c*.md")] + [
        "word " * 2000,
        "x" * 9000,
        random_text(rng, 4000),
    ]
    texts += ["\x00\u200b \n" * 900 + "".join(rng.choices(CLUSTER_PARTS, k=3000)) + " " * 900]
    for structure in ("text", "markdown"):
        for text, parts in zip(texts, tok.chunk(texts, structure=structure), strict=True):
            assert "".join(part.text for part in parts) == text
            assert all(len(reference.encode(part.text)) <= part.count <= limit for part in parts)
    assert {part.count for part in tok.chunk("word " * 2000)[:-1]} == {limit}
    assert len(reference.encode(tok.truncate("word " * 2000))) == limit


def test_a_fence_that_is_too_large_leaves_neither_a_heading_nor_a_blank_line_alone(bytewise):
    text = "# Code\n\n```\n" + "a. b. c d\n" * 9 + "```\n\n# Next\n\n" + "word " * 9
    found = texts_of(bytewise, text, 36, structure="markdown")
    assert found[:2] == ["# Code\n\n```\n" + "a. b. c d\n" * 2, "a. b. c d\n" * 3]
    assert all(
        part.strip() for size in range(20, 60) for part in texts_of(bytewise, text, size, structure="markdown")[:-1]
    )
