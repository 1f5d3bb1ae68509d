"""The answer of a comparison of models."""

from typing import Annotated

from msgspec import Meta, Struct

from mergebook.answers.vocabulary import CurvePoint


class SampleCost(Struct):
    tokens: int
    bytes_per_token: float
    bytes: int
    vocabulary_used: Annotated[float, Meta(description="The share of the model's tokens that occur, from 0 to 1.")]
    unknown: Annotated[int, Meta(description="How many of the tokens are the unknown one, which hides text.")] = 0


class ModelCosts(Struct):
    model_id: str
    vocab_size: int
    samples: dict[str, SampleCost]
    total: Annotated[SampleCost, Meta(description="Of all samples together.")]
    curve: Annotated[list[CurvePoint], Meta(description="On all samples, at sizes to which it can be shrunk.")]


class ModelPair(Struct):
    model_ids: list[str]
    shared_tokens: Annotated[int, Meta(description="Tokens that both models have.")]
    same_ids: Annotated[int, Meta(description="Ids that mean the same bytes in both.")]
    compatible: Annotated[bool, Meta(description="Every id of one of the two means the same in the other.")]


class Comparison(Struct):
    models: list[ModelCosts]
    pairs: list[ModelPair]
