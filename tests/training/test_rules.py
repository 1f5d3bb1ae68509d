import json
import os
import random
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import rustbpe

from mergebook.errors import Invalid
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.training.corpus.counting import count_texts
from mergebook.training.corpus.limits import Limits
from mergebook.training.options import TrainOptions
from mergebook.training.trainer import corpus_pipeline, train
from tests.support import naive
from tests.support.texts import random_text
from tests.support.training import merges_of, trained

LIKE_RUSTBPE = {"pattern": "gpt2", "pair_count": "overlapping", "tie_break": "lowest_ids", "max_token_bytes": 4096}


def spelled(table):
    return " ".join("+".join(table.token(id_).decode() for id_ in row[:2]) for row in table.merges)


@pytest.mark.parametrize("pair_count", ["non_overlapping", "overlapping"])
@pytest.mark.parametrize("tie_break", ["first_seen", "lowest_ids"])
def test_merges_and_counts_equal_the_naive_trainer(pair_count, tie_break):
    rng = random.Random(1)
    for _ in range(250):
        alphabet = rng.choice(["a", "ab", "aab", "abc ", "aaaab é", "abcdef  "])
        texts = ["".join(rng.choices(alphabet, k=rng.randint(1, 24))) for _ in range(rng.randint(1, 8))]
        texts += rng.choices(texts, k=rng.randint(0, 6))
        options = {
            "vocab_size": 256 + rng.choice([1, 3, 8, 60]),
            "pattern": rng.choice(["none", "gpt2"]),
            "pair_count": pair_count,
            "tie_break": tie_break,
            "min_frequency": rng.choice([1, 1, 3]),
            "max_token_bytes": rng.choice([256, 256, 3, 5]),
        }
        rows = [
            list(piece.encode()) for text in texts for piece in naive.split(text, STOCK_PATTERNS[options["pattern"]])
        ]
        result = trained(texts, **options)
        expected = naive.train(rows, [1] * 256, options["vocab_size"] - 256, TrainOptions(**options))
        assert merges_of(result) == expected, (texts, options)
        assert result.summary["tokens"] == len(TokenizerCore(result).encode_batch(texts).ids)


def test_a_pair_counts_as_often_as_it_can_be_replaced():
    corpus = ["\1\1\1\1\2\1\2\1\2"]
    assert merges_of(trained(corpus, vocab_size=257, pattern="none")) == [(1, 2, 3)]
    overlapping = trained(corpus, vocab_size=258, pattern="none", pair_count="overlapping", tie_break="lowest_ids")
    assert merges_of(overlapping) == [(1, 1, 3), (1, 2, 2)]


def test_a_run_that_loses_a_letter_keeps_its_pair():
    assert merges_of(trained(["bc a aaa"], vocab_size=257, pattern="gpt2")) == [(32, 97, 2)]
    assert merges_of(trained(["bc a aaa"], vocab_size=258, pattern="gpt2", tie_break="lowest_ids"))[1] == (97, 97, 1)


@pytest.mark.parametrize("tie_break, merges", [("first_seen", "a+a aa+a aaa+b"), ("lowest_ids", "a+a a+b aa+ab")])
def test_the_textbook_example(tie_break, merges):
    table = trained(["aaabdaaabac"], vocab_size=259, pattern="none", tie_break=tie_break).table
    assert spelled(table) == merges
    assert TokenizerCore(Definition(table)).encode("aaabdaaabac").tolist() == [258, 100, 258, 97, 99]


@pytest.mark.parametrize(
    "texts, wanted, merges",
    [
        pytest.param(["zzzzz", "hi", "hi", "hi"], 1, "z+z", id="overlap"),
        pytest.param([*["xo"] * 5, "xooo", "xooo", "pq"], 4, "x+o o+o xo+oo p+q", id="stale counts"),
        pytest.param(["ut", "on", "ka"], 3, "k+a o+n u+t", id="ties"),
        pytest.param([" q", "zq"], 1, " +q", id="ties go by byte value"),
        pytest.param(["moon"], 50, "m+o o+n mo+on", id="too few pairs"),
        pytest.param(["hahahaha"], 3, "h+a ha+ha haha+haha", id="adjacent merges"),
        pytest.param(["k" * 70_000 + "ey"], 3, "k+k kk+kk kkkk+kkkk", id="a long piece"),
    ],
)
def test_cases_that_broke_other_trainers(texts, wanted, merges):
    assert spelled(trained(texts, vocab_size=256 + wanted, **LIKE_RUSTBPE).table) == merges


def test_counts_do_not_overflow():
    options = TrainOptions(vocab_size=258, **LIKE_RUSTBPE)
    tally = count_texts(["mmmm", "up"], corpus_pipeline(options), Limits())
    result = train(replace(tally, counts=np.array([10**9, 5])), options)
    assert merges_of(result) == [(109, 109, 3 * 10**9), (256, 256, 10**9)]


def test_special_tokens_are_cut_out_and_come_last():
    result = trained(["x<|sep|>y"] * 3, vocab_size=260, special_tokens=["<|sep|>", "<|a|>"])
    assert merges_of(result) == []
    assert result.table.special_tokens == {"<|sep|>": 256, "<|a|>": 257}


@pytest.mark.parametrize(
    "options, reason",
    [
        ({"vocab_size": 257}, "vocab_size"),
        ({"vocab_size": 300}, "no_pairs"),
        ({"vocab_size": 300, "min_frequency": 2}, "min_frequency"),
        ({"vocab_size": 300, "min_frequency": 2, "max_token_bytes": 1}, "no_pairs"),
    ],
)
def test_the_record_says_why_training_stopped(options, reason):
    assert trained(["abab"], **options).summary["stop_reason"] == reason


def test_a_corpus_without_text_is_refused():
    with pytest.raises(Invalid, match="no text"):
        trained(["", ""], vocab_size=300)


@pytest.mark.parametrize("corpus", ["random", "prose", "code", "multilingual"])
def test_merges_equal_those_of_rustbpe(corpus):
    if corpus == "random":
        texts = [random_text(random.Random(2), 30_000).replace("\u0558", "")]
    else:
        folder = os.environ.get("MERGEBOOK_TEST_CORPORA") or pytest.skip("MERGEBOOK_TEST_CORPORA is not set")
        with Path(folder, f"{corpus}.jsonl").open("rb") as lines:
            texts = [json.loads(line)["text"] for line in islice(lines, 300)]
    peer = rustbpe.Tokenizer()
    peer.train_from_iterator(iter(texts), 5000, pattern=STOCK_PATTERNS["gpt2"][0])
    expected = {id_: bytes(token) for token, id_ in peer.get_mergeable_ranks()}
    assert trained(texts, vocab_size=5000, **LIKE_RUSTBPE).table.tokens() == expected
