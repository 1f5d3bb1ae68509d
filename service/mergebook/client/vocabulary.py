"""Looking inside a model."""

from mergebook.answers.vocabulary import Curve, MergePage, TokenPage
from mergebook.client.resource import Resource


class Vocabulary(Resource):
    def tokens(self, model: str, search: str | None = None, *, offset: int = 0, limit: int = 100) -> TokenPage:
        """A page of tokens: first the one whose id is `search`, then those that hold it, shortest first."""
        return self._get(f"{self._path(model)}/tokens", TokenPage, q=search, offset=offset, limit=limit)

    def merges(
        self, model: str, search: str | None = None, *, offset: int = 0, limit: int = 1000, tokens: bool = False
    ) -> MergePage:
        """A page of merges, in the order in which they apply. `tokens` adds the readable form of each half."""
        return self._get(f"{self._path(model)}/merges", MergePage, q=search, offset=offset, limit=limit, tokens=tokens)

    def curve(self, model: str) -> Curve:
        """Bytes per token on the training corpus against vocabulary size, for choosing a size."""
        return self._get(f"{self._path(model)}/curve", Curve)
