"""What a view answers with. Lighter than a Flask response, which costs more than encoding a short text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Stream:
    """Bytes that are made, or fetched from another process, only as they are sent."""

    size: int
    blocks: Iterator[bytes]

    def __len__(self) -> int:
        return self.size


Part = bytes | memoryview | Stream


class Reply(NamedTuple):
    body: bytes
    media_type: str = JSON
    status: int = 200
    headers: Sequence[tuple[str, str]] = ()
    rest: Sequence[Part] = ()  # More of the body, too large to be worth joining.

    @property
    def size(self) -> int:
        return len(self.body) + sum(map(len, self.rest))

    def all_headers(self) -> list[tuple[str, str]]:
        if self.status in _WITHOUT_BODY:
            return [*self.headers]
        return [("Content-Type", self.media_type), ("Content-Length", str(self.size)), *self.headers]

    def blocks(self) -> Iterator[bytes]:
        for part in (self.body, *self.rest):
            if isinstance(part, Stream):
                yield from part.blocks
            elif isinstance(part, bytes):
                yield part
            else:  # WSGI takes only bytes.
                yield from (bytes(part[start : start + BLOCK_BYTES]) for start in range(0, len(part), BLOCK_BYTES))


class Later(NamedTuple):
    """The rest of a view, which only waits. The worker runs `finish(call)` with the memory given back."""

    finish: Callable[..., Reply]


NO_CONTENT = Reply(b"", status=204)


def json_reply(value: object, status: int = 200, headers: Sequence[tuple[str, str]] = ()) -> Reply:
    return Reply(msgspec.json.encode(value), JSON, status, headers)


def object_reply(fields: Mapping[str, object]) -> Reply:
    """A JSON object that is never copied whole. A value may hold numpy arrays, or be JSON already, as a `Part`."""
    parts: list[Part] = []
    for name, value in fields.items():
        json = value if isinstance(value, Part) else orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
        parts += b'%b"%b":' % (b"," if parts else b"{", name.encode()), json
    return reply_of_parts([*parts, b"}"])


def reply_of_parts(parts: list[Part], media_type: str = JSON, headers: Sequence[tuple[str, str]] = ()) -> Reply:
    if sum(map(len, parts)) > BLOCK_BYTES or Stream in map(type, parts):
        return Reply(b"", media_type, 200, headers, parts)
    return Reply(b"".join(parts), media_type, 200, headers)  # type: ignore[arg-type]


def problem_reply(problem: Problem, headers: Sequence[tuple[str, str]] = ()) -> Reply:
    detail = problem.detail.encode(errors="backslashreplace").decode()
    if len(detail) > _MAX_DETAIL:
        detail = f"{detail[: _MAX_DETAIL // 2]} … {detail[-_MAX_DETAIL // 2 :]}"
    details = ProblemDetails(problem.status, _PHRASES[problem.status], problem.code, detail)
    standard = _PROBLEM_HEADERS.get(problem.status, [])
    return Reply(msgspec.json.encode(details), PROBLEM, problem.status, [*standard, *headers])
