import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

from mergebook.errors import Invalid, TooLarge
from mergebook.kernels.arrays import as_array
from mergebook.kernels.pieces.cache import TEXT_USED
from mergebook.library.lists import as_ids
from mergebook.tokenizer import piece_cache
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.models import bpe
from mergebook.tokenizer.models.ranked import merges_from_ranks, without_idle_merges
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.tokenizer.table import Table
from tests.support import naive
from tests.support.tables import random_table
from tests.support.texts import random_text

BYTES = {byte: bytes([byte]) for byte in range(256)}


@pytest.mark.parametrize("whole_pieces", [False, True])
@pytest.mark.parametrize("pattern", ["gpt2", "none"])
@pytest.mark.parametrize("alphabet", ["a", "ab", "abc é", "a中\x00 "])
def test_ids_equal_the_naive_encoder(alphabet, pattern, whole_pieces):
    rng = random.Random(alphabet)
    for merges in (0, 3, 20, 200):
        table = random_table(rng, alphabet, merges, splits=STOCK_PATTERNS[pattern], whole_pieces=whole_pieces)
        tokenizer = TokenizerCore(Definition(table))
        texts = ["".join(rng.choices(alphabet, k=size)) for size in [*range(40), 70, 260, 520]]
        texts += [token.decode(errors="ignore") for token in table.tokens().values() if len(token) > 1]
        texts += [f"{text}{'x' * 16}" for text in texts[-10:]]
        expected = [naive.encode(table, text) for text in texts]
        assert [tokenizer.encode(text).tolist() for text in texts] == expected
        assert [row.tolist() for row in tokenizer.encode_batch(texts).rows()] == expected
        assert [row.tolist() for row in tokenizer.with_own_cache().encode_batch(texts).rows()] == expected


def test_long_pieces_with_the_same_hash_keep_their_own_ids():
    """The hash does not tell the order of a piece's first two words."""
    tokenizer = TokenizerCore(Definition(Table.from_tokens(BYTES, [], Pipeline(splits=(r"\S+",)))))
    text = "aaaaaaaabbbbbbbb bbbbbbbbaaaaaaaa aaaaaaaabbbbbbbb"
    for part in (text[:16], text, text):
        assert tokenizer.encode(part).tolist() == list(part.encode())


def test_decoding_gives_the_text_back():
    rng = random.Random(1)
    tokenizer = TokenizerCore(Definition(random_table(rng, "the of中", 300, splits=STOCK_PATTERNS["o200k"])))
    texts = [random_text(rng, size) for size in [*range(30), 200_000]]
    assert tokenizer.decode_batch(tokenizer.encode_batch(texts)) == [text.encode() for text in texts]
    assert tokenizer.decode_batch(tokenizer.encode_batch([])) == []


def test_threads_share_a_cache_that_grows_and_starts_afresh(monkeypatch):
    monkeypatch.setattr(piece_cache, "MAX_SLOTS", 4 * piece_cache.MIN_SLOTS)
    rng = random.Random(2)
    table = random_table(rng, "abcd", 100, splits=STOCK_PATTERNS["gpt4"], whole_pieces=True)
    words = [" " + "".join(rng.choices("abcd", k=rng.choice([3, 9, 9, 20]))) for _ in range(20_000)]
    texts = ["".join(words[start : start + 1000]) for start in range(0, len(words), 1000)]
    tokenizer = TokenizerCore(Definition(table), small_cache=True)
    small = tokenizer.nbytes
    with ThreadPoolExecutor(4) as pool:
        assert [ids.tolist() for ids in pool.map(tokenizer.encode, texts)] == [naive.encode(table, t) for t in texts]
    assert small < tokenizer.nbytes < small + piece_cache.MAX_SLOTS * 64
    hits, misses = tokenizer.take_cache_counts()
    assert hits + misses == len(words)
    assert 0 < hits < misses
    assert tokenizer.take_cache_counts() == (0, 0)


