"""A corpus in a request's body: one file, or a form of them."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeVar

from werkzeug.http import parse_options_header

from mergebook.api.http.call import Call
from mergebook.api.http.multipart import Form, Part
from mergebook.api.schemas.comparison import CompareQuery
from mergebook.api.schemas.tokens import CountQuery
from mergebook.api.schemas.training import TrainQuery
from mergebook.errors import Invalid
from mergebook.training.corpus.compression import Readable
from mergebook.training.corpus.naming import MEDIA_TYPES
from mergebook.training.corpus.source import Source

CorpusQuery = CountQuery | TrainQuery | CompareQuery
Query = TypeVar("Query", bound=CorpusQuery)

DOCUMENT_TYPES = [MEDIA_TYPES[format] for format in ("jsonl", "csv", "tsv", "unquoted-tsv", "tar")]


def body_source(call: Call, query: CorpusQuery, stream: Readable, encoding: str | None = None) -> Source:
    if call.media_type == MEDIA_TYPES["tar"]:
        call.ticket.require_helper()  # As for a form.
    charset = call.media_parameters.get("charset", query.charset)
    return Source.of(stream, "", call.media_type, encoding, charset, query.text_field)


def form_sources(call: Call, form: Form, schema: type[Query]) -> tuple[Query, Iterator[Source]]:
    """The options, from the query and the fields before the first file, and the files, which are not read yet."""
    call.ticket.require_helper()  # A small file may be compressed, with a window of gigabytes.
    files = form.files()
    first = next(files, None)
    if first is None:
        raise Invalid("The form has no part named `file`. Send each corpus file as one.", "missing_field")
    query = call.query(schema, form.fields)
    return query, _sources(form, chain([first], files), query)


def _sources(form: Form, files: Iterable[Part], query: CorpusQuery) -> Iterator[Source]:
    early = len(form.fields)
    for file in files:
        if len(form.fields) > early:
            break
        media_type, parameters = parse_options_header(file.headers.get("Content-Type"))
        encoding, charset = file.headers.get("Content-Encoding"), parameters.get("charset") or query.charset
        yield Source.of(file, file.filename, media_type.lower() or None, encoding, charset, query.text_field)
    if len(form.fields) > early:
        raise Invalid(
            f"The field `{form.fields[early][0]}` came after a file, too late to apply. "
            "Options go in the query, or in form fields before the first file."
        )
