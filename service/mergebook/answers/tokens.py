"""Answers of the routes that turn text into tokens and back."""

from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct

from mergebook.validation import MAX_INT

IDS = {"type": "array", "items": {"type": "integer", "minimum": 0, "maximum": MAX_INT}}
_SPANS = {"type": "array", "items": IDS}
_STRINGS = {"type": "array", "items": {"type": "string"}}


def one_or_many(schema: object, description: str) -> Meta:
    """msgspec has no union of two kinds of list, so the schema is given apart from the type."""
    many = {"type": "array", "items": schema}
    return Meta(description=description, extra_json_schema={"anyOf": [schema, many]})


class Counted(Struct, kw_only=True, omit_defaults=True):
    """`count` answers `text`, and `counts` answers `texts`."""

    model_id: str
    count: int | None = None
    counts: list[int] | None = None
    unknown: Annotated[int | None, Meta(description="How many ids are the unknown token, if the model has one.")] = None
    rendered: Annotated[str | None, Meta(description="A chat's prompt, if asked for.")] = None


class Encoded(Counted, kw_only=True):
    """For `texts`, `ids`, `type_ids`, `offsets` and `tokens` hold a list for each text."""

    ids: Annotated[Any, one_or_many(IDS, "Token ids.")]
    type_ids: Annotated[Any, one_or_many(IDS, "With `text_pair`: which part each id belongs to.")] = UNSET
    offsets: Annotated[Any, one_or_many(_SPANS, "Half-open spans into the text as sent.")] = UNSET
    tokens: Annotated[Any, one_or_many(_STRINGS, "Readable forms. A byte that is no character reads `\\xNN`.")] = UNSET


class Decoded(Struct, kw_only=True, omit_defaults=True):
    model_id: str
    text: str | None = None
    texts: list[str] | None = None
    bytes: Annotated[str | list[str] | None, Meta(description="Base64, in place of the text.")] = None
    lossy: Annotated[bool, Meta(description="Some bytes were replaced by U+FFFD.")] = False


class Truncated(Struct, omit_defaults=True):
    """What stays of a `text`, or of a chat's `messages`."""

    model_id: str
    count: int
    truncated: bool
    text: str | None = None
    messages: list[dict[str, Any]] | None = None
    rendered: str | None = None


class Chunk(Struct, gc=False):
    text: str
    start: int
    end: int
    count: int


class Chunked(Struct):
    """`start` and `end` are in code points. For `texts`, `chunks` has a list for each."""

    model_id: str
    chunks: list[Chunk | list[Chunk]]
