"""The route that takes a version from another server. The client carries it, so no server ever calls another."""

from contextlib import suppress

import msgspec
from flask import Blueprint

from mergebook import formats
from mergebook.api.http.call import Call
from mergebook.api.http.replies import Reply
from mergebook.api.http.routing import Access, route
from mergebook.api.routes.models import MODEL, PUBLISHED, published
from mergebook.api.schemas.copies import CopyRequest, Parent, TrainingFigures
from mergebook.errors import Gone, Invalid, NotFound
from mergebook.store.records import Draft

blueprint = Blueprint("copies", __name__)


@route(blueprint, "POST", f"{MODEL}/copy", access=Access.WRITE, returns=PUBLISHED)
def receive_copy(call: Call, body: CopyRequest, team: str, name: str) -> Reply:
    """Store a version from another server under this name, with its number if that is free here.

    A version that the name has already answers 200, and nothing changes.
    """
    target = f"{team}/{name}"
    call.store.access.writable_name(call.caller, target)
    if body.training is not None:
        try:
            msgspec.convert(body.training, TrainingFigures)
        except msgspec.ValidationError as error:
            raise Invalid(f"`training` is not as a record has it: {error}.") from None
    imported = formats.read(body.export.encode(), "mergebook")
    if imported.fingerprint != body.fingerprint:
        raise Invalid(
            f"Here `export` has the fingerprint {imported.fingerprint}, not `fingerprint`. Nothing was stored. "
            "Copy it again, between servers of the same release.",
            "fingerprint_mismatch",
        )
    draft = Draft(
        imported,
        imported.merge_counts,
        description=body.description,
        parent=_same_parent(call, body.parent),
        source=body.source,
        format=body.format,
        training=body.training,
        number=body.version,
    )
    return published(call, *call.store.versions.publish(call.caller, target, draft))


def _same_parent(call: Call, parent: Parent | None) -> str | None:
    """The parent's id may mean another model here, or none."""
    with suppress(NotFound, Gone):
        if parent and (record := call.record(parent.model_id)).fingerprint == parent.fingerprint:
            return record.model_id
    return None
