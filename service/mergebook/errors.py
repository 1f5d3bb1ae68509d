"""Failures that a user can act on. Each becomes an RFC 9457 response, or a message on the command line."""


class Problem(Exception):
    """`detail` names the cause, the field or position, and the cure. It may quote user text, so it is never logged."""

    status = 500
    code = "internal_error"

    def __init__(self, detail: str, code: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        if code:
            self.code = code


class Malformed(Problem):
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


class UnsupportedMedia(Problem):
    status, code = 415, "unsupported_media_type"


class Invalid(Problem):
    status, code = 422, "invalid_value"


class Busy(Problem):
    status, code = 429, "busy"


class Unavailable(Problem):
    status, code = 503, "unavailable"
