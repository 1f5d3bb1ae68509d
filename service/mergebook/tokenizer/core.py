"""A loaded model: text -> segments -> pieces -> ids, and back."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Ints, as_array
from mergebook.kernels.finish.offsets import byte_spans
from mergebook.kernels.layout import MISSING
from mergebook.kernels.pieces.encode import BYTES_PER_TURN
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.decoder import Decoder, unknown_id
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.footprint import footprint
from mergebook.tokenizer.models.kinds import model_of
from mergebook.tokenizer.piece_cache import PieceCache, Seeds
from mergebook.tokenizer.pipeline import Special
from mergebook.tokenizer.prepare.preparer import Preparer
from mergebook.tokenizer.segments import Segments, plain_segments
from mergebook.tokenizer.split.splitter import Pieces, Splitter

__all__ = ["Batch", "TokenizerCore", "as_ids", "utf8"]

MAX_DECODED_BYTES = 1 << 30
SHORT_TEXT_CHARS = BYTES_PER_TURN // 4


class TokenizerCore:
    """Safe under threads, and after a fork."""

    def __init__(self, definition: Definition, small_cache: bool = False) -> None:
        """A small piece cache grows as text comes. Otherwise it starts at full size, with the vocabulary in it."""
        self.definition = definition
        self.table = table = definition.table
        self.preparer = Preparer(table.pipeline)
        self._splitter = Splitter(table.pipeline.splits)
        self.model = model_of(table)
        self.decoder = Decoder(definition)
        self._seeds = Seeds(table, self.model)
        self._is_simple = bool(self._splitter.only_automaton) and not self.model.has_unknowns and self.preparer.is_idle
        self._cache = self._new_cache(small_cache)

    def with_own_cache(self) -> "TokenizerCore":
        """A core that shares all tables with this one, but nothing that text leaves a trace in. It is quick to make."""
        other = copy(self)
        other._cache = self._new_cache(small=True)
        return other

    @property
    def nbytes(self) -> int:
        return self._shared_nbytes + self.cache_nbytes

    @property
    def cache_nbytes(self) -> int:
        """The part of `nbytes` that is this core's alone."""
        return self._cache.nbytes

    @cached_property
    def _shared_nbytes(self) -> int:
        return footprint(*(part for part in vars(self).values() if part is not self._cache))

    def take_cache_counts(self) -> tuple[int, int]:
        """The pieces that the cache knew, and those that it did not, since the last call."""
        return self._cache.take_counts()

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
        return self._without_marks(self._encode_split(segments, self._splitter.split(segments)), segments)

    def encode_segments_with_spans(self, segments: Segments) -> tuple[Batch, Ints]:
        """Also where each token starts and ends in the segments' text."""
        batch = self._encode_split(segments, self._splitter.split(segments))
        spans = self._spans(batch, segments)
        return self._without_marks(batch, segments), spans

    def encode_pieces(self, text: bytes, ends: Ints) -> Batch:
        """A row for each piece of a text that is already split."""
        segments = plain_segments(text, ends)
        return self._without_marks(self._encode_split(segments, Splitter(()).split(segments)), segments)

    def with_template(self, batch: Batch) -> Batch:
        pipeline = self.table.pipeline
        return batch.framed(pipeline.bos_ids, pipeline.eos_ids) if pipeline.bos_ids or pipeline.eos_ids else batch

    def decode(self, ids: Ints, skip_special: bool = False, max_bytes: int = MAX_DECODED_BYTES) -> bytes:
        return self.decoder.decode(Batch.of_one(ids), skip_special, max_bytes)[0]

    def decode_batch(self, batch: Batch, skip_special: bool = False, max_bytes: int = MAX_DECODED_BYTES) -> list[bytes]:
        return self.decoder.decode(batch, skip_special, max_bytes)

    def _encode_short(self, text: str, special: Special) -> Ints | None:
        """The commonest request in one kernel call, or None if that cannot serve it."""
        if self._is_simple and special == "text" and len(text) < SHORT_TEXT_CHARS:
            return self._cache.encode_short(_utf8(text))
        return None

    def _new_cache(self, small: bool) -> PieceCache:
        return PieceCache(self.model, self._seeds, self._splitter.only_automaton, small)

    def _encode_split(self, segments: Segments, pieces: Pieces) -> Batch:
        return self._cache.encode(as_array(segments.text), pieces, segments.added_ids)

    def _spans(self, batch: Batch, segments: Segments) -> Ints:
        spans, model = np.empty((len(batch.ids), 2), np.int32), self.model
        text = as_array(segments.text)
        byte_spans(text, segments.ends, segments.added_ids, *batch, model.widths, model.ignored, spans)
        return spans

    def _without_marks(self, batch: Batch, segments: Segments) -> Batch:
        """Text that the vocabulary cannot spell becomes the unknown token or, if there is none, an error."""
        if not self.model.has_unknowns or batch.ids.max(initial=0) < MISSING:
            return batch
        marked = batch.ids >= MISSING
        if self.model.unknown_id is not None:
            batch.ids[marked] = self.model.unknown_id
            return batch
        first = int(marked.argmax())
        segment, position = batch.row_of(first)[0], self._spans(batch, segments)[first, 0]
        starts = np.concatenate([[0], segments.ends])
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
