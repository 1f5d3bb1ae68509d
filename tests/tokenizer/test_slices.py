"""Long texts go in slices, many texts in groups, and long pieces are cut at seams. None of it may change an id."""

import os
import random

import numpy as np
import pytest

from mergebook.cancellation import watcher
from mergebook.errors import Invalid
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.segments import plain_segments
from mergebook.tokenizer.spans import encode_with_offsets
from mergebook.tokenizer.split import splitter
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.tokenizer.table import Table
from tests.support import naive
from tests.support.tables import random_table
from tests.support.texts import random_text, runs_text

ADDED = (AddedToken("<s>", 2000, rstrip=True),)
SPLITS = [
    (),
    STOCK_PATTERNS["cl100k"],
    (r"\p{N}{1,3}", r"[一-龥]+", *STOCK_PATTERNS["gpt2"]),
    (r"\p{N}{1,3}|\P{N}+",),
    (r"\s+", r"\b\w"),
    (r"\b\w+",),
]


def core_of(alphabet="the of中", merges=200, seed=0, **pipeline):
    return TokenizerCore(Definition(random_table(random.Random(seed), alphabet, merges, **pipeline)))


def rows(batch):
    return [row.tolist() for row in batch.rows()]


@pytest.mark.parametrize("splits", SPLITS)
def test_slices_give_the_ids_of_the_whole(monkeypatch, splits):
    rng, core = random.Random(1), core_of(splits=splits, added_tokens=ADDED, normalizers=("NFC",))
    texts = ["", "", random_text(rng, 4000), "<s>" + " " * 900 + "a<s>", "", runs_text(rng, 20), "<s>a" * 300, ""]
    documents = [text.encode() for text in texts]
    whole = rows(core.encode_utf8(documents, "parse"))
    for size in (97, 700):
        monkeypatch.setattr(splitter, "SLICE_BYTES", size)
        assert len(list(core.splitter.slices(core.preparer.prepare(documents, "parse")))) > 1
        assert rows(core.encode_utf8(documents, "parse")) == whole


@pytest.mark.parametrize("splits", [(), (r"\p{N}{1,3}|\P{N}+",)])
@pytest.mark.parametrize("alphabet", ["ab ", "abcde  1", "a中文字 ", "é中😀 "])
def test_cuts_at_seams_change_no_id(alphabet, splits):
    rng, cuts = random.Random(alphabet), 0
    for merges in (0, 5, 30, 100, 400):
        core = core_of(alphabet, merges, rng.random(), splits=splits)
        words = [token.decode(errors="ignore") for token in core.table.tokens().values() if len(token) > 1]
        texts = ["".join(rng.choices([*alphabet, *words], k=size)) for size in range(25)]
        assert rows(core.encode_batch(texts)) == [naive.encode(core.table, text) for text in texts]
        data = texts[-1].encode()
        pieces = core.splitter.split(plain_segments(data, np.array([len(data)], np.int32))).ends
        cuts += merges and len(pieces) - len(naive.split(texts[-1], splits))
    assert cuts > 0


def test_words_that_no_token_joins_are_cut_apart_although_their_letters_are_joined_elsewhere():
    tokens = {byte: bytes([byte]) for byte in range(256)}
    merges = []
    for left, right in [(" ", "o"), (" o", "f"), (" ", "t"), (" t", "h"), (" th", "e"), (" of", " the")]:
        ids = {token: id_ for id_, token in tokens.items()}
        merges.append((ids[left.encode()], ids[right.encode()], len(tokens), len(merges)))
        tokens[len(tokens)] = (left + right).encode()
    core, text = TokenizerCore(Definition(Table.from_tokens(tokens, merges, Pipeline()))), b" of the of of"
    assert core.splitter.split(plain_segments(text, np.array([13], np.int32))).ends.tolist() == [7, 10, 13]


@pytest.mark.parametrize("threads", [1, 3])
def test_groups_give_each_text_its_own_ids(threads):
    rng, core = random.Random(2), core_of(splits=STOCK_PATTERNS["gpt4"], bos_ids=(1,))
    texts = [random_text(rng, size) for size in [0, 5, 20_000, 300]] * 12 + [b"a" * 300_000, ""]
    groups = list(core.encode_groups(texts, add_template=True, threads=threads))
    assert len(groups) > 3
    assert rows(Batch.joined(groups)) == [core.encode(text, add_template=True).tolist() for text in texts]


def test_offsets_go_in_groups_too():
    rng, core = random.Random(3), core_of(splits=STOCK_PATTERNS["gpt4"])
    texts = ["", random_text(rng, 20_000), "é"] * 12
    alone = [encode_with_offsets(core, [text], "chars")[1] for text in texts]
    assert np.array_equal(encode_with_offsets(core, texts, "chars")[1], np.concatenate(alone))


def test_an_error_in_a_later_group_numbers_the_text_among_all():
    with pytest.raises(Invalid, match=r"texts\[2\] has the special token '<s>' at character 1"):
        core_of(added_tokens=ADDED).encode_batch(["b" * 300_000, "b" * 300_000, "a<s>"], "reject")


def test_one_long_run_can_be_stopped_and_holds_no_lock():
    core, calls = core_of("a", 5), []

    def watch():
        calls.append(core.encode("aa"))  # It would wait for ever for a lock that this thread held.
        if len(calls) == 5:
            raise InterruptedError

    token = watcher.set(watch)
    try:
        with pytest.raises(InterruptedError):
            core.encode("a" * (32 << 20))
    finally:
        watcher.reset(token)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_during_a_turn_leaves_a_working_core():
    core = core_of()
    expected = core.encode("the of").tolist()
    with core._cache._lock:
        core._cache._space.cache.slots[2::4] = 0
        if (child := os.fork()) == 0:
            os._exit(core._cache._lock.locked() or core.encode("the of").tolist() != expected)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("normalizers", [(), ("NFC",), ("dummy_prefix", "metaspace"), ("prepend_space", "NFKC")])
@pytest.mark.parametrize("prefix_space", ["never", "first", "always"])
def test_one_call_gives_what_the_stages_give_one_by_one(monkeypatch, normalizers, prefix_space):
    added = (*ADDED, AddedToken("\n", 2001, special=False), AddedToken("of", 2002, special=False, normalized=True))
    core = core_of(added_tokens=added, normalizers=normalizers, prefix_space=prefix_space, eos_ids=(1,))
    by_stages, left = core.encode_utf8, []
    monkeypatch.setattr(core, "encode_utf8", lambda *arguments: left.append(1) or by_stages(*arguments))
    rng, fragments = random.Random(4), ["the", " ", "中", "é"] * 6 + ["<s>", "\n", "of", "▁", "\u0301", "ﬁ"]
    for size in [*range(12)] * 8 + [200]:
        text = "".join(rng.choices(fragments, k=size))
        for special in ("text", "parse", "ignore"):
            assert core.encode(text, special, True).tolist() == by_stages([text.encode()], special, True).ids.tolist()
    assert len(left) < 200
