"""Answers about who used what, and who changed what."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Action = Literal[
    "publish", "amend", "alias", "sharing", "delete", "restore", "purge", "create_key", "revoke_key", "restore_backup"
]
More = Annotated[bool, Meta(description="Whether a higher `offset` gives more.")]


class UsageRow(Struct):
    """One team's use of one version on one day, in UTC."""

    day: str
    team: str
    model_id: str
    requests: int
    tokens: int


class UsagePage(Struct):
    usage: list[UsageRow]
    more: More


class Event(Struct):
    time: str
    actor: Annotated[str, Meta(description="`admin`, or a team and the id of its key.")]
    action: Action
    target: Annotated[str, Meta(description="A model id, a model's name, a name with an alias, or a key's id.")]
    team: Annotated[str | None, Meta(description="The team that owns the target.")]
    details: dict[str, Any]


class EventPage(Struct):
    events: list[Event]
    more: More
