"""A column of a CSV or TSV file with a header, quoted as spreadsheets quote. An empty cell is a null."""

import importlib.util
import re
from collections.abc import Iterator
from io import StringIO
from itertools import chain
from typing import Any

from mergebook.errors import Invalid
from mergebook.training.corpus.documents import Row
from mergebook.training.corpus.lines import whole_lines
from mergebook.training.corpus.source import Source

MAX_ROW_BYTES = 32 << 20  # The parser takes four bytes for each character.
_MAX_HEADER_CHARS = 1 << 20  # That are searched for the separator.
_SEPARATORS = {"csv": ",;\t|", "tsv": "\t,;|"}  # Where a comma is the decimal mark, a spreadsheet's CSV has semicolons.
_NO_HEADER = re.compile(r"\s*|sep=.\s*")  # The latter is a hint for Excel.


def _own_parser() -> Any:
    """A second instance of the module behind `csv`, because its limit on a cell would change for the whole program."""
    spec: Any = importlib.util.find_spec("_csv")
    parser: Any = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(parser)
    parser.field_size_limit(MAX_ROW_BYTES)
    return parser


_parser = _own_parser()


def read_table(source: Source) -> Iterator[Row]:
    blocks = whole_lines(source.utf8_blocks(), MAX_ROW_BYTES)
    lines = chain.from_iterable(StringIO(block.decode(), newline="") for _, block in blocks)
    skipped = 0
    while (header := next(lines, None)) is not None and _NO_HEADER.fullmatch(header):
        skipped += 1
    if header is None:
        return
    separator = _separator(header, source)
    # As in `id, text`. Where the header has none, a space that opens a cell belongs to its text.
    is_spaced = separator in header and header.count(separator) == header.count(f"{separator} ")
    reader = _parser.reader(chain([header], lines), delimiter=separator, skipinitialspace=is_spaced, strict=True)
    line = skipped + 1
    try:
        names = next(reader)
        column, line = _column(names, source.text_field), skipped + reader.line_num + 1
        for cells in reader:
            if len(names) == len(cells) == 1 or any(map(str.strip, cells)):
                if len(cells) < len(names) or any(cells[len(names) :]):
                    raise _bad_row(line, f"it has {len(cells)} cells, and the header {len(names)}")
                yield line, cells[column].encode() or None
            line = skipped + reader.line_num + 1
    except _parser.Error as error:
        raise _bad_row(line, str(error)) from None


def _separator(header: str, source: Source) -> str:
    """The one that sets the column of the text apart or, for the message that lists them, the most columns."""

    def fit(separator: str) -> tuple[bool, int]:
        names = next(_parser.reader([header[:_MAX_HEADER_CHARS]], delimiter=separator, skipinitialspace=True))
        return (True, 0) if _named(names, source.text_field) else (False, len(names))

    return max(_SEPARATORS[source.format], key=fit)


def _column(names: list[str], text_field: str | None) -> int:
    columns = _named(names, text_field)
    if len(columns) > 1:
        raise Invalid(f"Several columns are named `{text_field}`. Rename all but one.")
    if not columns:
        raise no_column(names, text_field)
    return columns[0]


def _named(names: list[str], text_field: str | None) -> list[int]:
    """The columns of that name or, with none, those that differ from it only in case and surrounding space."""
    exact = [column for column, name in enumerate(names) if name == text_field]
    loose = text_field and text_field.casefold()
    return exact or [column for column, name in enumerate(names) if name.strip().casefold() == loose]


def no_column(names: list[str], text_field: str | None) -> Invalid:
    cause = "It is a table" if text_field is None else f"It has no column `{text_field}`"
    listed = ", ".join(f"`{name[:50]}`" for name in names[:50])
    return Invalid(f"{cause}. Name the column of the text in `text_field`. Its header has: {listed}.", "missing_field")


def _bad_row(line: int, fault: str) -> Invalid:
    cure = 'Put a cell that holds a separator, a quote or a line end in quotes, and write each quote in it as "".'
    return Invalid(f"The row on line {line} cannot be read: {fault}. {cure}", "bad_line")
