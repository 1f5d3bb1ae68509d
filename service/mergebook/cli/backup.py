"""`mergebook backup`, and the part of `mergebook restore` that undoes it."""

from pathlib import Path

import click

from mergebook.cli.terminal import print_json, say
from mergebook.settings import Settings
from mergebook.store.backup import back_up, restore, restore_in_place


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--data-dir", type=click.Path(), help="As for `serve`.")
def backup(file: Path, data_dir: str | None) -> None:
    """Copy a SQLite registry to FILE, consistently, while the server runs.

    `mergebook restore FILE --data-dir DIR` brings it back.

    \b
    Example:
      mergebook backup registry-$(date +%F).db
    """
    back_up(Settings.from_env(data_dir=data_dir), file)
    click.echo(f"Copied the registry to {click.format_filename(file)} ({file.stat().st_size:,} bytes).")


def restore_registry(file: Path | None, data_dir: str | None, as_json: bool) -> None:
    """From a file, or with None in place."""
    settings = Settings.from_env(data_dir=data_dir)
    restored = restore(settings, file) if file else restore_in_place(settings)
    if as_json:
        print_json(restored._asdict() | {"replaced": restored.replaced and str(restored.replaced)})
        return
    say(f"Restored the registry. New versions of every name are numbered from {restored.next_version}.")
    if restored.replaced:
        say(f"The registry that was there is now in {restored.replaced}.")
    if restored.live_keys:
        say(f"Keys that work: {restored.live_keys}. Check `mergebook keys list` for any revoked since the backup.")
