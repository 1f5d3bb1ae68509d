"""What requests of every kind have in common."""

from typing import Annotated

from msgspec import Meta, Struct

from mergebook.validation import MAX_INT as MAX_INT

# PostgreSQL cannot store or search for NUL.
WITHOUT_NUL = r"^[^\x00]*$"

ModelId = Annotated[
    str,
    Meta(
        min_length=1,
        max_length=300,
        description="`team/name@version` or `@alias`. Your own team and the newest version may be left out.",
        examples=["local/demo@1"],
    ),
]
ModelName = Annotated[
    str,
    Meta(
        min_length=1, max_length=200, description="`name` or `team/name`. Stores its next version.", examples=["demo"]
    ),
]
Description = Annotated[str, Meta(max_length=10_000, pattern=WITHOUT_NUL, description="Free text.")]
Offset = Annotated[int, Meta(ge=0, le=MAX_INT, description="How many entries to skip.")]
PageSize = Annotated[int, Meta(ge=1, le=1000, description="How many entries to return at most.")]
TextField = Annotated[
    Annotated[str, Meta(max_length=200)] | None,
    Meta(description="The field or column of each document's text. CSV and TSV need it; for JSON it is `text`."),
]
Charset = Annotated[str | None, Meta(description="Of text that names none in its Content-Type; else UTF-8.")]


class Request(Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class Page(Request, kw_only=True):
    offset: Offset = 0
    limit: PageSize = 100


class ProblemDetails(Struct):
    """An error, as RFC 9457 describes. `code` is stable; `detail` names the cause and the cure."""

    status: int
    title: str
    code: str
    detail: str
