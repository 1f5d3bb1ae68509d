"""Turns the errors of either database into problems that name their cause."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import exc

from mergebook.errors import Unavailable
from mergebook.telemetry import logs

LOCKED = "database_locked"
UNREACHABLE = "database_unavailable"
PASSING_FAULTS = {LOCKED, UNREACHABLE}

_DETAILS = {
    "disk_full": "The database's disk is full or failing. Nothing was stored. Free some space and retry.",
    "database_damaged": "The database file is damaged. Restore it from a backup.",
    "database_read_only": "The database is read-only. Nothing was stored. Give the server write access.",
    "database_forbidden": "The database's user lacks a privilege. Nothing was stored. Make it the database's owner.",
    LOCKED: "Another process has kept the database locked. Nothing was stored. Retry shortly.",
    UNREACHABLE: "The database cannot be reached. Retry shortly.",
}
# By SQLite's error name or PostgreSQL's SQLSTATE.
_CODES = {
    "SQLITE_FULL": "disk_full",
    "SQLITE_IOERR": "disk_full",
    "53100": "disk_full",
    "SQLITE_CORRUPT": "database_damaged",
    "SQLITE_NOTADB": "database_damaged",
    "SQLITE_READONLY": "database_read_only",
    "25006": "database_read_only",
    "42501": "database_forbidden",
    "SQLITE_BUSY": LOCKED,
    "55P03": LOCKED,
}
_OUR_MISTAKES = (exc.IntegrityError, exc.ProgrammingError, exc.DataError)


def fault(code: str) -> Unavailable:
    return Unavailable(_DETAILS[code], code)


@contextmanager
def faults_as_unavailable() -> Iterator[None]:
    """For a running server, whose callers are not told the database's address or user."""
    try:
        yield
    except (exc.DBAPIError, exc.TimeoutError) as error:
        cause = _cause(error)
        if cause not in _CODES and isinstance(error, _OUR_MISTAKES):
            raise
        problem = fault(_CODES.get(cause, UNREACHABLE))
        logs.warning(problem.code, cause=cause)
        raise problem from error


@contextmanager
def faults_at_start() -> Iterator[None]:
    """For the operator, who needs the database's own words: a wrong password has no code of its own."""
    try:
        yield
    except exc.DBAPIError as error:
        code = _CODES.get(_cause(error), UNREACHABLE)
        cure = "Check MERGEBOOK_DATABASE_URL." if code == UNREACHABLE else _DETAILS[code]
        words = " ".join(str(error.orig).partition("\nLINE ")[0].split())
        raise Unavailable(f"Cannot open the database: {words.rstrip('.')}. {cure}", code) from None


def _cause(error: exc.SQLAlchemyError) -> str:
    original = getattr(error, "orig", error)
    if extended_name := getattr(original, "sqlite_errorname", None):
        return "_".join(extended_name.split("_")[:2])
    return getattr(original, "sqlstate", None) or type(original).__name__
