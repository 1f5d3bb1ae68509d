"""Steps on one plain text, with fewer arrays to pass. For a few kilobytes, that costs as much as the work."""

import numpy as np

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.jit import allocating_kernel, inlined
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.prepare.characters import CharacterTable, map_until_stop
from mergebook.kernels.prepare.charsmap import Charsmap, replace_graphemes
from mergebook.kernels.prepare.output import CHANGED, PADDING, SEGMENT, WRITTEN, Output


@allocating_kernel
def map_text(data: bytes, table: CharacterTable) -> Bytes | None:
    """None if the table stops, or the text more than doubles."""
    ends, ids, output = _one_segment(len(data))
    map_until_stop(np.frombuffer(data, np.uint8), ends, ids, table, output)
    return output.text[: output.progress[WRITTEN]] if _is_complete(output) else None


@allocating_kernel
def replace_graphemes_of_text(data: bytes, table: CharacterTable, charsmap: Charsmap, classes: Bytes) -> Bytes | None:
    ends, ids, output = _one_segment(len(data))
    replace_graphemes(np.frombuffer(data, np.uint8), ends, ids, table, charsmap, classes, output)
    return output.text[: output.progress[WRITTEN]] if _is_complete(output) else None


@allocating_kernel
def _one_segment(size: int) -> tuple[Ints, Ints, Output]:
    memory, progress = np.empty(3, np.int32), np.empty(CHANGED + 1, np.int64)
    memory[0], memory[1] = size, PLAIN
    progress[:] = 0
    return memory[:1], memory[1:2], Output(np.empty(2 * size + 64, np.uint8), memory[2:], memory[:0], progress)


@inlined
def _is_complete(output: Output) -> bool:
    return bool(output.progress[SEGMENT] == 1 and output.progress[WRITTEN] + PADDING <= len(output.text))
