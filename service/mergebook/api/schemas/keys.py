"""Requests of the routes about keys."""

from typing import Annotated, Literal

from msgspec import Meta

from mergebook.api.schemas.common import Description, Offset, PageSize, Request


class KeysQuery(Request, kw_only=True):
    offset: Offset = 0
    # No default size: a script that looks for keys to revoke must not miss some in silence.
    limit: PageSize | None = None


class KeyRequest(Request, kw_only=True):
    team: Annotated[str, Meta(examples=["search"])]
    role: Annotated[Literal["read", "write", "metrics"], Meta(description="A `metrics` key may only read /metrics.")]
    description: Description = ""
    expires_at: (
        Annotated[
            str,
            Meta(
                max_length=40,
                description="When the key stops working: an RFC 3339 time, or a date for its start in UTC.",
                examples=["2090-01-31T12:00:00Z"],
            ),
        ]
        | None
    ) = None
