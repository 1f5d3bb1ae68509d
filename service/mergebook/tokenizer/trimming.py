"""The offset rule of models such as RoBERTa, by which a token's span leaves out the spaces at its ends."""

import numpy as np

from mergebook.cancellation import checkpoint
from mergebook.kernels.arrays import Ints, as_array
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.configuration import OffsetRule
from mergebook.tokenizer.table import Table


def spaces_at_ends(table: Table, ids: Ints, text: bytes, byte_spans: Ints, in_bytes: bool) -> Ints:
    """For each token, how much whitespace opens it and how much closes it, in bytes or in characters."""
    spaces = np.zeros((len(ids), 2), np.int32)
    if table.pipeline.symbols == "bytes":
        ends, lengths = table.token_ends[ids], table.token_lengths[ids]
        spaces[:, 0] = _space_runs(table, ends - lengths, 1, lengths)
        spaces[:, 1] = _space_runs(table, ends - 1, -1, lengths)
    # For an added token, any whitespace counts, also what it took from around it.
    added = [t.id for t in table.pipeline.added_tokens if t.lstrip or t.rstrip or t.text != t.text.strip()]
    for index in np.flatnonzero(np.isin(ids, added)).tolist():
        checkpoint()
        found = text[byte_spans[index, 0] : byte_spans[index, 1]].decode(errors="ignore")
        ends_of_token = found.removesuffix(found.lstrip()), found.removeprefix(found.rstrip())
        spaces[index] = [len(end.encode() if in_bytes else end) for end in ends_of_token]
    return spaces


def trim(spans: Ints, spaces: Ints, batch: Batch, rule: OffsetRule) -> None:
    """In place. Each span counts from the start of its own text."""
    starts, ends, leading, trailing = *spans.T, *spaces.T
    if rule == "trim_but_prefix":
        opens_text = starts == 0
        opens_text[(batch.ends - batch.counts())[batch.counts() > 0]] = True
        leading[opens_text & (leading == 1)] = 0
    np.minimum(starts + leading, ends, out=starts)
    np.maximum(ends - trailing * (ends >= trailing), starts, out=ends)


def _space_runs(table: Table, origins: Ints, step: int, lengths: Ints) -> Ints:
    """How many spaces each token has from its origin in `token_bytes` on, going forward or back."""
    token_bytes, runs = as_array(table.token_bytes), np.zeros(len(origins), np.int32)
    growing = np.arange(len(origins))
    while len(growing):
        growing = growing[token_bytes[origins[growing] + step * runs[growing]] == ord(" ")]
        runs[growing] += 1
        growing = growing[runs[growing] < lengths[growing]]
    return runs
