"""The one place that decides who may see and change what."""

from sqlalchemy import Column, ColumnElement, Connection, exists, select, true

from mergebook.errors import Forbidden, NotFound
from mergebook.store.names import Name, parse_name
from mergebook.store.records import Caller
from mergebook.store.schema import models, shares, usage

EVERY_TEAM = "*"


def visible_models(caller: Caller) -> ColumnElement[bool]:
    shared = exists().where(shares.c.model == models.c.id, shares.c.team.in_([caller.team, EVERY_TEAM]))
    return _scope(caller, (models.c.team == caller.team) | shared)


def own_rows(caller: Caller, team: Column[str]) -> ColumnElement[bool]:
    return _scope(caller, team == caller.team)


def usage_parts(caller: Caller) -> list[ColumnElement[bool]]:
    """The rows that a caller sees, in two parts: its models' use, and its own use of others that it may still see."""
    of_own_models = own_rows(caller, usage.c.owner)
    if caller.role == "admin":
        return [of_own_models]
    visible = exists().where(models.c.team == usage.c.owner, models.c.name == usage.c.name, visible_models(caller))
    return [of_own_models, (usage.c.team == caller.team) & ~of_own_models & visible]


def find_model(connection: Connection, caller: Caller, name: Name, write: bool = False) -> int:
    """The model's row id. A model that the caller may not see gets the same answer as one that does not exist."""
    query = select(models.c.id).where(models.c.team == name.team, models.c.name == name.name, visible_models(caller))
    model: int | None = connection.scalar(query)
    if model is None:
        raise NotFound(f"There is no model {name}. GET /models lists those that you can use.", "model_not_found")
    if write:
        require_writer(caller, name.team)
    return model


def writable_name(caller: Caller, text: str) -> Name:
    """For a model that need not exist yet. The answer does not depend on whether it does."""
    name = parse_name(text, caller.team)
    require_writer(caller, name.team)
    return name


def require_writer(caller: Caller, team: str) -> None:
    if caller.role != "admin" and (caller.role, caller.team) != ("write", team):
        raise Forbidden(f"This needs a write key of team {team}; yours is a {caller.role} key of team {caller.team}.")


def sees_all_of(caller: Caller, team: str) -> bool:
    return caller.role == "admin" or caller.team == team


def shown_teams(caller: Caller, owner: str, teams: list[str]) -> list[str]:
    """Only the owner learns which other teams a model is shared with."""
    if sees_all_of(caller, owner):
        return teams
    return [team for team in teams if team in (caller.team, EVERY_TEAM)]


def _scope(caller: Caller, of_team: ColumnElement[bool]) -> ColumnElement[bool]:
    if caller.role == "metrics":
        raise Forbidden("A metrics key may only read /metrics. Use a read or write key.")
    return true() if caller.role == "admin" else of_team
