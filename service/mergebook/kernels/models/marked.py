"""Merging for vocabularies that mark a token's place in its word, or that have an unknown token.

With marks, what a character starts as depends on its place: "b" in "abc" may be "##b", and "c" may be "##c</w>". So the
piece is first written out as the ids of these symbols, each in the form of a four-byte character, and that is merged.
"""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.jit import inlined, kernel, signed, subroutine, unsigned
from mergebook.kernels.layout import MISSING
from mergebook.kernels.models.kind import MAX_EXTRA, encodes_pieces, unknown, widened, width_of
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
    strays: Bytes  # The piece's bytes that are no symbol.
    span: Ints


@encodes_pieces(MarkedRules)
def merge_marked(tables: MarkedRules, text: Bytes, spans: Ints, work: MarkedWork, out: Ints, id_ends: Ints) -> None:
    is_marked = tables.symbol_ids.shape[1] > 0
    if not is_marked:
        merge(tables.rules, text, spans, work.work, out, id_ends)
    read = at = 0
    for index in range(len(id_ends)):
        piece = text[spans[2 * index] : spans[2 * index + 1]]
        if is_marked:
            work.span[0], work.span[1] = 0, _write_symbols(tables, piece, work)
            merge(tables.rules, work.seen, work.span, work.work, out[at:], id_ends[index : index + 1])
            count = _group(tables.unknowns, work.strays, False, out[at : at + id_ends[index]], out[at:])
            _cover(tables.unknowns.widths, len(piece), out[at : at + count])
        else:
            count = _group(tables.unknowns, piece, True, out[read : id_ends[index]], out[at:])
            read = signed(id_ends[index])
        at += count
        id_ends[index] = at


@kernel
def group_unknowns(unknowns: Unknowns, piece: Bytes, ids: Ints) -> int:
    return _group(unknowns, piece, True, ids, ids)


@subroutine
def _group(unknowns: Unknowns, text: Bytes, has_known_text: bool, ids: Ints, out: Ints) -> int:
    """Merging gives MISSING for each unknown byte. This makes one mark for each unknown token, and returns the count.

    `text` is the piece, or only its unknown bytes.
    """
    position = count = 0
    after_unknown = False
    for index in range(len(ids)):
        id_ = signed(ids[unsigned(index)])
        is_unknown = id_ == MISSING
        is_inside = unknowns.by_character and is_inside_character(text, position)
        if is_unknown and after_unknown and (unknowns.fuses or is_inside):
            out[count - 1] += 1
        else:
            out[unsigned(count)] = unknown(1) if is_unknown else id_
            count += 1
        position += 1 if is_unknown else unknowns.widths[unsigned(id_)] * has_known_text
        after_unknown = is_unknown
    return count


@subroutine
def _cover(widths: Ints, size: int, ids: Ints) -> None:
    """Where the text itself spells a mark, the tokens seem too short for their piece. The first takes up the rest."""
    for id_ in ids:
        size -= width_of(signed(id_), widths)
    if size > 0:
        ids[0] = widened(signed(ids[0]), min(size, MAX_EXTRA)) if ids[0] < MISSING else ids[0] + size


@subroutine
def _write_symbols(tables: MarkedRules, piece: Bytes, work: MarkedWork) -> int:
    position = at = strays = 0
    while position < len(piece):
        code, following = signed(piece[position]), position + 1
        if tables.unknowns.by_character and position + character_size(code) <= len(piece):
            code, following = character_at(piece, position)
        place = CONTINUES * (position > 0) + ENDS * (following == len(piece))
        id_ = signed(tables.symbol_ids[place, code]) if code < tables.symbol_ids.shape[1] else MISSING
        if id_ != MISSING:
            at = _write_id(work.symbols, at, id_)
        else:
            for stray in range(position, following):
                work.symbols[at], work.strays[strays] = _NO_SYMBOL, piece[stray]
                at, strays = at + 1, strays + 1
        position = following
    return at


@inlined
def _write_id(symbols: Bytes, at: int, id_: int) -> int:
    symbols[at] = 0xF0 | id_ >> 18
    for offset in range(1, SYMBOL_BYTES):
        symbols[at + offset] = 0x80 | id_ >> 18 - 6 * offset & 0x3F
    return at + SYMBOL_BYTES
