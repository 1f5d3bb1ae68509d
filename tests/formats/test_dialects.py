"""A translated pattern splits as the original does in its own engine."""

import numpy as np
import pytest
import regex
import tiktoken
from tokenizers import Regex, pre_tokenizers

from mergebook.formats.dialects import Untranslatable, covers_all_text, translate
from mergebook.tokenizer.segments import plain_segments
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.tokenizer.split.splitter import Splitter
from tests.support.vocabularies import BYTES, mixed_texts

PATTERNS = [
    *(pattern for patterns in STOCK_PATTERNS.values() for pattern in patterns),
    r"\w+|\s+|[^\w\s]+",
    r"\W+",
    r"\d{1,2}+\d|\s{2}?\S|\d{1,3}?",
    r"(?:\s|a){1,2}+'",
    r"^\S+|\S$",
    r"\S+\Z|\A\s",
    r"(?i)'t|'l|v",
    r"(?s:..)",
    r"(?m:..)",
    r"[\x{4E00}-\x{9FFF}\u00e9]+|\x61",
    r"[\xe0-\xff]|\U0001F98A|\pN+",
    r"\b\S\S",
    r"[\p{L}\p{M}&&[^\p{Han}]&&[^a-c]]+|[\S&&[\p{N}]]{2}",
]
TEXTS = [text for text in mixed_texts(400) if text]


def our_pieces(pattern, text):
    data = text.encode()
    ends = Splitter((pattern,)).split(plain_segments(data, np.array([len(data)], np.int32))).ends.tolist()
    return [data[start:end].decode() for start, end in zip([0, *ends], ends, strict=False)]


def translations(*dialects):
    """Each pattern that translates, in both directions, as ours and theirs."""
    for pattern in PATTERNS:
        for source, target in (dialects, dialects[::-1]):
            try:
                translated = translate(pattern, source, target)
                pair = (pattern, translated) if source == "regex" else (translated, pattern)
                regex.compile(pair[0])
            except (Untranslatable, regex.error):
                continue
            yield pair


@pytest.mark.parametrize(("ours", "theirs"), list(translations("regex", "oniguruma")))
def test_oniguruma(ours, theirs):
    split = pre_tokenizers.Split(Regex(theirs), "isolated")
    for text in TEXTS:
        assert our_pieces(ours, text) == [piece for piece, _ in split.pre_tokenize_str(text)]


@pytest.mark.parametrize(("ours", "theirs"), list(translations("regex", "fancy_regex")))
def test_fancy_regex(ours, theirs):
    # tiktoken shows its pieces only as tokens, and only those that the pattern matches.
    ours, theirs = (pattern + r"|[\s\S]" for pattern in (ours, theirs))
    expected = [[piece.encode() for piece in our_pieces(ours, text)] for text in TEXTS]
    tokens = dict.fromkeys([*BYTES, *(piece for pieces in expected for piece in pieces)])
    ranks = {token: rank for rank, token in enumerate(tokens)}
    encoding = tiktoken.Encoding("test", pat_str=theirs, mergeable_ranks=ranks, special_tokens={})
    assert [encoding.decode_tokens_bytes(encoding.encode(text)) for text in TEXTS] == expected


@pytest.mark.parametrize(
    "pattern",
    [r"[[:alpha:]]", r"[a-z&&b]", r"\h", r"a(?i)b", r"(?i:\p{Lu})", r"(?i:ss)", r"(?x) a", r"(a)\1", r"a{,2}", r"\b"],
)
def test_what_engines_read_differently_is_refused(pattern):
    with pytest.raises(Untranslatable):
        translate(pattern, "oniguruma", "regex")


@pytest.mark.parametrize(
    ("pattern", "covers"),
    [
        (r"\w+|\s+|[^\w\s]+", True),
        (r"[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*|\s+(?!\S)|\s+", True),
        (r"\w+|\s+", False),
        (r".", False),
        (r"\S+|\s+(?!\S)", False),
        (r"[^a]|a?+a", False),
    ],
)
def test_coverage(pattern, covers):
    assert covers_all_text(pattern) == covers
