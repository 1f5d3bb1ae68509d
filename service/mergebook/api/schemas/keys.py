"""Requests of the routes about keys."""

from typing import Annotated, Literal

from msgspec import Meta

from mergebook.api.schemas.common import Description, Request


class KeyRequest(Request, kw_only=True):
    team: Annotated[str, Meta(examples=["search"])]
    role: Annotated[Literal["read", "write", "metrics"], Meta(description="A `metrics` key may only read /metrics.")]
    description: Description = ""
