"""`mergebook worker`"""

import click

from mergebook.settings import Settings
from mergebook.telemetry import logs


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
    settings = Settings.from_env(**options)
    logs.configure(settings.log_level)
    from mergebook.server import kernel_cache

    kernel_cache.ensure_writable(settings)
    from mergebook.jobs.supervisor import Supervisor
    from mergebook.server.warmup import warm_up
    from mergebook.store import Store

    store = Store(settings)
    with logs.printed_as("starting"):
        warm_up()
    click.echo("Mergebook is waiting for training jobs.")
    # The replicas' MERGEBOOK_TRAINERS=0 may be in a shared environment.
    Supervisor(store, max(settings.trainers, 1)).run_until_signalled()
