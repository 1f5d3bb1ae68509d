"""The route decorator: one declaration gives a route its validation, its access rule and its OpenAPI entry."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar, get_args, get_type_hints

from flask import Blueprint
from msgspec import Struct

from mergebook.api.http.access import Access
from mergebook.api.http.call import Call
from mergebook.api.http.decoding import from_json
from mergebook.api.http.replies import JSON
from mergebook.errors import Invalid, Malformed, Problem, UnsupportedMedia

__all__ = ["Access", "Route", "route"]

View = TypeVar("View", bound=Callable[..., object])
# A schema, a union of schemas, a media type, a tuple of these for a choice by `Accept`, or None for no body.
Answer = object

# What `curl -d` and clients that name no type send. These are read as JSON.
_UNLABELLED = ("", "application/x-www-form-urlencoded")


@dataclass(frozen=True)
class Route:
    view: Callable[..., object]
    access: Access
    answers: Mapping[int, Answer] = field(default_factory=dict)
    json: type[Struct] | None = None
    query: type[Struct] | None = None
    other_bodies: Mapping[str, Callable[[Call], object]] = field(default_factory=dict)
    options: type[Struct] | None = None
    error_headers: Callable[[Problem], Mapping[str, str]] | None = None
    is_upload: bool = False

    def __call__(self, call: Call, arguments: dict[str, Any]) -> object:
        if self.query:
            arguments["query"] = call.query(self.query)
        if self.json or self.other_bodies:
            arguments["body"] = self._read_body(call)
        return self.view(call, **arguments)

    def _read_body(self, call: Call) -> object:
        media_type = call.media_type
        if media_type in self.other_bodies:
            return self.other_bodies[media_type](call)
        if not self.json or (media_type != JSON and media_type not in _UNLABELLED):
            raise self._unsupported(f"This route does not take {media_type or 'a body without a Content-Type'}.")
        if self.options and call.environ.get("QUERY_STRING"):
            if media_type != JSON:
                raise self._unsupported("With options in the query, the body needs its Content-Type.")
            raise Invalid("With a JSON body, the options go in the body, not in the query.")
        try:
            return from_json(call.read_body(), self.json)
        except Malformed as problem:
            if media_type == JSON or problem.code != Malformed.code:
                raise
            raise self._unsupported(problem.detail) from None

    def _unsupported(self, cause: str) -> UnsupportedMedia:
        types = [JSON] * bool(self.json) + list(self.other_bodies)
        return UnsupportedMedia(f"{cause} Set Content-Type to {' or '.join(types)}.")


def route(
    blueprint: Blueprint,
    method: str,
    *rules: str,
    access: Access,
    returns: Answer | dict[int, Answer],
    other_bodies: Mapping[str, Callable[[Call], object]] | None = None,
    options: type[Struct] | None = None,
    error_headers: Callable[[Problem], Mapping[str, str]] | None = None,
    is_upload: bool = False,
) -> Callable[[View], View]:
    """Declares a view that takes a `Call`, and gives a Struct, a dict, a `Reply` or a `Later`.

    Parameters named `body` and `query` are decoded as their annotations say; the others are variables of the rule.
    `other_bodies` makes `body` from media types other than JSON, whose `options` come in the query.
    A request to a route that `is_upload` waits for one of the worker's upload slots.
    The view's docstring describes the route in OpenAPI.
    """

    def declare(view: View) -> View:
        hints = get_type_hints(view)
        bodies = get_args(hints.get("body")) or [hints.get("body")]
        json = next((body for body in bodies if isinstance(body, type) and issubclass(body, Struct)), None)
        answers = returns if isinstance(returns, dict) else {200: returns}
        query = hints.get("query")
        declared = Route(view, access, answers, json, query, other_bodies or {}, options, error_headers, is_upload)
        for rule in rules:
            blueprint.add_url_rule(rule, view.__name__, declared, methods=[method], provide_automatic_options=False)  # type: ignore[arg-type]
        return view

    return declare
