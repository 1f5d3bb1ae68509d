"""Requests of the route that compares models."""

from typing import Annotated

from msgspec import Meta

from mergebook.api.schemas.common import Charset, ModelId, Request, TextField

MAX_COMPARED_MODELS = 16
MAX_COMPARED_IDS = 1 << 22
MAX_SAMPLES = 100


class CompareOrder(Request, kw_only=True):
    model_ids: Annotated[list[ModelId], Meta(min_length=1, max_length=MAX_COMPARED_MODELS)]
    curve: Annotated[bool, Meta(description="Add each model's bytes per token on this text at smaller sizes.")] = False


class CompareRequest(CompareOrder, kw_only=True):
    samples: Annotated[
        dict[Annotated[str, Meta(max_length=200)], str], Meta(max_length=MAX_SAMPLES, description="Texts, by label.")
    ] = {}  # noqa: RUF012 (msgspec copies it)


class CompareQuery(CompareOrder, kw_only=True):
    folders: Annotated[
        list[Annotated[str, Meta(max_length=4096)]],
        Meta(max_length=MAX_SAMPLES, description="The files whose names lie in one of these count together."),
    ] = []  # noqa: RUF012
    text_field: TextField = None
    charset: Charset = None
