"""The part of the Hugging Face Hub's protocol that its clients need to download a tokenizer."""

import hashlib
import re
from functools import lru_cache
from typing import NamedTuple

from flask import Blueprint
from msgspec import Struct

from mergebook import formats
from mergebook.answers.models import ModelRecord
from mergebook.api.http.call import Call
from mergebook.api.http.replies import JSON, Reply
from mergebook.api.http.routing import Access, route
from mergebook.errors import Gone, NotFound, Problem
from mergebook.tokenizer.definition import Definition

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


class _Blob(NamedTuple):
    data: bytes
    digest: str


def _error_headers(problem: Problem) -> dict[str, str]:
    """Clients go by this header, not by the status, to tell a file that is optional from a wrong name."""
    if isinstance(problem, Gone):
        return {"X-Error-Code": "RevisionNotFound"}
    return {"X-Error-Code": _ERROR_CODES.get(problem.code, "RepoNotFound")} if isinstance(problem, NotFound) else {}


@route(
    blueprint,
    "GET",
    "/<team>/<name>/resolve/<revision>/<path:file>",
    access=Access.READ,
    returns=JSON,
    error_headers=_error_headers,
)
def download(call: Call, team: str, name: str, revision: str, file: str) -> Reply:
    """Download tokenizer.json or tokenizer_config.json. A revision is a version, an alias or `main`."""
    commit, blobs = _snapshot(call, team, name, revision)
    if file not in blobs:
        raise NotFound(f"A model's only files are {' and '.join(blobs)}.", "file_not_found")
    return Reply(blobs[file].data, headers=[("ETag", f'"{blobs[file].digest}"'), ("X-Repo-Commit", commit)])


@route(
    blueprint,
    "GET",
    _REPOSITORY,
    f"{_REPOSITORY}/revision/<revision>",
    access=Access.READ,
    returns=HubRepository,
    error_headers=_error_headers,
)
def describe_repository(call: Call, team: str, name: str, revision: str = "main") -> HubRepository:
    """Describe a model as a Hub repository."""
    commit, blobs = _snapshot(call, team, name, revision)
    return HubRepository(f"{team}/{name}", commit, [HubSibling(file) for file in blobs])


@route(
    blueprint,
    "GET",
    f"{_REPOSITORY}/tree/<revision>",
    f"{_REPOSITORY}/tree/<revision>/<path:folder>",
    access=Access.READ,
    returns=list[HubFile],
    error_headers=_error_headers,
)
def list_files(call: Call, team: str, name: str, revision: str, folder: str = "") -> list[HubFile]:
    """List a model's files."""
    _, blobs = _snapshot(call, team, name, revision)
    if folder:
        raise NotFound("A model has no folders.", "file_not_found")
    return [HubFile("file", file, len(blob.data), blob.digest) for file, blob in blobs.items()]


def _snapshot(call: Call, team: str, name: str, revision: str) -> tuple[str, dict[str, _Blob]]:
    is_commit = _COMMIT.fullmatch(revision)
    version = int(revision[:_VERSION_DIGITS], 16) if is_commit else revision
    try:
        record, tokenizer = call.model(f"{team}/{name}@{version}")
    except NotFound as problem:
        call.family(team, name)  # Raises if it is the whole model that is missing.
        raise NotFound(problem.detail, "revision_not_found") from None
    if is_commit and revision != _commit(record):
        raise NotFound(f"No version of {team}/{name} has the commit {revision}.", "revision_not_found")
    return _commit(record), _blobs(tokenizer.definition)


def _commit(record: ModelRecord) -> str:
    """Clients send this back as a revision, so it opens with the version."""
    digest = hashlib.sha256(f"{record.model_id} {record.fingerprint}".encode()).hexdigest()
    return f"{record.version:0{_VERSION_DIGITS}x}{digest}"[:40]


@lru_cache(maxsize=2)
def _blobs(definition: Definition) -> dict[str, _Blob]:
    """Cached, since one download is a dozen requests. The digests are Git's, as on the Hub."""
    return {
        file: _Blob(data, hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest())
        for file, data in formats.hub_files(definition).items()
    }
