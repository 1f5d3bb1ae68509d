"""What a view answers with. Lighter than a Flask response, which costs more than encoding a short text."""

from collections.abc import Callable, Iterator, Sequence
from http import HTTPStatus
from typing import NamedTuple

import msgspec
import orjson

from mergebook.api.schemas.common import ProblemDetails
from mergebook.errors import Problem

JSON = "application/json"
BINARY = "application/octet-stream"
TEXT = "text/plain"
MULTIPART = "multipart/form-data"
PROBLEM = "application/problem+json"

BLOCK_BYTES = 2 << 20

_PHRASES = {status.value: status.phrase for status in HTTPStatus} | {499: "Client Closed Request"}
STATUS_LINES = {status: f"{status} {phrase}" for status, phrase in _PHRASES.items()}
_WITHOUT_BODY = (204, 304)

_RETRY_AFTER = [("Retry-After", "5")]
_PROBLEM_HEADERS = {401: [("WWW-Authenticate", "Bearer")], 429: _RETRY_AFTER, 503: _RETRY_AFTER}
# An error may quote the request, and must not grow with it.
_MAX_DETAIL = 2000


class Relayed(NamedTuple):
    """A body that another process holds."""

    size: int
    blocks: Iterator[bytes]


class Reply(NamedTuple):
    body: bytes
    media_type: str = JSON
    status: int = 200
    headers: Sequence[tuple[str, str]] = ()
    rest: Sequence[bytes | memoryview] = ()  # More of the body, too large to be worth joining.
    relayed: Relayed | None = None

    @property
    def size(self) -> int:
        return self.relayed.size if self.relayed else len(self.body) + sum(map(len, self.rest))

    def all_headers(self) -> list[tuple[str, str]]:
        if self.status in _WITHOUT_BODY:
            return [*self.headers]
        return [("Content-Type", self.media_type), ("Content-Length", str(self.size)), *self.headers]

    def blocks(self) -> Iterator[bytes]:
        for part in (self.body, *self.rest):
            yield from (bytes(part[start : start + BLOCK_BYTES]) for start in range(0, len(part), BLOCK_BYTES))
        if self.relayed:
            yield from self.relayed.blocks


class Later(NamedTuple):
    """The rest of a view, which only waits. The worker runs `finish(call, *arguments)` with the memory given back."""

    finish: Callable[..., Reply]
    arguments: tuple[object, ...]


NO_CONTENT = Reply(b"", status=204)


def json_reply(value: object, status: int = 200, headers: Sequence[tuple[str, str]] = ()) -> Reply:
    """A dict may hold numpy arrays, which are written with no Python list between."""
    body = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY) if type(value) is dict else msgspec.json.encode(value)
    return Reply(body, JSON, status, headers)


def problem_reply(problem: Problem, headers: Sequence[tuple[str, str]] = ()) -> Reply:
    detail = problem.detail.encode(errors="backslashreplace").decode()
    if len(detail) > _MAX_DETAIL:
        detail = f"{detail[: _MAX_DETAIL // 2]} … {detail[-_MAX_DETAIL // 2 :]}"
    details = ProblemDetails(problem.status, _PHRASES[problem.status], problem.code, detail)
    standard = _PROBLEM_HEADERS.get(problem.status, [])
    return Reply(msgspec.json.encode(details), PROBLEM, problem.status, [*standard, *headers])
