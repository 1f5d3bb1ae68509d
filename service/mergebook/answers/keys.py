"""Answers about API keys."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

KeyRole = Literal["read", "write", "metrics"]


class KeyRecord(Struct, kw_only=True):
    id: str
    team: str
    role: KeyRole
    description: str
    created_at: str
    revoked_at: str | None = None
    expires_at: str | None = None
    last_used_at: str | None = None


class NewKey(KeyRecord, kw_only=True):
    """The only time that `key` is shown."""

    key: str


class KeyList(Struct):
    keys: list[KeyRecord]
    total: int


class Identity(Struct):
    open: Annotated[bool, Meta(description="The server has no keys, and every caller is its admin.")]
    team: str
    role: Literal["read", "write", "metrics", "admin"]
    name: Annotated[str, Meta(description="How records name this caller.")]