def test_the_caches_of_many_threads_take_the_room_of_few(monkeypatch):
    monkeypatch.setattr(piece_cache, "MAX_SLOTS", 16 * piece_cache.MIN_SLOTS)
    monkeypatch.setattr("mergebook.tokenizer.core.needs_seams", lambda _: False)  # Or each digit would be a piece.
    tokenizer = TokenizerCore(Definition(Table.from_tokens(BYTES, [], Pipeline(splits=(r"\d+",)))))
    text, growth = " ".join(map(str, range(50_000))), {}
    for threads in (1, 4, 16, 1000):
        core = tokenizer.with_own_cache(threads)
        assert core.encode(text).tolist() == list(text.encode())
        growth[threads] = core.cache_nbytes - tokenizer.with_own_cache().cache_nbytes
    assert growth[1] == growth[4] > 3 * growth[16] > growth[1000] == 0


def test_a_small_cache_has_room_for_long_tokens_when_it_starts_afresh(monkeypatch):
    monkeypatch.setattr(piece_cache, "MAX_SLOTS", 2 * piece_cache.MIN_SLOTS)
    monkeypatch.setattr("mergebook.tokenizer.core.needs_seams", lambda _: False)
    tokens = BYTES | {256: b"aa"}
    merges = [(97, 97, 256, 0)]
    for size in range(3, 12):
        tokens[254 + size] = tokens[253 + size] * 2
        merges.append((253 + size, 253 + size, 254 + size, size))
    for byte in range(128, 256):
        tokens[200 + byte] = tokens[265] + bytes([byte])
        merges.append((265, byte, 200 + byte, byte))
    table = Table.from_tokens(tokens, merges, Pipeline(splits=(r"\d+",)))
    tokenizer = TokenizerCore(Definition(table), small_cache=True)
    text = " ".join(map(str, range(20_000)))
    assert tokenizer.encode(text).tolist() == list(text.encode())
    held = tokenizer._cache._space.cache
    assert 128 * 1025 <= held.usage[TEXT_USED] <= len(held.texts)


@pytest.mark.parametrize("alphabet", ["a", "ab", "aaab中"])
def test_a_long_piece_is_merged_in_windows_as_it_would_be_whole(monkeypatch, alphabet):
    monkeypatch.setattr(bpe, "WINDOW_BYTES", 50)
    rng = random.Random(alphabet)
    for merges in (5, 60):
        tokenizer = TokenizerCore(Definition(random_table(rng, alphabet, merges)))
        data = "".join(rng.choices(alphabet, k=5000)).encode()
        whole = tokenizer.model.encode(as_array(data), np.array([0, len(data)], np.int32), len(data)).ids.tolist()
        assert [row.tolist() for row in tokenizer.encode_utf8([data, b"", data]).rows()] == [whole, [], whole]


def test_a_window_goes_back_as_far_as_later_text_changes_tokens(monkeypatch):
    """Each pair ranks before the one to its left, so the last character decides how all the others pair up."""
    monkeypatch.setattr(bpe, "WINDOW_BYTES", 999)
    letters = [chr(0x4E00 + index) for index in range(3000)]
    pairs = [left + right for left, right in pairwise(letters)]
    tokens = BYTES | {id_: token.encode() for id_, token in enumerate(letters + pairs, 256)}
    merges = [(256 + at, 257 + at, 3256 + at, rank) for rank, at in enumerate(reversed(range(len(pairs))))]
    tokenizer = TokenizerCore(Definition(Table.from_tokens(tokens, merges, Pipeline(symbols="characters"))))
    assert tokenizer.encode("".join(letters)).tolist() == list(range(3256, 3256 + 2999, 2))
    assert tokenizer.encode("".join(letters[:-1])).tolist() == [256, *range(3257, 3256 + 2998, 2)]


def test_recovered_merges_act_like_joining_any_neighbours_by_rank():
    rng = random.Random(3)
    for _ in range(30):
        spellings = {"".join(rng.choices("abc", k=rng.randint(2, 5))).encode() for _ in range(60)}
        tokens = BYTES | dict(enumerate(sorted(spellings), 256))
        ranks = np.array([rng.randrange(20) for _ in tokens], np.int32)
        ids = {token: id_ for id_, token in tokens.items()}
        every_pair = {
            (ids[token[:cut]], ids[token[cut:]]): (ranks[id_], id_)
            for token, id_ in ids.items()
            for cut in range(1, len(token))
            if token[:cut] in ids and token[cut:] in ids
        }
        bare = Table.from_tokens(tokens, [], Pipeline())
        tokenizer = TokenizerCore(Definition(bare.with_merges(merges_from_ranks(bare, ranks))))
        for size in range(30):
            text = "".join(rng.choices("abc", k=size))
            assert tokenizer.encode(text).tolist() == naive.merge(text.encode(), every_pair)


