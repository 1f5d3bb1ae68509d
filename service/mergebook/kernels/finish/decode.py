"""Ids -> bytes."""

from mergebook.kernels.arrays import Bytes, Flags, Ints, Longs
from mergebook.kernels.intrinsics import copy_16_bytes
from mergebook.kernels.jit import kernel, signed, unsigned

PADDING = 16  # Tokens are copied 16 bytes at a time, so both the vocabulary and the output need this much to spare.


@kernel
def measure(token_starts: Ints, exists: Flags, ids: Ints, row_ends: Ints, byte_ends: Longs) -> int:
    """Write where each row's bytes end. Returns the position of the first id that has no token, or -1."""
    start = total = 0
    for row, end in enumerate(row_ends):
        for position in range(start, end):
            id_ = ids[unsigned(position)]
            if not 0 <= id_ < len(token_starts) - 1:
                return position
            size = token_starts[unsigned(id_ + 1)] - token_starts[unsigned(id_)]
            if not size and not exists[unsigned(id_)]:
                return position
            total += size
        byte_ends[row], start = total, signed(end)
    return -1


@kernel
def concatenate(token_bytes: Bytes, token_starts: Ints, ids: Ints, out: Bytes) -> None:
    at = 0
    for id_ in ids:
        start = token_starts[unsigned(id_)]
        size = token_starts[unsigned(id_ + 1)] - start
        copy_16_bytes(out, at, token_bytes, start)
        done = 16
        while done < size:
            copy_16_bytes(out, at + done, token_bytes, start + done)
            done += 16
        at += size
