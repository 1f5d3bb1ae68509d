"""Training in process, in one call."""

from service.bpe.options import TrainOptions, corpus_pipeline
from service.bpe.trainer import train
from service.corpus import Limits, count_texts


def trained(texts, base=None, **options):
    options = TrainOptions(**options)
    return train(count_texts(texts, corpus_pipeline(options, base), Limits()), options, base)


def merges_of(result):
    """(left, right, count) for each merge."""
    return [(*row[:2], count) for row, count in zip(result.table.merges.tolist(), result.merge_counts, strict=True)]
