"""Who uses what: one row for each day, team and version, and when each version and key was last used."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, bindparam, case, delete, select, union_all, update

from mergebook.answers.history import UsagePage, UsageRow
from mergebook.store import access
from mergebook.store.database import Section
from mergebook.store.lookup import find_version
from mergebook.store.names import Name, parse_model_id
from mergebook.store.paging import slice_of
from mergebook.store.records import Caller, Filters
from mergebook.store.schema import keys, models, storable, usage, usage_writers, versions
from mergebook.store.times import day_of, days_ago, parse_time, timestamp

KEPT_DAYS = 400  # A month can still be compared with the same month a year before.


class UseKey(NamedTuple):
    day: str
    team: str
    model_id: str


@dataclass(slots=True)
class Use:
    requests: int = 0
    tokens: int = 0
    last_at: float = 0


@dataclass
class UsageBatch:
    """What one process has counted since it last wrote."""

    models: dict[UseKey, Use] = field(default_factory=dict)
    keys_used_at: dict[str, float] = field(default_factory=dict)


class Usage(Section):
    def add(self, batch: UsageBatch, writer: str, sequence: int) -> None:
        """Adds a batch once, however often it is sent: a commit may succeed though its answer is lost."""
        # Sorted, so that two writers lock their rows in one order and cannot deadlock.
        rows = [_row(key, batch.models[key]) for key in sorted(batch.models)]
        with self._database.write() as connection:
            if not self._is_new(connection, writer, sequence):
                return
            if rows:
                self._add_rows(connection, rows)
                _note_versions_used(connection, rows)
            for key_id, moment in sorted(batch.keys_used_at.items()):
                last_used = _later(keys.c.last_used_at, timestamp(moment))
                connection.execute(update(keys).where(keys.c.id == key_id).values(last_used_at=last_used))
            for table in (usage, usage_writers):
                connection.execute(delete(table).where(table.c.day < day_of(days_ago(KEPT_DAYS))))

    def page(self, caller: Caller, filters: Filters) -> UsagePage:
        """Newest day first."""
        with self._database.read() as connection:
            chosen = select(usage).where(*_conditions(connection, caller, filters))
            # Each part has an index that gives its newest rows, which an OR of the parts would not.
            end = filters.offset + filters.limit + 1
            parts = [_ordered(chosen.where(part), usage).limit(end).subquery() for part in access.usage_parts(caller)]
            merged = union_all(*map(select, parts)).subquery()
            rows, more = slice_of(connection, _ordered(select(merged), merged), filters)
        shown = [UsageRow(r.day, r.team, f"{r.owner}/{r.name}@{r.version}", r.requests, r.tokens) for r in rows]
        return UsagePage(shown, more)

    def _is_new(self, connection: Connection, writer: str, sequence: int) -> bool:
        state = {"sequence": sequence, "day": day_of(timestamp())}
        statement = self._database.backend.upsert(usage_writers).values(writer=writer, **state)
        statement = statement.on_conflict_do_update(
            index_elements=["writer"], set_=state, where=usage_writers.c.sequence < sequence
        )
        return connection.scalar(statement.returning(usage_writers.c.writer)) is not None

    def _add_rows(self, connection: Connection, rows: list[dict[str, Any]]) -> None:
        statement = self._database.backend.upsert(usage)
        sums = {
            "requests": usage.c.requests + statement.excluded.requests,
            "tokens": usage.c.tokens + statement.excluded.tokens,
            "last_used_at": _later(usage.c.last_used_at, statement.excluded.last_used_at),
        }
        connection.execute(statement.on_conflict_do_update(index_elements=usage.primary_key, set_=sums), rows)


def _row(key: UseKey, use: Use) -> dict[str, Any]:
    (owner, name), version = parse_model_id(key.model_id, "")
    counts = {"requests": use.requests, "tokens": use.tokens, "last_used_at": timestamp(use.last_at)}
    return {"day": key.day, "team": key.team, "owner": owner, "name": name, "version": version, **counts}


def _note_versions_used(connection: Connection, rows: list[dict[str, Any]]) -> None:
    model = select(models.c.id).where(models.c.team == bindparam("owner"), models.c.name == bindparam("name"))
    statement = (
        update(versions)
        .where(versions.c.model == model.scalar_subquery(), versions.c.version == bindparam("number"))
        .values(last_used_at=_later(versions.c.last_used_at, bindparam("moment")))
    )
    uses = sorted((row["owner"], row["name"], row["version"], row["last_used_at"]) for row in rows)
    connection.execute(statement, [dict(zip(("owner", "name", "number", "moment"), use, strict=True)) for use in uses])


def _later(stored: Column[str], moment: Any) -> ColumnElement[str]:
    return case((stored > moment, stored), else_=moment)


def _conditions(connection: Connection, caller: Caller, filters: Filters) -> list[ColumnElement[bool]]:
    conditions = []
    if filters.model:
        name, revision = parse_model_id(filters.model, caller.team)
        model = access.find_model(connection, caller, name)
        conditions += _of_name(name)
        if "@" in filters.model:
            conditions.append(usage.c.version == find_version(connection, model, name, revision).version)
    if filters.team:
        conditions.append(usage.c.team == storable(filters.team))
    if filters.since:
        conditions.append(usage.c.day >= day_of(parse_time(filters.since, "since")))
    if filters.until:
        conditions.append(usage.c.day <= day_of(parse_time(filters.until, "until")))
    return conditions


def _of_name(name: Name) -> list[ColumnElement[bool]]:
    return [usage.c.owner == name.team, usage.c.name == name.name]


def _ordered(query: Any, rows: Any) -> Any:
    return query.order_by(rows.c.day.desc(), rows.c.team, rows.c.owner, rows.c.name, rows.c.version)


def teams_using(connection: Connection, name: Name, version: int, days: int) -> set[str]:
    since = days_ago(days)
    recent = (usage.c.day >= day_of(since)) & (usage.c.last_used_at >= since)
    return set(connection.scalars(select(usage.c.team).where(*_of_name(name), usage.c.version == version, recent)))
