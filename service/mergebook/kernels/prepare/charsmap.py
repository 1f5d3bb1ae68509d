"""SentencePiece's precompiled replacements, where they reach over more than one character.

The keys are in a double-array trie, in the layout of darts-clone. It is a user's, so every step is checked.
"""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.jit import inlined, kernel, signed, subroutine
from mergebook.kernels.prepare.characters import CharacterTable, map_one, map_until_stop
from mergebook.kernels.prepare.graphemes import is_boundary
from mergebook.kernels.prepare.output import READ, Output, append, note, note_character
from mergebook.kernels.trie import longest_key
from mergebook.kernels.utf8 import character_at, character_size, is_inside_character

MAX_KEY_BYTES = 256
MAX_GRAPHEME_BYTES = 5


class Charsmap(NamedTuple):
    """The trie's units, taken apart. The child of a node for a byte is at `children[node] ^ byte`."""

    labels: Ints  # The byte that leads to each node.
    children: Ints
    values: Ints  # Where the replacement of the key that ends at each node starts, or -1.
    replacements: Bytes  # Each ends in a zero.


@kernel
def replace_longest(
    text: Bytes, ends: Ints, ids: Ints, table: CharacterTable, charsmap: Charsmap, protected: Longs, output: Output
) -> None:
    """SentencePiece's way: at each place the longest key, unless a protected symbol starts there."""
    while True:
        first, last = map_until_stop(text, ends, ids, table, output)
        if first == last:
            return
        start = signed(output.progress[READ])
        end = longest_key(protected, protected[0], text, start, last)[1]
        if end > start:
            append(output, text, start, end - start)
            output.progress[READ] = end
            continue
        value, end = _find(charsmap, text, start, last, False)
        if value < 0:
            map_one(text, table, output)
        else:
            note(output, start, end, _append_replacement(charsmap, value, output))
            output.progress[READ] = end


@kernel
def replace_graphemes(
    text: Bytes, ends: Ints, ids: Ints, table: CharacterTable, charsmap: Charsmap, classes: Bytes, output: Output
) -> None:
    """The way of tokenizers: a short grapheme is replaced as a whole by the shortest key that it starts with.

    In any other grapheme, each character is replaced on its own.
    """
    while True:
        first, last = map_until_stop(text, ends, ids, table, output)
        if first == last:
            return
        start = signed(output.progress[READ])
        end, characters = character_at(text, start)[1], 1
        while end < last and end - start <= MAX_GRAPHEME_BYTES and not is_boundary(text, first, end, classes):
            end, characters = character_at(text, end)[1], characters + 1
        value = _find(charsmap, text, start, end, True)[0] if end - start <= MAX_GRAPHEME_BYTES else -1
        if value < 0 or (start > first and not is_boundary(text, first, start, classes)):
            map_one(text, table, output)
            continue
        value_end = value + _append_replacement(charsmap, value, output)
        output.progress[READ] = end
        if value == value_end:
            note_character(output, text, start, 0, characters)
        while value < value_end:
            size = character_size(charsmap.replacements[value])
            value += size
            consumed = min(characters, 1) if value < value_end else characters
            start, characters = note_character(output, text, start, size, consumed), characters - consumed


@subroutine
def _find(charsmap: Charsmap, text: Bytes, start: int, last: int, shortest: bool) -> tuple[int, int]:
    """The value and the end of a key that starts here. The value is -1 if there is none."""
    node, value, end = 0, -1, start
    for position in range(start, min(last, start + MAX_KEY_BYTES)):
        byte = signed(text[position])
        node = charsmap.children[node] ^ byte
        if byte == 0 or node >= len(charsmap.labels) or charsmap.labels[node] != byte:
            break
        if charsmap.values[node] >= 0 and not is_inside_character(text, position + 1):
            value, end = signed(charsmap.values[node]), position + 1
            if shortest:
                break
    return value, end


@inlined
def _append_replacement(charsmap: Charsmap, value: int, output: Output) -> int:
    size = 0
    while charsmap.replacements[value + size]:
        size += 1
    append(output, charsmap.replacements, value, size)
    return size
