"""Unicode's normal forms. Only a cluster, which is a character with those that join it, needs more than a look-up."""

from typing import NamedTuple

import numpy as np

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.jit import allocating_kernel, inlined, signed, subroutine, unsigned
from mergebook.kernels.prepare.characters import JOINS, CharacterTable, entry_of, map_until_stop
from mergebook.kernels.prepare.output import READ, Output, append, note, note_character
from mergebook.kernels.prepare.writing import encoded_size, write_character
from mergebook.kernels.utf8 import character_at

CODE_BITS = 21
_CODE = (1 << CODE_BITS) - 1  # In a cluster, the bits above a code point count the characters that it stands for.
_ONE_CONSUMED = 1 << CODE_BITS


class Form(NamedTuple):
    """`classes` and `expansion_starts` go by code point, up to the last that takes part."""

    classes: Bytes  # Canonical combining classes.
    expansion_starts: Ints  # A character with an empty expansion stands for itself.
    expansions: Ints
    compositions: Longs  # Sorted. Each packs three code points: the first, the second, and what they compose.


@allocating_kernel
def normalize(
    text: Bytes, ends: Ints, ids: Ints, table: CharacterTable, form: Form, by_character: bool, output: Output
) -> None:
    codes, spare, encoded = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.uint8)
    while True:
        first, last = map_until_stop(text, ends, ids, table, output)
        if first == last:
            return
        start = signed(output.progress[READ])
        end, count = _measure_cluster(text, start, last, table, form)
        if count > len(codes):
            codes, spare = np.empty(2 * count, np.int32), np.empty(2 * count, np.int32)
            encoded = np.empty(8 * count + 16, np.uint8)
        _expand(text, start, end, form, spare)
        _reorder(spare, count, form, codes)
        count = _compose(codes, count, form)
        size = 0
        for index in range(count):
            size = write_character(encoded, size, codes[index] & _CODE)
        append(output, encoded, 0, size)
        output.progress[READ] = end
        if not _differs(text, start, end, encoded, size):
            continue
        if not by_character:
            note(output, start, end, size)
            continue
        for index in range(count):
            code = codes[index]
            start = note_character(output, text, start, encoded_size(code & _CODE), code >> CODE_BITS)


@inlined
def _class_of(form: Form, code: int) -> int:
    code &= _CODE
    return signed(form.classes[unsigned(code)]) if code < len(form.classes) else 0


@inlined
def _expansion(form: Form, code: int) -> tuple[int, int]:
    if code >= len(form.classes):
        return 0, 0
    return signed(form.expansion_starts[code]), signed(form.expansion_starts[code + 1])


@subroutine
def _measure_cluster(text: Bytes, start: int, last: int, table: CharacterTable, form: Form) -> tuple[int, int]:
    """Where it ends, and how many code points it expands to."""
    end, count = start, 0
    while end < last:
        code, following = character_at(text, end)
        if end > start and not entry_of(table, code) & JOINS:
            break
        low, high = _expansion(form, code)
        end, count = following, count + max(high - low, 1)
    return end, count


@subroutine
def _expand(text: Bytes, position: int, end: int, form: Form, codes: Ints) -> None:
    count = 0
    while position < end:
        code, position = character_at(text, position)
        low, high = _expansion(form, code)
        codes[count] = code
        for index in range(low, high):
            codes[count + index - low] = form.expansions[index]
        codes[count] += _ONE_CONSUMED
        count += max(high - low, 1)


@subroutine
def _reorder(codes: Ints, count: int, form: Form, ordered: Ints) -> None:
    """Sorts each run of marks by class, in one pass for each class present: linear, however long the run."""
    start = 0
    while start < count:
        end = start + 1
        while end < count and _class_of(form, codes[end]):
            end += 1
        written, wanted = start, 0
        while written < end:
            next_wanted = 256
            for index in range(start, end):
                class_ = _class_of(form, codes[index])
                if class_ == wanted:
                    ordered[written] = codes[index]
                    written += 1
                elif class_ > wanted:
                    next_wanted = min(next_wanted, class_)
            wanted = next_wanted
        start = end


@subroutine
def _compose(codes: Ints, count: int, form: Form) -> int:
    """Canonical composition, in place. Returns how many code points are left."""
    kept, starter, blocking_class = 0, -1, -1
    for index in range(count):
        code = codes[index]
        class_ = _class_of(form, code)
        can_join = starter >= 0 and blocking_class < class_
        composite = _composite(form, codes[starter] & _CODE, code & _CODE) if can_join else 0
        if composite:
            codes[starter] = composite + (codes[starter] & ~_CODE) + (code & ~_CODE)
            continue
        if class_ == 0:
            starter, blocking_class = kept, -1
        else:
            blocking_class = class_
        codes[kept] = code
        kept += 1
    return kept


@inlined
def _composite(form: Form, first: int, second: int) -> int:
    pair = signed(first) << CODE_BITS | second
    low, high = 0, len(form.compositions)
    while low < high:
        middle = (low + high) >> 1
        entry = signed(form.compositions[middle])
        if entry >> CODE_BITS == pair:
            return entry & _CODE
        if entry >> CODE_BITS < pair:
            low = middle + 1
        else:
            high = middle
    return 0


@inlined
def _differs(text: Bytes, start: int, end: int, encoded: Bytes, size: int) -> bool:
    if size != end - start:
        return True
    same = 0
    while same < size and encoded[same] == text[start + same]:
        same += 1
    return same < size
