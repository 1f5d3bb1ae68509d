"""`mergebook tally`: count a corpus where it lies."""

from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from mergebook import formats
from mergebook.cli.connection import pass_client
from mergebook.cli.reading import reading_of, reading_options
from mergebook.cli.terminal import json_option, note, print_json, progress_bars
from mergebook.client import Client
from mergebook.files import STDIN, expand_paths, write_atomically
from mergebook.tokenizer.split.patterns import PatternName
from mergebook.training.corpus.cluster import count_on_cluster
from mergebook.training.corpus.counting import require_text
from mergebook.training.corpus.files import FileCount
from mergebook.training.corpus.limits import Limits
from mergebook.training.options import counting_pipeline


@click.command()
@click.argument("files", nargs=-1, required=True)
@click.option("--output", "-o", type=click.Path(path_type=Path), default="corpus.tally", show_default=True)
@click.option("--pattern", type=click.Choice(get_args(PatternName)), help="How text is split.  [default: gpt4]")
@click.option("--regex", help="A split pattern of your own, instead of --pattern.")
@click.option("--special-token", "special_tokens", multiple=True, help="A special token; repeat for more.")
@click.option("--base", metavar="MODEL", help="Count for extending this model, which is fetched from the server.")
@reading_options
@click.option("--threads", type=click.IntRange(1, 256), default=Limits().threads, help="[default: the cores, up to 4]")
@click.option("--scheduler", metavar="ADDRESS", help="Count on this Dask cluster, which must see the same paths.")
@json_option
@pass_client
def tally(client: Client, /, files: tuple[str, ...], output: Path, scheduler: str | None, **options: Any) -> None:
    """Count the pieces of FILES into a tally file, which trains the same model as the files would.

    FILES are files, folders or globs, of any kind that `mergebook train` reads, earlier tallies among them. Train
    with the same pattern, special tokens and base as given here.

    \b
    Examples:
      mergebook tally 'crawl/**/*.parquet' -o crawl.tally
      mergebook tally /mnt/crawl --scheduler tcp://dask:8786 -o crawl.tally
      mergebook train web crawl.tally --vocab-size 65536
    """
    # Left out, or a second run over a folder would count the first one's result.
    paths = [path for path in expand_paths(files) if path.resolve() != output.resolve() or str(path) in files]
    if STDIN in paths:
        raise click.UsageError("`tally` reads files. To train on a pipe, use `mergebook train`.")
    if output != STDIN and output.suffix != ".tally":
        raise click.UsageError("The output's name must end in .tally, which is how `train` knows it.")
    base = None
    if options["base"]:
        base = formats.read(client.export(options["base"]), "mergebook").table
    pipeline = counting_pipeline(options["pattern"], options["regex"], list(options["special_tokens"]), base)
    count = FileCount(pipeline, Limits(threads=options["threads"]), reading_of(options))
    with write_atomically(output) as stream, progress_bars() as bars:
        on_file = partial(bars.advance, bars.add_task("Counting", total=len(paths)))
        result = count_on_cluster(scheduler, count, paths, on_file) if scheduler else count.of_files(paths, on_file)
        stream.write(require_text(result).to_bytes())
    if options["as_json"] and output != STDIN:
        print_json({"documents": result.documents, "bytes": result.size, "distinct_pieces": len(result.ends)})
    else:
        note(f"Wrote {output}: {len(result.ends):,} distinct pieces of {result.documents:,} documents.")
