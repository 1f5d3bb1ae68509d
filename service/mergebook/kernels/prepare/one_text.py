"""Prepares one plain text. For a few kilobytes, passing more arrays would cost as much as the work."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.entry import entry_point
from mergebook.kernels.jit import allocating_kernel
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.prepare.characters import CharacterTable, map_until_stop
from mergebook.kernels.prepare.charsmap import Charsmap, replace_graphemes
from mergebook.kernels.prepare.output import CHANGED, PADDING, SEGMENT, WRITTEN, Output


def bound(kernel: Callable[..., Any], *tables: object) -> Callable[[bytes], Any]:
    """A kernel of tables and a text, as a function of the text. The types of the tables are found out only once."""
    return partial(entry_point(kernel, *tables, b""), *tables)


@allocating_kernel
def map_text(table: CharacterTable, graphemes: tuple[Charsmap, Bytes] | None, data: bytes) -> Bytes | None:
    """None if the text more than doubles, or if the table stops and there are no `graphemes` to deal with that."""
    memory, progress = np.empty(3, np.int32), np.empty(CHANGED + 1, np.int64)
    memory[0], memory[1] = len(data), PLAIN
    progress[:] = 0
    text, ends, ids = np.frombuffer(data, np.uint8), memory[:1], memory[1:2]
    output = Output(np.empty(2 * len(data) + 64, np.uint8), memory[2:], memory[:0], progress)
    if graphemes is None:
        map_until_stop(text, ends, ids, table, output)
    else:
        replace_graphemes(text, ends, ids, table, graphemes[0], graphemes[1], output)
    if progress[SEGMENT] == len(ends) and progress[WRITTEN] + PADDING <= len(output.text):
        return output.text[: progress[WRITTEN]]
    return None
