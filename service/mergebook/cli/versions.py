"""`mergebook delete`, `restore`, `purge`, `copy` and `shrink`: what can be done with one version."""

from pathlib import Path
from typing import Any

import click

from mergebook import Client
from mergebook.cli.connection import ClientCommand, connect
from mergebook.cli.models import show_record
from mergebook.cli.terminal import note, report, wants_json


@click.command(cls=ClientCommand)
@click.argument("model")
@click.option("--force", is_flag=True, help="Even if another team used it in the last 7 days.")
def delete(model: str, force: bool) -> None:
    """Hide one version of a model until it is restored. Its number is never used again.

    \b
    Examples:
      mergebook delete docs@3
    """
    record = connect().delete(model, force=force)
    report(record, f"Deleted {record.model_id}. `mergebook restore {record.model_id}` brings it back.")


@click.command(cls=ClientCommand)
@click.argument("what", metavar="[MODEL@VERSION | FILE]", required=False)
@click.option("--data-dir", type=click.Path(), help="The data folder to restore the backup FILE into.")
@click.option("--in-place", is_flag=True, help="Finish a restore from a disk snapshot.")
def restore(what: str | None, data_dir: str | None, in_place: bool) -> None:
    """Bring back a deleted version, or with --data-dir or --in-place a whole registry.

    Stop every server and worker before you restore a registry. Its version numbers then jump ahead, past any that
    may have been given out since the backup.

    \b
    Examples:
      mergebook restore docs@3
      mergebook restore registry-2027-01-31.db --data-dir /var/lib/mergebook
      mergebook restore --in-place
    """
    if bool(what) == in_place:
        raise click.UsageError("Give one of: MODEL@VERSION, FILE with --data-dir, or --in-place.")
    if not what or data_dir:
        from mergebook.cli.backup import restore_registry  # Slow to import.

        restore_registry(Path(what) if what else None, data_dir, wants_json())
    elif "@" in what:
        record = connect().restore(what)
        report(record, f"Restored {record.model_id}.")
    else:
        raise click.UsageError("For a deleted version give its number, as in docs@3. For a backup add --data-dir.")


@click.command(cls=ClientCommand)
@click.argument("model")
def purge(model: str) -> None:
    """Erase a deleted version from the database's files, for good. MERGEBOOK_KEY must be the admin key.

    \b
    Examples:
      mergebook delete search/docs@3 && mergebook purge search/docs@3
    """
    record = connect().purge(model)
    report(record, f"Purged {record.model_id}. Its number stays taken.")
    if record.remains_in:
        note(f"These still hold its tokens: {', '.join(record.remains_in)}.")


@click.command(cls=ClientCommand)
@click.argument("model")
@click.option("--to", "to_url", metavar="URL", required=True, help="The other server. Its key is $MERGEBOOK_TO_KEY.")
@click.option("--name", help="Its name there.  [default: the same team and name]")
def copy(model: str, to_url: str, name: str | None) -> None:
    """Copy a version whole to another server, and check its fingerprint there.

    It keeps its number if that is free. A repeat changes nothing.

    \b
    Examples:
      MERGEBOOK_TO_KEY=$(cat production.key) mergebook copy docs@3 --to https://tokens.example
    """
    client = connect()
    original = client.model(model)
    record = client.copy(original.model_id, to_url, name=name)
    target = Client(to_url).url  # Without any password.
    report(record, f"{original.model_id} is {record.model_id} at {target}, with the same fingerprint.")
    if record.version != original.version:
        note(f"The number {original.version} is not free there, so it has the number {record.version}.")


@click.command(cls=ClientCommand)
@click.argument("model")
@click.option("--vocab-size", type=int, required=True, help="256 bytes + merges + special tokens.")
@click.option("--name", help="Where to store the result.  [default: the same name]")
@click.option("--description", default="", help="Free text, stored with the version.")
def shrink(model: str, **options: Any) -> None:
    """Store a smaller model, made of the first merges of MODEL.

    \b
    Examples:
      mergebook shrink docs@3 --vocab-size 16384 --name docs-small
    """
    show_record(connect().shrink(model, **options))
