"""Unigram: the tokens whose scores have the highest sum."""

import numpy as np

from mergebook.cancellation import checkpoint
from mergebook.kernels.arrays import Bytes, Ints, as_array
from mergebook.kernels.layout import MAX_TOKEN_BYTES, MISSING
from mergebook.kernels.models.kind import WIDENED, encode_uncached
from mergebook.kernels.models.unigram import PAUSED, RING, SLICE_BYTES, SO_FAR, TOTAL, WORK_SIZE, Floats, Lattice
from mergebook.tokenizer.byte_characters import BYTE_PIECES
from mergebook.tokenizer.models.model import PieceModel
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import Unigram
from mergebook.tokenizer.trie import trie_of


class UnigramModel(PieceModel):
    def __init__(self, table: Table, kind: Unigram, skips_whitespace: bool) -> None:
        super().__init__(table, skips_whitespace)
        pipeline, scores = table.pipeline, kind.score_array()
        keys, sizes = table.tokens(), table.token_lengths.copy()
        results = np.arange(table.vocab_size, dtype=np.int32)
        # Where a byte's token has a score, it also matches its own name.
        for id_, name in zip(table.byte_ids.tolist(), BYTE_PIECES, strict=True):
            if id_ != MISSING:
                keys[id_], sizes[id_] = name.encode(), len(name)
                results[id_] = WIDENED + (len(name) - 1) * MISSING + id_
        if pipeline.unknown_id is not None:
            results[pipeline.unknown_id] = MISSING
        if skips_whitespace:
            opens_word = as_array(table.token_bytes + b" ")[table.token_ends - table.token_lengths] == ord(" ")
            self.widths = self.widths - (opens_word & (self.widths > 0))
        scored = {*np.flatnonzero(~np.isnan(scores)).tolist()}.difference(table.special_tokens.values())
        ids = {key: id_ for id_, key in keys.items() if id_ in scored}
        # Then every way through a piece has a token that starts at the space after a word.
        self._parts_at_spaces = b" " in ids and not any(b" " in key.lstrip(b" ") for key in ids)
        self.tables = Lattice(
            trie=trie_of(ids),
            scores=scores,
            sizes=sizes,
            results=results,
            unknown_score=kind.unknown_score,
            byte_ids=table.byte_ids,
            by_character=pipeline.symbols == "characters",
            single_precision=kind.library == "sentencepiece",
            skips_whitespace=skips_whitespace,
        )

    def new_work(self, piece_bytes: int) -> Floats:
        work = np.zeros(WORK_SIZE)
        work[:RING] = -np.inf
        return work

    def encode_long(self, piece: Bytes, out: Ints) -> int:
        """It needs no memory but an entry of `out` for each byte of a part, so no piece is too long."""
        work, start, count = self.new_work(len(piece)), 0, 0
        while start < len(piece):
            end = self._part_end(piece, start + SLICE_BYTES)
            span, ends = np.array([start, end], np.int32), np.array([PAUSED], np.int32)
            work[SO_FAR] = work[TOTAL]  # Rounding depends on the sum, and close calls on the rounding.
            while ends[0] == PAUSED:
                checkpoint()
                encode_uncached(self.tables, piece, span, work, out[count:], ends)
            start, count = end, count + int(ends[0])
        return count

    def _part_end(self, piece: Bytes, earliest: int) -> int:
        for start in range(earliest, len(piece), MAX_TOKEN_BYTES) if self._parts_at_spaces else ():
            window = piece[start : start + MAX_TOKEN_BYTES].tobytes().lstrip(b" ")
            if (space := window.find(b" ")) > 0:
                return min(start + MAX_TOKEN_BYTES, len(piece)) - len(window) + space
        return len(piece)
