"""A version on its way from one server to another."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from mergebook.answers.models import Source
from mergebook.api.schemas.common import MAX_INT, Description, ModelId, Request

Fingerprint = Annotated[str, Meta(max_length=200)]


class Parent(Request, kw_only=True):
    model_id: ModelId
    fingerprint: Fingerprint


class CopyRequest(Request, kw_only=True):
    """All but `export` are as in the version's record on the server that it comes from."""

    export: Annotated[str, Meta(description="The text of the version's export in the format `mergebook`.")]
    version: Annotated[int, Meta(ge=1, le=MAX_INT)]
    fingerprint: Fingerprint
    description: Description = ""
    source: Source = "imported"
    format: Annotated[str, Meta(pattern=r"^[\w.-]{1,40}$")] | None = None
    training: dict[str, Any] | None = None
    parent: Annotated[Parent | None, Meta(description="Kept if this server has the same model under that id.")] = None


class TrainingFigures(Struct):
    """The part of a record's `training` that the size curve and shrinking compute with."""

    tokens: Annotated[int, Meta(ge=0, le=2**62)]
    bytes_per_token: Annotated[float, Meta(ge=0, le=2**32)]
    pair_count: str
