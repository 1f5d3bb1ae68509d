"""`mergebook serve` and `worker`."""

import click

from mergebook.settings import Settings
from mergebook.telemetry import logs


@click.command()
@click.option("--host", help="The address to listen on. Any but loopback needs a key.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="0 takes a free one.  [default: 8000]")
@click.option("--workers", type=click.IntRange(1), help="Processes that answer requests.  [default: cores, up to 8]")
@click.option("--trainers", type=click.IntRange(0), help="Trainings at once; 0 leaves them to `worker`.  [default: 1]")
@click.option("--data-dir", type=click.Path(), help="Where the registry is kept.  [default: ~/.local/share/mergebook]")
def serve(**options: object) -> None:
    """Migrate the database, then answer requests and run training.

    Every setting is also a MERGEBOOK_* variable; docs/operations.md lists them.

    \b
    Examples:
      mergebook serve
      MERGEBOOK_ADMIN_KEY=$(cat admin.key) mergebook serve --host 0.0.0.0 --workers 4
    """
    settings = _prepare(options)
    from mergebook.server import allocator

    with allocator.kept_for_good():
        from mergebook.server import master

    master.serve(settings)


@click.command()
@click.option("--trainers", type=click.IntRange(1), help="Trainings at once.  [default: 1]")
@click.option("--data-dir", type=click.Path(), help="As for `serve`.")
def worker(**options: object) -> None:
    """Run training jobs from the database, with no HTTP service.

    \b
    Example:
      export MERGEBOOK_DATABASE_URL=postgresql://mergebook@db/mergebook
      mergebook serve --trainers 0    # on the machines that encode
      mergebook worker                # on the machines that train
    """
    settings = _prepare(options)
    from mergebook.jobs.supervisor import Supervisor
    from mergebook.server.warmup import warm_up
    from mergebook.store import Store

    store = Store(settings)
    with logs.printed_as("starting"):
        warm_up()
    click.echo("Mergebook is waiting for training jobs.")
    # The replicas' MERGEBOOK_TRAINERS=0 may be in a shared environment.
    Supervisor(store, max(settings.trainers, 1)).run_until_signalled()


def _prepare(options: dict[str, object]) -> Settings:
    """Must come before any kernel is imported."""
    settings = Settings.from_env(**options)
    logs.configure(settings.log_level)
    from mergebook.server import kernel_cache

    kernel_cache.ensure_writable(settings)
    return settings
