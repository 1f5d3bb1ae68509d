"""Training in process, in one call."""

from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.table import Table
from mergebook.training.corpus.counting import count_texts
from mergebook.training.corpus.limits import Limits
from mergebook.training.options import TrainOptions
from mergebook.training.trainer import corpus_pipeline, train


def trained(texts, base=None, weights=None, **options):
    """`base` is a definition or a table."""
    options, base = TrainOptions(**options), Definition(base) if isinstance(base, Table) else base
    limits = Limits(sample_bytes=options.sample_bytes)
    return train(count_texts(texts, corpus_pipeline(options, base), limits, weights), options, base)


def merges_of(result):
    """(left, right, count) for each merge."""
    return [(*row[:2], count) for row, count in zip(result.table.merges.tolist(), result.merge_counts, strict=True)]
