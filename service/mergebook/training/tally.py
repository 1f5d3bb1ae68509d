"""All that training needs to know of a corpus. Its stored form is both a job's input and the tally file."""

import zlib
from dataclasses import dataclass
from typing import Annotated, Self

import msgspec
import numpy as np

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Ints, Longs, as_array
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.stored_table import UNICODE_VERSION
from mergebook.training.sample import MAX_PASSAGE_BYTES

MAGIC = b"mergebook tally 1\n"
MAX_CORPUS_BYTES = 1 << 60  # No sum of counts can then overflow.
_CHECKSUM_BYTES = 4
_DIFFERENCES = {
    "symbols": "other `symbols`",
    "normalizers": "another `normalize`",
    "splits": "another split pattern or other `digits`",
    "added_tokens": "other special tokens",
}

_Total = Annotated[int, msgspec.Meta(ge=0, le=MAX_CORPUS_BYTES)]
_Count = Annotated[int, msgspec.Meta(ge=1, le=MAX_CORPUS_BYTES)]
_Passage = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_PASSAGE_BYTES)]


class _Stored(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    unicode_version: str
    pipeline: Pipeline
    documents: _Total
    size: _Total
    text: bytes
    ends: memoryview
    counts: memoryview
    skipped_rows: _Total = 0
    sample: list[tuple[_Passage, _Count]] | None = None


@dataclass(frozen=True, eq=False)
class Tally:
    pipeline: Pipeline  # How the corpus was cut into pieces.
    documents: int
    size: int  # The documents' bytes, in UTF-8.
    text: bytes  # The distinct pieces, joined in the order in which they first appear.
    ends: Ints
    counts: Longs
    skipped_rows: int = 0  # Those whose text was null.
    sample: list[tuple[str, int]] | None = None  # For superwords: some passages, with their counts.

    @property
    def lengths(self) -> Ints:
        return np.diff(self.ends, prepend=np.int32(0))

    def to_bytes(self) -> bytes:
        ends, counts = self.ends.astype("<i4", copy=False).data, self.counts.astype("<i8", copy=False).data
        pieces = self.text, ends, counts
        stored = _Stored(
            UNICODE_VERSION, self.pipeline, self.documents, self.size, *pieces, self.skipped_rows, self.sample
        )
        body = msgspec.msgpack.encode(stored)
        return b"".join((MAGIC, _checksum(body), body))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Trusts nothing in `data`, since the kernels check no bounds."""
        _require(data.startswith(MAGIC), "it does not begin like a tally of this version of Mergebook")
        body = memoryview(data)[len(MAGIC) + _CHECKSUM_BYTES :]
        _require(data.startswith(_checksum(body), len(MAGIC)), "it is cut short or damaged")
        try:
            stored = msgspec.msgpack.decode(body, type=_Stored)
            stored.text.decode()
            ends = np.frombuffer(stored.ends, "<i4").astype(np.int32)
            counts = np.frombuffer(stored.counts, "<i8").astype(np.int64)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise _invalid(f"its contents are malformed ({error})") from None
        _require(stored.unicode_version == UNICODE_VERSION, f"it was not counted with Unicode {UNICODE_VERSION}")
        sampled = sum(len(passage.encode()) * count for passage, count in stored.sample or ())
        _require(sampled <= stored.size, "its sample is larger than its corpus")
        pieces = stored.text, ends, counts
        tally = cls(stored.pipeline, stored.documents, stored.size, *pieces, stored.skipped_rows, stored.sample)
        tally._check_pieces()
        return tally

    def require_counted_with(self, pipeline: Pipeline, needs_sample: bool) -> None:
        for field in (*_DIFFERENCES, *Pipeline.__struct_fields__):
            if getattr(self.pipeline, field) != getattr(pipeline, field):
                raise Invalid(
                    f"The tally was counted with {_DIFFERENCES.get(field, f'another base ({field} differs)')}. "
                    "Give `mergebook tally` and the training the same options and base.",
                    "tally_mismatch",
                )
        if needs_sample and self.sample is None:
            detail = "The tally holds no sample for `superwords`. Make it again with `mergebook tally --superwords`."
            raise Invalid(detail, "tally_mismatch")

    def piece_total(self) -> float:
        """The bytes of all pieces, repeats included. A float, so that forged counts cannot wrap around."""
        return float((self.counts * self.lengths.astype(np.float64)).sum())

    def _check_pieces(self) -> None:
        bounds = np.concatenate(([0], self.ends), dtype=np.int64)
        _require(bounds[-1] == len(self.text) and bool((np.diff(bounds) > 0).all()), "its offsets do not fit its text")
        _require(bool((as_array(self.text)[bounds[:-1]] & 0xC0 != 0x80).all()), "a piece begins inside a character")
        _require(len(self.counts) == len(self.ends) and bool((self.counts > 0).all()), "a piece has no count")
        _require(self.piece_total() <= MAX_CORPUS_BYTES, "its counts are too large")


def _checksum(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES, "little")


def _invalid(fault: str) -> Invalid:
    return Invalid(f"The tally cannot be read: {fault}. Make it again with `mergebook tally`.", "invalid_tally")


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise _invalid(fault)
