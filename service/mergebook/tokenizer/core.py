"""A loaded model: text -> segments -> pieces -> ids, and back."""

from collections.abc import Sequence

import numpy as np

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Ints, as_array
from mergebook.kernels.layout import MISSING
from mergebook.kernels.pieces.encode import BYTES_PER_TURN
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.decoder import Decoder, unknown_id
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.encoder import Encoder
from mergebook.tokenizer.pipeline import Special
from mergebook.tokenizer.prepare.preparer import Preparer
from mergebook.tokenizer.segments import Segments, plain_segments
from mergebook.tokenizer.split.splitter import Pieces, Splitter

__all__ = ["Batch", "TokenizerCore", "as_ids", "utf8"]

MAX_DECODED_BYTES = 1 << 30
SHORT_TEXT_CHARS = BYTES_PER_TURN // 4


class TokenizerCore:
    """Safe under threads."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.table = table = definition.table
        self.preparer = Preparer(table.pipeline)
        self._splitter = Splitter(table.pipeline.splits)
        self._encoder, self._decoder = Encoder(table, self._splitter.only_automaton), Decoder(table)
        self._lacks_bytes = MISSING in table.byte_ids
        self._is_simple = bool(self._splitter.only_automaton) and not self._lacks_bytes and self.preparer.is_idle
        self._table_nbytes = len(table.token_bytes) + 2 * table.token_ends.nbytes + table.merges.nbytes

    @property
    def nbytes(self) -> int:
        return self._table_nbytes + self._encoder.nbytes + self._decoder.nbytes

    def trim(self) -> None:
        """Give back the memory of the piece cache."""
        self._encoder.trim()

    def take_cache_counts(self) -> tuple[int, int]:
        """The pieces that the cache knew, and those that it did not, since the last call."""
        return self._encoder.take_cache_counts()

    def encode(self, text: str, special: Special = "text", add_template: bool = False) -> Ints:
        ids = None if add_template else self._encode_short(text, special)
        return self.encode_utf8(utf8((text,)), special, add_template).ids if ids is None else ids

    def encode_batch(self, texts: Sequence[str], special: Special = "text", add_template: bool = False) -> Batch:
        if len(texts) == 1:
            return Batch.of_one(self.encode(texts[0], special, add_template))
        return self.encode_utf8(utf8(texts), special, add_template)

    def encode_utf8(self, documents: Sequence[bytes], special: Special = "text", add_template: bool = False) -> Batch:
        segments = self.preparer.prepare(documents, special)
        batch = by_document(self.encode_segments(segments), segments)
        return self.with_template(batch) if add_template else batch

    def encode_segments(self, segments: Segments) -> Batch:
        """A row for each segment."""
        return self._encode_split(segments, self._splitter.split(segments))

    def encode_pieces(self, text: bytes, ends: Ints) -> Batch:
        """A row for each piece of a text that is already split."""
        segments = plain_segments(text, ends)
        return self._encode_split(segments, Splitter(()).split(segments))

    def with_template(self, batch: Batch) -> Batch:
        pipeline = self.table.pipeline
        return batch.framed(pipeline.bos_ids, pipeline.eos_ids) if pipeline.bos_ids or pipeline.eos_ids else batch

    def decode(self, ids: Ints, skip_special: bool = False, max_bytes: int = MAX_DECODED_BYTES) -> bytes:
        return self._decoder.decode(Batch.of_one(ids), skip_special, max_bytes)[0]

    def decode_batch(self, batch: Batch, skip_special: bool = False, max_bytes: int = MAX_DECODED_BYTES) -> list[bytes]:
        return self._decoder.decode(batch, skip_special, max_bytes)

    def _encode_short(self, text: str, special: Special) -> Ints | None:
        """The commonest request in one kernel call, or None if that cannot serve it."""
        if self._is_simple and special == "text" and len(text) < SHORT_TEXT_CHARS:
            return self._encoder.encode_short(_utf8(text))
        return None

    def _encode_split(self, segments: Segments, pieces: Pieces) -> Batch:
        batch = self._encoder.encode(as_array(segments.text), pieces, segments.added_ids)
        return self._checked(batch, segments) if self._lacks_bytes else batch

    def _checked(self, batch: Batch, segments: Segments) -> Batch:
        if not len(batch.ids) or batch.ids.max() != MISSING:
            return batch
        first = int(batch.ids.argmax())
        segment, earlier = batch.row_of(first)
        starts = np.concatenate([[0], segments.ends])
        position = starts[segment] + self.table.token_lengths[batch.ids[first - earlier : first]].sum()
        document = np.searchsorted(segments.document_ends, segment, "right")
        offset = position - (starts[segments.document_ends[document - 1]] if document else 0)
        text = "the text" if len(segments.document_ends) == 1 else f"text {document}"
        raise Invalid(
            f"The model has no token for byte 0x{segments.text[position]:02X}, at position {offset} of {text}"
            f"{' as normalized' if self.preparer.rewrites else ''}. Remove that character or use another model.",
            "unencodable_byte",
        )


def by_document(by_segment: Batch, segments: Segments) -> Batch:
    if len(segments.ends) == len(segments.document_ends):
        return by_segment
    return Batch(by_segment.ids, by_segment.ends[segments.document_ends - 1])


def utf8(texts: Sequence[str]) -> list[bytes]:
    try:
        return list(map(str.encode, texts))
    except UnicodeEncodeError:
        return list(map(_utf8, texts))  # Raises with the cause.


def _utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise Invalid(f"The text has a lone surrogate at position {error.start}. Send valid Unicode.") from None


def as_ids(values: Sequence[int]) -> Ints:
    try:
        return np.array(values, np.int32)
    except OverflowError:
        position = next(position for position, value in enumerate(values) if not 0 <= value < 2**31)
        raise unknown_id(values[position], position) from None
