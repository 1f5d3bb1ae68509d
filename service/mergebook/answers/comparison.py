"""The answer of a comparison of models."""

from typing import Annotated

from msgspec import Meta, Struct


class SampleCost(Struct):
    tokens: int
    bytes_per_token: float


class ModelCosts(Struct):
    model_id: str
    vocab_size: int
    samples: dict[str, SampleCost]


class ModelPair(Struct):
    model_ids: list[str]
    shared_tokens: Annotated[int, Meta(description="Tokens that both models have.")]
    same_ids: Annotated[int, Meta(description="Ids that mean the same bytes in both.")]
    compatible: Annotated[bool, Meta(description="Every id of one of the two means the same in the other.")]


class Comparison(Struct):
    models: list[ModelCosts]
    pairs: list[ModelPair]
