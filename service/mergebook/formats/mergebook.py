"""Our own format: a whole definition as JSON, with the merge counts of a trained model."""

from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from mergebook.formats.parsing import Id, damaged, parse_json
from mergebook.kernels.arrays import Longs
from mergebook.kernels.layout import MISSING
from mergebook.tokenizer.configuration import Configuration
from mergebook.tokenizer.definition import FORMAT_VERSION, Definition, require_readable
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.stored_table import UNICODE_VERSION
from mergebook.tokenizer.table import MAX_MERGES, MAX_VOCAB_SIZE, Table
from mergebook.tokenizer.table_kinds import BPE, Unigram, WordPiece

_Rank = Annotated[int, Meta(ge=0, lt=MAX_MERGES)]
_Count = Annotated[int, Meta(ge=0, le=np.iinfo(np.int64).max)]


class _Header(Struct):
    format: str | None = None
    format_version: int | None = None
    unicode_version: str | None = None


class _File(Struct, forbid_unknown_fields=True):
    format: Literal["mergebook"]
    format_version: int
    unicode_version: str
    pipeline: Pipeline
    tokens: Annotated[list[bytes], Meta(max_length=MAX_VOCAB_SIZE)]  # By id, in base64. An empty one is a gap.
    byte_ids: list[Id | None]
    merges: Annotated[list[tuple[Id, Id, Id, _Rank]], Meta(max_length=MAX_MERGES)]  # Left, right, result, rank.
    merge_counts: list[_Count] | None = None
    configuration: Configuration = Configuration()
    kind: WordPiece | Unigram | None = None  # None is BPE.


def read(text: str) -> tuple[Definition, Longs | None]:
    header = parse_json(text, _Header)
    if header.format == "mergebook":
        require_readable(header.format_version, header.unicode_version)
    file = parse_json(text, _File)
    if file.kind and file.merges:
        raise damaged("`$.merges` must be empty in a model that has a `kind`.")
    tokens = file.tokens
    byte_ids = [MISSING if id_ is None else id_ for id_ in file.byte_ids]
    table = Table.from_tokens(dict(enumerate(tokens)), file.kind or file.merges, file.pipeline, byte_ids)
    prefix = file.pipeline.continuing_prefix.encode()
    for index, (left, right, result, _) in enumerate(file.merges):
        if max(left, right, result) >= len(tokens) or tokens[left] + tokens[right][len(prefix) :] != tokens[result]:
            raise damaged(f"At `$.merges[{index}]`, tokens {left} and {right} do not spell token {result}.")
    definition = Definition(table, file.configuration)
    if file.merge_counts is None:
        return definition, None
    if len(file.merge_counts) != len(file.merges):
        raise damaged("`$.merge_counts` must have one count for each merge.")
    return definition, np.array(file.merge_counts, np.int64)


def write(definition: Definition, merge_counts: Longs | None) -> bytes:
    table = definition.table
    file = _File(
        format="mergebook",
        format_version=FORMAT_VERSION,
        unicode_version=UNICODE_VERSION,
        pipeline=table.pipeline,
        tokens=table.token_list(),
        byte_ids=[None if id_ == MISSING else id_ for id_ in table.byte_ids.tolist()],
        merges=list(zip(*table.merges.T.tolist(), strict=True)) if isinstance(table.kind, BPE) else [],
        kind=None if isinstance(table.kind, BPE) else table.kind,
        merge_counts=None if merge_counts is None else merge_counts.tolist(),
        configuration=definition.configuration,
    )
    return msgspec.json.encode(file) + b"\n"
