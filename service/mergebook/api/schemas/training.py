"""Requests of the routes that train."""

from typing import Annotated, Literal

from msgspec import Meta

from mergebook.api.schemas.common import Charset, Description, ModelId, ModelName, Page, TextField
from mergebook.training.options import TrainOptions
from mergebook.training.weights import Weight, WeightsByName


class TrainOrder(TrainOptions, kw_only=True):
    """Everything about a training but its corpus."""

    name: ModelName
    base: Annotated[ModelId | None, Meta(description="A model to extend. Its ids keep their meaning.")] = None
    description: Description = ""
    wait: Annotated[bool, Meta(description="`false` answers 202 as soon as the upload is stored.")] = True


class TrainRequest(TrainOrder, kw_only=True):
    text: Annotated[str | None, Meta(description="One document. Give this or `texts`.", examples=["aaabdaaabac"])] = (
        None
    )
    texts: Annotated[list[str] | None, Meta(description="Documents. No merge crosses one.")] = None
    weights: Annotated[list[Weight] | None, Meta(description="For how many copies each of `texts` stands.")] = None


class TrainQuery(TrainOrder, kw_only=True):
    text_field: TextField = None
    charset: Charset = None
    weights: Annotated[
        WeightsByName, Meta(description='For how many copies the files that match a pattern stand: {"ko/**": 3}.')
    ] = {}  # noqa: RUF012 (msgspec copies it)


class JobQuery(Page, kw_only=True):
    state: Literal["queued", "running", "done", "failed", "cancelled"] | None = None
