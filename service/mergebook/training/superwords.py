"""A training with superwords: subwords first, and then merges that cross the spaces between words."""

from collections.abc import Set

import numpy as np
from msgspec.structs import replace

from mergebook.kernels.training.learner import Criteria
from mergebook.tokenizer.table import Table
from mergebook.training.corpus.blocks import Blocks
from mergebook.training.corpus.counting import count_blocks
from mergebook.training.corpus.limits import Limits
from mergebook.training.learning import Learnt, Progress, learn
from mergebook.training.options import TrainOptions
from mergebook.training.tally import Tally

MAX_SUPERWORD_BYTES = 64  # Longer ones would be boilerplate that a language model sees too seldom to learn.


def learn_with_superwords(
    start: Table,
    tally: Tally,
    wanted: int,
    criteria: Criteria,
    taken: Set[bytes],
    report: Progress,
    options: TrainOptions,
) -> Learnt:
    """As `learn`. The second stage goes on under a coarser pattern, on the tally's sample, and scales its counts up."""
    first_merges = max(wanted - round(options.superwords * options.vocab_size), 0)
    subwords = learn(start, tally, first_merges, criteria, taken, lambda share: report(share / 3))

    # It cuts only at numbers. A group of digits takes the spaces and signs before it, but never a letter.
    splits = (rf"[^\p{{L}}\p{{N}}]*\p{{N}}{{1,{options.digits or 3}}}|\P{{N}}*\p{{L}}|\P{{N}}+",)
    table = subwords.table.with_pipeline(replace(subwords.table.pipeline, splits=splits))
    pipeline, limits = replace(tally.pipeline, splits=splits), Limits()
    sample = count_blocks(Blocks(pipeline, limits).of_texts(tally.sample or ()), pipeline, limits)
    criteria = criteria._replace(max_token_bytes=min(criteria.max_token_bytes, MAX_SUPERWORD_BYTES))
    rest = wanted - len(subwords.counts)
    learnt = learn(table, sample, rest, criteria, taken, lambda share: report((1 + 2 * share) / 3))

    scale = tally.size / max(sample.size, 1)
    counts = np.rint(learnt.counts * scale).astype(np.int64)
    return learnt._replace(counts=np.concatenate((subwords.counts, counts)), tokens=round(learnt.tokens * scale))
