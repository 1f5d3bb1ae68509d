import random
import time
from itertools import pairwise

import numpy as np
import pytest
import regex
import unicodedata2

from mergebook.cancellation import watcher
from mergebook.errors import Invalid
from mergebook.kernels.arrays import ends_of
from mergebook.tokenizer import unicode
from mergebook.tokenizer.segments import plain_segments
from mergebook.tokenizer.split import backtracking, splitter
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.tokenizer.split.splitter import Splitter
from tests.support import naive
from tests.support.texts import random_text, runs_text

COMPILED = [
    *STOCK_PATTERNS.values(),
    (r"\p{L}+",),
    (r"[a-z]+$|[\s\S]",),
    (r"(?i)\w+?e|\d{2,}(?=\s+\p{Lu})|[^\s[:alpha:]-]{,3}\.|(?:ab|a)(?:bs)+",),
    (r"\p{N}{1,3}", r"[一-龥぀-ゟ゠-ヿ]+", *STOCK_PATTERNS["gpt2"]),
]
LEFT_TO_REGEX = [(r"\p{L}*",), (r"\b\w+\b",), (r"(?<=\s)\S+",), (r"(\w)\1+",), (r"\d", r"(?>\w+|\s)")]


def pieces_of(patterns, texts):
    parts = [text.encode() for text in texts]
    joined = b"".join(parts)
    ends, totals = Splitter(patterns).split(plain_segments(joined, ends_of(parts)))
    pieces = [joined[start:end].decode() for start, end in pairwise([0, *ends])]
    return [pieces[first:last] for first, last in pairwise([0, *totals])]


@pytest.mark.parametrize("patterns", COMPILED + LEFT_TO_REGEX)
def test_pieces_equal_those_of_regex(patterns):
    rng = random.Random(1)
    texts = [random_text(rng, size) for size in [*range(40)] * 10 + [300, 3000, 9000]]
    texts += [runs_text(rng, 30) for _ in range(4)]
    assert Splitter(patterns).compiled == (patterns in COMPILED)
    assert pieces_of(patterns, texts) == [naive.split(text, patterns) for text in texts]


def random_pattern(rng, depth=2):
    def item():
        if depth and rng.random() < 0.3:
            body = rng.choice(["(?:", "(", "(?i:", "(?=", "(?!"]) + random_pattern(rng, depth - 1) + ")"
        else:
            body = rng.choice(["a", "b", "B", ".", "[ab]", "[^a]", r"\s", r"\p{L}", "é", "$", r"\z"])
        return body + rng.choice(["", "", "", "?", "*", "+", "+?", "*?", "++", "?+", "{2}", "{1,3}", "{1,2}+", "{2,}"])

    return "|".join("".join(item() for _ in range(rng.randint(1, 3))) for _ in range(rng.randint(1, 3)))


def test_random_patterns_split_as_regex_does():
    rng = random.Random(2)
    patterns = [(random_pattern(rng),) for _ in range(400)]
    texts = ["".join(rng.choices("aabbB é\n", k=size)) for size in [*range(12)] * 3]
    compiled = 0
    for pattern in patterns:
        compiled += Splitter(pattern).compiled
        assert pieces_of(pattern, texts) == [naive.split(text, pattern) for text in texts], pattern
    assert compiled > 50


def test_random_chains_run_as_one_and_split_as_regex_does():
    rng = random.Random(5)
    patterns = [pattern for _ in range(300) if Splitter((pattern := random_pattern(rng, 1),)).compiled]
    texts = ["".join(rng.choices("aabbB é\n", k=size)) for size in [*range(20), 200]]
    joined = 0
    for _ in range(60):
        chain = tuple(rng.sample(patterns, rng.randint(2, 3)))
        joined += Splitter(chain).scanner is not None
        assert pieces_of(chain, texts) == [naive.split(text, chain) for text in texts], chain
    assert joined > 50
    assert Splitter(COMPILED[-1]).scanner


def test_a_text_cut_at_a_gap_splits_as_it_does_whole():
    rng, gaps_seen = random.Random(7), 0
    patterns = [pattern for _ in range(300) if Splitter((pattern := random_pattern(rng, 1),)).compiled]
    for chain in [*COMPILED, *(tuple(rng.sample(patterns, rng.randint(1, 2))) for _ in range(80))]:
        _, symbols, between = Splitter(chain).gaps
        for _ in range(60 * bool(len(between))):
            left, right = ("".join(rng.choices("aabbB é\n'1", k=rng.randint(1, 4))) for _ in range(2))
            if between[256 * int(symbols[ord(left[-1])]) + int(symbols[ord(right[0])])]:
                gaps_seen += 1
                assert naive.split(left + right, chain) == naive.split(left, chain) + naive.split(right, chain), chain
    assert gaps_seen > 500


@pytest.mark.parametrize("pattern", [r"\p{L}+| ", r"\b\w", r"\d*"])
def test_matches_are_told_from_the_text_between_them(pattern):
    rng = random.Random(6)
    texts = [random_text(rng, size) for size in [*range(20), 300]]
    parts = [text.encode() for text in texts]
    segments = plain_segments(b"".join(parts), ends_of(parts))
    segments.added_ids[5] = 7
    (ends, _), is_match = splitter.matches(pattern, segments)
    pieces = [segments.text[start:end].decode() for start, end in pairwise([0, *ends])]
    plain = [text for text in texts[:5] + texts[6:] if text]
    found = [text[slice(*match.span())] for text in plain for match in regex.finditer(pattern, unicode.pin(text))]
    assert [piece for piece, chosen in zip(pieces, is_match, strict=True) if chosen] == found


