"""Text into tokens and back, on the server. `options` are the route's own fields."""

from collections.abc import Sequence

from mergebook.answers.tokens import Chunked, Counted, Decoded, Encoded, Truncated
from mergebook.client.resource import Resource


class Tokens(Resource):
    def encode(self, model: str, text: str | Sequence[str] | None = None, **options: object) -> Encoded:
        """The ids of a text, of each of several, or of `messages`."""
        return self._call("POST", "/encode", Encoded, {"model_id": model, **text_field(text), **options}, safe=True)

    def count(self, model: str, text: str | Sequence[str] | None = None, **options: object) -> Counted:
        """How many tokens a text has, each of several, or `messages`."""
        return self._call("POST", "/count", Counted, {"model_id": model, **text_field(text), **options}, safe=True)

    def decode(self, model: str, ids: Sequence[int] | Sequence[Sequence[int]], **options: object) -> Decoded:
        """The text of some ids, or of each of several lists."""
        return self._call("POST", "/decode", Decoded, {"model_id": model, "ids": ids, **options}, safe=True)

    def truncate(
        self, model: str, text: str | None = None, max_tokens: int | None = None, **options: object
    ) -> Truncated:
        """As much of a text, or of `messages`, as fits `max_tokens`."""
        fields = {"model_id": model, "text": text, "max_tokens": max_tokens, **options}
        return self._call("POST", "/truncate", Truncated, fields, safe=True)

    def chunk(self, model: str, text: str | Sequence[str], max_tokens: int | None = None, **options: object) -> Chunked:
        """A text, or each of several, in slices that each fit `max_tokens`."""
        fields = {"model_id": model, **text_field(text), "max_tokens": max_tokens, **options}
        return self._call("POST", "/chunk", Chunked, fields, safe=True)


def text_field(text: str | Sequence[str] | None) -> dict[str, object]:
    return {"text": text} if isinstance(text, str | None) else {"texts": list(text)}
