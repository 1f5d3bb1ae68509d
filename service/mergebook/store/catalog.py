"""What belongs to a model's name rather than to one version: listing, describing and sharing."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec
from sqlalchemy import Connection, delete, func, insert, select

from mergebook.answers.models import AliasMove, ModelDetail, ModelPage, ModelSummary, Sharing
from mergebook.store import access
from mergebook.store.database import Database
from mergebook.store.names import check_word, parse_name
from mergebook.store.paging import page_of
from mergebook.store.records import Caller
from mergebook.store.schema import alias_moves, aliases, models, shares, versions
from mergebook.store.versions import RECORD_COLUMNS, read_record, search_form

MOVES_SHOWN = 1000


class Catalog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def search(self, caller: Caller, q: str = "", offset: int = 0, limit: int = 100) -> ModelPage:
        """The newest version of each model whose name or description contains `q`."""
        live = (
            select(versions.c.model, func.max(versions.c.version).label("newest"), func.count().label("size"))
            .where(~versions.c.deleted)
            .group_by(versions.c.model)
            .subquery()
        )
        query = (
            select(models.c.id, live.c.size, *RECORD_COLUMNS)
            .join_from(models, live, live.c.model == models.c.id)
            .join(versions, (versions.c.model == models.c.id) & (versions.c.version == live.c.newest))
            .where(access.visible_models(caller), versions.c.search_text.contains(search_form(q), autoescape=True))
            .order_by(models.c.team, models.c.name)
        )
        with self._database.read() as connection:
            total, rows = page_of(connection, query, offset, limit)
            ids = [row.id for row in rows]
            aliases_of, teams_of = _aliases(connection, ids), _teams(connection, ids)
        summaries = []
        for model, size, *stored in rows:
            record = read_record(*stored)
            summaries.append(
                ModelSummary(
                    **msgspec.structs.asdict(record),
                    aliases=aliases_of[model],
                    shared_with=access.shown_teams(caller, record.team, teams_of[model]),
                    version_count=size,
                )
            )
        return ModelPage(total, summaries)

    def describe(self, caller: Caller, name: str) -> ModelDetail:
        """Versions come oldest first, deleted ones included; alias moves newest first."""
        parsed = parse_name(name, caller.team)
        with self._database.read() as connection:
            model = access.find_model(connection, caller, parsed)
            stored = select(*RECORD_COLUMNS).where(versions.c.model == model).order_by(versions.c.version)
            moves = select(*alias_moves.c[AliasMove.__struct_fields__]).where(alias_moves.c.model == model)
            moves = moves.order_by(alias_moves.c.id.desc()).limit(MOVES_SHOWN)
            return ModelDetail(
                *parsed,
                versions=[read_record(*row) for row in connection.execute(stored)],
                aliases=_aliases(connection, [model])[model],
                sharing=Sharing(access.shown_teams(caller, parsed.team, _teams(connection, [model])[model])),
                history=[AliasMove(*row) for row in connection.execute(moves)],
            )

    def share(self, caller: Caller, name: str, teams: Iterable[str]) -> Sharing:
        """Replaces the list of teams that may read and use the model."""
        parsed = parse_name(name, caller.team)
        chosen = sorted({team if team == access.EVERY_TEAM else check_word(team, "team") for team in teams})
        with self._database.change_registry() as connection:
            model = access.find_model(connection, caller, parsed, write=True)
            connection.execute(delete(shares).where(shares.c.model == model))
            if chosen:
                connection.execute(insert(shares), [{"model": model, "team": team} for team in chosen])
        return Sharing(chosen)


def _aliases(connection: Connection, ids: list[int]) -> dict[int, dict[str, int]]:
    found: dict[int, dict[str, int]] = defaultdict(dict)
    for row in connection.execute(select(aliases).where(aliases.c.model.in_(ids)).order_by(aliases.c.alias)):
        found[row.model][row.alias] = row.version
    return found


def _teams(connection: Connection, ids: list[int]) -> dict[int, list[str]]:
    found: dict[int, list[str]] = defaultdict(list)
    for row in connection.execute(select(shares).where(shares.c.model.in_(ids)).order_by(shares.c.team)):
        found[row.model].append(row.team)
    return found
