"""The HTTP client behind every client command. It uses only the standard library, which starts quickly."""

import contextlib
import functools
import http.client
import json
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urlsplit

import click

from mergebook.errors import Invalid, Problem, Unavailable

DEFAULT_URL = "http://127.0.0.1:8000"
JSON = {"Content-Type": "application/json"}
TIMEOUT_SECONDS = 600


class Answer(NamedTuple):
    headers: http.client.HTTPMessage
    body: bytes


class Client:
    """Safe under threads: each has a kept-alive connection of its own."""

    def __init__(self, url: str, key: str | None) -> None:
        try:
            self._address = urlsplit(url)
            self._port = self._address.port
            if self._address.scheme not in ("http", "https") or not self._address.hostname or " " in url:
                raise ValueError
        except ValueError:
            raise Invalid(f"--url or MERGEBOOK_URL must look like {DEFAULT_URL}.") from None
        key = (key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise Invalid("MERGEBOOK_KEY holds characters that no key has. Copy the key again.")
        self.url = f"{self._address.scheme}://{self._address.netloc.rpartition('@')[2]}"
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._connections: dict[int, http.client.HTTPConnection] = {}

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()

    def call(self, method: str, path: str, fields: object = None, **query: object) -> Any:
        """JSON in, JSON out."""
        body = None if fields is None else json.dumps(fields).encode()
        return self.parse(self.send(method, path, body, JSON if body else {}, query))

    def parse(self, answer: Answer) -> Any:
        try:
            return json.loads(answer.body or "null")
        except ValueError:
            raise Unavailable(f"{self.url} did not answer in JSON. Is MERGEBOOK_URL a Mergebook server?") from None

    def qualify(self, model: str) -> str:
        """A URL's path needs the team, which people may leave out."""
        return model if "/" in model else f"{self.call('GET', '/whoami')['team']}/{model}"

    def record(self, model: str) -> Any:
        """The record of the version that a name, an alias or a pinned id means now."""
        return self.call("GET", f"/models/{self.qualify(model)}{'' if '@' in model else '@latest'}")

    def send(
        self,
        method: str,
        path: str,
        body: bytes | Iterable[bytes] | None,
        headers: Mapping[str, str],
        query: Mapping[str, object],
    ) -> Answer:
        """A body that is not `bytes` is streamed. Raises the server's refusal as a Problem."""
        target = self._address.path.rstrip("/") + quote(path, safe="/@", errors="replace")
        given = {name: json.dumps(value) if type(value) is bool else value for name, value in query.items()}
        if given := {name: value for name, value in given.items() if value is not None}:
            target += "?" + urlencode(given, doseq=True, errors="replace")
        connection = self._connection()
        # The server may have closed an idle connection. What changes data gets a new one; the rest is sent again.
        repeatable = method == "GET" or path in ("/encode", "/count", "/decode")
        if not repeatable:
            connection.close()
        reused = connection.sock is not None
        try:
            if not reused:
                connection.connect()
            # A server that refuses a long upload may hang up on it; its answer still says why.
            with contextlib.suppress(ConnectionError):
                connection.request(method, target, body, {**self._headers, **headers})
            response = connection.getresponse()
            answer = Answer(response.headers, response.read())
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            if getattr(error, "filename", None):
                raise  # One of the files being uploaded, not the server.
            if reused and isinstance(error, ConnectionError):
                return self.send(method, path, body, headers, query)
            reason = getattr(error, "strerror", None) or error
            raise Unavailable(
                f"No answer from the server at {self.url} ({reason}). "
                "Start one with `mergebook serve`, or set MERGEBOOK_URL."
            ) from None
        if response.status >= 300:
            raise self._refusal(response, answer.body)
        return answer

    def _connection(self) -> http.client.HTTPConnection:
        thread = threading.get_ident()
        if thread not in self._connections:
            kind = http.client.HTTPSConnection if self._address.scheme == "https" else http.client.HTTPConnection
            self._connections[thread] = kind(self._address.hostname or "", self._port, timeout=TIMEOUT_SECONDS)
        return self._connections[thread]

    def _refusal(self, response: http.client.HTTPResponse, body: bytes) -> Problem:
        try:
            detail = str(json.loads(body)["detail"])
        except (ValueError, LookupError, TypeError):
            detail = f"{self.url} answered {response.status} {response.reason}. Check MERGEBOOK_URL."
        if response.status == 401:
            detail += " The command line takes its key from MERGEBOOK_KEY."
        return Problem(detail)


def pass_client(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command --url, and a Client as its first argument. The key has no option: `ps` would show it."""

    @click.option("--url", envvar="MERGEBOOK_URL", default=DEFAULT_URL, help="The server.  [default: $MERGEBOOK_URL]")
    @functools.wraps(command)
    def connected(url: str, **options: object) -> None:
        with contextlib.closing(Client(url, os.environ.get("MERGEBOOK_KEY"))) as client:
            command(client, **options)

    return connected
