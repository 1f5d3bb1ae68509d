"""`mergebook models`, `alias` and `share`: the registry."""

import click
import msgspec

from mergebook.answers.models import ModelDetail, ModelRecord
from mergebook.cli.connection import pass_client
from mergebook.cli.terminal import json_option, note, print_fields, print_json, print_table, report, when
from mergebook.client import Client

MAX_SPECIALS_SHOWN = 8


@click.command()
@click.argument("model", required=False)
@click.option("-q", "--search", help="List only the models whose name or description holds this text.")
@json_option
@pass_client
def models(client: Client, model: str | None, search: str | None, as_json: bool) -> None:
    """List the models, the versions of one name, or the record of one version.

    \b
    Examples:
      mergebook models
      mergebook models docs
      mergebook models search/docs@prod --json
    """
    if model is None:
        _list_models(client, search, as_json)
    elif "@" in model:
        show_record(client.model(model), as_json)
    else:
        _list_versions(client.versions(model), as_json)


def _list_models(client: Client, search: str | None, as_json: bool) -> None:
    found = client.models(search)
    if as_json:
        print_json({"models": found})
    elif found:
        rows = [[each.model_id, each.vocab_size, each.aliases, each.shared_with, *_history(each)] for each in found]
        print_table(["MODEL", "TOKENS", "ALIASES", "SHARED WITH", "CREATED", "DESCRIPTION"], rows)
    else:
        note("No model matches." if search else "No models yet. Add one with `mergebook train` or `mergebook import`.")


def _list_versions(family: ModelDetail, as_json: bool) -> None:
    if as_json:
        print_json(family)
        return
    rows = []
    for record in family.versions:
        aliases = [alias for alias, version in family.aliases.items() if version == record.version]
        origin = record.source + (f" from {record.parent}" if record.parent else "")
        name = record.model_id + (" (purged)" if record.purged else " (deleted)" if record.deleted else "")
        rows.append([name, record.vocab_size, aliases, origin, when(record.last_used_at), *_history(record)])
    print_table(["VERSION", "TOKENS", "ALIASES", "SOURCE", "LAST USED", "CREATED", "DESCRIPTION"], rows)


def _history(record: ModelRecord) -> tuple[str | None, str]:
    """When a version was made, and the start of its description."""
    text = record.description
    return when(record.created_at), text if len(text) <= 60 else text[:59] + "…"


def show_record(record: ModelRecord, as_json: bool) -> None:
    if as_json:
        print_json(record)
        return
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
    print_fields(first | {"special_tokens": specials} | training | {"roles": roles, "chat_templates": templates} | last)


@click.command()
@click.argument("model")
@click.argument("name", metavar="[ALIAS]", required=False)
@click.argument("version", type=int, required=False)
@click.option("--expect", type=int, help="Fail unless the alias now points at this version (0: at none).")
@click.option("--delete", is_flag=True, help="Remove the alias.")
@json_option
@pass_client
def alias(
    client: Client, model: str, name: str | None, version: int | None, expect: int | None, delete: bool, as_json: bool
) -> None:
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
        _list_moves(client.versions(model), as_json)
    elif name and delete and version is None:
        client.remove_alias(model, name)
        report({"alias": name, "version": None}, as_json, f"Removed {model}@{name}.")
    elif name and not delete and version is not None:
        moved = client.set_alias(model, name, version, expect=expect)
        report(moved, as_json, f"{model}@{name} now means {moved.model_id}.")
    else:
        raise click.UsageError("Give ALIAS and VERSION, or ALIAS and --delete.")


def _list_moves(family: ModelDetail, as_json: bool) -> None:
    if as_json:
        print_json({"aliases": family.aliases, "history": family.history})
        return
    rows = [[move.alias, move.previous, move.version, when(move.moved_at), move.moved_by] for move in family.history]
    print_table(["ALIAS", "FROM", "TO", "WHEN", "BY"], rows)


@click.command()
@click.argument("model")
@click.argument("teams", nargs=-1)
@click.option("--all", "everyone", is_flag=True, help="Share with every team.")
@click.option("--private", is_flag=True, help="Share with no team.")
@json_option
@pass_client
def share(client: Client, model: str, teams: tuple[str, ...], everyone: bool, private: bool, as_json: bool) -> None:
    """Let exactly these TEAMS read and use MODEL. With only MODEL, show who may.

    \b
    Examples:
      mergebook share docs ads search
      mergebook share docs --all
      mergebook share docs --private
    """
    if (choices := bool(teams) + everyone + private) > 1:
        raise click.UsageError("Give only one of TEAMS, --all and --private.")
    sharing = client.share(model, ["*"] if everyone else teams) if choices else client.versions(model).sharing
    audience = "every team" if "*" in sharing.teams else ", ".join(sharing.teams) or "no other team"
    report(sharing, as_json, f"{client.full_name(model)} is shared with {audience}.")
