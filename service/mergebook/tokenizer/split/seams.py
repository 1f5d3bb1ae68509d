"""Proves from a model's merges where a text can be cut without changing its ids.

Some models have no split pattern, or one that leaves whole lines. Their pieces would seldom come twice, so the cache
could not help. Cut at these places, they are words again.
"""

import numpy as np

from mergebook.kernels.arrays import Bytes, Ints, Longs, as_array
from mergebook.kernels.layout import LEFT, RIGHT
from mergebook.kernels.split.seams import CUT, DOUBTFUL, JOINED, MASKS, REACH, SHAPES, Seams, filter_bit
from mergebook.tokenizer.segments import plain_segments
from mergebook.tokenizer.split.splitter import Splitter
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import BPE

_FILTER_BYTES_PER_SEAM = 8
_MAX_FILTER_BYTES = 1 << 19
# A closer look is worth its time before a word, and in scripts that put no spaces between words.
_WORTH_A_LOOK = np.isin(np.arange(256), [ord(" "), *range(0xE0, 0x100)])


def needs_seams(table: Table) -> bool:
    """Whether its pieces can hold several words, and merges alone decide their ids."""
    pipeline = table.pipeline
    if not isinstance(table.kind, BPE) or pipeline.word_steps or pipeline.continuing_prefix or pipeline.word_suffix:
        return False
    splitter = Splitter(pipeline.splits)
    return splitter.compiled and len(splitter.split(plain_segments(b"a b", np.array([3], np.int32))).ends) == 1


def seams_of(table: Table) -> Seams:
    left, right = table.merges[:, LEFT], table.merges[:, RIGHT]
    windows = _windows(table, left, right)
    pairs = windows >> 8 * (REACH - 1) & 0xFFFF
    shapes = np.full(len(windows), -1)
    for shape, (left_size, right_size) in enumerate(SHAPES):
        shapes[(table.token_lengths[left] >= left_size) & (table.token_lengths[right] >= right_size)] = shape

    verdicts = np.full(1 << 16, CUT, np.uint8)
    verdicts[pairs] = DOUBTFUL
    verdicts[pairs[(shapes < 0) | ~_WORTH_A_LOOK[pairs >> 8]]] = JOINED
    verdicts[0x80 << 8 : 0xC0 << 8] = JOINED  # Inside a character.
    doubtful = verdicts[pairs] == DOUBTFUL
    return Seams(verdicts, _filter(windows[doubtful], np.array(MASKS)[shapes[doubtful]]))


def _windows(table: Table, left: Ints, right: Ints) -> Longs:
    """The bytes around each seam, as one word. Those beyond its two halves mean nothing."""
    padded = np.pad(as_array(table.token_bytes), REACH)
    words = np.lib.stride_tricks.sliding_window_view(padded, REACH)
    tails, heads = words[table.token_ends], words[table.token_ends - table.token_lengths + REACH]
    return np.column_stack([tails.view("<u4")[left], heads.view("<u4")[right]]).view("<i8").reshape(-1)


def _filter(windows: Longs, masks: Longs) -> Bytes:
    size = min(1 << (_FILTER_BYTES_PER_SEAM * len(windows)).bit_length(), _MAX_FILTER_BYTES)
    bits = np.zeros(8 * size, np.bool_)
    bits[filter_bit(windows, masks, size)] = True
    return np.packbits(bits, bitorder="little")
