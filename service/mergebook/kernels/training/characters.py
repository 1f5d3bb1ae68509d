"""How often a corpus holds each character, for choosing an alphabet."""

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.jit import kernel, unsigned
from mergebook.kernels.utf8 import character_at


@kernel
def count_characters(text: Bytes, ends: Ints, weights: Longs, by_code_point: Longs) -> None:
    position = 0
    for piece in range(len(ends)):
        while position < ends[piece]:
            code, position = character_at(text, position)
            by_code_point[unsigned(code)] += weights[piece]
