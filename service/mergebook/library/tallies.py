"""Counts files where they lie: here, or on a Dask cluster whose workers have Mergebook and see the same paths."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from mergebook.files import Progress, label
from mergebook.library.cluster import connected, report_as_done
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.training.corpus.blocks import Blocks
from mergebook.training.corpus.counting import count_blocks, require_text
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.local import Reading
from mergebook.training.corpus.source import Source
from mergebook.training.tally import Tally
from mergebook.training.weights import weights_of

_FAN_IN = 8


def count_files(
    paths: Sequence[Path],
    weights: object,
    reading: Reading,
    pipeline: Pipeline,
    limits: Limits,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Tally:
    """On a cluster, a task for each file and then a tree of sums. Neighbours are added, so their order survives."""
    files = list(zip(paths, weights_of(map(label, paths), weights), strict=True))
    if not scheduler:
        return require_text(_count(reading, pipeline, limits, files, progress))
    limits = limits._replace(threads=1)  # The cluster decides what runs side by side.
    with connected(scheduler) as client:
        tasks = [[(path.absolute(), weight)] for path, weight in files]
        # Not pure: a file may have changed since an earlier run.
        level = client.map(partial(_count, reading, pipeline, limits), tasks, pure=False)
        report_as_done(level, "Counting", progress)
        while len(level) > 1:
            groups = [level[first : first + _FAN_IN] for first in range(0, len(level), _FAN_IN)]
            level = [client.submit(partial(_add, pipeline, limits), *group, pure=False) for group in groups]
        return require_text(level[0].result())


def _count(
    reading: Reading,
    pipeline: Pipeline,
    limits: Limits,
    files: list[tuple[Path, int]],
    progress: Progress | None = None,
) -> Tally:
    def sources() -> Iterator[Source]:
        for done, (path, weight) in enumerate(files, 1):
            yield from (source._replace(weight=weight) for source in reading.sources([path]))
            if progress:
                progress("Counting", done, len(files))

    return count_blocks(Blocks(pipeline, limits).of_sources(sources()), pipeline, limits)


def _add(pipeline: Pipeline, limits: Limits, *tallies: Tally) -> Tally:
    return count_blocks(map(Blocks(pipeline, limits).of_tally, tallies), pipeline, limits)
