"""Answers that look inside a model."""

from typing import Annotated

from msgspec import Meta, Struct


class Merge(Struct, omit_defaults=True, gc=False):
    left: int
    right: int
    id: int
    count: Annotated[int | None, Meta(description="The pair's count when it was merged, if it was trained here.")]
    left_token: str | None = None
    right_token: str | None = None


class MergePage(Struct):
    model_id: str
    total: int
    merges: list[Merge]


class Token(Struct):
    id: int
    token: Annotated[str, Meta(description="The readable form.")]
    bytes: Annotated[str, Meta(description="Base64.")]
    special: bool


class TokenPage(Struct):
    model_id: str
    total: int
    tokens: list[Token]


class NewToken(Token):
    base_ids: Annotated[list[int], Meta(description="What the base makes of its text. Empty if it cannot spell it.")]


class NewTokenPage(Struct):
    model_id: str
    base: str
    total: int
    tokens: list[NewToken]


class CurvePoint(Struct):
    vocab_size: int
    bytes_per_token: float


class Curve(Struct):
    model_id: str
    points: list[CurvePoint]
