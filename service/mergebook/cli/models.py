"""`mergebook models`, `alias` and `share`: the registry."""

from typing import Any

import click

from mergebook.cli.client import Client, pass_client
from mergebook.cli.terminal import json_option, note, print_fields, print_json, print_table, say, when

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
        show_record(client.record(model), as_json)
    else:
        _list_versions(client.call("GET", f"/models/{client.qualify(model)}"), as_json)


def _list_models(client: Client, search: str | None, as_json: bool) -> None:
    found: list[dict[str, Any]] = []
    while page := client.call("GET", "/models", q=search, offset=len(found), limit=1000)["models"]:
        found += page
    if as_json:
        print_json({"models": found})
    elif found:
        columns = {"MODEL": "model_id", "TOKENS": "vocab_size", "ALIASES": "aliases", "SHARED WITH": "shared_with"}
        rows = [[*(each[key] for key in columns.values()), when(each["created_at"]), _summary(each)] for each in found]
        print_table([*columns, "CREATED", "DESCRIPTION"], rows)
    else:
        note("No model matches." if search else "No models yet. Add one with `mergebook train` or `mergebook import`.")


def _list_versions(family: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(family)
        return
    rows = []
    for record in family["versions"]:
        aliases = [alias for alias, version in family["aliases"].items() if version == record["version"]]
        origin = record["source"] + (f" from {record['parent']}" if record["parent"] else "")
        name = record["model_id"] + (" (deleted)" if record["deleted"] else "")
        rows.append([name, record["vocab_size"], aliases, origin, when(record["created_at"]), _summary(record)])
    print_table(["VERSION", "TOKENS", "ALIASES", "SOURCE", "CREATED", "DESCRIPTION"], rows)


def _summary(record: dict[str, Any]) -> str:
    text: str = record["description"]
    return text if len(text) <= 60 else text[:59] + "…"


def show_record(record: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(record)
        return
    specials = [f"{text}={token_id}" for text, token_id in record["special_tokens"].items()]
    if len(specials) > MAX_SPECIALS_SHOWN:
        specials[MAX_SPECIALS_SHOWN:] = [f"and {len(specials) - MAX_SPECIALS_SHOWN:,} more"]
    first = {key: record[key] for key in ("model_id", "description", "vocab_size", "merge_count", "source", "format")}
    training = {key: value for key, value in (record["training"] or {}).items() if key not in record}
    last = {key: record[key] for key in ("parent", "lossless", "fingerprint")}
    last["created"] = f"{when(record['created_at'])} by {record['created_by']}"
    print_fields(first | {"special_tokens": specials} | training | last)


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
    listing = name is None and not delete
    if (delete and (name is None or version is not None)) or (not listing and not delete and version is None):
        raise click.UsageError("Give ALIAS and VERSION, or ALIAS and --delete.")
    if expect is not None and version is None:
        raise click.UsageError("--expect goes with ALIAS and VERSION.")
    route = f"/models/{client.qualify(_without_version(model))}"
    if listing:
        _list_moves(client.call("GET", route), as_json)
    elif delete:
        client.call("DELETE", f"{route}/aliases/{name}")
        print_json({"alias": name, "version": None}) if as_json else say(f"Removed {model}@{name}.")
    else:
        moved = client.call("PUT", f"{route}/aliases/{name}", {"version": version, "expect": expect})
        print_json(moved) if as_json else say(f"{model}@{name} now means {moved['model_id']}.")


def _list_moves(family: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json({"aliases": family["aliases"], "history": family["history"]})
        return
    moves = family["history"]
    rows = [
        [move["alias"], move["previous"], move["version"], when(move["moved_at"]), move["moved_by"]] for move in moves
    ]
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
    name = client.qualify(_without_version(model))
    if choices:
        sharing = client.call("PUT", f"/models/{name}/sharing", {"teams": ["*"] if everyone else teams})
    else:
        sharing = client.call("GET", f"/models/{name}")["sharing"]
    audience = "every team" if "*" in sharing["teams"] else ", ".join(sharing["teams"]) or "no other team"
    print_json(sharing) if as_json else say(f"{name} is shared with {audience}.")


def _without_version(model: str) -> str:
    if "@" in model:
        raise click.UsageError("Aliases and sharing belong to a name. Leave the @version out of MODEL.")
    return model
