"""Pieces as 16-byte keys, for the encoder's cache and the trainer's counts."""

import numpy as np

from mergebook.kernels.arrays import Bytes, Longs
from mergebook.kernels.intrinsics import copy_16_masked, fold_multiply, load_word
from mergebook.kernels.jit import inlined, signed, subroutine, unsigned

SHORT = 15  # Up to this many bytes, a piece is its own key.
SIZE_SHIFT = 56  # The last byte of a key: a short piece's size, else zero. Its top four bits are left free.

# For each size, two words that keep a piece's bytes and two that hold the size.
_MASK_BYTES = np.array([[0xFF] * size + [0] * (31 - size) + [size] for size in range(SHORT + 1)], np.uint8)
_MASKS = _MASK_BYTES.view(np.int64).ravel()
_ODD = 0x2545F4914F6CDD1D


@inlined
def piece_key(text: Bytes, start: int, size: int, seed: int) -> tuple[int, int]:
    """The second word is never zero. Equal keys of long pieces prove nothing: compare the bytes too."""
    if size > SHORT:
        return _hash_long(text, start, size, seed), size
    if start + 16 > len(text):
        low, high = _load_near_end(text, start, size)
    else:
        low = load_word(text, start) & _MASKS[unsigned(4 * size)]
        high = load_word(text, start + 8) & _MASKS[unsigned(4 * size + 1)]
    return low, high | size << SIZE_SHIFT


@inlined
def write_short_key(keys: Longs, at: int, text: Bytes, start: int, size: int) -> None:
    """The same two words, made as one vector. It reads 16 bytes of the text."""
    copy_16_masked(keys, at, text, start, _MASKS, 4 * size)


@inlined
def hash_key(low: int, high: int, seed: int) -> int:
    """Vectors can compute it. `seed` is random and odd, so that no text can be written to collide."""
    mixed = (low ^ seed) * _ODD
    mixed = (mixed ^ mixed >> 32 ^ high) * seed
    return mixed >> 40 ^ mixed >> 16


@inlined
def same_long_bytes(text: Bytes, start: int, other: Bytes, other_start: int, size: int) -> bool:
    difference = load_word(text, start + size - 8) ^ load_word(other, other_start + size - 8)
    at = 0
    while at < size - 8 and not difference:
        difference = load_word(text, start + at) ^ load_word(other, other_start + at)
        at += 8
    return difference == 0


@inlined
def _hash_long(text: Bytes, start: int, size: int, seed: int) -> int:
    state, last = seed, start + size - 16
    while start < last:
        state = fold_multiply(load_word(text, start) ^ seed, load_word(text, start + 8) ^ state)
        start += 16
    return fold_multiply(load_word(text, last) ^ seed, load_word(text, last + 8) ^ state)


@subroutine
def _load_near_end(text: Bytes, start: int, size: int) -> tuple[int, int]:
    low = high = 0
    for at in range(size):
        if at < 8:
            low |= signed(text[start + at]) << 8 * at
        else:
            high |= signed(text[start + at]) << 8 * (at - 8)
    return low, high
