"""What the rest of the tokenizer needs from a kind of model. The cache, scanner, offsets and chunks know no more."""

from abc import ABC, abstractmethod

import numpy as np

from mergebook.cancellation import reserve
from mergebook.errors import TooLarge
from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.layout import MAX_TOKEN_BYTES
from mergebook.kernels.models.kind import encode_uncached
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.table import Table

MAX_RUN_BYTES = 32 << 20  # Of text that a model must see at once.
_FORESEEN_BYTES, _WORK_PER_BYTE = 1 << 20, 32


class PieceModel(ABC):
    """Turns a piece into ids. Nothing in it changes once it is made, so all threads and teams share one."""

    tables: tuple[object, ...]  # For the kind's `encode_pieces` kernel.

    def __init__(self, table: Table, skips_whitespace: bool = False) -> None:
        # For offsets: how many bytes of text each id stands for, and whether whitespace between tokens gives no id.
        self.widths, self.skips_whitespace = table.unmarked_lengths(), skips_whitespace
        # Whether the kernel can write `unknown`, and the id that this becomes. With none, such a text is refused.
        self.has_unknowns, self.unknown_id = True, table.pipeline.unknown_id

    @abstractmethod
    def new_work(self, piece_bytes: int) -> object:
        """Memory for the kernel to work in, on any number of pieces of up to this size."""

    def text_spans(self, table: Table, ids: Ints) -> Ints:
        """Where `token_bytes` has the piece that is likely to be each of these tokens."""
        return table.token_spans(ids)

    def whole_tokens(self, merged_otherwise: Ints) -> Ints:
        """Of the tokens whose own text the kernel encodes to other ids, those that are to be taken whole instead."""
        return merged_otherwise[:0]

    def encode(self, text: Bytes, spans: Ints, piece_bytes: int = MAX_TOKEN_BYTES) -> Batch:
        """A row for each piece, without a cache. `spans` has the start and the end of each."""
        if piece_bytes > MAX_RUN_BYTES:
            raise TooLarge(f"The text has a run of over {MAX_RUN_BYTES} bytes that cannot be split. Cut it up.")
        if piece_bytes > _FORESEEN_BYTES:
            reserve(_WORK_PER_BYTE * piece_bytes)
        ids, ends = np.empty((spans[1::2] - spans[::2]).sum(), np.int32), np.empty(len(spans) // 2, np.int32)
        encode_uncached(self.tables, text, spans, self.new_work(piece_bytes), ids, ends)
        return Batch(ids[: ends.max(initial=0)], ends)

    def encode_long(self, piece: Bytes, out: Ints) -> int:
        """Writes the ids of a piece that is longer than any token, and returns how many there are.

        No lock is held meanwhile. A kind that takes long over this goes in slices, with a `checkpoint` after each.
        """
        ids = self.encode(piece, np.array([0, len(piece)], np.int32), len(piece)).ids
        out[: len(ids)] = ids
        return len(ids)
