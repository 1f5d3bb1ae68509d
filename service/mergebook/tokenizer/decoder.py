"""Turns ids back into bytes, after checking them."""

from itertools import pairwise

import numpy as np

from mergebook.errors import Invalid, TooLarge
from mergebook.kernels.arrays import as_array
from mergebook.kernels.finish import decode
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.table import Table


class Decoder:
    def __init__(self, table: Table) -> None:
        self._token_bytes = as_array(table.token_bytes + bytes(decode.PADDING))
        self._token_starts = np.concatenate([np.zeros(1, np.int32), table.token_ends])
        self._is_special = np.zeros(table.vocab_size, np.bool_)
        self._is_special[list(table.special_tokens.values())] = True
        self._strips_space = table.pipeline.decode_strips_space
        self.nbytes = self._token_bytes.nbytes + self._token_starts.nbytes + self._is_special.nbytes

    def decode(self, batch: Batch, skip_special: bool, max_bytes: int) -> list[bytes]:
        byte_ends = self._measure(batch)
        if skip_special:
            skipped = np.flatnonzero(self._is_special[batch.ids])
            batch = Batch(np.delete(batch.ids, skipped), batch.ends - skipped.searchsorted(batch.ends).astype(np.int32))
            byte_ends = self._measure(batch)
        if byte_ends[-1] > max_bytes:
            raise TooLarge(f"The ids spell {byte_ends[-1]} bytes; the limit is {max_bytes}. Decode fewer at a time.")
        out = np.empty(byte_ends[-1] + decode.PADDING, np.uint8)
        decode.concatenate(self._token_bytes, self._token_starts, batch.ids, out)
        texts = [out[start:end].tobytes() for start, end in pairwise(byte_ends)]
        return [text.removeprefix(b" ") for text in texts] if self._strips_space else texts

    def _measure(self, batch: Batch) -> list[int]:
        """Zero, then where each row's bytes end."""
        byte_ends = np.empty(len(batch.ends), np.int64)
        unknown = decode.measure(self._token_starts, batch.ids, batch.ends, byte_ends)
        if unknown >= 0:
            row, position = batch.row_of(unknown)
            raise unknown_id(int(batch.ids[unknown]), position, row if len(batch.ends) > 1 else None)
        return [0, *byte_ends.tolist()]


def unknown_id(id_: int, position: int, row: int | None = None) -> Invalid:
    where = f"position {position}" if row is None else f"position {position} of list {row}"
    return Invalid(f"The model has no id {id_} (at {where}). Use the model that made these ids.", "unknown_id")
