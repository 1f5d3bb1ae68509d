"""The texts of a request, from whichever kind of body carries them."""

from collections.abc import Callable
from io import BytesIO
from itertools import islice

import msgspec

from mergebook.api.http.call import Call
from mergebook.api.http.long_text import LONG_BYTES, is_utf8
from mergebook.api.http.multipart import Form
from mergebook.api.http.replies import MULTIPART, TEXT
from mergebook.api.http.uploads import DOCUMENT_TYPES, body_source, form_sources
from mergebook.api.schemas.tokens import MAX_BATCH, ChunkRequest, CountQuery, CountRequest
from mergebook.api.schemas.training import TrainRequest
from mergebook.cancellation import reserve
from mergebook.errors import Invalid, TooLarge
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.reader import read_texts
from mergebook.training.corpus.source import known_charset, not_in_charset

_BYTES_PER_ROW = 128


def texts_of(request: CountRequest | ChunkRequest | TrainRequest) -> list[str]:
    text, texts = request.text, request.texts
    if text is not None and texts is None:
        return [text]
    if text is not None or texts is None:
        raise Invalid("Give either `text` or `texts`.")
    if not isinstance(request, TrainRequest) and len(texts) > MAX_BATCH:
        raise TooLarge(f"A batch has at most {MAX_BATCH} texts. Send them in several requests.")
    return texts


def text_readers(options: type[CountQuery], schema: type[CountRequest]) -> dict[str, Callable[[Call], CountRequest]]:
    """Readers that make a `schema` from a body that is not JSON, and the `options` in the query."""

    def read_text(call: Call) -> CountRequest:
        query = call.query(options)
        request = msgspec.convert(query, schema, from_attributes=True)
        data, charset = call.read_body(), known_charset(call.media_parameters.get("charset", query.charset))
        stays_bytes = len(data) >= LONG_BYTES and charset == "utf-8" and is_utf8(data)
        return msgspec.structs.replace(request, text=data if stays_bytes else _plain_text(data, charset))

    def read_corpus(call: Call) -> CountRequest:
        data = call.read_body()
        reserve(_BYTES_PER_ROW * (data.count(b"\n") or data.count(b"\r")))
        if call.media_type == MULTIPART:
            query, sources = form_sources(call, Form(BytesIO(data), call.media_parameters.get("boundary")), options)
        else:
            query = call.query(options)
            sources = iter([body_source(call, query, BytesIO(data))._replace(first_line=query.first_line)])
        limits = Limits(max_bytes=call.expansion_limit(len(data)), max_document_bytes=call.settings.max_body_bytes)
        request = msgspec.convert(query, schema, from_attributes=True)
        request.texts = list(islice(read_texts(sources, limits), MAX_BATCH + 1))
        return request

    return {TEXT: read_text} | dict.fromkeys([*DOCUMENT_TYPES, MULTIPART], read_corpus)


def _plain_text(data: bytes, charset: str) -> str:
    try:
        return data.decode(charset)
    except UnicodeDecodeError as error:
        raise not_in_charset(charset, error.start) from None
