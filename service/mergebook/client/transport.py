"""How a request reaches the server: kept-alive connections, timeouts, retries, and refusals as exceptions."""

import os
import random
import time
from contextlib import suppress
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlencode

import msgspec
import urllib3
from urllib3 import BaseHTTPResponse as Response
from urllib3.exceptions import HTTPError, InvalidHeader, LocationParseError, ProtocolError

from mergebook.client.bodies import Form, as_json, spelled
from mergebook.errors import Invalid, Problem, Unavailable, problem_of
from mergebook.files import is_pipe

T = TypeVar("T")

DEFAULT_URL = "http://127.0.0.1:8000"
CONNECT_SECONDS = 10
FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 0.25, 60
KEPT_CONNECTIONS = 64
# The server did nothing, so even a change may be sent again.
_TURNED_AWAY = 429
_PASSING = (502, 503, 504)


class _Refusal(msgspec.Struct):
    code: str
    detail: str


class Transport:
    def __init__(
        self, url: str | None = None, key: str | None = None, *, timeout: float = 600, retries: int = 3
    ) -> None:
        self._address = _address_of(url or os.environ.get("MERGEBOOK_URL") or DEFAULT_URL)
        self.url = self._address.url
        self.timeout, self.retries = timeout, retries
        self._key = (os.environ.get("MERGEBOOK_KEY", "") if key is None else key).strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise Invalid("The key (MERGEBOOK_KEY) holds characters that no key has. Copy it again.")
        self._pools: dict[int, urllib3.HTTPConnectionPool] = {}

    def __repr__(self) -> str:
        return f"mergebook.Client({self.url!r})"

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_pools": {}}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the kept-alive connections. A later request opens a new one."""
        if pool := self._pools.pop(os.getpid(), None):
            pool.close()

    def _get(self, path: str, answer: type[T], **query: Any) -> T:
        return self._call("GET", path, answer, **query)

    def _call(self, method: str, path: str, answer: type[T], content: object = None, **options: Any) -> T:
        try:
            return msgspec.json.decode(self._send(method, path, content, **options).data, type=answer)
        except msgspec.DecodeError as error:
            cure = "Is MERGEBOOK_URL a Mergebook server, and as new as this client?"
            raise Unavailable(f"{self.url} gave an unexpected answer ({error}). {cure}", "bad_answer") from None

    def _send(self, method: str, path: str, content: object = None, *, safe: bool = False, **query: object) -> Response:
        """`content` is a form, or else goes as JSON. `safe` says that the request changes nothing."""
        safe, retries = safe or method == "GET", self.retries
        target = (self._address.path or "") + quote(path, safe="/@", errors="replace")
        if pairs := spelled(query):
            target += f"?{urlencode(pairs, errors='replace')}"
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        body: Form | bytes | None = None
        if isinstance(content, Form):
            body, headers["Content-Type"] = content, f"multipart/form-data; boundary={content.boundary}"
            retries = 0 if any(map(is_pipe, content.paths)) else retries  # A pipe cannot be read again.
        elif content is not None:
            body, headers["Content-Type"] = as_json(content), "application/json"
        timeout = urllib3.Timeout(connect=min(CONNECT_SECONDS, self.timeout), read=self.timeout)
        attempt = 0
        while True:
            may_repeat = attempt < retries
            pause = FIRST_PAUSE_SECONDS * 2**attempt * random.SystemRandom().uniform(1, 1.5)
            try:
                response = self._pool().urlopen(method, target, body, headers, False, False, timeout=timeout)
            except HTTPError as error:
                if isinstance(cause := error.args[-1], OSError) and cause.filename:
                    raise cause from None  # A file that was being uploaded failed, not the server.
                # A connection that broke, as in a restart, is worth another try; silence or a closed port is not.
                if not (may_repeat and safe and isinstance(error, ProtocolError)):
                    raise self._no_answer(error) from None
            else:
                if response.status < 300:
                    return response
                pause = max(pause, _retry_after(response))
                passes = response.status == _TURNED_AWAY or (safe and response.status in _PASSING)
                if not (may_repeat and passes and pause <= MAX_PAUSE_SECONDS):
                    raise self._refusal(response)
            time.sleep(pause)
            attempt += 1

    def _pool(self) -> urllib3.HTTPConnectionPool:
        """One for each process: after a fork, two processes would read each other's answers."""
        if os.getpid() not in self._pools:
            self._pools = {os.getpid(): urllib3.connection_from_url(self.url, maxsize=KEPT_CONNECTIONS)}
        return self._pools[os.getpid()]

    def _no_answer(self, error: HTTPError) -> Unavailable:
        cause = error.__cause__ or error.args[-1]
        reason = getattr(cause, "strerror", None) or cause
        cure = "Start one with `mergebook serve`, or set MERGEBOOK_URL."
        return Unavailable(f"No answer from the server at {self.url} ({reason}). {cure}", "no_answer")

    def _refusal(self, response: Response) -> Problem:
        try:
            refusal = msgspec.json.decode(response.data, type=_Refusal)
        except msgspec.DecodeError:
            detail = f"{self.url} answered {response.status} {response.reason}. Check MERGEBOOK_URL."
            return problem_of(response.status, detail, "bad_answer")
        hint = " The client takes its key from MERGEBOOK_KEY." if response.status == 401 else ""
        return problem_of(response.status, refusal.detail + hint, refusal.code)


def _address_of(url: str) -> urllib3.util.Url:
    """Keeps a path prefix, and drops a password, which messages would show."""
    with suppress(LocationParseError):
        address = urllib3.util.parse_url(url)
        if address.scheme in ("http", "https") and address.host and " " not in url:
            return address._replace(auth=None, path=(address.path or "").rstrip("/"), query=None, fragment=None)
    raise Invalid(f"The server's address (MERGEBOOK_URL) must look like {DEFAULT_URL}.")


def _retry_after(response: Response) -> float:
    try:
        return urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0
