"""Merging for vocabularies that mark a token's place in its word, or that have an unknown token.

With marks, what a character starts as depends on its place: "b" in "abc" may be "##b", and "c" may be "##c</w>". So the
piece is first written out as the ids of these symbols, each in the form of a four-byte character, and that is merged.
"""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.jit import inlined, kernel, signed, subroutine, unsigned
from mergebook.kernels.layout import MISSING
from mergebook.kernels.models.kind import MAX_EXTRA, encodes_pieces, unknown, widened
from mergebook.kernels.models.merge import Work, merge
from mergebook.kernels.models.rules import MergeRules
from mergebook.kernels.utf8 import character_at, character_size, is_inside_character

CONTINUES, ENDS = 1, 2  # Added up, they are the row of `symbol_ids`.
SYMBOL_BYTES = 4
_NO_SYMBOL = 0x80  # A stray byte, which merging turns into MISSING.


class Unknowns(NamedTuple):
    widths: Ints
    by_character: bool  # Otherwise each byte counts as one.
    fuses: bool


class MarkedRules(NamedTuple):
    rules: MergeRules
    unknowns: Unknowns
    symbol_ids: Ints  # By place, and by code point or byte. It has no columns if the vocabulary has no marks.


class MarkedWork(NamedTuple):
    work: Work
    symbols: Bytes
    seen: Bytes  # A read-only view of `symbols`, since merging is compiled for such text.
    span: Ints


@encodes_pieces(MarkedRules)
def merge_marked(tables: MarkedRules, text: Bytes, spans: Ints, work: MarkedWork, out: Ints, id_ends: Ints) -> None:
    is_marked = tables.symbol_ids.shape[1] > 0
    if not is_marked:
        merge(tables.rules, text, spans, work.work, out, id_ends)
    read = at = 0
    for piece in range(len(id_ends)):
        start, end = signed(spans[2 * piece]), signed(spans[2 * piece + 1])
        if is_marked:
            work.span[0], work.span[1] = 0, _write_symbols(tables, text, start, end, work.symbols)
            merge(tables.rules, work.seen, work.span, work.work, out[at:], id_ends[piece : piece + 1])
            first, last = at, at + id_ends[piece]
        else:
            first, last = read, signed(id_ends[piece])
        read, at = last, _group_unknowns(tables.unknowns, text, start, end, out, first, last, at)
        id_ends[piece] = at


@kernel
def group_unknowns(unknowns: Unknowns, piece: Bytes, ids: Ints) -> int:
    return _group_unknowns(unknowns, piece, 0, len(piece), ids, 0, len(ids), 0)


@subroutine
def _group_unknowns(
    unknowns: Unknowns, text: Bytes, position: int, end: int, ids: Ints, first: int, last: int, at: int
) -> int:
    """Moves a piece's ids from `first` to `at`, with one mark for each unknown token, not for each byte."""
    piece_at, after_unknown = at, False
    for index in range(first, last):
        id_ = signed(ids[unsigned(index)])
        is_unknown = id_ == MISSING
        is_inside = unknowns.by_character and is_inside_character(text, position)
        if is_unknown and after_unknown and (unknowns.fuses or is_inside):
            ids[at - 1] += 1
        else:
            ids[unsigned(at)] = unknown(1) if is_unknown else id_
            at += 1
        position += 1 if is_unknown else unknowns.widths[unsigned(id_)]
        after_unknown = is_unknown
    if position < end and ids[piece_at] < MISSING:  # The text itself spelled a mark.
        ids[piece_at] = widened(signed(ids[piece_at]), min(end - position, MAX_EXTRA))
    return at


@subroutine
def _write_symbols(tables: MarkedRules, text: Bytes, start: int, end: int, symbols: Bytes) -> int:
    position, at = start, 0
    while position < end:
        code, following = signed(text[position]), position + 1
        if tables.unknowns.by_character and position + character_size(code) <= end:
            code, following = character_at(text, position)
        place = CONTINUES * (position > start) + ENDS * (following == end)
        id_ = signed(tables.symbol_ids[place, code]) if code < tables.symbol_ids.shape[1] else MISSING
        if id_ != MISSING:
            at = _write_id(symbols, at, id_)
        else:
            for _ in range(position, following):
                symbols[at] = _NO_SYMBOL
                at += 1
        position = following
    return at


@inlined
def _write_id(symbols: Bytes, at: int, id_: int) -> int:
    symbols[at] = 0xF0 | id_ >> 18
    for offset in range(1, SYMBOL_BYTES):
        symbols[at + offset] = 0x80 | id_ >> 18 - 6 * offset & 0x3F
    return at + SYMBOL_BYTES
