"""The part of the Hugging Face Hub's protocol that its clients need to download a tokenizer."""

import hashlib
import re
from functools import partial

import msgspec
from flask import Blueprint
from msgspec import Struct

from mergebook.answers.models import ModelRecord
from mergebook.api.http.call import Call
from mergebook.api.http.replies import JSON, Reply
from mergebook.api.http.routing import Access, route
from mergebook.errors import Gone, NotFound, Problem
from mergebook.registry.hub_cache import Blob

blueprint = Blueprint("hub", __name__, url_prefix="/hub")

_REPOSITORY = "/api/models/<team>/<name>"
_COMMIT = re.compile(r"[0-9a-f]{40}")
_VERSION_DIGITS = 8
_ERROR_CODES = {"file_not_found": "EntryNotFound", "revision_not_found": "RevisionNotFound"}


class HubSibling(Struct):
    rfilename: str


class HubRepository(Struct):
    id: str
    sha: str
    siblings: list[HubSibling]


class HubFile(Struct):
    type: str
    path: str
    size: int
    oid: str


def _error_headers(problem: Problem) -> dict[str, str]:
    """Clients go by this header, not by the status, to tell a file that is optional from a wrong name."""
    if isinstance(problem, Gone):
        return {"X-Error-Code": "RevisionNotFound"}
    return {"X-Error-Code": _ERROR_CODES.get(problem.code, "RepoNotFound")} if isinstance(problem, NotFound) else {}


_get = partial(route, blueprint, "GET", access=Access.READ, error_headers=_error_headers)


@_get("/<team>/<name>/resolve/<revision>/<path:file>", returns=JSON)
def download(call: Call, team: str, name: str, revision: str, file: str) -> Reply:
    """Download a file, such as tokenizer.json. A revision is a version, an alias or `main`."""
    record, commit, blobs = _snapshot(call, team, name, revision)
    if file not in blobs:
        raise NotFound(f"The model's only files are {', '.join(blobs)}.", "file_not_found")
    etag = f'"{blobs[file].digest}"'
    headers = [("ETag", etag), ("X-Repo-Commit", commit)]
    data = b"" if call.holds(etag) else call.registry.hub_cache.read(record, file)
    return Reply(data, JSON if file.endswith(".json") else "application/octet-stream", headers=headers)


@_get(_REPOSITORY, f"{_REPOSITORY}/revision/<revision>", returns=HubRepository)
def describe_repository(call: Call, team: str, name: str, revision: str = "main") -> HubRepository:
    """Describe a model as a Hub repository."""
    _, commit, blobs = _snapshot(call, team, name, revision)
    return HubRepository(f"{team}/{name}", commit, [HubSibling(file) for file in blobs])


@_get(f"{_REPOSITORY}/tree/<revision>", f"{_REPOSITORY}/tree/<revision>/<path:folder>", returns=list[HubFile])
def list_files(call: Call, team: str, name: str, revision: str, folder: str = "") -> list[HubFile]:
    """List a model's files."""
    _, _, blobs = _snapshot(call, team, name, revision)
    if folder:
        raise NotFound("A model has no folders.", "file_not_found")
    return [HubFile("file", file, blob.size, blob.digest) for file, blob in blobs.items()]


def _snapshot(call: Call, team: str, name: str, revision: str) -> tuple[ModelRecord, str, dict[str, Blob]]:
    """The version that a revision names, its commit and its files."""
    is_commit = _COMMIT.fullmatch(revision)
    version = int(revision[:_VERSION_DIGITS], 16) if is_commit else revision
    try:
        record = call.use(f"{team}/{name}@{version}")
    except NotFound as problem:
        call.store.catalog.describe(call.caller, f"{team}/{name}", limit=1)  # Raises if the whole model is missing.
        raise NotFound(problem.detail, "revision_not_found") from None
    blobs = call.registry.hub_cache.listing(record)
    commit = _commit(record, blobs)
    if is_commit and revision != commit:
        raise NotFound(f"No version of {team}/{name} has the commit {revision}.", "revision_not_found")
    return record, commit, blobs


def _commit(record: ModelRecord, blobs: dict[str, Blob]) -> str:
    """Clients keep a commit's files for ever, so it follows their bytes. They send it back, so it holds the version."""
    digest = hashlib.sha256(msgspec.json.encode([record.model_id, blobs])).hexdigest()
    return f"{record.version:0{_VERSION_DIGITS}x}{digest}"[:40]
