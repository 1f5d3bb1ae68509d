"""Counts files where they lie."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mergebook.tokenizer.pipeline import Pipeline
from mergebook.training.corpus.blocks import Blocks
from mergebook.training.corpus.counting import count_blocks
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.local import Reading
from mergebook.training.tally import Tally


class FileCount(NamedTuple):
    """How to count. It travels to a cluster's workers."""

    pipeline: Pipeline
    limits: Limits
    reading: Reading

    def of_files(self, paths: list[Path], weights: list[int], on_file: Callable[[], None] = lambda: None) -> Tally:
        sources = zip(self.reading.sources(paths, on_file), weights, strict=True)
        blocks = Blocks(self.pipeline, self.limits).of_sources(each._replace(weight=n) for each, n in sources)
        return count_blocks(blocks, self.pipeline, self.limits)

    def of_tallies(self, *tallies: Tally) -> Tally:
        return count_blocks(map(Blocks(self.pipeline, self.limits).of_tally, tallies), self.pipeline, self.limits)
