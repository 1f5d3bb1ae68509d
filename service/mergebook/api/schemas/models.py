"""Requests of the routes that keep and inspect models."""

from typing import Annotated

from msgspec import Meta

from mergebook.api.schemas.common import Description, ModelId, ModelName, Page, PageSize, Request
from mergebook.formats import ExportFormat
from mergebook.formats.amending import Amendment
from mergebook.formats.options import FileOptions
from mergebook.tokenizer.table import MAX_VOCAB_SIZE
from mergebook.validation import MAX_INT

MAX_MERGES_PAGE = 100_000
# A page that spells its tokens out is far larger than one of ids.
MAX_READABLE_PAGE = 1000
MAX_SHARED_TEAMS = 1000


class Search(Page, kw_only=True):
    q: Annotated[str, Meta(max_length=4096, description="The text to look for.")] = ""


class VersionsQuery(Page, kw_only=True):
    limit: PageSize = 1000


class NewTokensQuery(Page, kw_only=True):
    base: Annotated[ModelId | None, Meta(description="A model that this one extends. By default, its parent.")] = None


class DeleteQuery(Request, kw_only=True):
    force: Annotated[bool, Meta(description="Delete it even if other teams have used it lately.")] = False


class AliasRequest(Request, kw_only=True):
    version: Annotated[int, Meta(ge=1, le=MAX_INT)]
    expect: (
        Annotated[int, Meta(ge=0, le=MAX_INT, description="Only if the alias points here now; 0 if it is new.")] | None
    ) = None


class SharingRequest(Request, kw_only=True):
    teams: Annotated[list[str], Meta(max_length=MAX_SHARED_TEAMS, description="Teams that may read; `*` for all.")]


class ShrinkRequest(Request, kw_only=True):
    vocab_size: Annotated[int, Meta(ge=1, le=MAX_VOCAB_SIZE)]
    name: Annotated[ModelName | None, Meta(description="Where to store the result; the same name if left out.")] = None
    description: Description = ""


class ImportOptions(FileOptions, kw_only=True):
    name: ModelName
    special_tokens: Annotated[str | None, Meta(description="For a rank file: a JSON object, from text to id.")] = None
    description: Description = ""


class AmendRequest(Amendment, kw_only=True):
    name: Annotated[ModelName | None, Meta(description="Where to store the result; the same name if left out.")] = None
    description: Description = ""


class ExportQuery(Request, kw_only=True):
    format: ExportFormat = "mergebook"


class MergesQuery(Search, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=MAX_MERGES_PAGE)] = 1000
    tokens: Annotated[bool, Meta(description=f"Add readable forms; `limit` is then at most {MAX_READABLE_PAGE}.")] = (
        False
    )
