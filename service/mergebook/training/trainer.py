"""From a tally to a model. docs/training.md specifies the result."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Longs
from mergebook.kernels.training.learner import Criteria
from mergebook.tokenizer.configuration import Configuration
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.steps import METASPACE
from mergebook.tokenizer.table import Table
from mergebook.training.alphabet import with_alphabet
from mergebook.training.learning import Learnt, Progress, learn
from mergebook.training.options import DEFAULT_COVERAGE, DEFAULT_PATTERN, TrainOptions
from mergebook.training.pipelines import SENTENCEPIECE_ROLES, counting_pipeline, model_pipeline
from mergebook.training.special_tokens import new_special_tokens, with_special_tokens
from mergebook.training.superwords import learn_with_superwords
from mergebook.training.tally import Tally


@dataclass(frozen=True, eq=False, kw_only=True)
class Trained(Definition):
    merge_counts: Longs  # For each of the table's merges; 0 for those of a base.
    summary: dict[str, Any]


def corpus_pipeline(options: TrainOptions, base: Definition | None = None) -> Pipeline:
    """Refuse all that can be refused without the corpus, and say how that must be counted."""
    pipeline = model_pipeline(options, base.table if base else None)
    if base:
        _merges_wanted(options, pipeline, base.table.vocab_size, "ids of the base")
    else:
        _merges_wanted(options, pipeline, len(pipeline.added_tokens) + 256, "ids to start from")
    if options.character_coverage and pipeline.symbols == "bytes":
        raise Invalid('`character_coverage` is only for `symbols` "characters". Set that, or leave it out.')
    if options.roles or options.add_bos or options.add_eos:
        start = base or _bare_model(options)
        with_special_tokens(start.table, start, options)
    return counting_pipeline(options, base.table if base else None)


def train(
    tally: Tally, options: TrainOptions, base: Definition | None = None, progress: Progress | None = None
) -> Trained:
    """An exception from `progress` cancels the training."""
    tally.require_counted_with(corpus_pipeline(options, base), needs_sample=options.superwords > 0)
    report = progress or (lambda share: None)
    start = base or _bare_model(options)
    special_tokens = new_special_tokens(options, start.table.pipeline)
    table = with_alphabet(start.table, tally, options.character_coverage or DEFAULT_COVERAGE, special_tokens)
    learnt = _learn_merges(table, tally, options, _taken_spellings(table, special_tokens), report)
    report(1.0)

    model = with_special_tokens(learnt.table, start, options)
    merge_counts = np.concatenate((np.zeros(len(table.merges), np.int64), learnt.counts))
    summary = _summary(learnt, tally, options, has_base=base is not None)
    return Trained(model.table, model.configuration, merge_counts=merge_counts, summary=summary)


def _bare_model(options: TrainOptions) -> Definition:
    """One that has learnt nothing: the pipeline's own tokens, and then the 256 bytes."""
    pipeline = model_pipeline(options, None)
    tokens = {len(pipeline.added_tokens) + byte: bytes([byte]) for byte in range(256)}
    roles: dict[str, str | None] = dict(SENTENCEPIECE_ROLES) if pipeline.symbols == "characters" else {}
    return Definition(Table.from_tokens(tokens, [], pipeline, list(tokens)), Configuration(roles=roles))


def _merges_wanted(options: TrainOptions, pipeline: Pipeline, ids: int, what_they_are: str) -> int:
    special = len(new_special_tokens(options, pipeline))
    least = ids + special
    if options.vocab_size < least:
        raise Invalid(
            f"`vocab_size` is {options.vocab_size}, but must be at least {least}: "
            f"{ids} {what_they_are}, and {special} for `special_tokens` and `reserved_tokens`."
        )
    return options.vocab_size - least


def _learn_merges(table: Table, tally: Tally, options: TrainOptions, taken: Set[bytes], report: Progress) -> Learnt:
    ids = "ids with this `character_coverage`" if table.pipeline.symbols == "characters" else "ids"
    wanted = _merges_wanted(options, table.pipeline, table.vocab_size, ids)
    criteria = Criteria(
        overlapping=options.pair_count == "overlapping",
        first_seen=options.tie_break == "first_seen",
        min_count=options.min_frequency,
        max_token_bytes=options.max_token_bytes,
    )
    if options.superwords:
        return learn_with_superwords(table, tally, wanted, criteria, taken, report, options)
    return learn(table, tally, wanted, criteria, taken, report)


def _taken_spellings(table: Table, special_tokens: list[str]) -> set[bytes]:
    """What no merge may spell, since a vocabulary file could not tell its token from another."""
    spellings = {*special_tokens, *(added.text for added in table.pipeline.added_tokens)}
    if table.pipeline.symbols == "characters":
        spellings |= {text.replace(METASPACE, " ") for text in spellings}
    return {text.encode() for text in spellings}


def _summary(learnt: Learnt, tally: Tally, options: TrainOptions, has_base: bool) -> dict[str, Any]:
    symbols = learnt.table.pipeline.symbols
    has_stock_pattern = symbols == "bytes" and not has_base and not options.regex
    return {
        "stop_reason": learnt.stop_reason,
        "documents": tally.documents,
        "skipped_rows": tally.skipped_rows,
        "bytes": tally.size,
        "distinct_pieces": len(tally.ends),
        "tokens": learnt.tokens,
        "bytes_per_token": round(tally.piece_total() / max(learnt.tokens, 1), 4),
        **{name: getattr(options, name) for name in TrainOptions.__struct_fields__},
        "symbols": symbols,
        "pattern": (options.pattern or DEFAULT_PATTERN) if has_stock_pattern else None,
        "normalize": list(options.normalizers),
        "character_coverage": (options.character_coverage or DEFAULT_COVERAGE) if symbols == "characters" else None,
    }
