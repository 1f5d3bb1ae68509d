"""`mergebook models`, `alias` and `share`: the registry."""

import click
import msgspec

from mergebook.answers.models import ModelDetail, ModelRecord
from mergebook.cli.connection import ClientCommand, connect
from mergebook.cli.terminal import report, report_fields, report_table, when

MAX_SPECIALS_SHOWN = 8


@click.command(cls=ClientCommand)
@click.argument("model", required=False)
@click.option("-q", "--search", help="List only the models whose name or description holds this text.")
def models(model: str | None, search: str | None) -> None:
    """List the models, the versions of one name, or the record of one version.

    \b
    Examples:
      mergebook models
      mergebook models docs
      mergebook models search/docs@prod --json
    """
    if model is None:
        _list_models(search)
    elif "@" in model:
        show_record(connect().model(model))
    else:
        _list_versions(connect().versions(model))


def _list_models(search: str | None) -> None:
    found = connect().models(search)
    rows = [[each.model_id, each.vocab_size, each.aliases, each.shared_with, *_history(each)] for each in found]
    headings = ["MODEL", "TOKENS", "ALIASES", "SHARED WITH", "CREATED", "DESCRIPTION"]
    if_empty = "No model matches." if search else "No models yet. Add one with `mergebook train` or `mergebook import`."
    report_table({"models": found}, headings, rows, if_empty)


def _list_versions(family: ModelDetail) -> None:
    rows = []
    for record in family.versions:
        aliases = [alias for alias, version in family.aliases.items() if version == record.version]
        origin = record.source + (f" from {record.parent}" if record.parent else "")
        name = record.model_id + (" (purged)" if record.purged else " (deleted)" if record.deleted else "")
        rows.append([name, record.vocab_size, aliases, origin, when(record.last_used_at), *_history(record)])
    report_table(family, ["VERSION", "TOKENS", "ALIASES", "SOURCE", "LAST USED", "CREATED", "DESCRIPTION"], rows)


def _history(record: ModelRecord) -> tuple[str | None, str]:
    """When a version was made, and the start of its description."""
    text = record.description
    return when(record.created_at), text if len(text) <= 60 else text[:59] + "…"


def show_record(record: ModelRecord) -> None:
    fields = msgspec.structs.asdict(record)
    specials = [f"{text}={token_id}" for text, token_id in record.special_tokens.items()]
    if len(specials) > MAX_SPECIALS_SHOWN:
        specials[MAX_SPECIALS_SHOWN:] = [f"and {len(specials) - MAX_SPECIALS_SHOWN:,} more"]
    first = {key: fields[key] for key in ("model_id", "description", "vocab_size", "merge_count", "source", "format")}
    training = {key: value for key, value in (record.training or {}).items() if key not in fields}
    roles = [f"{role}={text}{' (assumed)' * (role in record.assumed_roles)}" for role, text in record.roles.items()]
    templates = ["default"] if isinstance(record.chat_template, str) else list(record.chat_template or ())
    last = {key: fields[key] for key in ("max_length", "pair_template", "parent", "lossless", "fingerprint")}
    last |= {"created": f"{when(record.created_at)} by {record.created_by}", "last_used": when(record.last_used_at)}
    middle = {"special_tokens": specials} | training | {"roles": roles, "chat_templates": templates}
    report_fields(record, first | middle | last)


@click.command(cls=ClientCommand)
@click.argument("model")
@click.argument("name", metavar="[ALIAS]", required=False)
@click.argument("version", type=int, required=False)
@click.option("--expect", type=int, help="Fail unless the alias now points at this version (0: at none).")
@click.option("--delete", is_flag=True, help="Remove the alias.")
def alias(model: str, name: str | None, version: int | None, expect: int | None, delete: bool) -> None:
    """Point ALIAS at a VERSION of MODEL. With only MODEL, show who moved its aliases, and when.

    \b
    Examples:
      mergebook alias docs prod 3
      mergebook alias docs prod 4 --expect 3
      mergebook alias docs staging --delete
    """
    if expect is not None and version is None:
        raise click.UsageError("--expect goes with ALIAS and VERSION.")
    if name is None and not delete:
        family = connect().versions(model)
        rows = [[one.alias, one.previous, one.version, when(one.moved_at), one.moved_by] for one in family.history]
        answer = {"aliases": family.aliases, "history": family.history}
        report_table(answer, ["ALIAS", "FROM", "TO", "WHEN", "BY"], rows)
    elif name and delete and version is None:
        connect().remove_alias(model, name)
        report({"alias": name, "version": None}, f"Removed {model}@{name}.")
    elif name and not delete and version is not None:
        moved = connect().set_alias(model, name, version, expect=expect)
        report(moved, f"{model}@{name} now means {moved.model_id}.")
    else:
        raise click.UsageError("Give ALIAS and VERSION, or ALIAS and --delete.")


@click.command(cls=ClientCommand)
@click.argument("model")
@click.argument("teams", nargs=-1)
@click.option("--all", "everyone", is_flag=True, help="Share with every team.")
@click.option("--private", is_flag=True, help="Share with no team.")
def share(model: str, teams: tuple[str, ...], everyone: bool, private: bool) -> None:
    """Let exactly these TEAMS read and use MODEL. With only MODEL, show who may.

    \b
    Examples:
      mergebook share docs ads search
      mergebook share docs --all
      mergebook share docs --private
    """
    if (choices := bool(teams) + everyone + private) > 1:
        raise click.UsageError("Give only one of TEAMS, --all and --private.")
    client = connect()
    sharing = client.share(model, ["*"] if everyone else teams) if choices else client.versions(model).sharing
    audience = "every team" if "*" in sharing.teams else ", ".join(sharing.teams) or "no other team"
    report(sharing, f"{client.full_name(model)} is shared with {audience}.")
