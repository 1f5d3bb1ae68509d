"""A request's line and headers. gunicorn's parser decides what they mean, and we say in our own form what is wrong."""

import re
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import unquote
from wsgiref.types import WSGIEnvironment

from gunicorn.http import errors
from gunicorn.http.message import Request
from gunicorn.http.unreader import IterUnreader

from mergebook.errors import Malformed, Problem
from mergebook.telemetry import logs

MAX_REQUEST_LINE = 8190
MAX_HEAD_BYTES = 64 << 10

_LENGTH = re.compile(rb"\r\ncontent-length:[ \t]*([0-9]{1,18})(?=\r\n)", re.IGNORECASE)
_PROBE_KEY = "\n"  # No header can hold it, so a liveness probe never queues behind other requests.
_UNPREFIXED = {"CONTENT-TYPE": "CONTENT_TYPE", "CONTENT-LENGTH": "CONTENT_LENGTH"}
_CAUSES = {
    errors.LimitRequestLine: (
        HTTPStatus.REQUEST_URI_TOO_LONG,
        f"The request line is over {MAX_REQUEST_LINE} bytes. Send long options in a JSON body or as form fields.",
    ),
    errors.LimitRequestHeaders: (
        HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE,
        "The request has too many headers, or they are too long. Send at most 100, each under 8 kB, 64 kB in all.",
    ),
}


class Head(NamedTuple):
    parsed: Request
    environ: WSGIEnvironment
    key: str
    is_chunked: bool
    takes_interim_answers: bool
    expects_continue: bool
    keeps_alive: bool


class HeadReader:
    """Serves one connection. A client's heads mostly differ only in their Content-Length, and are then parsed once."""

    def __init__(self, config: Any, peer: tuple[str, int], environ: WSGIEnvironment) -> None:
        self._config, self._peer, self._environ = config, peer, environ
        self._last_shape: list[bytes] = []

    def read(self, data: bytes) -> tuple[Head, int]:
        """The head, and its Content-Length. `data` ends with the empty line, unless it is too long."""
        parts = _LENGTH.split(data, 1)
        shape = parts[::2]
        if shape != self._last_shape:
            self._last, self._last_shape = self._parse(data), shape
        return self._last, int(parts[1] if len(parts) > 1 else self._last.environ.get("CONTENT_LENGTH", 0))

    def _parse(self, data: bytes) -> Head:
        try:
            parsed = Request(self._config, IterUnreader([data]), self._peer)
        except errors.NoMoreData:
            raise _refusal(errors.LimitRequestHeaders("")) from None
        except errors.ParseException as error:
            raise _refusal(error) from None
        environ = self._environ | {
            "REQUEST_METHOD": parsed.method,
            "PATH_INFO": unquote(parsed.path, "latin-1"),
            "QUERY_STRING": parsed.query,
            "SERVER_PROTOCOL": "HTTP/{}.{}".format(*parsed.version),
            "wsgi.url_scheme": parsed.scheme,
        }
        for name, value in parsed.headers:
            entry = _UNPREFIXED.get(name) or f"HTTP_{name.replace('-', '_')}"
            environ[entry] = f"{environ[entry]},{value}" if entry in environ else value
        is_modern = parsed.version >= (1, 1)
        return Head(
            parsed,
            environ,
            key=_PROBE_KEY if parsed.path.endswith("/healthz") else environ.get("HTTP_AUTHORIZATION", ""),
            is_chunked="HTTP_TRANSFER_ENCODING" in environ,
            takes_interim_answers=is_modern,
            expects_continue=is_modern and "HTTP_EXPECT" in environ,
            keeps_alive=not parsed.should_close(),
        )


def _refusal(error: Exception) -> Problem:
    logs.warning("bad_http", cause=type(error).__name__)
    status, detail = _CAUSES.get(type(error)) or (HTTPStatus.BAD_REQUEST, f"This is not valid HTTP/1.1: {error}.")
    problem = Malformed(detail, "bad_http")
    problem.status = status.value
    return problem
