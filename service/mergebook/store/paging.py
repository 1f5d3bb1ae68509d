"""One page of a query's rows, with the number of them all."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, func, select


def page_of(connection: Connection, query: Any, offset: int, limit: int) -> tuple[int, Sequence[Any]]:
    total = connection.execute(select(func.count()).select_from(query.order_by(None).subquery())).scalar_one()
    # Clamped, because a database refuses an offset that does not fit 64 bits.
    return total, connection.execute(query.offset(min(offset, total)).limit(min(limit, total))).all()
