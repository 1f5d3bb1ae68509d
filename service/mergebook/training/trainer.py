"""From a tally to a model. docs/training.md specifies the result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Bytes, Ints, Longs, as_array
from mergebook.kernels.layout import MISSING, RANK
from mergebook.kernels.training.learn import Rules
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import AddedToken
from mergebook.tokenizer.table import MAX_VOCAB_BYTES, Table
from mergebook.training.learning import Merging
from mergebook.training.options import DEFAULT_PATTERN, TrainOptions, corpus_pipeline, inherited_pipeline
from mergebook.training.tally import Tally

Progress = Callable[[float], None]


@dataclass(frozen=True, eq=False, kw_only=True)
class Trained(Definition):
    merge_counts: Longs  # For each of the table's merges; 0 for those of a base.
    summary: dict[str, Any]


def train(tally: Tally, options: TrainOptions, base: Table | None = None, progress: Progress | None = None) -> Trained:
    """An exception from `progress` cancels the training."""
    tally.require_pipeline(corpus_pipeline(options, base))
    report = progress or (lambda share: None)
    symbols: Bytes | Ints
    if base:
        start = _with_corpus_bytes(base, tally)
        wanted = options.merges_wanted(start)
        batch = TokenizerCore(Definition(start)).encode_pieces(tally.text, tally.ends)
        symbols, ends, floor = batch.ids, batch.ends, options.min_frequency
    else:
        bytes_only = {byte: bytes([byte]) for byte in range(256)}
        start = Table.from_tokens(bytes_only, [], inherited_pipeline(options.pattern, options.regex, None))
        wanted = options.merges_wanted(None)
        symbols, ends, floor = as_array(tally.text), tally.ends, _lowest_useful_count(tally, options, wanted)
    rules = Rules(
        options.pair_count == "overlapping", options.tie_break == "first_seen", floor, options.max_token_bytes
    )
    merging = Merging(symbols, ends, tally.counts, start.token_lengths, wanted, rules)

    if base:
        _merge_to_new_tokens(merging, wanted, start, report)
    else:
        while len(merging.merges) < wanted and merging.advance(wanted):
            report(len(merging.merges) / wanted)
    report(1.0)

    if len(merging.merges) == wanted:
        stop_reason = "vocab_size"
    else:
        stop_reason = "min_frequency" if options.min_frequency > 1 and merging.has_rare_pairs() else "no_pairs"
    tokens = int(np.diff(ends, prepend=0) @ tally.counts) - merging.replacements
    summary = {
        "stop_reason": stop_reason,
        "documents": tally.documents,
        "skipped_rows": tally.skipped_rows,
        "bytes": tally.size,
        "distinct_pieces": len(tally.ends),
        "tokens": tokens,
        "bytes_per_token": round(tally.piece_total() / max(tokens, 1), 4),
        **{name: getattr(options, name) for name in TrainOptions.__struct_fields__},
        "pattern": None if base or options.regex else options.pattern or DEFAULT_PATTERN,
    }
    table = _extended(start, merging.merges, options.new_special_tokens(base))
    merge_counts = np.concatenate((np.zeros(len(start.merges), np.int64), merging.merges[:, 2]))
    return Trained(table, merge_counts=merge_counts, summary=summary)


def _lowest_useful_count(tally: Tally, options: TrainOptions, wanted: int) -> int:
    """No merge will have a lower count than the `wanted`-th most frequent piece that can become a token.

    Each merge completes at most one piece, so until the end one of those pieces still holds a pair.
    """
    lengths = tally.lengths
    counts = tally.counts[(lengths > 1) & (lengths <= options.max_token_bytes)]
    if not 0 < wanted <= len(counts):
        return options.min_frequency
    return max(options.min_frequency, int(np.partition(counts, -wanted)[-wanted]))


def _with_corpus_bytes(base: Table, tally: Tally) -> Table:
    """The base, with a new id for each byte of the corpus that it cannot encode."""
    lacking = [byte for byte in np.flatnonzero(base.byte_ids == MISSING).tolist() if byte in tally.text]
    if not lacking:
        return base
    byte_ids = base.byte_ids.copy()
    byte_ids[lacking] = base.vocab_size + np.arange(len(lacking))
    tokens = base.tokens() | {int(byte_ids[byte]): bytes([byte]) for byte in lacking}
    return Table.from_tokens(tokens, base.merges, base.pipeline, byte_ids.tolist())


def _merge_to_new_tokens(merging: Merging, wanted: int, base: Table, report: Progress) -> None:
    """A base may hold tokens that its merges never reach. A pair that spells one is passed over: one id to a token."""
    tokens = base.tokens()
    known = set(tokens.values())
    while (done := len(merging.merges)) < wanted and (pair := merging.next_pair()):
        joined = tokens[pair[0]] + tokens[pair[1]]
        if joined in known:
            merging.pass_over()
            continue
        merging.advance(done + 1)
        tokens[base.vocab_size + done] = joined
        if done % 256 == 0:
            report(done / wanted)


def _extended(start: Table, learned: Longs, special_tokens: list[str]) -> Table:
    tokens, size = start.tokens(), len(start.token_bytes)
    for id_, (left, right) in enumerate(learned[:, :2].tolist(), start.vocab_size):
        tokens[id_] = tokens[left] + tokens[right]
        size += len(tokens[id_])
        if size > MAX_VOCAB_BYTES:
            raise Invalid(f"The tokens would total over {MAX_VOCAB_BYTES} bytes; lower `max_token_bytes`.")
    steps = np.arange(len(learned))
    first_rank = start.merges[:, RANK].max(initial=-1) + 1
    rows = np.column_stack((learned[:, :2], start.vocab_size + steps, first_rank + steps))
    added = (AddedToken(text, id_) for id_, text in enumerate(special_tokens, start.vocab_size + len(learned)))
    pipeline = replace(start.pipeline, added_tokens=(*start.pipeline.added_tokens, *added))
    return Table.from_tokens(
        tokens, np.concatenate((start.merges, rows), dtype=np.int32), pipeline, start.byte_ids.tolist()
    )
