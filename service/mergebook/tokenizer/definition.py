"""All that a version is: a table and its configuration. This is what gets stored, copied and fingerprinted."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from mergebook.errors import Invalid
from mergebook.tokenizer.configuration import Configuration
from mergebook.tokenizer.pipeline import MAX_TEMPLATE_IDS
from mergebook.tokenizer.roles import likely_roles
from mergebook.tokenizer.stored_table import UNICODE_VERSION, StoredTable, as_loaded, from_format_1
from mergebook.tokenizer.table import Table

FORMAT_VERSION = 2
MAX_ROLES = 256

_ROLE_NAME = re.compile(r"[A-Za-z]\w{0,63}", re.ASCII)

# Format 1 stored an empty token as a gap. Whisper's is the one in use, and is known by the tokens before it.
_WHISPER_EMPTY_ID, _WHISPER_SHA256 = 50256, "25dabb682320c56cb600be0944d3ea9c2f18c8f47cbca7e2fee1e759c1c536c5"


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

    def __post_init__(self) -> None:
        self._check_roles()
        self._check_templates()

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
    def empty_id(self) -> int | None:
        """The id of the token that has no bytes, if there is one."""
        table = self.table
        if table.vocab_size > _WHISPER_EMPTY_ID and not table.has(_WHISPER_EMPTY_ID):
            earlier_tokens = table.token_bytes[: table.token_ends[_WHISPER_EMPTY_ID]]
            if hashlib.sha256(earlier_tokens).hexdigest() == _WHISPER_SHA256:
                return _WHISPER_EMPTY_ID
        return self.configuration.empty_id

    @property
    def lossless(self) -> bool:
        """Whether decode(encode(x)) = x for every text that encodes, when special tokens count as text."""
        table = self.table
        ordinary = (token for token in table.pipeline.added_tokens if not token.special)
        return table.pipeline.lossless and all(table.token(token.id) == token.text.encode() for token in ordinary)

    def changed(self, table: Table, configuration: Configuration) -> "Definition":
        """A later version, in which no new token's spelling takes a role from the one that was assumed to have it."""
        assumed = Definition(table, configuration).assumed_roles
        kept = {role: text for role, text in self.assumed_roles.items() if assumed.get(role) != text}
        return Definition(table, msgspec.structs.replace(configuration, roles=kept | configuration.roles))

    @cached_property
    def fingerprint(self) -> str:
        """Equal for equal definitions, in every release. With no configuration it is the table's."""
        if self.configuration == Configuration():
            return self.table.fingerprint
        configuration = msgspec.msgpack.encode(as_loaded(self.configuration), order="sorted")
        return hashlib.sha256(self.table.fingerprint.encode() + configuration).hexdigest()

    def _check_roles(self) -> None:
        roles, listed = self.configuration.roles, self.configuration.client_settings.extra_special_tokens
        spellings = {token.text for token in self.table.pipeline.added_tokens}
        _require(len(roles) <= MAX_ROLES, f"A model has at most {MAX_ROLES} roles.")
        for role, text in roles.items():
            _require(
                _ROLE_NAME.fullmatch(role) and not role.endswith("_token"),
                f"{role[:70]!r} is no name for a role. Use one such as 'eos' or 'image', with no '_token' after it.",
            )
            _require(
                text is None or text in spellings,
                f"The role {role!r} names {(text or '')[:70]!r}, which is not among the model's `special_tokens`.",
            )
        _require(spellings.issuperset(listed), "`extra_special_tokens` names a token that the model lacks.")

    def _check_templates(self) -> None:
        table, configuration = self.table, self.configuration
        ids = [slot.holds for slot in configuration.pair_template if isinstance(slot.holds, int)]
        _require(
            len(ids) <= 2 * MAX_TEMPLATE_IDS and len(configuration.pair_template) - len(ids) <= 2,
            f"The template for a pair holds at most two texts and {2 * MAX_TEMPLATE_IDS} ids.",
        )
        _require(all(map(table.has, ids)), "The template for a pair names an id that has no token.")
        places = len(table.pipeline.bos_ids) + 1 + len(table.pipeline.eos_ids)
        _require(len(configuration.single_type_ids) in (0, places), "`single_type_ids` does not fit the template.")
        if (empty_id := configuration.empty_id) is not None:
            _require(0 <= empty_id < table.vocab_size and not table.has(empty_id), "`empty_id` is not an empty token.")


def _require(condition: object, detail: str) -> None:
    if not condition:
        raise Invalid(detail, "invalid_model")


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
