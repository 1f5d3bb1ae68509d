"""What belongs to a model's name rather than to one version: listing, describing and sharing."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import asdict, replace
from sqlalchemy import ColumnElement, Connection, String, cast, delete, exists, func, insert, select, true

from mergebook.answers.models import AliasMove, ModelDetail, ModelPage, ModelRecord, ModelSummary, Sharing
from mergebook.store import access, audit
from mergebook.store.database import Section
from mergebook.store.lookup import RECORD_COLUMNS, read_record
from mergebook.store.names import Name, check_word, parse_model_id, parse_name
from mergebook.store.paging import page_of
from mergebook.store.records import Caller
from mergebook.store.schema import alias_moves, aliases, models, shares, versions
from mergebook.store.versions import search_form

Record = TypeVar("Record", bound=ModelRecord)

MOVES_SHOWN = 1000


class Catalog(Section):
    def search(self, caller: Caller, q: str = "", offset: int = 0, limit: int = 100) -> ModelPage:
        """The newest version of each model whose name, description or alias contains `q`, or of which `q` is an id."""
        live = versions.alias()
        is_live = (live.c.model == models.c.id) & ~live.c.deleted
        highest = select(func.max(live.c.version)).where(is_live).correlate(models).scalar_subquery()
        is_newest = (versions.c.model == models.c.id) & (versions.c.version == highest)
        found = select(models.c.id).where(access.visible_models(caller)).order_by(models.c.team, models.c.name)
        if q:
            found = found.join_from(models, versions, is_newest).where(_matches(search_form(q)))
        else:
            found = found.where(exists().where(is_live))
        size = select(func.count()).where(is_live).correlate(models).scalar_subquery()
        with self._database.read() as connection:
            total, page = page_of(connection, found, offset, limit)
            ids = [row.id for row in page]
            # Records are large, so only the page's are read.
            details = select(models.c.id, size, *RECORD_COLUMNS).join_from(models, versions, is_newest)
            rows = connection.execute(details.where(models.c.id.in_(ids)).order_by(models.c.team, models.c.name)).all()
            aliases_of, teams_of = _aliases(connection, ids), _teams(connection, ids)
        summaries = []
        for model, count, *stored in rows:
            record = read_record(*stored)
            teams = access.shown_teams(caller, record.team, teams_of[model])
            summaries.append(
                ModelSummary(**asdict(record), aliases=aliases_of[model], shared_with=teams, version_count=count)
            )
        return ModelPage(total, self.without_hidden_parents(caller, summaries))

    def describe(self, caller: Caller, name: str, offset: int = 0, limit: int = 1000) -> ModelDetail:
        """Pages of versions count from the newest, but list the oldest first. Alias moves come newest first."""
        parsed = parse_name(name, caller.team)
        with self._database.read() as connection:
            model = access.find_model(connection, caller, parsed)
            stored = select(*RECORD_COLUMNS).where(versions.c.model == model).order_by(versions.c.version.desc())
            total, page = page_of(connection, stored, offset, limit)
            moves = select(*alias_moves.c[AliasMove.__struct_fields__]).where(alias_moves.c.model == model)
            moves = moves.order_by(alias_moves.c.id.desc()).limit(MOVES_SHOWN)
            history = [AliasMove(*row) for row in connection.execute(moves)]
            own_aliases, teams = _aliases(connection, [model])[model], _teams(connection, [model])[model]
        sharing = Sharing(access.shown_teams(caller, parsed.team, teams))
        records = self.without_hidden_parents(caller, [read_record(*row) for row in reversed(page)])
        return ModelDetail(*parsed, records, own_aliases, sharing, history, total)

    def without_hidden_parents(self, caller: Caller, records: list[Record]) -> list[Record]:
        """Every record in an answer goes through here: it must not name a model that the caller may not see."""
        parents = {record.parent: parse_model_id(record.parent, caller.team)[0] for record in records if record.parent}
        hidden = {name for name in parents.values() if not access.sees_all_of(caller, name.team)}
        if hidden:
            named = select(models.c.team, models.c.name).where(models.c.name.in_({each.name for each in hidden}))
            with self._database.read() as connection:
                hidden -= {Name(*row) for row in connection.execute(named.where(access.visible_models(caller)))}
        return [replace(each, parent=None) if parents.get(each.parent or "") in hidden else each for each in records]

    def share(self, caller: Caller, name: str, teams: Iterable[str]) -> Sharing:
        """Replaces the list of teams that may read and use the model."""
        parsed = parse_name(name, caller.team)
        chosen = sorted({team if team == access.EVERY_TEAM else check_word(team, "team") for team in teams})
        with self._database.change_registry() as connection:
            model = access.find_model(connection, caller, parsed, write=True)
            previous = sorted(_teams(connection, [model])[model])
            if chosen != previous:
                audit.record(
                    connection, caller.name, "sharing", str(parsed), parsed.team, previous=previous, teams=chosen
                )
            connection.execute(delete(shares).where(shares.c.model == model))
            if chosen:
                connection.execute(insert(shares), [{"model": model, "team": team} for team in chosen])
        return Sharing(chosen)


def _matches(q: str) -> ColumnElement[bool]:
    """For a query that joins each model to its newest version."""

    def has_alias(part: str) -> ColumnElement[bool]:
        holds_part = func.lower(aliases.c.alias).contains(part, autoescape=True)
        return exists().where(aliases.c.model == models.c.id, holds_part).correlate(models)

    in_text = versions.c.search_text.contains(q, autoescape=True)
    name, at, wanted = q.partition("@")
    if not at:
        return in_text | has_alias(q)
    numbered = versions.alias()
    is_wanted = true() if wanted in ("", "latest", "main") else cast(numbered.c.version, String) == wanted
    has_version = exists().where(numbered.c.model == models.c.id, is_wanted).correlate(models)
    is_named = func.lower(models.c.team + "/" + models.c.name).endswith(name, autoescape=True)
    return in_text | (is_named & (has_version | has_alias(wanted)))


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
