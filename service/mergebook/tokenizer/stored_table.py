"""A table as plain bytes, for storing it and for taking its fingerprint."""

import hashlib
from typing import TypeVar

import msgspec
import numpy as np

from mergebook.kernels.arrays import Ints
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.table_kinds import Unigram, WordPiece

UNICODE_VERSION = "16.0.0"
NO_TOKEN = -1  # In `byte_ids`.
_FORMAT_1_NO_TOKEN = 1 << 20

_Part = TypeVar("_Part", bound=msgspec.Struct)


class StoredTable(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Arrays are little-endian int32. A new field goes last and has a default, which keeps older fingerprints."""

    token_bytes: bytes
    token_ends: bytes
    byte_ids: bytes
    merges: bytes
    pipeline: Pipeline
    kind: WordPiece | Unigram | None = None  # None is BPE, which has `merges`.

    def fingerprint(self) -> str:
        """Users keep fingerprints, so this stays the hash of the bytes that format 1 stored."""
        table = msgspec.structs.replace(self, pipeline=as_loaded(self.pipeline))
        fields = msgspec.to_builtins(table, builtin_types=[bytes])
        fields["byte_ids"] = _substituted(self.byte_ids, NO_TOKEN, _FORMAT_1_NO_TOKEN)
        header = {"format_version": 1, "unicode_version": UNICODE_VERSION}
        return hashlib.sha256(msgspec.msgpack.encode(header | fields)).hexdigest()


def as_loaded(part: _Part) -> _Part:
    """For hashing. msgspec leaves out a default only if it is the very same object, which a decoded string is."""
    return msgspec.msgpack.decode(msgspec.msgpack.encode(part), type=type(part))


def from_format_1(data: bytes) -> StoredTable:
    """Format 1 had the table's fields beside its header, and no configuration."""
    fields = msgspec.msgpack.decode(data, type=dict)
    del fields["format_version"], fields["unicode_version"]
    table = msgspec.convert(fields, StoredTable)
    table.byte_ids = _substituted(table.byte_ids, _FORMAT_1_NO_TOKEN, NO_TOKEN)
    return table


def packed(ints: Ints) -> bytes:
    return ints.astype("<i4").tobytes()


def unpacked(data: bytes) -> Ints:
    return np.frombuffer(data, "<i4").astype(np.int32)


def _substituted(data: bytes, old: int, new: int) -> bytes:
    ints = unpacked(data)
    ints[ints == old] = new
    return packed(ints)
