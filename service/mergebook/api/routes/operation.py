"""Routes for probes, metrics, the API description and the web page."""

from typing import Literal

from flask import Blueprint
from msgspec import Struct

from mergebook.api.http.call import Call
from mergebook.api.http.replies import JSON, TEXT, Reply
from mergebook.api.http.routing import Access, route
from mergebook.errors import NotFound
from mergebook.telemetry.metrics import MEDIA_TYPE
from mergebook.web import page_files

_PAGE_HEADERS = [
    (
        "Content-Security-Policy",
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'",
    ),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-cache"),
]

blueprint = Blueprint("operation", __name__)


class Health(Struct):
    status: Literal["ok"]


@route(blueprint, "GET", "/healthz", access=Access.PUBLIC, returns=Health)
def health(call: Call) -> Health:
    """Say that the process is alive."""
    return Health("ok")


@route(blueprint, "GET", "/readyz", access=Access.PUBLIC, returns=Health)
def readiness(call: Call) -> Health:
    """Say that the database answers; 503 if it does not."""
    call.store.database.ping()
    return Health("ok")


@route(blueprint, "GET", "/metrics", access=Access.METRICS, returns=TEXT)
def metrics(call: Call) -> Reply:
    """Give the metrics of all workers, for Prometheus."""
    return Reply(call.services.monitor.render(), MEDIA_TYPE)


@route(blueprint, "GET", "/", access=Access.PUBLIC, returns="text/html")
def web_page(call: Call) -> Reply:
    """Show the web page."""
    return static_file(call, "index.html")


@route(blueprint, "GET", "/docs", access=Access.PUBLIC, returns="text/html")
def docs_page(call: Call) -> Reply:
    """Show this description as a page."""
    return static_file(call, "docs.html")


@route(blueprint, "GET", "/static/<path:file>", access=Access.PUBLIC, returns="*/*")
def static_file(call: Call, file: str) -> Reply:
    """Give one of the web page's files."""
    found = page_files().get(file)
    if found is None:
        raise NotFound("The web page has no such file.")
    return Reply(found.data, found.media_type, headers=[*_PAGE_HEADERS, ("ETag", found.etag)])


@route(blueprint, "GET", "/openapi.json", access=Access.PUBLIC, returns=JSON)
def openapi(call: Call) -> dict[str, object]:
    """Describe this API in OpenAPI 3.1."""
    prefix = call.environ.get("SCRIPT_NAME")
    return call.services.describe() | ({"servers": [{"url": prefix}]} if prefix else {})
