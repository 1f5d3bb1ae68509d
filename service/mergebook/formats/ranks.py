"""What tiktoken and minbpe share: a byte-level model with one pattern, special tokens and nothing else."""

import numpy as np

from mergebook.formats.dialects import covers_all_text
from mergebook.formats.parsing import inexact, quoted
from mergebook.kernels.arrays import Ints
from mergebook.tokenizer.models.ranked import merges_from_ranks
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import BPE


def ordinary_tokens(table: Table) -> dict[int, bytes]:
    added = {token.id for token in table.pipeline.added_tokens}
    return {id_: token for id_, token in table.tokens().items() if id_ not in added}


def merges_by_id(table: Table) -> Ints:
    """The merges that tiktoken makes if each id is a rank."""
    ranks = np.arange(table.vocab_size, dtype=np.int32)
    ranks[[token.id for token in table.pipeline.added_tokens]] = -1
    return merges_from_ranks(table.with_merges(table.merges[:0]), ranks)


def require_plain_pipeline(table: Table, format: str) -> None:
    pipeline = table.pipeline
    if not isinstance(table.kind, BPE):
        raise inexact(format, f"it is a {table.kind_name} model, not BPE")
    if pipeline.marks_words or pipeline.unknown_id is not None:
        raise inexact(format, "it marks where words start or end, or has an unknown token")
    if pipeline.symbols != "bytes":
        raise inexact(format, "it merges characters, not bytes")
    if pipeline.rewrites:
        raise inexact(format, "it normalizes text or adds a prefix space")
    if len(pipeline.splits) > 1 or pipeline.word_steps:
        raise inexact(format, "it chains several split patterns")
    if not all(map(covers_all_text, pipeline.splits)):
        raise inexact(format, f"its pattern may leave text unmatched, which {format} drops")
    merged = table.merged_ids()
    for token in pipeline.added_tokens:
        if not token.special or token.lstrip or token.rstrip or token.single_word or token.id in merged:
            raise inexact(format, f"its added token {quoted(token.text)} is more than a plain special token")
