"""The tokens that merging starts from: bytes, the characters of the corpus, or a base with what it lacks of these."""

import sys

import numpy as np

from mergebook.kernels.arrays import as_array
from mergebook.kernels.layout import MISSING
from mergebook.kernels.training.count import count_characters
from mergebook.tokenizer.table import Table
from mergebook.training.pipelines import space_of
from mergebook.training.tally import Tally

_CONTROLS = [bytes([byte]) for byte in range(0x20)]


def with_alphabet(table: Table, tally: Tally, coverage: float, special_tokens: list[str]) -> Table:
    """`table`, with a new id for each symbol of the corpus that it needs and lacks."""
    byte_ids = table.byte_ids.copy()
    if table.pipeline.symbols == "bytes":
        lacking = [byte for byte in np.flatnonzero(byte_ids == MISSING).tolist() if byte in tally.text]
        byte_ids[lacking] = table.vocab_size + np.arange(len(lacking))
        new = [bytes([byte]) for byte in lacking]
    else:
        new = _lacking_characters(table, tally, coverage, special_tokens)
    if not new:
        return table
    tokens = table.tokens() | dict(enumerate(new, table.vocab_size))
    return Table.from_tokens(tokens, table.merges, table.pipeline, byte_ids.tolist())


def _lacking_characters(table: Table, tally: Tally, coverage: float, special_tokens: list[str]) -> list[bytes]:
    fallback_ids = set(table.byte_ids.tolist())
    unwanted = {token for id_, token in table.tokens().items() if id_ not in fallback_ids}
    unwanted |= {text.encode() for text in special_tokens if text != " "}
    if MISSING in fallback_ids:
        coverage = 1  # Nothing else can spell a rare character.
    elif table.merge_count:
        unwanted.update(_CONTROLS)  # Llama 2 knows a line end by its byte, and must not be given another id for it.
    else:
        unwanted.add(b"\0")  # sentencepiece refuses a model that has this piece.
    characters = dict.fromkeys([*_commonest_characters(tally, coverage), space_of(table.pipeline)])
    return [token for token in map(str.encode, characters) if token not in unwanted]


def _commonest_characters(tally: Tally, coverage: float) -> list[str]:
    """The fewest that make up `coverage` of the corpus: the commonest first, and equals by code point."""
    counts = np.zeros(sys.maxunicode + 1, np.int64)
    count_characters(as_array(tally.text), tally.ends, tally.counts, counts)
    codes = np.flatnonzero(counts)
    codes = codes[np.argsort(-counts[codes], kind="stable")]
    covered_before = counts[codes].cumsum() - counts[codes]
    return list(map(chr, codes[covered_before < coverage * counts.sum()].tolist()))
