"""Routes that take a model in from a file, and give one out."""

from typing import NamedTuple

import msgspec
from flask import Blueprint

from mergebook import formats
from mergebook.api.http.body import read_within
from mergebook.api.http.call import Call
from mergebook.api.http.replies import MULTIPART, Reply
from mergebook.api.http.routing import Access, route
from mergebook.api.routes.models import MODEL, PUBLISHED, published
from mergebook.api.schemas.models import ExportQuery, ImportOptions
from mergebook.errors import Invalid
from mergebook.store.records import Draft

blueprint = Blueprint("transfer", __name__)


class ImportForm(NamedTuple):
    options: ImportOptions
    data: bytes


def _read_form(call: Call) -> ImportForm:
    limit, form, data = call.settings.max_body_bytes, call.form(), None
    call.body.refuse_over(limit)
    for file in form.files():
        if data is not None:
            raise Invalid("The form has two parts named `file`. Import one file at a time.")
        data = read_within(file.read, limit, "The file")
    call.body.require_whole()
    if data is None:
        raise Invalid("The form has no part named `file`. Send the vocabulary file as one.", "missing_field")
    # A browser sends the inputs that were left blank too.
    return ImportForm(call.query(ImportOptions, [field for field in form.fields if field[1]]), data)


def _special_tokens(text: str) -> dict[str, int]:
    try:
        return msgspec.json.decode(text, type=dict[str, int])
    except (msgspec.DecodeError, RecursionError) as error:
        raise Invalid(f'`special_tokens` must be a JSON object such as {{"<|end|>": 50256}}: {error}.') from None


@route(
    blueprint,
    "POST",
    "/import",
    access=Access.WRITE,
    returns=PUBLISHED,
    other_bodies={MULTIPART: _read_form},
    options=ImportOptions,
)
def import_model(call: Call, body: ImportForm) -> Reply:
    """Store a vocabulary file as the next version of a name, with its ids unchanged."""
    options = body.options
    call.store.access.writable_name(call.caller, options.name)
    special_tokens = _special_tokens(options.special_tokens) if options.special_tokens else None
    imported = formats.read(
        body.data, options.format, pattern=options.pattern, regex=options.regex, special_tokens=special_tokens
    )
    draft = Draft(imported, imported.merge_counts, options.description, source="imported", format=imported.format)
    return published(call, *call.store.versions.publish(call.caller, options.name, draft))


@route(blueprint, "GET", f"{MODEL}/export", access=Access.READ, returns="*/*")
def export_model(call: Call, query: ExportQuery, team: str, name: str) -> Reply:
    """Download a model as a file. A format that would give other ids is refused, with the reason."""
    record, tokenizer = call.model(f"{team}/{name}")
    file = formats.write(tokenizer.definition, query.format, call.store.versions.merge_counts(record))
    headers = [
        ("Content-Disposition", f'attachment; filename="{file.filename}"'),
        ("X-Content-Type-Options", "nosniff"),
        ("X-Model-Id", record.model_id),
    ]
    return Reply(file.data, file.media_type, headers=headers)
