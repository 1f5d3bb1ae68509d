"""One stage of training: a table and the counted pieces of a corpus give a table with more merges."""

from collections.abc import Callable, Set
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Ints, Longs, as_array, ends_of
from mergebook.kernels.layout import MAX_TOKEN_BYTES, MISSING, RANK
from mergebook.kernels.training.learner import Criteria
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.table import MAX_VOCAB_BYTES, Table
from mergebook.tokenizer.table_kinds import BPE
from mergebook.training.merging import Merging, Rows
from mergebook.training.tally import Tally

Progress = Callable[[float], None]


class Learnt(NamedTuple):
    table: Table
    counts: Longs  # For each new merge.
    tokens: int  # How many the corpus now takes.
    stop_reason: Literal["vocab_size", "min_frequency", "no_pairs"]


def learn(start: Table, tally: Tally, wanted: int, criteria: Criteria, taken: Set[bytes], report: Progress) -> Learnt:
    """Add up to `wanted` merges. None makes a token that `start` has already, or one of `taken`.

    The quick way bets that no merge will be rarer than a guess, and that none will spell such a token. In the rare
    case that it loses, the careful way starts over. Both give the same merges whenever the bet holds.
    """
    rows, lengths = _rows(start, tally), _mergeable_lengths(start)
    taken = {*taken, *start.token_list()}

    merging = Merging(rows, lengths, wanted, criteria)
    guess = max(criteria.min_count, _likely_min_count(merging, rows, tally, wanted, criteria))
    merging.begin(guess)
    while len(merging.merges) < wanted and merging.advance(wanted):
        report(len(merging.merges) / wanted)
    new = _spelled(start, merging)

    guessed_too_high = len(new) < wanted and guess > criteria.min_count
    if guessed_too_high or not taken.isdisjoint(new):
        del merging  # Its memory is needed again.
        merging = Merging(rows, lengths, wanted, criteria)
        merging.begin(criteria.min_count)
        _merge_carefully(merging, wanted, start, taken, report)
        new = _spelled(start, merging)

    learnt = Learnt(
        table=_extended(start, new, merging.merges),
        counts=merging.merges[:, 2].copy(),
        tokens=rows.total - merging.replacements,
        stop_reason="vocab_size",
    )
    if len(new) == wanted:
        return learnt
    is_too_rare = criteria.min_count > 1 and merging.has_rare_pairs()
    return learnt._replace(stop_reason="min_frequency" if is_too_rare else "no_pairs")


def _rows(start: Table, tally: Tally) -> Rows:
    """The pieces as `start` encodes them."""
    if start.vocab_size == 256 and start.token_bytes == bytes(range(256)):
        return Rows(as_array(tally.text), tally.ends, tally.counts)
    batch = TokenizerCore(Definition(start)).encode_pieces(tally.text, tally.ends)
    return Rows(batch.ids, batch.ends, tally.counts)


def _mergeable_lengths(start: Table) -> Ints:
    """Each token's length. The bytes that stand in for a rare character are given one that no merge allows."""
    lengths = start.token_lengths.copy()
    if start.pipeline.symbols == "characters":
        lengths[start.byte_ids[start.byte_ids != MISSING]] = MAX_TOKEN_BYTES
    return lengths


def _likely_min_count(merging: Merging, rows: Rows, tally: Tally, wanted: int, criteria: Criteria) -> int:
    """A count that the last merge will very likely reach.

    A merge completes at most one piece, so until the end one of the `wanted` commonest short pieces holds a pair.
    Where pieces are long, the pairs say more: merges wear them down, but seldom by half.
    """
    can_be_token = (rows.lengths > 1) & (tally.lengths <= criteria.max_token_bytes)
    return max(_nth_highest(rows.counts[can_be_token], wanted), _nth_highest(merging.pair_counts, wanted) // 2)


def _nth_highest(counts: Longs, n: int) -> int:
    return int(np.partition(counts, -n)[-n]) if 0 < n <= len(counts) else 0


def _merge_carefully(merging: Merging, wanted: int, start: Table, taken: Set[bytes], report: Progress) -> None:
    """One merge at a time, passing over each pair that spells a token in `taken`."""
    tokens = start.token_list()
    while (done := len(merging.merges)) < wanted and (pair := merging.next_pair()):
        joined = tokens[pair[0]] + tokens[pair[1]]
        if joined in taken:
            merging.pass_over()
            continue
        merging.advance(done + 1)
        tokens.append(joined)
        if done % 256 == 0:
            report(done / wanted)


def _spelled(start: Table, merging: Merging) -> list[bytes]:
    """The tokens that the merges make."""
    if len(start.token_bytes) + merging.new_bytes > MAX_VOCAB_BYTES:
        raise Invalid(f"The tokens would total over {MAX_VOCAB_BYTES} bytes; lower `max_token_bytes`.")
    tokens = start.token_list()
    for left, right in zip(*merging.merges[:, :2].T.tolist(), strict=True):
        tokens.append(tokens[left] + tokens[right])
    return tokens[start.vocab_size :]


def _extended(start: Table, new: list[bytes], merges: Longs) -> Table:
    steps = np.arange(len(merges))
    first_rank = start.merges[:, RANK].max(initial=-1) + 1
    rows = np.column_stack((merges[:, :2], start.vocab_size + steps, first_rank + steps))
    return replace(
        start,
        token_bytes=start.token_bytes + b"".join(new),
        token_ends=np.concatenate((start.token_ends, len(start.token_bytes) + ends_of(new)), dtype=np.int32),
        kind=BPE(np.concatenate((start.merges, rows), dtype=np.int32)),
    )
