"""One page of a query's rows."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, func, select

from mergebook.store.records import Filters


def page_of(connection: Connection, query: Any, offset: int, limit: int | None) -> tuple[int, Sequence[Any]]:
    """The number of all rows, and the page."""
    total = connection.execute(select(func.count()).select_from(query.order_by(None).subquery())).scalar_one()
    # Clamped, because a database refuses an offset that does not fit 64 bits.
    return total, connection.execute(query.offset(min(offset, total)).limit(limit)).all()


def slice_of(connection: Connection, query: Any, filters: Filters) -> tuple[Sequence[Any], bool]:
    """The page, and whether more rows follow: for a table that is too long to count."""
    rows = connection.execute(query.offset(filters.offset).limit(filters.limit + 1)).all()
    return rows[: filters.limit], len(rows) > filters.limit
