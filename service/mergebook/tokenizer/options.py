"""The options of a tokenizer's calls. A route's request is one of these with a model and an input added."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from mergebook.tokenizer.pipeline import Special
from mergebook.validation import MAX_INT

Unit = Literal["bytes", "chars", "utf16"]
Offsets = Annotated[Unit | None, Meta(description="Add each token's span, in this unit.")]
Tokens = Annotated[bool, Meta(description="Add each token's readable form.")]
SpecialOption = Annotated[Special, Meta(description="What a special token's spelling in the input means.")]
MaxTokens = Annotated[
    Annotated[int, Meta(ge=1, le=MAX_INT)] | None,
    Meta(description="The most ids of a slice, encoded alone. By default the model's maximum length.", examples=[512]),
]
Structure = Literal["text", "markdown", "code"]


class Options(Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class Counting(Options, kw_only=True):
    special: SpecialOption = "text"
    add_template: Annotated[bool, Meta(description="Add an imported model's BOS and EOS ids.")] = False


class Encoding(Counting, kw_only=True):
    offsets: Offsets = None
    tokens: Tokens = False


class Decoding(Options, kw_only=True):
    skip_special: Annotated[bool, Meta(description="Leave special tokens out.")] = False
    errors: Annotated[
        Literal["replace", "strict", "base64"], Meta(description="What to do about bytes that are not UTF-8.")
    ] = "replace"


class Slicing(Options, kw_only=True):
    max_tokens: MaxTokens = None
    special: SpecialOption = "text"
    add_template: Annotated[bool, Meta(description="Count the model's BOS and EOS ids, as the model will.")] = True


class Truncating(Slicing, kw_only=True):
    keep: Annotated[Literal["start", "end"], Meta(description="Which end of the text to keep.")] = "start"


class Chunking(Slicing, kw_only=True):
    structure: Annotated[Structure, Meta(description="What the text is, and so where a chunk best ends.")] = "text"
    overlap: Annotated[int, Meta(ge=0, le=MAX_INT, description="How many tokens neighbours share at most.")] = 0
