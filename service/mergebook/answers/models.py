"""Answers about versions, aliases and sharing."""

from typing import Any, Literal

from msgspec import Struct

Source = Literal["trained", "imported", "shrunk", "amended"]


class ModelRecord(Struct, frozen=True, kw_only=True):
    """One immutable version."""

    model_id: str
    team: str
    name: str
    version: int
    vocab_size: int
    merge_count: int
    special_tokens: dict[str, int]
    patterns: list[str]
    lossless: bool
    fingerprint: str
    description: str
    parent: str | None
    source: Source
    format: str | None
    training: dict[str, Any] | None
    created_at: str
    created_by: str
    deleted: bool
    purged: bool = False
    last_used_at: str | None = None
    # Ordinary tokens that are matched by their spelling, whatever `special` says.
    added_tokens: dict[str, int] = {}
    roles: dict[str, str] = {}
    assumed_roles: list[str] = []  # Those of `roles` that no file or amendment stated.
    max_length: int | None = None
    chat_template: str | dict[str, str] | None = None
    pair_template: str | None = None
    offset_rule: str = "whole"
    tiktoken_pattern: str | None = None
    kind: str = "BPE"  # Or "WordPiece" or "Unigram".
    unknown_id: int | None = None  # What stands for text that the vocabulary cannot spell.


class PurgedRecord(ModelRecord, frozen=True, kw_only=True):
    """`remains_in` names the versions that still hold the purged one's tokens, such as its equals and children."""

    remains_in: list[str]


class ModelSummary(ModelRecord, frozen=True, kw_only=True):
    """The newest version of a model, and what belongs to its name."""

    aliases: dict[str, int]
    shared_with: list[str]
    version_count: int


class ModelPage(Struct):
    total: int
    models: list[ModelSummary]


class Exports(Struct):
    """The `formats` that give a version's ids, and the reason for each that is `refused`."""

    model_id: str
    formats: list[str]
    refused: dict[str, str]


class Sharing(Struct):
    teams: list[str]


class AliasRecord(Struct):
    alias: str
    version: int
    model_id: str
    previous: int | None


class AliasMove(Struct):
    """`previous` is null where the alias was made, and `version` where it was removed."""

    alias: str
    previous: int | None
    version: int | None
    moved_at: str
    moved_by: str


class ModelDetail(Struct):
    team: str
    name: str
    versions: list[ModelRecord]
    aliases: dict[str, int]
    sharing: Sharing
    history: list[AliasMove]
    total: int = 0  # Of all versions, deleted ones too.
