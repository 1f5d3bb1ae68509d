"""Looking inside a model, and comparing several."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mergebook.answers.comparison import Comparison
from mergebook.answers.vocabulary import Curve, MergePage, NewToken, NewTokenPage, TokenPage
from mergebook.client.bodies import Form
from mergebook.client.resource import PAGE_SIZE, Resource, every_page
from mergebook.errors import Invalid
from mergebook.files import Files, expand_paths, folders_among, listed
from mergebook.training.corpus.local import Reading
from mergebook.training.corpus.naming import Format


class Vocabulary(Resource):
    def tokens(self, model: str, search: str | None = None, *, offset: int = 0, limit: int = 100) -> TokenPage:
        """A page of tokens: first the one whose id is `search`, then those that hold it, shortest first."""
        return self._get(f"{self._path(model)}/tokens", TokenPage, q=search, offset=offset, limit=limit)

    def merges(
        self, model: str, search: str | None = None, *, offset: int = 0, limit: int = 1000, tokens: bool = False
    ) -> MergePage:
        """A page of merges, in the order in which they apply. `tokens` adds the readable form of each half."""
        return self._get(f"{self._path(model)}/merges", MergePage, q=search, offset=offset, limit=limit, tokens=tokens)

    def new_tokens(self, model: str, base: str | None = None) -> Iterator[NewToken]:
        """The tokens that extending added, each with the ids that `base`, by default the parent, has for it."""
        path = f"{self._path(self.model(model).model_id)}/new_tokens"
        return every_page(lambda at: self._get(path, NewTokenPage, base=base, offset=at, limit=PAGE_SIZE).tokens)

    def curve(self, model: str) -> Curve:
        """Bytes per token on the training corpus against vocabulary size, for choosing a size."""
        return self._get(f"{self._path(model)}/curve", Curve)

    def compare(
        self,
        models: Sequence[str],
        samples: Mapping[str, str] | None = None,
        *,
        on: Files | None = None,
        format: Format | None = None,
        **options: Any,
    ) -> Comparison:
        """What the labelled `samples`, or each file or folder of `on`, cost with each model; and how they overlap."""
        options["model_ids"] = list(models)
        if on is None:
            return self._call("POST", "/compare", Comparison, options | {"samples": samples or {}}, safe=True)
        if samples is not None:
            raise Invalid("Give either `on` or `samples`.")
        files = listed(on)
        options["folders"] = json.dumps(folders_among(files))
        form = Form(options, expand_paths(files), Reading(format, options.get("text_field")))
        return self._call("POST", "/compare", Comparison, form)