def test_damaged_patterns_are_refused_or_split_as_regex_does():
    rng = random.Random(3)
    texts = [random_text(rng, 30) for _ in range(5)]
    refused = 0
    for _ in range(150):
        characters = list(rng.choice(COMPILED[:4])[0])
        characters[rng.randrange(len(characters))] = rng.choice([*"[]{}()\\^-|?*+,:1 ", ""])
        patterns = ("".join(characters),)
        try:
            assert pieces_of(patterns, texts) == [naive.split(text, patterns) for text in texts], patterns
        except Invalid:
            refused += 1
    assert 0 < refused < 150


@pytest.mark.parametrize("patterns", [patterns for patterns in COMPILED if patterns])
@pytest.mark.parametrize("size", [20, 4000])
def test_settled_pieces_stay_whatever_follows(patterns, size):
    rng = random.Random(4)
    found = 0
    for _ in range(15):
        text, more = random_text(rng, size), random_text(rng, 5)
        cut = Splitter(patterns).settled(text.encode())
        head, rest = text.encode()[:cut].decode(), text.encode()[cut:].decode()
        whole, alone, restarted = pieces_of(patterns, [text + more, text, rest + more])
        kept = alone[: len(whole) - len(restarted)]
        assert "".join(kept) == head
        assert kept + restarted == whole
        found += cut > 0
    assert found


def test_categories_are_those_of_unicode_16():
    starts, categories = zip(*unicode.category_runs(), strict=True)
    expected = np.array([unicodedata2.category(chr(point)) for point in range(unicode.CODE_POINTS)])
    assert (np.repeat(categories, np.diff(starts, append=unicode.CODE_POINTS)) == expected).all()
    for category in ("Lu", "Ll", "Lo", "Mn", "Nd", "So", "Cn"):
        assert (unicode.contains(unicode.members(rf"\p{{{category}}}")) == (expected == category)).all()


def test_a_literal_means_itself_even_if_newer_than_unicode_16():
    assert pieces_of(("[\\d\u0558]+",), ["1\u0558a\u0557"]) == [["1\u0558", "a\u0557"]]


@pytest.mark.parametrize(
    "pattern", ["a{٢}", r"[^^\d]+", r"[^]\d]+", r"[\p{gc:L}]+", r"[\p{Other-Letter}\d]+", r"(?i)[\p{Lt}1]+"]
)
def test_odd_syntax_means_what_it_does_to_regex(pattern):
    text = "aaa{٢}^^12]b\u0558中\U000323b0中"
    assert pieces_of((pattern,), [text]) == [naive.split(text, (pattern,))]


@pytest.mark.parametrize("pattern", ["(", r"\p{Nope}", "a" * 5000, "(a{1000}){1000}", "(?r)a", "(" * 2000 + ")" * 2000])
def test_a_bad_pattern_is_refused(pattern):
    with pytest.raises(Invalid, match="split pattern"):
        Splitter((pattern,))


@pytest.mark.parametrize(
    "pattern",
    [
        "(?:" * 17 + "a" + "+b)" * 17,
        "a{9999}" * 20,
        "(?:" + "a|bc" * 100 + "){999}",
        "(?x)(a{1 0 0 0}){1 0 0}",
        "(?:a{1000}){e<=0}{100}",
        "(?:a{1000}(?#\\))){100}",
        r"(?i)[\0-\uffff]{999}(?V1)",
    ],
)
def test_a_pattern_that_unrolls_too_far_is_refused(pattern):
    with pytest.raises(Invalid, match="its repeats"):
        Splitter((pattern,))


def test_repeats_side_by_side_do_not_multiply():
    assert pieces_of(("|".join(f"(?:{letter}b){{2}}" for letter in "acdefghijklmnopqrstuvwxyz"),), ["abababzbzb"]) == [
        ["abab", "ab", "zbzb"]
    ]


def test_runaway_backtracking_is_stopped(monkeypatch):
    monkeypatch.setattr(backtracking, "CPU_SECONDS", 0.05)
    with pytest.raises(Invalid, match="backtracks"):
        pieces_of((r"(a|aa)+\1b",), ["a" * 200 + "c b"])


def test_the_limit_of_regex_is_on_cpu_time_and_a_search_resumes_after_each_turn(monkeypatch):
    monkeypatch.setattr(backtracking, "TURN_SECONDS", 0.0001)
    monkeypatch.setattr(backtracking, "CPU_SECONDS", 0.5)
    patterns, text = (r"(?<=\s)\S+|\b",), random_text(random.Random(7), 5000)
    waits = [0.7]  # As on a busy machine.
    token = watcher.set(lambda: time.sleep(waits.pop() if waits else 0))
    try:
        assert pieces_of(patterns, [text]) == [naive.split(text, patterns)]
    finally:
        watcher.reset(token)
    assert not waits


def test_a_piece_end_is_settled_however_far_back_it_lies():
    text = b"words 12 and" + b" more words" * 200
    assert Splitter((r"\p{N}{1,3}|\P{N}+",)).settled(text) in (6, 8)
