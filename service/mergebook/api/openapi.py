"""Builds the OpenAPI description from the declarations that validate requests."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterable
from http import HTTPStatus
from types import UnionType
from typing import Any, get_args

import msgspec
from msgspec import Struct
from werkzeug.routing import Rule

from mergebook.api.http.replies import BINARY, JSON, MULTIPART, PROBLEM
from mergebook.api.http.routing import Access, Answer, Route
from mergebook.api.schemas.common import ProblemDetails

Json = dict[str, Any]

_VARIABLE = re.compile(r"<(?:\w+:)?(\w+)>")
_FILE = {"type": "string", "format": "binary"}
_VARIABLES = {
    "team": ("The team that owns the model.", "local"),
    "name": (
        "The model's name. Where a version is meant, `name@version`, `name@alias`, or bare for the newest.",
        "demo",
    ),
    "revision": ("A version, an alias, a commit, or `main` for the newest version.", "main"),
    "file": ("A file of the model.", "tokenizer.json"),
    "folder": ("Models have no folders, but Hub clients ask for some.", "additional_chat_templates"),
    "alias": ("A movable name for a version.", "prod"),
}


def path_of(rule: Rule) -> str:
    return _VARIABLE.sub(r"{\1}", rule.rule)


def method_of(rule: Rule) -> str:
    return min((rule.methods or set()) - {"HEAD"})


def describe(routes: Iterable[tuple[Rule, Route]]) -> Json:
    schemas = _Schemas()
    paths: dict[str, Json] = defaultdict(dict)
    for rule, route in routes:
        paths[path_of(rule)][method_of(rule).lower()] = _operation(rule, route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Mergebook", "version": "1", "description": "Train, store, share and use BPE tokenizers."},
        "paths": dict(paths),
        "security": [{"bearer": []}, {"basic": []}],
        "components": {
            "schemas": _for_generators(schemas.components),
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer", "description": "A key. An open server needs none."},
                "basic": {"type": "http", "scheme": "basic", "description": "A key as the password."},
            },
        },
    }


def _for_generators(schema: Any) -> Any:
    """Client generators read a bare object as an empty one, and a field with a default as one that is always there."""
    if isinstance(schema, list):
        return list(map(_for_generators, schema))
    if not isinstance(schema, dict):
        return schema
    if schema.get("type") == "object" and "properties" not in schema:
        schema = {"additionalProperties": True} | schema
    return {name: _for_generators(part) for name, part in schema.items() if (name, part) != ("default", None)}


class _Schemas:
    def __init__(self) -> None:
        self.components: Json = {}

    def of(self, type_: object) -> Json:
        (schema,), components = msgspec.json.schema_components([type_], ref_template="#/components/schemas/{name}")
        for name, component in components.items():
            assert self.components.setdefault(name, component) == component, f"Two schemas are named {name}."
        return schema

    def fields_of(self, struct: type[Struct]) -> Json:
        self.of(struct)
        return dict(self.components[struct.__name__])


def _operation(rule: Rule, route: Route, schemas: _Schemas) -> Json:
    summary, _, description = inspect.cleandoc(route.view.__doc__ or "").partition("\n\n")
    responses = {
        str(status): {"description": HTTPStatus(status).phrase, "content": _content(answer, schemas)}
        for status, answer in route.answers.items()
    }
    problem = {"description": "An error.", "content": {PROBLEM: {"schema": schemas.of(ProblemDetails)}}}
    operation: Json = {
        "operationId": "_".join([method_of(rule).lower(), *re.findall(r"\w+", path_of(rule))]),
        "tags": [rule.endpoint.partition(".")[0]],
        "summary": summary,
        "description": f"{description}\n\nAccess: {route.access.value}.".strip(),
        "parameters": [*map(_path_parameter, _VARIABLE.findall(rule.rule)), *_query_parameters(route, schemas)],
        "responses": responses | {"4XX": problem, "5XX": problem},
    }
    if route.json or route.other_bodies:
        operation["requestBody"] = {"required": True, "content": _bodies(route, schemas)}
    if route.access is Access.PUBLIC:
        operation["security"] = []
    return operation


def _content(answer: Answer, schemas: _Schemas) -> Json:
    if isinstance(answer, tuple):
        return {media_type: form for choice in answer for media_type, form in _content(choice, schemas).items()}
    if isinstance(answer, str):
        # Left without a schema, it would make a generated client's type of the whole answer unknown.
        return {answer: {"schema": _FILE} if answer == BINARY else {}}
    if answer is None:
        return {}
    # msgspec refuses a union of untagged Structs.
    choices = [schemas.of(choice) for choice in (get_args(answer) if isinstance(answer, UnionType) else [answer])]
    return {JSON: {"schema": choices[0] if len(choices) == 1 else {"anyOf": choices}}}


def _path_parameter(name: str) -> Json:
    parameter = {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
    return parameter | dict(zip(("description", "example"), _VARIABLES.get(name, ()), strict=False))


def _query_parameters(route: Route, schemas: _Schemas) -> list[Json]:
    struct = route.query or route.options
    if not struct:
        return []
    fields = schemas.fields_of(struct)
    note = "" if route.query else " Only with a body that is not JSON."
    return [
        {
            "name": name,
            "in": "query",
            "required": bool(route.query) and name in fields["required"],
            "description": (schema.get("description", "") + note).strip(),
            # An object is written as JSON, and not spread over parameters of its own.
            **({"content": {JSON: {"schema": schema}}} if schema.get("type") == "object" else {"schema": schema}),
        }
        for name, schema in fields["properties"].items()
    ]


def _bodies(route: Route, schemas: _Schemas) -> Json:
    content = {JSON: {"schema": schemas.of(route.json)}} if route.json else {}
    content |= {media_type: {"schema": _FILE} for media_type in route.other_bodies}
    if MULTIPART in content and route.options:
        form = schemas.fields_of(route.options)
        form |= {"properties": form["properties"] | {"file": _FILE}, "required": [*form["required"], "file"]}
        content[MULTIPART] = {"schema": form}
    return content
