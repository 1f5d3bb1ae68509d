"""Routes that take a model in from its files, amend what those said, and give one out."""

import re
from typing import NamedTuple

import msgspec
from flask import Blueprint

from mergebook import formats, tokenizer_files
from mergebook.answers.models import Exports
from mergebook.api.http.body import read_within
from mergebook.api.http.call import Call
from mergebook.api.http.replies import MULTIPART, Reply
from mergebook.api.http.routing import Access, route
from mergebook.api.routes.models import MODEL, PUBLISHED, published
from mergebook.api.schemas.models import AmendRequest, ExportQuery, ImportOptions
from mergebook.cancellation import reserve
from mergebook.errors import Invalid, TooLarge
from mergebook.formats.amending import amend
from mergebook.formats.exporting import memory_to_write
from mergebook.registry.hub_cache import code_digest
from mergebook.store.records import Draft

blueprint = Blueprint("transfer", __name__)


MAX_FILES = 64
_MAX_HEADER_CHARS = 2000  # Proxies refuse an answer whose headers outgrow a small buffer.


class ImportForm(NamedTuple):
    options: ImportOptions
    files: dict[str, bytes]


def _read_form(call: Call) -> ImportForm:
    limit, form = call.settings.max_body_bytes, call.form()
    call.body.refuse_over(limit)
    files: dict[str, bytes] = {}
    for file in form.files():
        name = tokenizer_files.name_of(file.filename)
        if name in files:
            raise Invalid(f"The form has two parts with the file name {name[:100]!r}. Files are known by their names.")
        if len(files) == MAX_FILES:
            raise Invalid(f"An import takes at most {MAX_FILES} files. Send only the tokenizer's.")
        files[name] = read_within(file.read, limit, "The file")
        if sum(map(len, files.values())) > limit:
            raise TooLarge(f"The files total more than {limit} bytes. Send only the tokenizer's.")
    call.body.require_whole()
    if not files:
        raise Invalid("The form has no part named `file`. Send the vocabulary file as one.", "missing_field")
    # A browser sends the inputs that were left blank too.
    return ImportForm(call.query(ImportOptions, [field for field in form.fields if field[1]]), files)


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
    """Store a tokenizer as the next version of a name, with its ids unchanged.

    Send one vocabulary file, or a repository's tokenizer files as several `file` parts, each under its own name.
    """
    options = body.options
    call.store.access.writable_name(call.caller, options.name)
    special_tokens = _special_tokens(options.special_tokens) if options.special_tokens else None
    imported = formats.read_files(
        body.files, options.format, pattern=options.pattern, regex=options.regex, special_tokens=special_tokens
    )
    draft = Draft(imported, imported.merge_counts, options.description, source="imported", format=imported.format)
    return published(call, *call.store.versions.publish(call.caller, options.name, draft))


@route(blueprint, "POST", f"{MODEL}/amend", access=Access.WRITE, returns=PUBLISHED)
def amend_model(call: Call, body: AmendRequest, team: str, name: str) -> Reply:
    """Store a version with another chat template, roles or length, or more special tokens. Its other ids stay."""
    parent, tokenizer = call.model(f"{team}/{name}")
    target = body.name or f"{parent.team}/{parent.name}"
    call.store.access.writable_name(call.caller, target)
    amended, counts = amend(tokenizer.definition, body), call.store.versions.merge_counts(parent)
    draft = Draft(amended, counts, body.description, parent.model_id, "amended", parent.format, parent.training)
    return published(call, *call.store.versions.publish(call.caller, target, draft))


@route(blueprint, "GET", f"{MODEL}/export", access=Access.READ, returns="*/*")
def export_model(call: Call, query: ExportQuery, team: str, name: str) -> Reply:
    """Download a model as a file. A format that would give other ids is refused, with the reason."""
    record = call.use(f"{team}/{name}")
    etag = f'"{record.version}-{record.fingerprint[:16]}-{query.format}-{code_digest()}"'
    headers = [("ETag", etag), ("X-Content-Type-Options", "nosniff"), ("X-Model-Id", record.model_id)]
    if call.holds(etag):
        return Reply(b"", headers=headers)
    reserve(memory_to_write(record.vocab_size, record.merge_count))
    versions = call.store.versions
    file = formats.write(versions.definition(record), query.format, versions.merge_counts(record))
    headers.append(("Content-Disposition", f'attachment; filename="{file.filename}"'))
    if query.format == "tiktoken" and (pattern := _for_header(record.tiktoken_pattern or "")):
        headers.append(("X-Tiktoken-Pattern", pattern))
    return Reply(file.data, file.media_type, headers=headers)


@route(blueprint, "GET", f"{MODEL}/exports", access=Access.READ, returns=Exports)
def list_exports(call: Call, team: str, name: str) -> Exports:
    """Say which formats a model can be downloaded in, and why the others are refused."""
    record = call.record(f"{team}/{name}")
    reasons = call.registry.hub_cache.export_refusals(record)
    refused = {format: reason for format, reason in reasons.items() if reason}
    return Exports(record.model_id, [format for format in reasons if format not in refused], refused)


def _for_header(pattern: str) -> str | None:
    """The same pattern in printable ASCII, with no space at an end."""

    def escaped(found: re.Match[str]) -> str:
        return rf"\x{{{ord(found[1]):X}}}" if found[1] else found[0]

    pattern = re.sub(r"\\?([^ -~]|\A | \Z)|\\.", escaped, pattern)
    return pattern if len(pattern) <= _MAX_HEADER_CHARS else None
