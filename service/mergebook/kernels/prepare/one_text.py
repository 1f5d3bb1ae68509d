"""Maps the characters of one plain text. For a few kilobytes, passing more arrays would cost as much as the work."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import typeof

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.jit import allocating_kernel, inlined
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.prepare.characters import CharacterTable, map_until_stop
from mergebook.kernels.prepare.charsmap import Charsmap, replace_graphemes
from mergebook.kernels.prepare.output import CHANGED, PADDING, SEGMENT, WRITTEN, Output


def bound(kernel: Any, *tables: object) -> Callable[[bytes], Any]:
    """A kernel of tables and a text, as a function of the text. The types of the tables are found out only once."""
    return partial(kernel.compile((*map(typeof, tables), typeof(b""))), *tables)


@allocating_kernel
def map_text(table: CharacterTable, data: bytes) -> Bytes | None:
    """None if the text more than doubles, or if the table stops."""
    text, ends, ids, output = _start(data)
    map_until_stop(text, ends, ids, table, output)
    return output.text[: output.progress[WRITTEN]] if _is_whole(output) else None


@allocating_kernel
def map_graphemes(table: CharacterTable, charsmap: Charsmap, classes: Bytes, data: bytes) -> Bytes | None:
    """None if the text more than doubles."""
    text, ends, ids, output = _start(data)
    replace_graphemes(text, ends, ids, table, charsmap, classes, output)
    return output.text[: output.progress[WRITTEN]] if _is_whole(output) else None


@allocating_kernel
def _start(data: bytes) -> tuple[Bytes, Ints, Ints, Output]:
    memory, progress = np.empty(3, np.int32), np.empty(CHANGED + 1, np.int64)
    memory[0], memory[1] = len(data), PLAIN
    progress[:] = 0
    output = Output(np.empty(2 * len(data) + 64, np.uint8), memory[2:], memory[:0], progress)
    return np.frombuffer(data, np.uint8), memory[:1], memory[1:2], output


@inlined
def _is_whole(output: Output) -> bool:
    return bool(output.progress[SEGMENT] == 1 and output.progress[WRITTEN] + PADDING <= len(output.text))
