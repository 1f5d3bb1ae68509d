"""`mergebook.compare`: what texts cost with several models, measured in this process."""

import os
from collections.abc import Iterable, Mapping

from mergebook.answers.comparison import Comparison
from mergebook.errors import Invalid
from mergebook.files import Files, expand_paths, folders_among, listed
from mergebook.library.arguments import each_text
from mergebook.library.loading import load
from mergebook.library.tokenizer import Tokenizer
from mergebook.tokenizer.texts import utf8
from mergebook.training import comparison
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.local import Reading
from mergebook.training.corpus.naming import Format

Model = Tokenizer | str | os.PathLike[str]


def compare(
    models: Model | Iterable[Model],
    on: Files | None = None,
    *,
    samples: Mapping[str, str] | None = None,
    curve: bool = True,
    format: Format | None = None,
    text_field: str | None = None,
    charset: str | None = None,
    url: str | None = None,
    key: str | None = None,
) -> Comparison:
    """Tokens, bytes per token and the share of the vocabulary used, for each model and each file or folder of `on`.

    Labelled `samples` may stand in for files. A model is a tokenizer, or what `load` takes, with `url` and `key`.
    """
    labelled: Iterable[comparison.Labelled]
    if on is not None and samples is None:
        files = listed(on)
        sources = Reading(format, text_field, charset).sources(expand_paths(files))
        labelled = comparison.labelled_files(sources, folders_among(files), Limits())
    elif on is None and samples is not None:
        labelled = [(label, utf8([text])) for label, text in zip(samples, each_text(samples.values()), strict=True)]
    else:
        raise Invalid("Give either `on` or `samples`.")
    named = []
    for model in [models] if isinstance(models, Tokenizer | str | os.PathLike) else models:
        tokenizer = model if isinstance(model, Tokenizer) else load(model, url=url, key=key)
        unregistered = model.fingerprint[:12] if isinstance(model, Tokenizer) else os.fspath(model)
        named.append((tokenizer.model_id or unregistered, tokenizer._core))
    return comparison.compare(named, labelled, curve)
