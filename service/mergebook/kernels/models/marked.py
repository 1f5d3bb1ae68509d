"""Merging for vocabularies that mark a token's place in its word, or that have an unknown token.

With marks, what a character starts as depends on its place: "b" in "abc" may be "##b", and "c" may be "##c</w>". So the
piece is first written out as the ids of these symbols, each in the form of a four-byte character, and that is merged.
"""

from typing import NamedTuple

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.jit import inlined, kernel, signed, subroutine, unsigned
from mergebook.kernels.layout import MISSING
from mergebook.kernels.models.kind import encodes_pieces, unknown, widened
from mergebook.kernels.models.merge import Work, merge
from mergebook.kernels.models.rules import MergeRules
from mergebook.kernels.utf8 import character_at, character_size

CONTINUES, ENDS = 1, 2  # Added up, they are the row of `symbol_ids`.
SYMBOL_BYTES = 4
_NO_SYMBOL = 0x80  # A stray byte, which merging turns into MISSING.


class Unknowns(NamedTuple):
    widths: Ints
    byte_ids: Ints  # What a character that is no token falls back to.
    by_character: bool  # Otherwise each byte counts as one.
    fuses: bool


class MarkedRules(NamedTuple):
    rules: MergeRules
    unknowns: Unknowns
    symbol_ids: Ints  # By place, and by code point or byte. It has no columns if the vocabulary has no marks.
    lengths: Ints  # Of the tokens, with their marks.
    prefix_size: int
    suffix_size: int
    in_windows: bool = False  # The text is one word, and each piece only a part of it.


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
        start, end = signed(spans[2 * index]), signed(spans[2 * index + 1])
        piece = text[start:end]
        if is_marked:
            opens, closes = not tables.in_windows or start == 0, not tables.in_windows or end == len(text)
            work.span[0], work.span[1] = 0, _write_symbols(tables, piece, opens, closes, work)
            merge(tables.rules, work.seen, work.span, work.work, out[at:], id_ends[index : index + 1])
            count = _group(tables.unknowns, work.strays, False, out[at : at + id_ends[index]], out[at:])
            _widen(tables, opens, closes, out[at : at + count])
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

    `text` is the piece, or only its unknown bytes. As in tokenizers, an unknown token waits for the next character
    that is a token, so the bytes of those that fall back come before it.
    """
    position = index = count = waiting = 0
    while index < len(ids):
        id_ = signed(ids[unsigned(index)])
        is_token = id_ != MISSING and not (has_known_text and id_ == unknowns.byte_ids[text[position]])
        taken = 1 if is_token or not unknowns.by_character else min(character_size(text[position]), len(ids) - index)
        is_unknown = False
        for offset in range(taken):
            is_unknown |= ids[unsigned(index + offset)] == MISSING
        if waiting and (is_token or (is_unknown and not unknowns.fuses)):
            out[count], count, waiting = unknown(waiting), count + 1, 0
        if is_unknown:
            waiting += taken
        else:
            for offset in range(taken):
                out[unsigned(count + offset)] = ids[unsigned(index + offset)]
            count += taken
        position += unknowns.widths[unsigned(id_)] * has_known_text if is_token else taken
        index += taken
    if waiting:
        out[count], count = unknown(waiting), count + 1
    return count


@subroutine
def _widen(tables: MarkedRules, opens: bool, closes: bool, ids: Ints) -> None:
    """What looks like a mark in a token is text if the token is in the wrong place for it."""
    for index in range(len(ids)):
        id_ = signed(ids[index])
        if id_ < MISSING:
            is_first, is_last = opens and index == 0, closes and index == len(ids) - 1
            width = tables.lengths[id_] - tables.prefix_size * (not is_first) - tables.suffix_size * is_last
            if width > tables.unknowns.widths[id_]:
                ids[index] = widened(id_, width - tables.unknowns.widths[id_])


@subroutine
def _write_symbols(tables: MarkedRules, piece: Bytes, opens: bool, closes: bool, work: MarkedWork) -> int:
    position = at = strays = 0
    while position < len(piece):
        code, following = signed(piece[position]), position + 1
        if tables.unknowns.by_character and position + character_size(code) <= len(piece):
            code, following = character_at(piece, position)
        place = CONTINUES * (position > 0 or not opens) + ENDS * (closes and following == len(piece))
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
