"""Prepares one plain text. For a few kilobytes, passing more arrays would cost as much as the work."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.entry import entry_point
from mergebook.kernels.jit import allocating_kernel, inlined, signed, unsigned
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.prepare.characters import CharacterTable, map_until_stop
from mergebook.kernels.prepare.charsmap import Charsmap, replace_graphemes
from mergebook.kernels.prepare.normal_forms import Form, normalize
from mergebook.kernels.prepare.output import CHANGED, PADDING, SEGMENT, WRITTEN, Output, copy
from mergebook.kernels.split.scan import Scanner, split_at_matches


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


@allocating_kernel
def is_normal(table: CharacterTable, form: Form, data: bytes) -> bool:
    """Normalizes into an output with no room, so nothing is copied."""
    memory, progress = np.empty(3, np.int32), np.empty(CHANGED + 1, np.int64)
    memory[0], memory[1] = len(data), PLAIN
    progress[:] = 0
    text, ends, ids = np.frombuffer(data, np.uint8), memory[:1], memory[1:2]
    output = Output(np.empty(0, np.uint8), memory[2:], memory[:0], progress)
    by_character: Any = np.bool_(False)  # A literal would have `normalize` compiled once more.
    normalize(text, ends, ids, table, form, by_character, output)
    return not progress[CHANGED]


@allocating_kernel
def replace_matches(scanner: Scanner, content: Bytes, data: bytes) -> Bytes | None:
    """Puts `content`, which is padded, in place of each match. None if the text more than doubles."""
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
