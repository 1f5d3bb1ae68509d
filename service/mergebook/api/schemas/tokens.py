"""Requests of the routes that turn text into tokens and back."""

from typing import Annotated

from msgspec import Meta, Raw, field

from mergebook.answers.tokens import IDS, one_or_many
from mergebook.api.schemas.common import Charset, ModelId, TextField
from mergebook.tokenizer.chat.request import takes_chat
from mergebook.tokenizer.options import Chunking, Counting, Decoding, Offsets, Tokens, Truncating

MAX_BATCH = 1_000_000
NULL = Raw(b"null")


class CountOptions(Counting, kw_only=True):
    model_id: ModelId


@takes_chat
class CountRequest(CountOptions, kw_only=True):
    text: Annotated[str | None, Meta(description="One text. Give this, `texts` or `messages`.", examples=["Hello"])] = (
        None
    )
    texts: Annotated[list[str] | None, Meta(description=f"Up to {MAX_BATCH} texts, each encoded alone.")] = None
    text_pair: Annotated[
        str | list[str] | None, Meta(description="A second text, such as a passage for a query; a list for `texts`.")
    ] = None


class CountQuery(CountOptions, kw_only=True):
    text_field: TextField = None
    charset: Charset = None
    first_line: Annotated[int, Meta(ge=1, le=2**53, description="The number of the first JSONL line, for errors.")] = 1


class EncodeRequest(CountRequest, kw_only=True):
    offsets: Offsets = None
    tokens: Tokens = False


class EncodeQuery(CountQuery, kw_only=True):
    offsets: Offsets = None
    tokens: Tokens = False


class DecodeOptions(Decoding, kw_only=True):
    model_id: ModelId


class DecodeRequest(DecodeOptions, kw_only=True):
    ids: Annotated[Raw, one_or_many(IDS, "A list of ids, or a list of such lists.")]
    previous_ids: Annotated[
        Raw, one_or_many(IDS, "Answer only what `ids` add after these, and hold back an unfinished character.")
    ] = field(default_factory=lambda: NULL)


@takes_chat
class TruncateRequest(Truncating, kw_only=True):
    model_id: ModelId
    text: Annotated[str | None, Meta(description="Give this or `messages`.", examples=["Hello"])] = None


class ChunkRequest(Chunking, kw_only=True):
    model_id: ModelId
    text: Annotated[str | None, Meta(description="One text. Give this or `texts`.", examples=["Hello"])] = None
    texts: Annotated[list[str] | None, Meta(description=f"Up to {MAX_BATCH} texts, each cut alone.")] = None
