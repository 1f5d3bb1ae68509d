"""Spells a word with the longest token that fits, again and again, from left to right."""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Ints, Longs
from mergebook.kernels.jit import inlined, signed, unsigned
from mergebook.kernels.models.kind import encodes_pieces, unknown, widened
from mergebook.kernels.prepare.whitespace import skip_whitespace
from mergebook.kernels.trie import NO_VALUE, longest_key


class WordPieces(NamedTuple):
    trie: Longs  # From each token, spelled with its prefix, to its id.
    continuing: int  # The node that the prefix leads to.
    widths: Ints  # Without the prefix.
    max_chars: int
    by_character: bool  # Otherwise each byte counts as one.
    skips_whitespace: bool


@encodes_pieces(WordPieces)
def spell_words(tables: WordPieces, text: Bytes, spans: Ints, work: None, out: Ints, id_ends: Ints) -> None:
    at = 0
    for piece in range(len(id_ends)):
        start, end = signed(spans[unsigned(2 * piece)]), signed(spans[unsigned(2 * piece + 1)])
        if tables.skips_whitespace:
            start = skip_whitespace(text, start, end)
        count = -1 if _is_too_long(tables, text, start, end) else _spell(tables, text, start, end, out, at)
        if count < 0:
            out[at], count = unknown(end - start), 1
        at += count
        id_ends[piece] = at


@inlined
def _is_too_long(tables: WordPieces, text: Bytes, start: int, end: int) -> bool:
    if not (tables.by_character and tables.max_chars < end - start <= 4 * tables.max_chars):
        return end - start > tables.max_chars
    characters = 0
    for position in range(start, end):
        characters += int(text[unsigned(position)] & 0xC0 != 0x80)
    return characters > tables.max_chars


@inlined
def _spell(tables: WordPieces, text: Bytes, start: int, end: int, out: Ints, at: int) -> int:
    """Returns how many ids it wrote, or -1 if some part of the word is no token."""
    node, count = signed(tables.trie[0]), 0
    while start < end:
        id_, token_end = longest_key(tables.trie, node, text, start, end)
        if id_ == NO_VALUE:
            return -1
        # A word may itself start with the prefix.
        extra = 0 if count else token_end - start - tables.widths[unsigned(id_)]
        out[unsigned(at + count)] = widened(id_, extra) if extra else id_
        node, start, count = tables.continuing, token_end, count + 1
    return count
