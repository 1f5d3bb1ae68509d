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

from mergebook.api.examples import VARIABLES, Example, examples
from mergebook.api.http.replies import BINARY, JSON, MULTIPART, PROBLEM
from mergebook.api.http.routing import Access, Answer, Route
from mergebook.api.schemas.common import ProblemDetails

Json = dict[str, Any]

_VARIABLE = re.compile(r"<(?:\w+:)?(\w+)>")
_FILE = {"type": "string", "format": "binary"}
_VARIABLES = {
    "team": "The team that owns the model.",
    "name": "The model's name. Where a version is meant, `name@version`, `name@alias`, or bare for the newest.",
    "revision": "A version, an alias, a commit, or `main` for the newest version.",
    "file": "A file's name.",
    "folder": "Hub clients ask for optional folders. One that the model lacks is a 404.",
    "alias": "A movable name for a version.",
    "job_id": "From POST /train with `wait` false, or from GET /jobs.",
    "key_id": "The key's `id`, from POST /keys or GET /keys.",
}
_INTRODUCTION = """Train, store, share and use tokenizers.

Send your key as `Authorization: Bearer KEY`; at /docs, press Authorize. An open server needs none.

The examples use the model `example`, so **send that of POST /train first**. In a path, `team` is your key's: `local`
for the admin and on an open server."""
# In the order in which a newcomer needs them.
_TAGS = {
    "training": "Train a model, and follow the training.",
    "tokens": "Text to ids and back.",
    "models": "Versions, aliases and sharing.",
    "vocabulary": "Look inside a model.",
    "transfer": "Import, amend and export.",
    "comparison": "What a text costs with each of several models.",
    "copies": "Take a version from another server.",
    "history": "Usage and the audit log.",
    "keys": "API keys.",
    "hub": "The Hugging Face Hub's protocol.",
    "protocols": "The protocols of vLLM and llama.cpp.",
    "operation": "Probes, metrics, this description and the web page.",
}


def path_of(rule: Rule) -> str:
    return _VARIABLE.sub(r"{\1}", rule.rule)


def method_of(rule: Rule) -> str:
    return min((rule.methods or set()) - {"HEAD"})


def describe(routes: Iterable[tuple[Rule, Route]]) -> Json:
    schemas, example_of = _Schemas(), examples()
    paths: dict[str, Json] = defaultdict(dict)
    for rule, route in routes:
        method, path = method_of(rule), path_of(rule)
        operation = paths[path][method.lower()] = _operation(rule, route, schemas)
        _add_example(operation, example_of.get(f"{method} {path}", Example()))
    return {
        "openapi": "3.1.0",
        "info": {"title": "Mergebook", "version": "1", "description": _INTRODUCTION},
        "tags": [{"name": name, "description": description} for name, description in _TAGS.items()],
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


def _add_example(operation: Json, example: Example) -> None:
    for parameter in operation["parameters"]:
        values = {**(VARIABLES if parameter["in"] == "path" else {}), **example.parameters}
        if parameter["name"] in values:
            parameter["example"] = values[parameter["name"]]
    if example.body is not None:
        next(iter(operation["requestBody"]["content"].values()))["example"] = example.body
    if example.after:
        operation["description"] += f"\n\nThe example follows that of `{example.after}`."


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
    schema = {"type": "string", "minLength": 1}
    return {"name": name, "in": "path", "required": True, "description": _VARIABLES[name], "schema": schema}


def _query_parameters(route: Route, schemas: _Schemas) -> list[Json]:
    """The options of a route that takes only a form are the form's fields."""
    struct = route.query or (route.json and route.options)
    if not struct:
        return []
    fields = schemas.fields_of(struct)
    parameters = []
    for name, schema in fields["properties"].items():
        description = schema.get("description", "")
        if not route.query:
            # A viewer or a generated client would send these values, also beside a JSON body, which refuses them.
            schema = {key: value for key, value in schema.items() if key not in ("default", "examples")}
            description += " Only with a body that is not JSON."
        is_required = bool(route.query) and name in fields["required"]
        parameter = {"name": name, "in": "query", "required": is_required, "description": description.strip()}
        # An object is written as JSON, and not spread over parameters of its own.
        is_object = schema.get("type") == "object"
        parameters.append(parameter | ({"content": {JSON: {"schema": schema}}} if is_object else {"schema": schema}))
    return parameters


def _bodies(route: Route, schemas: _Schemas) -> Json:
    content = {JSON: {"schema": schemas.of(route.json)}} if route.json else {}
    content |= {media_type: {"schema": _FILE} for media_type in route.other_bodies}
    if MULTIPART in content and route.options:
        form = schemas.fields_of(route.options)
        form |= {"properties": form["properties"] | {"file": _FILE}, "required": [*form["required"], "file"]}
        content[MULTIPART] = {"schema": form}
    return content
