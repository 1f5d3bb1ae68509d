"""`mergebook.train`: the server's trainer, in this process."""

import os
from collections.abc import Iterable, Mapping, Sequence

from mergebook.errors import Invalid
from mergebook.files import Files, expand_paths
from mergebook.library.arguments import each_text
from mergebook.library.loading import load
from mergebook.library.tallies import count_files
from mergebook.library.tokenizer import Tokenizer
from mergebook.training import trainer
from mergebook.training.corpus.counting import count_texts
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.local import Reading
from mergebook.training.corpus.naming import Format
from mergebook.training.options import TrainOptions
from mergebook.training.weights import TextWeights
from mergebook.validation import checked


def train(
    files: Files | None = None,
    *,
    texts: Iterable[str] | None = None,
    base: Tokenizer | str | os.PathLike[str] | None = None,
    format: Format | None = None,
    text_field: str | None = None,
    charset: str | None = None,
    weights: Mapping[str, int] | Sequence[int] | None = None,
    **options: object,
) -> Tokenizer:
    """Trains on files, folders and globs, or else on `texts`, which may be a generator. It needs no server.

    `options`, such as `vocab_size`, are those of /train, and give the same model. `base` is a tokenizer to extend,
    or what `load` takes. `weights` are by pattern for `files`, and a list for `texts`.
    """
    order = checked(TrainOptions, **options)
    extended = None if base is None else (base if isinstance(base, Tokenizer) else load(base))._definition
    pipeline = trainer.corpus_pipeline(order, extended)
    limits = Limits(sample_bytes=order.sample_bytes)
    if files is not None and texts is None:
        tally = count_files(expand_paths(files), weights, Reading(format, text_field, charset), pipeline, limits)
    elif files is None and texts is not None:
        by_text = checked(TextWeights, weights=weights).weights
        tally = count_texts(each_text([texts] if isinstance(texts, str) else texts), pipeline, limits, by_text)
    else:
        raise Invalid("Give either `files` or `texts`.")
    trained = trainer.train(tally, order, extended)
    return Tokenizer(trained, merge_counts=trained.merge_counts)