def test_characters_are_first_symbols_and_fall_back_to_bytes():
    tokens = BYTES | {256: b"a", 257: "é".encode(), 258: "aé".encode()}
    table = Table.from_tokens(tokens, [(256, 257, 258, 0)], Pipeline(symbols="characters"), byte_ids=range(256))
    assert TokenizerCore(Definition(table)).encode("aéébñ" * 3).tolist() == [258, 257, 98, 0xC3, 0xB1] * 3


def test_a_missing_byte_is_named_with_its_place():
    tokenizer = TokenizerCore(Definition(Table.from_tokens({0: b"a", 1: b"aa"}, [(0, 0, 1, 0)], Pipeline())))
    with pytest.raises(Invalid, match="0x71, at position 3 of text 1"):
        tokenizer.encode_batch(["aa", "aaaqa"])


@pytest.fixture(scope="module")
def framed():
    added = (AddedToken("<s>", 300), AddedToken("</s>", 301))
    return TokenizerCore(
        Definition(Table.from_tokens(BYTES, [], Pipeline(added_tokens=added, bos_ids=(300,), eos_ids=(301, 301))))
    )


def test_the_template_goes_around_each_text(framed):
    batch = framed.encode_batch(["a", "", "b<s>"], "parse", add_template=True)
    assert [row.tolist() for row in batch.rows()] == [[300, 97, 301, 301], [300, 301, 301], [300, 98, 300, 301, 301]]
    assert framed.decode_batch(batch, skip_special=True) == [b"a", b"", b"b"]


@pytest.mark.parametrize("id_", [-3, 256, 302, 2**31])
def test_an_unknown_id_is_named_with_its_position(framed, id_):
    with pytest.raises(Invalid, match=rf"id {id_} \(at position 1\)"):
        framed.decode(as_ids([97, id_]))


def test_decoding_stops_at_the_limit(framed):
    assert framed.decode(as_ids([301] * 3), max_bytes=12) == b"</s>" * 3
    with pytest.raises(TooLarge):
        framed.decode(as_ids([301] * 3), max_bytes=11)


def test_a_huge_piece_merges_into_tokens_that_no_merge_joins():
    rng = random.Random(4)
    table = random_table(rng, "ab", 50)
    text = "".join(rng.choices("ab", k=300_000))
    tokenizer = TokenizerCore(Definition(table))
    ids = tokenizer.encode(text)
    assert tokenizer.decode(ids) == text.encode()
    merges = {(left, right): (rank, id_) for left, right, id_, rank in table.merges.tolist()}
    for pair in set(pairwise(ids.tolist())):
        assert naive.merge(b"".join(map(table.token, pair)), merges) == list(pair)


def test_nbytes_counts_what_added_tokens_take():
    added = tuple(AddedToken(f"<{number:0200}>"[::-1], 300 + number) for number in range(2000))
    plain, large = (TokenizerCore(Definition(Table.from_tokens(BYTES, [], Pipeline(each)))) for each in ((), added))
    trie = large.preparer.shortcut().tries[0]
    assert large.nbytes - plain.nbytes > sum(getattr(part, "nbytes", 0) for part in trie) > 3_000_000


@pytest.mark.parametrize("seed", range(8))
def test_merges_that_can_never_apply_are_left_out(seed):
    rng = random.Random(seed)
    words = sorted({"".join(rng.choices("ab", k=rng.randint(2, 6))).encode() for _ in range(60)})
    tokens = BYTES | dict(enumerate(words, 256))
    ids = {token: id_ for id_, token in tokens.items()}
    splits = [(word[:cut], word[cut:], word) for word in words for cut in range(1, len(word))]
    joins = [[ids[token] for token in split] for split in splits if set(split) <= set(ids)]
    rng.shuffle(joins)
    table = Table.from_tokens(tokens, [[*join, rank // (1 + seed % 2)] for rank, join in enumerate(joins)], Pipeline())
    assert len(without_idle_merges(table).merges) <= len(words) < len(joins)
    tokenizer = TokenizerCore(Definition(table))
    for text in ["".join(rng.choices("ab", k=size)) for size in range(60)]:
        assert tokenizer.encode(text).tolist() == naive.encode(table, text)
