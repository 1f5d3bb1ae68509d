"""Who changed what. An event is written in its change's transaction, and triggers refuse to edit or delete it."""

import msgspec
from sqlalchemy import Connection, insert, select

from mergebook.answers.history import Action, Event, EventPage
from mergebook.store import access
from mergebook.store.database import Section
from mergebook.store.names import parse_model_id
from mergebook.store.paging import slice_of
from mergebook.store.records import Caller, Filters
from mergebook.store.schema import events, storable
from mergebook.store.times import parse_time, timestamp


def record(
    connection: Connection, actor: str, action: Action, target: str, team: str | None, **details: object
) -> None:
    """`team` owns the target. `details` hold no free text, since an event outlives a purge."""
    connection.execute(
        insert(events).values(
            time=timestamp(),
            actor=actor,
            action=action,
            target=target,
            subject=target.partition("@")[0],
            team=team,
            details=msgspec.json.encode(details).decode(),
        )
    )


class Audit(Section):
    def page(self, caller: Caller, filters: Filters, actor: str = "", action: Action | None = None) -> EventPage:
        """Newest first. A team sees the events of its own models and keys."""
        query = select(*events.c[Event.__struct_fields__]).where(access.own_rows(caller, events.c.team))
        if filters.model:
            name, revision = parse_model_id(filters.model, caller.team)
            query = query.where(events.c.subject == str(name))
            if revision is not None:
                query = query.where(events.c.target == f"{name}@{revision}")
        for column, value in ((events.c.team, filters.team), (events.c.actor, actor)):
            if value:
                query = query.where(column == storable(value))
        if action:
            # One action may be most of the log. `|| ''` keeps SQLite from its index where a narrower one applies.
            has_narrower = caller.role != "admin" or filters.model or filters.team or actor
            query = query.where((events.c.action.concat("") if has_narrower else events.c.action) == action)
        if filters.since:
            query = query.where(events.c.time >= parse_time(filters.since, "since"))
        if filters.until:
            query = query.where(events.c.time <= parse_time(filters.until, "until", day_ends=True))
        with self._database.read() as connection:
            rows, more = slice_of(connection, query.order_by(events.c.time.desc(), events.c.id.desc()), filters)
        return EventPage([Event(**row._asdict() | {"details": msgspec.json.decode(row.details)}) for row in rows], more)
