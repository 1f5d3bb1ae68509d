"""`mergebook backup`"""

from pathlib import Path

import click

from mergebook.settings import Settings
from mergebook.store.backup import back_up


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--data-dir", type=click.Path(), help="As for `serve`.")
def backup(file: Path, data_dir: str | None) -> None:
    """Copy a SQLite registry to FILE, consistently, while the server runs.

    To restore it, stop the server and put FILE into an empty data folder as registry.db.

    \b
    Example:
      mergebook backup registry-$(date +%F).db
    """
    back_up(Settings.from_env(data_dir=data_dir), file)
    click.echo(f"Copied the registry to {click.format_filename(file)} ({file.stat().st_size:,} bytes).")
