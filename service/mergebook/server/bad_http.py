"""Answers a request that gunicorn cannot parse in the API's own form of error, where gunicorn would send HTML."""

from http import HTTPStatus

from gunicorn.http import errors

from mergebook.api.http.replies import problem_reply
from mergebook.errors import Malformed

MAX_REQUEST_LINE = 8190

_CAUSES = {
    errors.LimitRequestLine: (
        HTTPStatus.REQUEST_URI_TOO_LONG,
        f"The request line is over {MAX_REQUEST_LINE} bytes. Send long options in a JSON body or as form fields.",
    ),
    errors.LimitRequestHeaders: (
        HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE,
        "The request has too many headers, or one that is too long. Send at most 100, each under 8 kB.",
    ),
}


def is_bad_http(error: BaseException) -> bool:
    ours = errors.InvalidResponseHeader | errors.InvalidResponseHeaderName
    return isinstance(error, errors.ParseException) and not isinstance(error, ours)


def refusal(error: BaseException) -> bytes:
    status, detail = _CAUSES.get(type(error)) or (HTTPStatus.BAD_REQUEST, f"This is not valid HTTP/1.1: {error}.")
    problem = Malformed(detail, "bad_http")
    problem.status = status.value
    reply = problem_reply(problem)
    return (
        f"HTTP/1.1 {status.value} {status.phrase}\r\nConnection: close\r\n"
        f"Content-Type: {reply.media_type}\r\nContent-Length: {len(reply.body)}\r\n\r\n"
    ).encode() + reply.body
