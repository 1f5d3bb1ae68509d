"""Failures that a user can act on. The API answers each as RFC 9457 describes, and the library raises it."""

from collections.abc import Iterator
from contextlib import contextmanager


class Problem(Exception):
    """`detail` names the cause, the field or position, and the cure. It may quote user text, so it is never logged."""

    status = 500
    code = "internal_error"

    def __init__(self, detail: str, code: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        if code:
            self.code = code


class Invalid(Problem):
    status, code = 422, "invalid_value"


class Malformed(Invalid):
    status, code = 400, "malformed_body"


class Unauthorized(Problem):
    status, code = 401, "unauthorized"


class Forbidden(Problem):
    status, code = 403, "forbidden"


class NotFound(Problem):
    status, code = 404, "not_found"


class Conflict(Problem):
    status, code = 409, "conflict"


class Gone(Problem):
    status, code = 410, "deleted"


class TooLarge(Problem):
    status, code = 413, "too_large"


class UnsupportedMedia(Invalid):
    status, code = 415, "unsupported_media_type"


class Busy(Problem):
    status, code = 429, "busy"


class Unavailable(Problem):
    status, code = 503, "unavailable"


_KINDS = (Invalid, Malformed, Unauthorized, Forbidden, NotFound, Conflict, Gone, TooLarge, UnsupportedMedia, Busy)
_BY_STATUS = {kind.status: kind for kind in _KINDS} | dict.fromkeys((502, 503, 504), Unavailable)


def problem_of(status: int, detail: str, code: str | None = None) -> Problem:
    """The exception that an answer, or a failed job, stands for."""
    problem = _BY_STATUS.get(status, Problem)(detail, code)
    problem.status = status
    return problem


@contextmanager
def at_place(place: str) -> Iterator[None]:
    """Puts a place in the input, such as a file's name, before a refusal that it caused."""
    try:
        yield
    except Problem as problem:
        if not place:
            raise
        raise type(problem)(f"{place}: {problem.detail}", problem.code) from None
