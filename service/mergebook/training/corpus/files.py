"""Counts files where they lie, Parquet among them."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from mergebook.errors import Invalid
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.training.corpus.blocks import Block, Blocks
from mergebook.training.corpus.counting import count_blocks
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.source import Source
from mergebook.training.tally import Tally

_ROWS_AT_A_TIME = 256


class FileCount(NamedTuple):
    """How to count. It travels to a cluster's workers."""

    pipeline: Pipeline
    limits: Limits
    charset: str | None = None
    text_field: str = "text"

    def of_files(self, paths: Iterable[Path], on_file: Callable[[], None] = lambda: None) -> Tally:
        return count_blocks(self._blocks(paths, on_file), self.pipeline, self.limits)

    def of_tallies(self, *tallies: Tally) -> Tally:
        return count_blocks(map(Blocks(self.pipeline, self.limits).of_tally, tallies), self.pipeline, self.limits)

    def _blocks(self, paths: Iterable[Path], on_file: Callable[[], None]) -> Iterator[Block]:
        blocks = Blocks(self.pipeline, self.limits)
        for path in paths:
            if path.suffix.lower() == ".parquet":
                yield from blocks.of_texts(_column(path, self.text_field))
            else:
                with path.open("rb") as stream:
                    source = Source.of(stream, str(path), charset=self.charset, text_field=self.text_field)
                    yield from blocks.of_sources([source])
            on_file()


def _column(path: Path, name: str) -> Iterator[str]:
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise Invalid(f"{path}: Parquet needs pyarrow. Install Mergebook with its `parquet` extra.") from None
    try:
        with ParquetFile(path) as file:
            if name not in file.schema_arrow.names:
                raise Invalid(f"{path} has no column `{name}`. Its columns: {', '.join(file.schema_arrow.names)}.")
            batches = file.iter_batches(_ROWS_AT_A_TIME, columns=[name])
            for row, text in enumerate((text for batch in batches for text in batch[0].to_pylist()), 1):
                if not isinstance(text, str):
                    raise Invalid(f"{path}: row {row} has no string in the column `{name}`.")
                yield text
    except (pyarrow.ArrowException, UnicodeDecodeError) as error:
        raise Invalid(f"{path} cannot be read as Parquet: {error}") from None
