"""Replaces the matches of a pattern in one plain text, in one call."""

import numpy as np

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.jit import allocating_kernel, inlined, signed, unsigned
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.prepare.output import PADDING, copy
from mergebook.kernels.split.scan import Scanner, split_at_matches


@allocating_kernel
def replace_matches(scanner: Scanner, content: Bytes, data: bytes) -> Bytes | None:
    """`content` is padded. None if the text more than doubles."""
    text, segment = np.frombuffer(data, np.uint8), np.empty(2, np.int32)
    segment[0], segment[1] = len(text), PLAIN
    ends, _, is_match = split_at_matches(scanner, text, segment[:1], segment[1:])
    result = np.empty(2 * len(text) + 64, np.uint8)
    start = copied = at = 0
    for part in range(len(ends)):
        end = signed(ends[part])
        if is_match[part] & _differs(text, start, end, content):
            at = copy(result, at, text, copied, start - copied)
            at, copied = copy(result, at, content, 0, len(content) - PADDING), end
        start = end
    at = copy(result, at, text, copied, len(text) - copied)
    return result[:at] if at + PADDING <= len(result) else None


@inlined
def _differs(text: Bytes, start: int, end: int, content: Bytes) -> bool:
    """False only for one byte that is replaced by itself, as most spaces are where whitespace becomes a space."""
    return bool((end - start != 1) | (len(content) != PADDING + 1) | (text[unsigned(start)] != content[0]))
