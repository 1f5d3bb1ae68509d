"""A column of a Parquet file."""

from collections.abc import Iterator
from io import IOBase
from typing import Any

from mergebook.errors import Invalid, UnsupportedMedia
from mergebook.training.corpus.documents import Row
from mergebook.training.corpus.limits import BLOCK_BYTES
from mergebook.training.corpus.source import DEFAULT_TEXT_FIELD, Source
from mergebook.training.corpus.tables import no_column

_MAX_ROWS_AT_A_TIME = 1024
_TEXT_TYPES = ("string", "string_view", "binary", "binary_view", "null")


def read_parquet(source: Source) -> Iterator[Row]:
    if not (isinstance(source.stream, IOBase) and source.stream.seekable()):
        raise UnsupportedMedia(
            "Parquet is read from its end, so not from an upload, a pipe or an archive. "
            "Give the file itself to the command line or the library."
        )
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError:
        raise Invalid("Parquet needs pyarrow. Install Mergebook with its `parquet` extra.") from None
    name = source.text_field or DEFAULT_TEXT_FIELD
    try:
        # Buffered, or a whole row group would be held.
        file = ParquetFile(source.stream, buffer_size=BLOCK_BYTES, pre_buffer=False)
        if name not in file.schema_arrow.names:
            raise no_column(file.schema_arrow.names, name)
        kind = file.schema_arrow.field(name).type
        if not str(kind.value_type if pyarrow.types.is_dictionary(kind) else kind).endswith(_TEXT_TYPES):
            raise Invalid(f"The column `{name}` holds {kind}, not text. Name another in `text_field`.")
        done = 0
        for batch in file.iter_batches(_rows_at_a_time(file.metadata), columns=[name], use_threads=False):
            texts = batch[0].cast(pyarrow.large_string())
            texts.validate(full=True)  # Nothing else checks that it is UTF-8.
            yield from enumerate(texts.cast(pyarrow.large_binary()).to_pylist(), done + 1)
            done += len(texts)
    except (pyarrow.ArrowException, OSError) as error:
        raise Invalid(f"It cannot be read as Parquet: {error}") from None


def _rows_at_a_time(metadata: Any) -> int:
    """About a block's worth."""
    size = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    return int(min(BLOCK_BYTES * metadata.num_rows // (size + 1) + 1, _MAX_ROWS_AT_A_TIME))
