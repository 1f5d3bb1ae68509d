"""The options of a tokenizer's calls. A route's request is one of these with a model and an input added."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from mergebook.tokenizer.pipeline import Special
from mergebook.validation import MAX_INT

Unit = Literal["bytes", "chars", "utf16"]
Offsets = Annotated[Unit | None, Meta(description="Add each token's span, in this unit.")]
Tokens = Annotated[bool, Meta(description="Add each token's readable form.")]
MaxTokens = Annotated[int, Meta(ge=1, le=MAX_INT, description="A slice, encoded alone, has at most this many ids.")]


class Options(Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class Counting(Options, kw_only=True):
    special: Annotated[Special, Meta(description="What a special token's spelling in the input means.")] = "text"
    add_template: Annotated[bool, Meta(description="Add an imported model's BOS and EOS ids.")] = False


class Encoding(Counting, kw_only=True):
    offsets: Offsets = None
    tokens: Tokens = False


class Decoding(Options, kw_only=True):
    skip_special: Annotated[bool, Meta(description="Leave special tokens out.")] = False
    errors: Annotated[
        Literal["replace", "strict", "base64"], Meta(description="What to do about bytes that are not UTF-8.")
    ] = "replace"


class Truncating(Options, kw_only=True):
    max_tokens: MaxTokens
    keep: Annotated[Literal["start", "end"], Meta(description="Which end of the text to keep.")] = "start"


class Chunking(Options, kw_only=True):
    max_tokens: MaxTokens
    overlap: Annotated[int, Meta(ge=0, le=MAX_INT, description="How many tokens neighbours share at most.")] = 0
