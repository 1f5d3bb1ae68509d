"""The texts of a request, from whichever kind of body carries them."""

from codecs import BOM_UTF8
from collections.abc import Callable
from functools import partial

import msgspec

from mergebook.api.http.call import Call
from mergebook.api.http.replies import JSONL, TEXT
from mergebook.api.schemas.tokens import MAX_BATCH, CountQuery, CountRequest
from mergebook.api.schemas.training import TrainRequest
from mergebook.errors import Invalid, TooLarge
from mergebook.training.corpus.jsonl import documents_of
from mergebook.training.corpus.source import known_charset, not_in_charset


def texts_of(request: CountRequest | TrainRequest) -> list[str]:
    text, texts = request.text, request.texts
    if text is not None and texts is None:
        return [text]
    if text is not None or texts is None:
        raise Invalid("Give either `text` or `texts`.")
    if isinstance(request, CountRequest):
        _limit_batch(len(texts))
    return texts


def text_readers(options: type[CountQuery], schema: type[CountRequest]) -> dict[str, Callable[[Call], CountRequest]]:
    """Readers that make a `schema` from a text or JSONL body and the `options` in the query."""

    def read(call: Call, is_batch: bool) -> CountRequest:
        query = call.query(options)
        request = msgspec.convert(query, schema, from_attributes=True)
        if is_batch:
            request.texts = _jsonl_texts(call.read_body(), query)
        else:
            request.text = _plain_text(call.read_body(), known_charset(call.media_parameters.get("charset")))
        return request

    return {TEXT: partial(read, is_batch=False), JSONL: partial(read, is_batch=True)}


def _limit_batch(size: int) -> None:
    if size > MAX_BATCH:
        raise TooLarge(f"A batch has at most {MAX_BATCH} texts. Send them in several requests.")


def _plain_text(data: bytes, charset: str) -> str:
    try:
        return data.decode(charset)
    except UnicodeDecodeError as error:
        raise not_in_charset(charset, error.start) from None


def _jsonl_texts(data: bytes, query: CountQuery) -> list[str]:
    _limit_batch(data.count(b"\n"))
    return documents_of(data.removeprefix(BOM_UTF8), query.text_field, query.first_line)
