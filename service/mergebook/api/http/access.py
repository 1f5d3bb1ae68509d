"""Who may call a route. Which models a caller may see and change is decided in store/access.py."""

import re
from base64 import b64decode
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from wsgiref.types import WSGIEnvironment

from mergebook.api.monitor import Note
from mergebook.errors import Forbidden, Unavailable
from mergebook.registry import Registry

_LOOPBACK = re.compile(r"(?:(?:[\w-]+\.)*localhost|127(?:\.\d{1,3}){3}|\[::1\])(:\d+)?", re.ASCII | re.IGNORECASE)
_PROXY_HEADERS = ("HTTP_FORWARDED", "HTTP_VIA", "HTTP_X_FORWARDED_FOR", "HTTP_X_FORWARDED_HOST", "HTTP_X_REAL_IP")


class Access(Enum):
    PUBLIC = "no key"
    ANY_KEY = "any key"
    METRICS = "a metrics key or the admin key"
    READ = "a read or write key"
    WRITE = "a write key"
    ADMIN = "the admin key"


_ROLES = {
    Access.ANY_KEY: ("metrics", "read", "write", "admin"),
    Access.METRICS: ("metrics", "admin"),
    Access.READ: ("read", "write", "admin"),
    Access.WRITE: ("write", "admin"),
    Access.ADMIN: ("admin",),
}


def admit(registry: Registry, environ: WSGIEnvironment, access: Access, note: Note) -> None:
    """Notes the caller, also one that it then refuses."""
    if access is Access.PUBLIC:
        with suppress(Unavailable):  # The health routes must answer while the database does not.
            _refuse_foreign_site(registry, environ)
        return
    caller = note.caller = registry.authenticate(_key_in(environ.get("HTTP_AUTHORIZATION", "")))
    if caller.role == "admin":
        _refuse_foreign_site(registry, environ)
    elif caller.role not in _ROLES[access]:
        raise Forbidden(f"This route needs {access.value}; yours is a {caller.role} key.")


def _key_in(authorization: str) -> str | None:
    scheme, _, credentials = authorization.partition(" ")
    scheme = scheme.lower()
    if scheme == "bearer":
        return credentials.strip()
    if scheme == "basic":
        with suppress(ValueError):
            return b64decode(credentials).decode().partition(":")[2]
    return None


def _refuse_foreign_site(registry: Registry, environ: WSGIEnvironment) -> None:
    """Without this, any web page could call an open server through the user's browser, and anyone through a proxy."""
    origin = environ.get("HTTP_ORIGIN")
    if origin and origin in registry.settings.origins:
        origin = None
    is_direct = environ.keys().isdisjoint(_PROXY_HEADERS)
    if not (is_direct and _is_local(environ.get("HTTP_HOST", "localhost"), origin)) and registry.is_open():
        raise Forbidden(
            "This server has no keys, so it takes only a loopback Host, no proxy, and no Origin but its own and those "
            "in MERGEBOOK_ALLOWED_ORIGINS. Set MERGEBOOK_ADMIN_KEY to reach it by another name.",
            "foreign_site",
        )


@lru_cache(maxsize=64)
def _is_local(host: str, origin: str | None) -> bool:
    ours = _LOOPBACK.fullmatch(host)
    if not ours or origin is None:
        return bool(ours)
    theirs = _LOOPBACK.fullmatch(origin.partition("://")[2])
    return theirs is not None and theirs[1] == ours[1]
