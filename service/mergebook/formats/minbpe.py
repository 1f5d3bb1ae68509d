"""minbpe's .model files: a header, the pattern, the special tokens, then a merge on each line."""

from collections.abc import Iterator

import numpy as np
import regex

from mergebook.formats.parsing import damaged, id_on_line, inexact, numbered_lines, quoted
from mergebook.formats.ranks import merges_by_id, ordinary_tokens, require_plain_pipeline
from mergebook.kernels.layout import MAX_TOKEN_BYTES, RANK, RESULT
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.table import MAX_VOCAB_BYTES, MAX_VOCAB_SIZE, Table

HEADER = "minbpe v1"


def read(text: str) -> Table:
    lines = numbered_lines(text)
    filled = ((number, line) for number, line in lines if line)
    number, header = next(filled, (1, ""))
    if header != HEADER:
        raise damaged(f"In a minbpe file, line {number} must be {HEADER!r}, not {quoted(header)}.")
    pattern = _next(lines, "the pattern")[1]
    number, count = _next(filled, "the number of special tokens")
    special = {}
    for _ in range(id_on_line(count, number)):
        number, line = _next(filled, "its last special token")
        spelling, id_ = _two_fields(line, number, "a special token and its id")
        special[number] = AddedToken(spelling, id_on_line(id_, number))
    tokens, merges = _read_merges(filled)
    for number, token in special.items():
        if token.id in tokens:
            raise damaged(f"On line {number}, the special token has the id of a byte or a merge.")
    added = tuple(sorted(special.values(), key=lambda token: token.id))
    pipeline = Pipeline(added_tokens=added, splits=(pattern,) if pattern else ())
    return Table.from_tokens(tokens, merges, pipeline)


def write(table: Table) -> bytes:
    require_plain_pipeline(table, "minbpe")
    ids = np.concatenate([table.byte_ids, table.merges[:, RESULT]])
    in_order = np.array_equal(ids, np.arange(len(ordinary_tokens(table)))) and np.diff(table.merges[:, RANK]).all()
    if not in_order or (table.merges[:, :RESULT].max(axis=1) >= table.merges[:, RESULT]).any():
        raise inexact("minbpe", "its ids are not the 256 byte values followed by one for each merge, in order")
    if table.pipeline.whole_pieces and not np.array_equal(merges_by_id(table)[:, :RANK], table.merges[:, :RANK]):
        raise inexact("minbpe", "it takes pieces whole that its merges do not reach")
    pattern = "".join(table.pipeline.splits)
    if pattern != pattern.strip() or "\n" in pattern or "\r" in pattern or regex.compile(pattern).groups:
        raise inexact("minbpe", "its pattern has a capturing group, a line break, or whitespace at one end")
    for spelling in table.special_tokens:
        if spelling.split() != [spelling]:
            raise inexact("minbpe", f"its special token {quoted(spelling)} holds whitespace")
    # minbpe tries special tokens in the order of the file, and the longest must win.
    special = sorted(table.special_tokens.items(), key=lambda item: -len(item[0]))
    pairs = [*special, *table.merges[:, :RESULT].tolist()]
    return "".join([f"{HEADER}\n{pattern}\n{len(special)}\n", *(f"{a} {b}\n" for a, b in pairs)]).encode()


def _read_merges(lines: Iterator[tuple[int, str]]) -> tuple[dict[int, bytes], list[tuple[int, int, int, int]]]:
    tokens = {byte: bytes([byte]) for byte in range(256)}
    ranks: dict[tuple[int, int], int] = {}
    total = 0
    for number, line in lines:
        left, right = (id_on_line(field, number) for field in _two_fields(line, number, "two ids"))
        if max(left, right) >= len(tokens):
            raise damaged(f"On line {number}, id {max(left, right)} is used before a merge makes it.")
        if (left, right) in ranks:
            raise damaged(f"On line {number}, an earlier merge comes again.")
        token = tokens[left] + tokens[right]
        total += len(token)
        if len(token) > MAX_TOKEN_BYTES or total > MAX_VOCAB_BYTES or len(tokens) == MAX_VOCAB_SIZE:
            limits = f"{MAX_VOCAB_SIZE} tokens, of {MAX_TOKEN_BYTES} bytes each and {MAX_VOCAB_BYTES} in all"
            raise damaged(f"On line {number}, the vocabulary outgrows its limits: {limits}.")
        ranks[left, right] = len(ranks)
        tokens[len(tokens)] = token
    return tokens, [(left, right, 256 + rank, rank) for (left, right), rank in ranks.items()]


def _next(lines: Iterator[tuple[int, str]], expected: str) -> tuple[int, str]:
    if line := next(lines, None):
        return line
    raise damaged(f"The file ends before {expected}.")


def _two_fields(line: str, number: int, expected: str) -> list[str]:
    fields = line.split(maxsplit=2)
    if len(fields) != 2:
        raise damaged(f"In a minbpe file, line {number} must be {expected}, not {quoted(line)}.")
    return fields
