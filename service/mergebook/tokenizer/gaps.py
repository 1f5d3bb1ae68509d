"""Proves that a model encodes each stretch between two gaps as it would that stretch alone.

Then a long text can be prepared a part at a time, and a chunk's count can be read off the tokens of its text.
"""

import numpy as np

from mergebook.kernels.arrays import as_array
from mergebook.tokenizer.pipeline import Matching
from mergebook.tokenizer.prepare.character_steps import NAMES
from mergebook.tokenizer.prepare.preparer import Preparer, normalized_spellings
from mergebook.tokenizer.steps import Precompiled
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import Unigram


def matchings_that_part(table: Table, preparer: Preparer) -> tuple[Matching, ...]:
    """The ways of matching added tokens under which this holds, for a model that skips whitespace.

    Those that can refuse a text are left out, since the error has to name a place in the whole.
    """
    pipeline = table.pipeline
    spellings = [token.text.encode() for token in pipeline.added_tokens] + [*normalized_spellings(pipeline)]
    if pipeline.unknown_id is None or any(b" " in text or b"\n" in text for text in spellings):
        return ()
    if not (_keeps_gaps(table, preparer) and _has_exact_spans(table)):
        return ()
    stripping = [token for token in pipeline.added_tokens if token.lstrip or token.rstrip]
    if any(not token.special for token in stripping):
        return ("ignore",)
    return ("ignore", "text") if stripping else ("ignore", "text", "parse")


def _keeps_gaps(table: Table, preparer: Preparer) -> bool:
    match table.pipeline.normalizers:
        case [Precompiled(library="tokenizers")]:
            probes = (preparer.prepare([gap], "ignore").text for gap in (b" ", b"\n", b"\r\n"))
            return all(probe.isspace() for probe in probes)
        case normalizers:
            return all(normalizer in NAMES for normalizer in normalizers)


def _has_exact_spans(table: Table) -> bool:
    """Unless a lone space is a token, the space before a word can become part of an unknown token's width."""
    if not isinstance(table.kind, Unigram):
        return True
    ids = np.flatnonzero(~np.isnan(table.kind.score_array()))
    ids = ids[(table.token_lengths[ids] == 1) & (ids != table.pipeline.unknown_id)]
    return ord(" ") in as_array(table.token_bytes)[table.token_ends[ids] - 1]
