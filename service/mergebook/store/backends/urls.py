"""Reads MERGEBOOK_DATABASE_URL. No message quotes it, since it may hold a password."""

import re

from sqlalchemy import URL, exc, make_url

from mergebook.errors import Invalid
from mergebook.settings import Settings

_ADVICE = "Set MERGEBOOK_DATABASE_URL to sqlite:////path/to/file.db or postgresql://user:password@host/database."
# PostgreSQL's own tools take user@one:5432,two:5432/database, and SQLAlchemy does not.
_HOST_LIST = re.compile(r"(?P<before>postgres[\w+]*://(?:[^@]*@)?)(?P<hosts>[^/?@]+,[^/?@]+)(?P<after>[/?][^@]*)?")


def database_url(settings: Settings) -> URL:
    if not settings.database_url:
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / "registry.db"))
    try:
        url = _parse(settings.database_url)
    except (exc.ArgumentError, ValueError):
        raise Invalid(f"The database URL cannot be read. {_ADVICE}") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise Invalid(f"The database must be a SQLite file or PostgreSQL. {_ADVICE}")
    return url


def _parse(text: str) -> URL:
    listed = _HOST_LIST.fullmatch(text)
    if not listed:
        return make_url(text)
    addresses = [make_url(f"postgresql://{address}") for address in listed["hosts"].split(",")]
    hosts = ",".join(address.host or "" for address in addresses)
    ports = ",".join(str(address.port or 5432) for address in addresses)
    return make_url(listed["before"] + (listed["after"] or "")).update_query_dict({"host": hosts, "port": ports})
