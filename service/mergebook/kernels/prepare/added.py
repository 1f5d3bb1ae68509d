"""Cuts segments at added tokens: leftmost first, then longest."""

from typing import NamedTuple

import numpy as np

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.byte_ranges import bytes_within
from mergebook.kernels.intrinsics import trailing_zeros
from mergebook.kernels.jit import allocating_kernel, inlined, signed, subroutine, unsigned
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.prepare.whitespace import skip_whitespace, skip_whitespace_back
from mergebook.kernels.trie import NO_VALUE, longest_key
from mergebook.kernels.utf8 import character_at, character_before

SPECIAL, LSTRIP, RSTRIP, SINGLE_WORD = 1, 2, 4, 8


class Trie(NamedTuple):
    # These rule out nearly every position: ranges around the bytes that are a token, that open one, that come second.
    singles: int
    firsts: int
    seconds: int
    spellings: Longs  # From each token to its entry in the next two.
    ids: Ints
    flags: Bytes
    word_edges: Ints  # The code point ranges of word characters.


@allocating_kernel
def cut_at_added(text: Bytes, ends: Ints, ids: Ints, trie: Trie, skip_special: bool) -> tuple[Ints, Ints, Ints]:
    """The new segments' ends and ids, and how many of them there are up to the end of each old segment."""
    new_ends, new_ids = np.empty(len(text) + len(ends), np.int32), np.empty(len(text) + len(ends), np.int32)
    counts, count = np.empty(len(ends), np.int32), 0
    candidates = np.empty(len(text) // 64 + 1, np.int64)
    _mark_candidates(text, trie, candidates)
    for segment in range(len(ends)):
        first, last = signed(ends[segment - 1] if segment else 0), signed(ends[segment])
        done = first  # Where the newest segment ends.
        spaces_end = first
        position = first if ids[segment] == PLAIN else last
        while position < last:
            token, start, position = _next_match(text, candidates, position, last, trie)
            if token == NO_VALUE:
                break
            flags = trie.flags[token]
            if skip_special and flags & SPECIAL:
                continue
            if flags & SINGLE_WORD and _touches_word(text, first, start, position, last, trie.word_edges):
                continue
            if flags & LSTRIP:
                if position <= done:  # The token before has swallowed all of it, so tokenizers drops it.
                    continue
                start = skip_whitespace_back(text, start, done)
            elif start < done:  # It starts in whitespace that the token before has swallowed.
                new_ends[count - 1] = start
            if start > done:
                new_ends[count], new_ids[count] = start, PLAIN
                count += 1
            done = position
            if flags & RSTRIP:
                done = spaces_end = skip_whitespace(text, max(position, spaces_end), last)
            new_ends[count], new_ids[count] = done, trie.ids[token]
            count += 1
        if done < last or first == last:
            new_ends[count], new_ids[count] = last, ids[segment]
            count += 1
        counts[segment] = count
    return new_ends[:count], new_ids[:count], counts


@allocating_kernel
def spells_any(trie: Trie, data: bytes) -> bool:
    """Whether the text holds the spelling of an added token, even one that would not be cut out."""
    text, candidates = np.frombuffer(data, np.uint8), np.empty(len(data) // 64 + 1, np.int64)
    _mark_candidates(text, trie, candidates)
    return _next_match(text, candidates, signed(0), len(text), trie)[0] != NO_VALUE


@subroutine
def _mark_candidates(text: Bytes, trie: Trie, candidates: Longs) -> None:
    """A bit for each byte, set if a token might start there."""
    for word in range(len(candidates)):
        block = 64 * word
        bits = bytes_within(trie.firsts, text, block, len(text))
        if bits:
            followed = bytes_within(trie.seconds, text, block + 1, len(text))
            bits &= followed | bytes_within(trie.singles, text, block, len(text))
        candidates[unsigned(word)] = bits


@inlined
def _next_match(text: Bytes, candidates: Longs, position: int, last: int, trie: Trie) -> tuple[int, int, int]:
    """The entry, start and end of the next token."""
    while position < last:
        bits = candidates[unsigned(position >> 6)] >> (position & 63)
        if not bits:
            position = (position | 63) + 1
            continue
        position += trailing_zeros(bits)
        token, end = longest_key(trie.spellings, signed(trie.spellings[0]), text, position, last)
        if token != NO_VALUE:
            return token, position, end
        position += 1
    return NO_VALUE, last, last


@subroutine
def _touches_word(text: Bytes, first: int, start: int, end: int, last: int, edges: Ints) -> bool:
    if start > first and _is_within(character_before(text, start)[0], edges):
        return True
    return end < last and _is_within(character_at(text, end)[0], edges)


@inlined
def _is_within(code: int, edges: Ints) -> bool:
    passed = 0
    while passed < len(edges) and edges[passed] <= code:
        passed += 1
    return passed % 2 == 1
