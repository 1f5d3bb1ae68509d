"""Requests and answers of the routes about keys."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from mergebook.api.schemas.common import Description, Request


class KeyRequest(Request, kw_only=True):
    team: Annotated[str, Meta(examples=["search"])]
    role: Annotated[Literal["read", "write", "metrics"], Meta(description="A `metrics` key may only read /metrics.")]
    description: Description = ""


class Identity(Struct):
    open: Annotated[bool, Meta(description="The server has no keys, and every caller is its admin.")]
    team: str
    role: Literal["read", "write", "metrics", "admin"]
    name: Annotated[str, Meta(description="How records name this caller.")]
