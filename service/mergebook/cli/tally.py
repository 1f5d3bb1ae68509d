"""`mergebook tally`: count a corpus where it lies."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from mergebook import formats
from mergebook.cli.connection import pass_client
from mergebook.cli.reading import reading_of, reading_options
from mergebook.cli.terminal import json_option, note, print_json, progress_bars
from mergebook.cli.training_options import counting_options, given
from mergebook.client import Client
from mergebook.files import STDIN, expand_paths, label, write_atomically
from mergebook.training.corpus.cluster import count_on_cluster
from mergebook.training.corpus.counting import require_text
from mergebook.training.corpus.files import FileCount
from mergebook.training.corpus.limits import Limits
from mergebook.training.options import CountOptions
from mergebook.training.pipelines import counting_pipeline
from mergebook.training.weights import FileWeights, weights_of
from mergebook.validation import checked


@click.command()
@click.argument("files", nargs=-1, required=True)
@click.option("--output", "-o", type=click.Path(path_type=Path), default="corpus.tally", show_default=True)
@counting_options
@reading_options
@click.option("--threads", type=click.IntRange(1, 256), default=Limits().threads, help="[default: the cores, up to 4]")
@click.option("--scheduler", metavar="ADDRESS", help="Count on this Dask cluster, which must see the same paths.")
@json_option
@pass_client
def tally(client: Client, /, files: tuple[str, ...], output: Path, scheduler: str | None, **options: Any) -> None:
    """Count the pieces of FILES into a tally file, which trains the same model as the files would.

    FILES are files, folders or globs, of any kind that `mergebook train` reads, earlier tallies among them. Train
    with the same options as given here, but for --weight, which the tally holds already.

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
        base = formats.read(client.export(options["base"]), "mergebook")
    counting = checked(CountOptions, **given(options, CountOptions.__struct_fields__))
    weights = weights_of(map(label, paths), checked(FileWeights, **given(options, ("weights",))).weights)
    limits = Limits(sample_bytes=counting.sample_bytes, threads=options["threads"])
    count = FileCount(counting_pipeline(counting, base.table if base else None), limits, reading_of(options))
    with write_atomically(output) as stream, progress_bars() as bars:
        on_file = partial(bars.advance, bars.add_task("Counting", total=len(paths)))
        count_files = partial(count_on_cluster, scheduler, count) if scheduler else count.of_files
        result = count_files(paths, weights, on_file)
        stream.write(require_text(result).to_bytes())
    if options["as_json"] and output != STDIN:
        print_json({"documents": result.documents, "bytes": result.size, "distinct_pieces": len(result.ends)})
    else:
        note(f"Wrote {output}: {len(result.ends):,} distinct pieces of {result.documents:,} documents.")
