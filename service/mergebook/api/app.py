"""The Flask application, and the one way that every request goes: access, validation, view, errors."""

from collections.abc import Iterable, Iterator
from functools import partial
from http import HTTPStatus
from typing import Any, NoReturn
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed
from werkzeug.routing import Rule

from mergebook.api.http.access import Access, admit
from mergebook.api.http.body import Body
from mergebook.api.http.call import Call, Services
from mergebook.api.http.replies import Reply, json_reply, problem_reply
from mergebook.api.http.routing import Route
from mergebook.api.monitor import Monitor
from mergebook.api.openapi import describe, method_of
from mergebook.api.routes import (
    copies,
    history,
    hub,
    keys,
    models,
    operation,
    protocols,
    tokens,
    training,
    transfer,
    vocabulary,
)
from mergebook.errors import Problem, Unavailable
from mergebook.jobs import Jobs
from mergebook.registry import Registry
from mergebook.settings import Settings
from mergebook.telemetry import logs

BLUEPRINTS = [
    tokens.blueprint,
    training.blueprint,
    models.blueprint,
    vocabulary.blueprint,
    transfer.blueprint,
    copies.blueprint,
    history.blueprint,
    hub.blueprint,
    protocols.blueprint,
    keys.blueprint,
    operation.blueprint,
]

_STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}


def create_app(settings: Settings) -> "App":
    registry = Registry(settings)
    services = Services(registry, Jobs(registry), Monitor(registry))
    app = App(services)
    app.extensions.update(services._asdict())
    app.wsgi_app = services.monitor.wrap(app.wsgi_app)  # type: ignore[method-assign,assignment]
    return app


class App(Flask):
    def __init__(self, services: Services) -> None:
        super().__init__(__name__, static_folder=None)
        self._services = services
        self.url_map.merge_slashes = False
        for blueprint in BLUEPRINTS:
            self.register_blueprint(blueprint)
        self.register_blueprint(operation.description_blueprint(lambda: describe(self.routes())))
        self.register_error_handler(HTTPException, self._answer_unrouted)
        self._fixed_paths = {(method_of(rule), rule.rule): route for rule, route in self.routes() if not rule.arguments}

    def routes(self) -> Iterator[tuple[Rule, Route]]:
        for rule in self.url_map.iter_rules():
            route = self.view_functions[rule.endpoint]
            assert isinstance(route, Route), f"{rule} must be declared with `route`, which gives it an access rule."
            yield rule, route

    def wsgi_app(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        """A path with no variables needs neither the router nor a request context, which cost more than /encode."""
        path = environ.get("PATH_INFO", "")
        route = self._fixed_paths.get((environ["REQUEST_METHOD"], path))
        if route is None:
            return super().wsgi_app(environ, start_response)
        reply = self._answer(route, path, environ, {})
        headers = [("Content-Type", reply.media_type), ("Content-Length", str(reply.size)), *reply.headers]
        start_response(_STATUS_LINES[reply.status], headers)
        return reply.blocks()

    def dispatch_request(self, *_: object) -> Response:
        if request.routing_exception:
            raise request.routing_exception
        assert request.url_rule and request.view_args is not None
        route = self.view_functions[request.url_rule.endpoint]
        assert isinstance(route, Route)
        return _response(self._answer(route, request.url_rule.rule, request.environ, dict(request.view_args)))

    def _answer_unrouted(self, error: HTTPException) -> Response:
        response = _response(
            self._answer(Route(partial(_refuse, error), Access.PUBLIC), "unmatched", request.environ, {})
        )
        if isinstance(error, MethodNotAllowed):
            response.allow.update(sorted(error.valid_methods or ()))
        return response

    def _answer(self, route: Route, rule: str, environ: WSGIEnvironment, arguments: dict[str, Any]) -> Reply:
        environ["mergebook.route"] = rule
        body = Body(environ)
        try:
            call = Call(self._services, environ, body, admit(self._services.registry, environ, route.access))
            answer = route(call, arguments)
            environ["mergebook.tokens"] = call.tokens
            reply = answer if type(answer) is Reply else json_reply(answer)
        except Exception as error:
            problem = _as_problem(error, environ)
            reply = problem_reply(problem, list(route.error_headers(problem).items()) if route.error_headers else ())
        body.drain()
        return reply


def _response(reply: Reply) -> Response:
    return Response(
        b"".join(reply.blocks()), _STATUS_LINES[reply.status], list(reply.headers), content_type=reply.media_type
    )


def _refuse(error: HTTPException, _: Call) -> NoReturn:
    status = HTTPStatus(error.code or 400)
    problem = Problem(f"No route takes {request.method} {request.path}. /docs lists the routes.", status.name.lower())
    problem.status = status.value
    raise problem


def _as_problem(error: Exception, environ: WSGIEnvironment) -> Problem:
    if isinstance(error, Problem):
        return error
    request_id = environ.get("mergebook.request_id")
    logs.failure("request_failed", error, request_id=request_id)
    if isinstance(error, MemoryError):
        return Unavailable("The server is out of memory. Retry later, or send less at a time.", "out_of_memory")
    return Problem(f"The server failed. Its log has the cause, under the request id {request_id}.")
