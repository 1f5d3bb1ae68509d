"""Turns ids back into bytes, after checking them: all at once, after earlier ids, or one at a time."""

import codecs
import operator
from itertools import pairwise

import numpy as np

from mergebook.cancellation import reserve
from mergebook.errors import Invalid, TooLarge
from mergebook.kernels.arrays import Ints, as_array
from mergebook.kernels.finish import decode
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.surfaces import surfaces_of

# The bytes, their text at up to four bytes a character, and an answer that holds it.
_COPIES_OF_A_TEXT = 8


class Decoder:
    def __init__(self, definition: Definition) -> None:
        table, surfaces = definition.table, surfaces_of(definition.table)
        self._token_bytes = as_array(surfaces.token_bytes + bytes(decode.PADDING))
        self._token_starts = np.concatenate([np.zeros(1, np.int32), surfaces.token_ends])
        self.opening, self.closing = surfaces.opening, surfaces.closing
        self.is_special = np.zeros(table.vocab_size, np.bool_)
        self.is_special[list(table.special_tokens.values())] = True
        if table.pipeline.unknown_id is not None and table.pipeline.reading.unknown is not None:
            self.is_special[table.pipeline.unknown_id] = False
        self._exists = table.token_lengths > 0
        if definition.empty_id is not None:
            self._exists[definition.empty_id] = True

    def decode(self, batch: Batch, skip_special: bool, max_bytes: int, whole_texts: bool = True) -> list[bytes]:
        """A text for each row. Without `whole_texts`, each is read as a stretch from the middle of one."""
        byte_ends = self._measure(batch)
        if skip_special:
            skipped = np.flatnonzero(self.is_special[batch.ids])
            batch = Batch(np.delete(batch.ids, skipped), batch.ends - skipped.searchsorted(batch.ends).astype(np.int32))
            byte_ends = self._measure(batch)
        if byte_ends[-1] > max_bytes:
            raise TooLarge(f"The ids spell {byte_ends[-1]} bytes; the limit is {max_bytes}. Decode fewer at a time.")
        reserve(_COPIES_OF_A_TEXT * byte_ends[-1])
        out = np.empty(byte_ends[-1] + decode.PADDING, np.uint8)
        decode.concatenate(self._token_bytes, self._token_starts, batch.ids, out)
        if not (whole_texts and (self.opening or self.closing)):
            return [out[start:end].tobytes() for start, end in pairwise(byte_ends)]
        ids, data = batch.ids.data, out.data
        rows = zip(pairwise([0, *batch.ends.tolist()]), pairwise(byte_ends), strict=True)
        return [self._as_whole_text(ids[first:last], data[start:end]) for (first, last), (start, end) in rows]

    def decode_after(self, previous: Batch, batch: Batch, skip_special: bool, max_bytes: int) -> list[bytes]:
        """The bytes that each row adds to the same row of `previous`. An unfinished character waits for its end."""
        if len(previous.ends) != len(batch.ends):
            raise Invalid("`previous_ids` must have one list for each list of `ids`.")
        self._measure(batch)
        try:
            before = self.decode(previous, skip_special, max_bytes)
        except Invalid as problem:
            raise Invalid(f"In `previous_ids`: {problem.detail}", problem.code) from None
        after = self.decode(previous.followed_by(batch), skip_special, max_bytes)
        return [new[_finished(old) : _finished(new)] for old, new in zip(before, after, strict=True)]

    def surface(self, id_: int) -> bytes:
        """What an id reads as in the middle of a text."""
        return self._token_bytes[self._token_starts[id_] : self._token_starts[id_ + 1]].tobytes()

    def has(self, id_: int) -> bool:
        return 0 <= id_ < len(self._exists) and bool(self._exists[id_])

    def check(self, ids: Ints) -> None:
        self._measure(Batch.of_one(ids))

    def _as_whole_text(self, ids: memoryview, data: memoryview) -> bytes:
        if self.closing and ids:
            lost, rest = self.closing(ids[-1])
            data = memoryview(b"".join([data[: len(data) - lost], rest]))
        if not self.opening:
            return bytes(data)
        start = 0
        for id_ in ids:
            surface = self.surface(id_)
            first = self.opening(id_, surface[: len(data) - start])
            start += len(surface)
            if first is not None:
                return first + data[start:]
        return b""

    def _measure(self, batch: Batch) -> list[int]:
        """Zero, then where each row's bytes end."""
        byte_ends = np.empty(len(batch.ends), np.int64)
        unknown = decode.measure(self._token_starts, self._exists, batch.ids, batch.ends, byte_ends)
        if unknown >= 0:
            row, position = batch.row_of(unknown)
            raise unknown_id(int(batch.ids[unknown]), position, row if len(batch.ends) > 1 else None)
        return [0, *byte_ends.tolist()]


class DecodeStream:
    """Turns ids into text as a model makes them, in constant time for each. The pieces join to the whole decode."""

    def __init__(self, decoder: Decoder, skip_special: bool) -> None:
        self._decoder, self._skip_special = decoder, skip_special
        self._opening = decoder.opening
        self._held = self._ending = b""  # What the last id adds if another follows, and if none does.
        self._characters = codecs.getincrementaldecoder("utf-8")("replace")
        self._position = 0

    def step(self, id_: int) -> str:
        """The text that one more id adds. It is empty while a character is unfinished."""
        decoder = self._decoder
        try:
            id_ = operator.index(id_)
        except TypeError:
            raise Invalid(f"`step` takes one id, not a {type(id_).__name__}.") from None
        if not decoder.has(id_):
            raise unknown_id(id_, self._position)
        self._position += 1
        if self._skip_special and decoder.is_special[id_]:
            return ""
        surface = decoder.surface(id_)
        if self._opening:
            first = self._opening(id_, surface)
            if first is None:
                return ""
            surface, self._opening = first, None
        if decoder.closing:
            lost, self._ending = decoder.closing(id_)
            end = max(len(surface) - lost, 0)
            surface, self._held = self._held + surface[:end], surface[end:]
        return self._characters.decode(surface)

    def flush(self) -> str:
        """Call after the last id. It gives U+FFFD if a character was left unfinished, as `decode` does."""
        return self._characters.decode(self._ending, final=True)


def unknown_id(id_: int, position: int, row: int | None = None) -> Invalid:
    where = f"position {position}" if row is None else f"position {position} of list {row}"
    return Invalid(f"The model has no id {id_} (at {where}). Use the model that made these ids.", "unknown_id")


def _finished(data: bytes) -> int:
    """How many bytes there are before an unfinished character at the end."""
    tail = data[-3:]
    return len(data) - len(tail) + codecs.utf_8_decode(tail, "replace", False)[1]
