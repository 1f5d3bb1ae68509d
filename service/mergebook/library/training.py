"""`mergebook.train`: the server's trainer, in this process."""

import os
from collections.abc import Iterable

from mergebook.errors import Invalid
from mergebook.files import Files, expand_paths
from mergebook.library.loading import load
from mergebook.library.tokenizer import Tokenizer, each_text
from mergebook.training import trainer
from mergebook.training.corpus.counting import count_sources, count_texts
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.local import Reading
from mergebook.training.corpus.naming import Format
from mergebook.training.options import TrainOptions, corpus_pipeline
from mergebook.validation import checked


def train(
    files: Files | None = None,
    *,
    texts: Iterable[str] | None = None,
    base: Tokenizer | str | os.PathLike[str] | None = None,
    format: Format | None = None,
    text_field: str | None = None,
    charset: str | None = None,
    **options: object,
) -> Tokenizer:
    """Trains on files, folders and globs, or else on `texts`, which may be a generator. It needs no server.

    `options`, such as `vocab_size`, are those of /train, and give the same model. `base` is a tokenizer to extend,
    or what `load` takes.
    """
    order = checked(TrainOptions, **options)
    extended = None if base is None else (base if isinstance(base, Tokenizer) else load(base))._definition.table
    pipeline = corpus_pipeline(order, extended)
    if files is not None and texts is None:
        tally = count_sources(Reading(format, text_field, charset).sources(expand_paths(files)), pipeline, Limits())
    elif files is None and texts is not None:
        tally = count_texts(each_text([texts] if isinstance(texts, str) else texts), pipeline, Limits())
    else:
        raise Invalid("Give either `files` or `texts`.")
    trained = trainer.train(tally, order, extended)
    return Tokenizer(trained, merge_counts=trained.merge_counts)
