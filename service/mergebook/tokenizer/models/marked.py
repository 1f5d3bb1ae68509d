"""BPE whose tokens carry a prefix or a suffix that marks their place in a word, or that has an unknown token."""

from copy import copy

import numpy as np

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.layout import MAX_TOKEN_BYTES, MISSING
from mergebook.kernels.models.marked import (
    CONTINUES,
    ENDS,
    SYMBOL_BYTES,
    MarkedRules,
    MarkedWork,
    Unknowns,
    group_unknowns,
)
from mergebook.tokenizer.models.bpe import BytePairModel, merge_in_windows
from mergebook.tokenizer.models.model import PieceModel
from mergebook.tokenizer.table import Table


class MarkedModel(PieceModel):
    tables: MarkedRules

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        pipeline = table.pipeline
        self._plain, self._is_marked = BytePairModel(table), pipeline.marks_words
        rules, symbol_ids = self._plain.tables, np.empty((4, 0), np.int32)
        if self._is_marked:
            symbol_ids = _symbol_ids(table)
            rules = rules._replace(
                byte_ids=np.full_like(rules.byte_ids, MISSING),
                character_ids=np.arange(table.vocab_size, dtype=np.int32),
                joinable=np.ones_like(rules.joinable),
            )
        by_character = pipeline.symbols == "characters"
        fallback = table.byte_ids if by_character else np.full_like(table.byte_ids, MISSING)
        unknowns = Unknowns(self.widths, fallback, by_character, pipeline.fuses_unknowns)
        mark_sizes = len(pipeline.continuing_prefix.encode()), len(pipeline.word_suffix.encode())
        self.tables = MarkedRules(rules, unknowns, symbol_ids, table.token_lengths, *mark_sizes)

    def new_work(self, piece_bytes: int) -> MarkedWork:
        size = max(piece_bytes, MAX_TOKEN_BYTES) * (SYMBOL_BYTES if self._is_marked else 1)
        symbols = np.empty(size, np.uint8)
        seen = symbols.view()
        seen.flags.writeable = False
        return MarkedWork(self._plain.new_work(size), symbols, seen, np.empty_like(symbols), np.empty(2, np.int32))

    def text_spans(self, table: Table, ids: Ints) -> Ints:
        spans, pipeline = table.token_spans(ids), table.pipeline
        if pipeline.word_suffix and not (pipeline.continuing_prefix or pipeline.whole_pieces):
            spans[1::2] = spans[::2] + np.maximum(self.widths[ids], 1)
        return spans

    def whole_tokens(self, merged_otherwise: Ints) -> Ints:
        return self._plain.whole_tokens(merged_otherwise)

    def encode_long(self, piece: Bytes, out: Ints) -> int:
        if not self._is_marked:
            return group_unknowns(self.tables.unknowns, piece, out[: self._plain.encode_long(piece, out)])
        windowed = copy(self)
        windowed.tables = self.tables._replace(in_windows=True)
        return merge_in_windows(windowed, piece, out)


def _symbol_ids(table: Table) -> Ints:
    pipeline, special = table.pipeline, {*table.special_tokens.values()}
    ids = {token: id_ for id_, token in table.tokens().items() if id_ not in special}
    if pipeline.symbols == "bytes":
        symbols = {byte: bytes([byte]) for byte in range(256)}
    else:
        symbols = {ord(character): character.encode() for character in {*table.token_bytes.decode(errors="ignore")}}
    symbol_ids = np.full((4, max(symbols, default=0) + 1), MISSING, np.int32)
    for place, row in enumerate(symbol_ids):
        prefix = pipeline.continuing_prefix.encode() if place & CONTINUES else b""
        suffix = pipeline.word_suffix.encode() if place & ENDS else b""
        row[list(symbols)] = [ids.get(prefix + symbol + suffix, MISSING) for symbol in symbols.values()]
    return symbol_ids
