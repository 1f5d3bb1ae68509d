"""A column of a CSV or TSV file with a header. An empty cell is a null."""

import importlib.util
import re
from collections.abc import Iterator
from io import StringIO
from itertools import chain
from typing import Any

from mergebook.errors import Invalid
from mergebook.training.corpus.documents import Row
from mergebook.training.corpus.lines import whole_lines
from mergebook.training.corpus.naming import MEDIA_TYPES
from mergebook.training.corpus.source import Source

MAX_ROW_BYTES = 32 << 20  # The parser takes four bytes for each character.
_SEARCHED_CHARS = 1 << 20  # For the separator, or for how cells are quoted.
# Where a comma is the decimal mark, a spreadsheet's CSV has semicolons.
_SEPARATORS = {"csv": ",;\t|", "tsv": "\t,;|", "unquoted-tsv": "\t"}
_DOUBLED_QUOTE = re.compile(r'(?:^|\t)"[^"]*""')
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
    lines: Iterator[str] = chain.from_iterable(StringIO(block.decode(), newline="") for _, block in blocks)
    skipped = 0
    while (header := next(lines, None)) is not None and _NO_HEADER.fullmatch(header):
        skipped += 1
    if header is None:
        return
    separator = _separator(header, source)
    # As in `id, text`. Where the header has none, a space that opens a cell belongs to its text.
    is_spaced = separator in header and header.count(separator) == header.count(f"{separator} ")
    lines = chain([header], lines)
    if source.format == "tsv" and separator == "\t" and '"' not in header:
        lines = _surely_quoted(lines, skipped + 1, header.count("\t"))
    quoting = _parser.QUOTE_NONE if source.format == "unquoted-tsv" else _parser.QUOTE_MINIMAL
    reader = _parser.reader(lines, delimiter=separator, skipinitialspace=is_spaced, quoting=quoting, strict=True)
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


def _surely_quoted(lines: Iterator[str], first_line: int, tabs: int) -> Iterator[str]:
    """Spreadsheets put some cells of a TSV file in quotes, while to other programs a quote is text like any other.

    So a cell that opens with one is refused, unless the lines from there on show the spreadsheets' way.
    """
    for number, line in enumerate(lines, first_line):
        if not (line.startswith('"') or '\t"' in line):
            yield line
            continue
        ahead, size = list[str](), 0
        for later in chain([line], lines):
            ahead.append(later)
            size += len(later)
            # Unquoted cells hold no tab or line end, so each line would have all its columns.
            has_all_columns = later.rstrip().count("\t") <= tabs <= later.count("\t") or later.isspace()
            if _DOUBLED_QUOTE.search(later) or not has_all_columns:
                yield from chain(ahead, lines)
                return
            if size > _SEARCHED_CHARS:
                break
        raise Invalid(
            f"On line {number} a cell opens with a quote, which may or may not be part of its text. If it is, give "
            f"`--format unquoted-tsv` or the type {MEDIA_TYPES['unquoted-tsv']}. If a spreadsheet or a CSV library "
            "wrote the file, give `--format csv`, or name it .csv.",
            "bad_line",
        )


def _separator(header: str, source: Source) -> str:
    """The one that sets the column of the text apart or, for the message that lists them, the most columns."""

    def fit(separator: str) -> tuple[bool, int]:
        names = next(_parser.reader([header[:_SEARCHED_CHARS]], delimiter=separator, skipinitialspace=True))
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
