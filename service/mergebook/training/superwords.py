"""The second stage of a training with superwords: merges that cross the spaces between words."""

import dataclasses
from collections.abc import Set

import numpy as np
from msgspec.structs import replace

from mergebook.kernels.training.learner import Criteria
from mergebook.training.corpus.blocks import Blocks
from mergebook.training.corpus.counting import count_blocks
from mergebook.training.corpus.limits import Limits
from mergebook.training.learning import Learnt, Progress, learn
from mergebook.training.pipelines import superword_pattern
from mergebook.training.tally import Tally

MAX_SUPERWORD_BYTES = 64  # Longer ones would be boilerplate that a language model sees too seldom to learn.


def add_superwords(
    subwords: Learnt,
    tally: Tally,
    wanted: int,
    digits: int | None,
    criteria: Criteria,
    taken: Set[bytes],
    report: Progress,
) -> Learnt:
    """Go on under a coarser pattern, on the tally's sample. Its counts are scaled up to the whole corpus."""
    splits = (superword_pattern(digits),)
    table = dataclasses.replace(subwords.table, pipeline=replace(subwords.table.pipeline, splits=splits))
    pipeline, limits = replace(tally.pipeline, splits=splits), Limits()
    sample = count_blocks(Blocks(pipeline, limits).of_texts(tally.sample or ()), pipeline, limits)

    criteria = criteria._replace(max_token_bytes=min(criteria.max_token_bytes, MAX_SUPERWORD_BYTES))
    learnt = learn(table, sample, wanted, criteria, taken, report)
    scale = tally.size / max(sample.size, 1)
    counts = np.rint(learnt.counts * scale).astype(np.int64)
    return learnt._replace(counts=np.concatenate((subwords.counts, counts)), tokens=round(learnt.tokens * scale))
