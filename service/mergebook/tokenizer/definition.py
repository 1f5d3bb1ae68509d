"""All that a version is: a table and its configuration. This is what gets stored, copied and fingerprinted."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from mergebook.errors import Invalid
from mergebook.tokenizer.configuration import Configuration
from mergebook.tokenizer.roles import likely_roles
from mergebook.tokenizer.stored_table import UNICODE_VERSION, StoredTable, from_format_1
from mergebook.tokenizer.table import Table

FORMAT_VERSION = 2


class _Header(msgspec.Struct):
    format_version: int
    unicode_version: str


class _Stored(_Header, forbid_unknown_fields=True):
    table: StoredTable
    configuration: Configuration


@dataclass(frozen=True, eq=False)
class Definition:
    table: Table
    configuration: Configuration = field(default_factory=Configuration)

    @staticmethod
    def from_bytes(data: bytes) -> "Definition":
        try:
            stored = _upgraded(data)
            return Definition(Table.from_stored(stored.table), stored.configuration)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise Invalid(f"The stored model is damaged: {error}.", "invalid_model") from None

    def to_bytes(self) -> bytes:
        stored = _Stored(FORMAT_VERSION, UNICODE_VERSION, self.table.stored(), self.configuration)
        return msgspec.msgpack.encode(stored, order="deterministic")

    @cached_property
    def assumed_roles(self) -> dict[str, str]:
        """The roles on which the configuration is silent, but which a token seems to play."""
        return {role: text for role, text in likely_roles(self.table).items() if role not in self.configuration.roles}

    @cached_property
    def roles(self) -> dict[str, str]:
        """The spelling of the token for each role that has one, stated or assumed."""
        return self.assumed_roles | {role: text for role, text in self.configuration.roles.items() if text}

    @cached_property
    def role_ids(self) -> dict[str, int]:
        ids = {token.text: token.id for token in self.table.pipeline.added_tokens}
        return {role: ids[text] for role, text in self.roles.items()}

    @cached_property
    def fingerprint(self) -> str:
        """Equal for equal definitions, in every release. With no configuration it is the table's."""
        if self.configuration == Configuration():
            return self.table.fingerprint
        configuration = msgspec.msgpack.encode(self.configuration, order="sorted")
        return hashlib.sha256(self.table.fingerprint.encode() + configuration).hexdigest()


def require_readable(format_version: int | None, unicode_version: str | None) -> None:
    if format_version not in range(1, FORMAT_VERSION + 1) or unicode_version != UNICODE_VERSION:
        raise Invalid(
            f"The model has `format_version` {format_version} and `unicode_version` {unicode_version}, but this "
            f"Mergebook reads formats up to {FORMAT_VERSION} with Unicode {UNICODE_VERSION}. Upgrade Mergebook.",
            "invalid_model",
        )


def _upgraded(data: bytes) -> _Stored:
    """The one place where older formats become today's."""
    header = msgspec.msgpack.decode(data, type=_Header)
    require_readable(header.format_version, header.unicode_version)
    if header.format_version == 1:
        return _Stored(FORMAT_VERSION, UNICODE_VERSION, from_format_1(data), Configuration())
    return msgspec.msgpack.decode(data, type=_Stored)
