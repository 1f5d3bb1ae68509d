"""`mergebook tally`: count a corpus where it lies."""

from pathlib import Path
from typing import Any

import click

from mergebook.cli.connection import ClientCommand, load_tokenizer
from mergebook.cli.options import counting_options, given, reading_options, take_reading
from mergebook.cli.terminal import note, print_json, stage_bars, wants_json
from mergebook.files import STDIN, expand_paths, write_atomically
from mergebook.library.tallies import count_files
from mergebook.training.corpus.limits import Limits
from mergebook.training.options import CountOptions
from mergebook.training.pipelines import counting_pipeline
from mergebook.validation import checked


@click.command(cls=ClientCommand)
@click.argument("files", nargs=-1, required=True)
@click.option("--output", "-o", type=click.Path(path_type=Path), default="corpus.tally", show_default=True)
@counting_options
@reading_options
@click.option("--threads", type=click.IntRange(1, 256), default=Limits().threads, help="[default: the cores, up to 4]")
@click.option("--scheduler", metavar="ADDRESS", help="Count on this Dask cluster, which must see the same paths.")
def tally(
    files: tuple[str, ...], output: Path, base: str | None, threads: int, scheduler: str | None, **options: Any
) -> None:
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
    reading, weights = take_reading(options), options.pop("weights")
    counting = checked(CountOptions, **given(options))
    pipeline = counting_pipeline(counting, load_tokenizer(base)._definition.table if base else None)
    limits = Limits(sample_bytes=counting.sample_bytes, threads=threads)
    with write_atomically(output) as stream, stage_bars() as progress:
        result = count_files(paths, weights, reading, pipeline, limits, scheduler, progress)
        stream.write(result.to_bytes())
    if wants_json() and output != STDIN:
        print_json({"documents": result.documents, "bytes": result.size, "distinct_pieces": len(result.ends)})
    else:
        note(f"Wrote {output}: {len(result.ends):,} distinct pieces of {result.documents:,} documents.")
