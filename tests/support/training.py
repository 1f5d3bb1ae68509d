"""Training in process, in one call."""

from mergebook.training.corpus.counting import count_texts
from mergebook.training.corpus.limits import Limits
from mergebook.training.options import TrainOptions, corpus_pipeline
from mergebook.training.trainer import train


def trained(texts, base=None, **options):
    options = TrainOptions(**options)
    return train(count_texts(texts, corpus_pipeline(options, base), Limits()), options, base)


def merges_of(result):
    """(left, right, count) for each merge."""
    return [(*row[:2], count) for row, count in zip(result.table.merges.tolist(), result.merge_counts, strict=True)]
