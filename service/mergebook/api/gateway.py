"""What stands between a client and a route: a path prefix, a browser's origin, and a cache's ETag."""

import re
from wsgiref.types import WSGIEnvironment

from werkzeug.http import parse_etags, unquote_etag

from mergebook.api.http.replies import NO_CONTENT, Reply
from mergebook.settings import PATH_PREFIX, Settings

_EXPOSED = (
    "Content-Disposition, ETag, Location, Retry-After, X-Model-Id, X-Request-Id, X-Text-Count, X-Unknown-Count, *"
)
_HEADER_NAMES = re.compile(r"[\w ,-]*", re.ASCII)
_PREFLIGHT_SECONDS = 7200


class Gateway:
    def __init__(self, settings: Settings) -> None:
        self._prefix = settings.path_prefix.rstrip("/")
        self._origins = settings.origins

    def enter(self, environ: WSGIEnvironment) -> Reply | None:
        """Moves the prefix from PATH_INFO to SCRIPT_NAME, and answers what no route should see.

        A path with no prefix is taken too: some gateways strip it, and probes do not pass through the gateway.
        """
        if prefix := self._prefix or _forwarded_prefix(environ):
            environ["SCRIPT_NAME"], path = prefix, environ["PATH_INFO"]
            if path == prefix and environ["REQUEST_METHOD"] in ("GET", "HEAD"):
                return Reply(b"", status=308, headers=[("Location", "/")])  # The page's links are relative.
            if path.startswith(f"{prefix}/"):
                environ["PATH_INFO"] = path.removeprefix(prefix)
        if environ["REQUEST_METHOD"] == "OPTIONS" and self._allows(environ):
            return _preflight(environ)
        return None

    def leave(self, environ: WSGIEnvironment, reply: Reply) -> Reply:
        if "HTTP_IF_NONE_MATCH" in environ and reply.status == 200 and holds(environ, dict(reply.headers).get("ETag")):
            reply = Reply(b"", status=304, headers=reply.headers)
        if reply.headers and (prefix := environ.get("SCRIPT_NAME")):
            moved = [(name, prefix + value if name == "Location" else value) for name, value in reply.headers]
            reply = reply._replace(headers=moved)
        if self._origins:
            headers = [*reply.headers, ("Vary", "Origin")]
            if self._allows(environ):
                headers.append(("Access-Control-Allow-Origin", environ["HTTP_ORIGIN"]))
                headers.append(("Access-Control-Expose-Headers", _EXPOSED))
            reply = reply._replace(headers=headers)
        return reply

    def _allows(self, environ: WSGIEnvironment) -> bool:
        return environ.get("HTTP_ORIGIN") in self._origins


def holds(environ: WSGIEnvironment, etag: str | None) -> bool:
    """Whether the client of a download has these bytes already."""
    if not etag or environ["REQUEST_METHOD"] not in ("GET", "HEAD"):
        return False
    return parse_etags(environ.get("HTTP_IF_NONE_MATCH")).contains_weak(unquote_etag(etag)[0] or "")


def _forwarded_prefix(environ: WSGIEnvironment) -> str:
    prefix: str = environ.get("HTTP_X_FORWARDED_PREFIX", "")
    return prefix.rstrip("/") if prefix and PATH_PREFIX.fullmatch(prefix) else ""


def _preflight(environ: WSGIEnvironment) -> Reply:
    asked = environ.get("HTTP_ACCESS_CONTROL_REQUEST_HEADERS", "")
    headers = [
        ("Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, DELETE"),
        ("Access-Control-Allow-Headers", asked if _HEADER_NAMES.fullmatch(asked) else ""),
        ("Access-Control-Max-Age", str(_PREFLIGHT_SECONDS)),
    ]
    return NO_CONTENT._replace(headers=headers)
