"""Routes that list, name, share, hide and derive models."""

from typing import Any

from flask import Blueprint

from mergebook.answers.models import AliasRecord, ModelDetail, ModelPage, ModelRecord, PurgedRecord, Sharing
from mergebook.api.http.call import Call
from mergebook.api.http.replies import NO_CONTENT, Reply, json_reply
from mergebook.api.http.routing import Access, Answer, route
from mergebook.api.schemas.models import AliasRequest, DeleteQuery, Search, SharingRequest, ShrinkRequest, VersionsQuery
from mergebook.kernels.arrays import Longs
from mergebook.store.records import Draft
from mergebook.training import lineage

MODEL = "/models/<team>/<name>"
PUBLISHED: dict[int, Answer] = {201: ModelRecord, 200: ModelRecord}

blueprint = Blueprint("models", __name__)


def published(call: Call, record: ModelRecord, created: bool) -> Reply:
    return json_reply(_changed(call, record), 201 if created else 200, [("Location", f"/models/{record.model_id}")])


def _changed(call: Call, record: ModelRecord) -> ModelRecord:
    call.changed(record.model_id)
    return call.shown(record)


@route(blueprint, "GET", "/models", access=Access.READ, returns=ModelPage)
def list_models(call: Call, query: Search) -> ModelPage:
    """List the newest version of each model that you can use. `q` finds names, descriptions, aliases and ids."""
    return call.store.catalog.search(call.caller, query.q, query.offset, query.limit)


@route(blueprint, "GET", MODEL, access=Access.READ, returns=ModelRecord | ModelDetail)
def show_model(call: Call, query: VersionsQuery, team: str, name: str) -> ModelRecord | ModelDetail:
    """Show one version, or for a bare name its versions, aliases, sharing and history.

    `offset` counts from the newest version.
    """
    if "@" not in name:
        return call.store.catalog.describe(call.caller, f"{team}/{name}", query.offset, query.limit)
    # From the store, since a cached record's `last_used_at` stands still.
    return call.shown(call.store.versions.find(call.caller, f"{team}/{name}"))


@route(blueprint, "POST", f"{MODEL}/load", access=Access.READ, returns=ModelRecord)
def note_load(call: Call, team: str, name: str) -> ModelRecord:
    """Count a use of a version that runs elsewhere, as in the Python library, and give its record."""
    return call.shown(call.use(f"{team}/{name}"))


@route(blueprint, "DELETE", MODEL, access=Access.WRITE, returns=ModelRecord)
def delete_version(call: Call, query: DeleteQuery, team: str, name: str) -> ModelRecord:
    """Hide a version. It answers 410 until it is restored, and its number is never used again.

    One that another team used in the last 7 days is a 409 that names the teams, unless `force` is true.
    """
    call.services.monitor.save_usage()
    return _changed(call, call.store.retiring.delete(call.caller, f"{team}/{name}", query.force))


@route(blueprint, "POST", f"{MODEL}/restore", access=Access.WRITE, returns=ModelRecord)
def restore_version(call: Call, team: str, name: str) -> ModelRecord:
    """Bring a deleted version back."""
    return _changed(call, call.store.retiring.restore(call.caller, f"{team}/{name}"))


@route(blueprint, "POST", f"{MODEL}/purge", access=Access.ADMIN, returns=PurgedRecord)
def purge_version(call: Call, team: str, name: str) -> ModelRecord:
    """Erase a deleted version for good. Its bytes leave the database's files, and its number stays taken."""
    record = call.store.retiring.purge(call.caller, f"{team}/{name}")
    call.registry.hub_cache.forget(record)
    return _changed(call, record)


@route(blueprint, "PUT", f"{MODEL}/aliases/<alias>", access=Access.WRITE, returns=AliasRecord)
def set_alias(call: Call, body: AliasRequest, team: str, name: str, alias: str) -> AliasRecord:
    """Point an alias at a version."""
    moved = call.store.aliases.set(call.caller, f"{team}/{name}", alias, body.version, body.expect)
    call.changed(f"{team}/{name}@{alias}")
    return moved


@route(blueprint, "DELETE", f"{MODEL}/aliases/<alias>", access=Access.WRITE, returns={204: None})
def remove_alias(call: Call, team: str, name: str, alias: str) -> Reply:
    """Remove an alias."""
    call.store.aliases.remove(call.caller, f"{team}/{name}", alias)
    call.changed(f"{team}/{name}@{alias}")
    return NO_CONTENT


@route(blueprint, "PUT", f"{MODEL}/sharing", access=Access.WRITE, returns=Sharing)
def share(call: Call, body: SharingRequest, team: str, name: str) -> Sharing:
    """Say which other teams may read and use a model. An empty list makes it private."""
    sharing = call.store.catalog.share(call.caller, f"{team}/{name}", body.teams)
    call.changed(f"{team}/{name}")
    return sharing


@route(blueprint, "POST", f"{MODEL}/shrink", access=Access.WRITE, returns=PUBLISHED)
def shrink(call: Call, body: ShrinkRequest, team: str, name: str) -> Reply:
    """Store a smaller model, made of this one's first merges."""
    parent, tokenizer = call.model(f"{team}/{name}")
    target = body.name or f"{parent.team}/{parent.name}"
    call.store.access.writable_name(call.caller, target)
    smaller = lineage.shrink(tokenizer.definition, body.vocab_size)
    table = smaller.table
    counts, training = call.store.versions.merge_counts(parent), None
    if counts is not None:
        training = _training_without(parent, counts[len(table.merges) :], table.vocab_size)
        counts = counts[: len(table.merges)]
    draft = Draft(smaller, counts, body.description, parent.model_id, "shrunk", training=training)
    return published(call, *call.store.versions.publish(call.caller, target, draft))


def _training_without(parent: ModelRecord, dropped_counts: Longs, vocab_size: int) -> dict[str, Any] | None:
    """The figures of a training that had stopped earlier. They are known only if each count is of real replacements."""
    training = parent.training
    if not training or training["pair_count"] == "overlapping" or not dropped_counts.all():
        return None
    tokens = training["tokens"] + int(dropped_counts.sum())
    bytes_per_token = round(training["bytes_per_token"] * training["tokens"] / max(tokens, 1), 4)
    changed = {"vocab_size": vocab_size, "tokens": tokens, "bytes_per_token": bytes_per_token}
    return training | changed | {"stop_reason": "vocab_size"}
