"""The Flask application, and the one way that every request goes: access, validation, view, errors."""

import traceback
from collections.abc import Iterable, Iterator
from functools import cache, partial
from http import HTTPStatus
from typing import Any, NoReturn, cast
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask
from werkzeug.exceptions import HTTPException
from werkzeug.routing import Rule
from werkzeug.wsgi import ClosingIterator

from mergebook.api.gateway import Gateway
from mergebook.api.http.access import Access, admit
from mergebook.api.http.body import SHORT_BYTES, Body
from mergebook.api.http.call import Call, Services
from mergebook.api.http.replies import NO_CONTENT, STATUS_LINES, Later, Reply, json_reply, problem_reply
from mergebook.api.http.routing import Route
from mergebook.api.isolation.budget import Budget
from mergebook.api.isolation.forks import Forks
from mergebook.api.isolation.helper import Helper, help_with_request
from mergebook.api.isolation.ticket import NeedsHelper, Ticket
from mergebook.api.monitor import Monitor, Note
from mergebook.api.openapi import describe, method_of
from mergebook.api.routes import (
    comparison,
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
from mergebook.errors import Problem, Unavailable, problem_of
from mergebook.jobs import Jobs
from mergebook.registry import Registry
from mergebook.settings import Settings
from mergebook.telemetry import logs

BLUEPRINTS = [
    tokens.blueprint,
    comparison.blueprint,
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


def create_app(settings: Settings) -> "App":
    return App(settings)


class App(Flask):
    """Flask holds the routes, but does not dispatch: its request context costs more than a short encode."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(__name__, static_folder=None)
        registry, self.budget = Registry(settings), Budget(settings)
        description = cache(lambda: describe(self.routes()))
        self.services = Services(registry, Jobs(registry), Monitor(registry, self.budget), description)
        self.extensions.update(self.services._asdict())
        self.forks = Forks(partial(help_with_request, answer_of=self._answer_as_helper))
        self._gateway = Gateway(settings)
        self.url_map.merge_slashes = False
        for blueprint in BLUEPRINTS:
            self.register_blueprint(blueprint)
        self._router = self.url_map.bind("")
        self._fixed_paths = {(method_of(rule), rule.rule): route for rule, route in self.routes() if not rule.arguments}

    def routes(self) -> Iterator[tuple[Rule, Route]]:
        for rule in self.url_map.iter_rules():
            route = self.view_functions[rule.endpoint]
            assert isinstance(route, Route), f"{rule} must be declared with `route`, which gives it an access rule."
            yield rule, route

    def wsgi_app(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        note = self.services.monitor.open(environ)
        ticket = Ticket(self.budget, environ.get("mergebook.client"), has_helpers=bool(self.forks.pid))
        try:
            reply = self._gateway.leave(environ, self._gateway.enter(environ) or self._answer(environ, note, ticket))
            note.status = reply.status
            start_response(STATUS_LINES[reply.status], [*reply.all_headers(), ("X-Request-Id", note.request_id)])
        except BaseException:
            ticket.release()
            raise
        finally:
            self.services.monitor.close(note)
        if environ["REQUEST_METHOD"] == "HEAD":
            reply = NO_CONTENT
        if reply.rest or len(reply.body) > SHORT_BYTES:
            if not ticket.end_helper:
                ticket.keep_only(2 * reply.size)  # An id takes four bytes, and at least two as JSON.
            return ClosingIterator(reply.blocks(), ticket.release)
        ticket.release()
        return (reply.body,)

    def _answer(self, environ: WSGIEnvironment, note: Note, ticket: Ticket) -> Reply:
        route, arguments = self._route_of(environ, note)
        try:
            admit(self.services.registry, environ, route.access, note)
            call = Call(self.services, environ, Body(environ, ticket.charge_body), note, ticket)
            ticket.start(call.caller.team)
            if route.is_upload:
                ticket.take_upload_slot()
            answer = _run_here(route, call, arguments) or Helper(self.forks, ticket).run(environ, call.body, note)
            if isinstance(answer, Later):
                ticket.release()
                call.body.forget()
                return answer.finish(call)
            return answer
        except Exception as error:
            return _refusal(error, route, note)
        finally:
            ticket.stop()

    def _answer_as_helper(self, environ: WSGIEnvironment, note: Note) -> Reply | Later:
        """The worker has admitted the caller, and watches the memory and the client."""
        route, arguments = self._route_of(environ, note)
        ticket = Ticket(self.budget, None, has_helpers=False)
        try:
            return _run(route, Call(self.services, environ, Body(environ, None), note, ticket), arguments)
        except Exception as error:
            return _refusal(error, route, note)

    def _route_of(self, environ: WSGIEnvironment, note: Note) -> tuple[Route, dict[str, Any]]:
        method, path = environ["REQUEST_METHOD"], environ.get("PATH_INFO") or "/"
        if route := self._fixed_paths.get((method, path)):
            note.route = path
            return route, {}
        path = path.encode("latin-1").decode(errors="replace")  # WSGI gives bytes as Latin-1.
        try:
            rule, arguments = self._router.match(path, method, return_rule=True)
        except HTTPException as error:
            return _no_route(f"{method} {path}", getattr(error, "valid_methods", None)), {}
        note.route = rule.rule
        return cast(Route, self.view_functions[rule.endpoint]), dict(arguments)


def _run(route: Route, call: Call, arguments: dict[str, Any]) -> Reply | Later:
    answer = route(call, arguments)
    if call.note.model:
        call.note.tokens_by_model[call.note.model] += int(call.tokens)
    return answer if isinstance(answer, (Reply, Later)) else json_reply(answer)


def _run_here(route: Route, call: Call, arguments: dict[str, Any]) -> Reply | Later | None:
    """None if the request turns out to need a helper, which starts it afresh."""
    try:
        return _run(route, call, arguments.copy())
    except NeedsHelper:
        call.note.tokens_by_model.clear()
        return None


def _no_route(request: str, other_methods: Iterable[str] | None) -> Route:
    status = HTTPStatus.METHOD_NOT_ALLOWED if other_methods else HTTPStatus.NOT_FOUND
    headers = {"Allow": ", ".join(sorted(other_methods))} if other_methods else {}

    def refuse(_: Call) -> NoReturn:
        raise problem_of(status.value, f"No route takes {request}. /docs lists the routes.", status.name.lower())

    return Route(refuse, Access.PUBLIC, error_headers=lambda _: headers)


def _refusal(error: Exception, route: Route, note: Note) -> Reply:
    problem = _as_problem(error, note.request_id)
    _clear_frames(error)
    return problem_reply(problem, list(route.error_headers(problem).items()) if route.error_headers else ())


def _clear_frames(error: BaseException | None) -> None:
    """An exception holds its frames, and so the body, often in a cycle that only a rare collection would free."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error.__traceback__, error = None, error.__context__


def _as_problem(error: Exception, request_id: str) -> Problem:
    if isinstance(error, Problem):
        return error
    logs.failure("request_failed", error, request_id=request_id)
    if isinstance(error, MemoryError):
        return Unavailable("The server is out of memory. Retry later, or send less at a time.", "out_of_memory")
    return Problem(f"The server failed. Its log has the cause, under the request id {request_id}.")
