"""The texts of a request, from whichever kind of body carries them."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from io import BytesIO

import msgspec
import orjson

from mergebook.api.http.call import Call
from mergebook.api.http.multipart import Form
from mergebook.api.http.replies import MULTIPART, TEXT
from mergebook.api.http.uploads import DOCUMENT_TYPES, body_source, form_sources
from mergebook.api.schemas.tokens import MAX_BATCH, ChunkRequest, CountQuery, CountRequest
from mergebook.api.schemas.training import TrainRequest
from mergebook.cancellation import reserve
from mergebook.errors import Invalid, TooLarge
from mergebook.tokenizer.batch import Joiner
from mergebook.tokenizer.joined import Joined, Rows
from mergebook.tokenizer.texts import Text, decoded_slices
from mergebook.training.corpus.documents import Documents
from mergebook.training.corpus.reader import read_documents
from mergebook.training.corpus.source import known_charset, not_in_charset

_BYTES_PER_ROW = 128


def texts_of(request: CountRequest | ChunkRequest | TrainRequest) -> Sequence[Text]:
    text, texts = request.text, request.texts
    if text is not None and texts is None:
        return [text]
    if text is not None or texts is None:
        raise Invalid("Give either `text` or `texts`.")
    if not isinstance(request, TrainRequest):
        limit_batch(len(texts))
    return texts


def text_to_json(text: Text) -> bytes:
    if isinstance(text, str):
        return orjson.dumps(text)
    json = BytesIO()
    json.write(b'"')
    json.writelines(orjson.dumps(part)[1:-1] for part in decoded_slices(text))
    json.write(b'"')
    return json.getvalue()


def text_readers(options: type[CountQuery], schema: type[CountRequest]) -> dict[str, Callable[[Call], CountRequest]]:
    """Readers that make a `schema` from a body that is not JSON, and the `options` in the query."""

    def read_text(call: Call) -> CountRequest:
        query = call.query(options)
        text = _plain_text(call.read_body(), known_charset(call.media_parameters.get("charset", query.charset)))
        return msgspec.structs.replace(msgspec.convert(query, schema, from_attributes=True), text=text)

    def read_corpus(call: Call) -> CountRequest:
        data = call.read_body()
        reserve(_BYTES_PER_ROW * (data.count(b"\n") or data.count(b"\r")))
        if call.media_type == MULTIPART:
            query, sources = form_sources(call, Form(BytesIO(data), call.media_parameters.get("boundary")), options)
        else:
            query = call.query(options)
            sources = iter([body_source(call, query, BytesIO(data))._replace(first_line=query.first_line)])
        texts = _rows(read_documents(sources, call.limits_for(data)))
        return msgspec.structs.replace(msgspec.convert(query, schema, from_attributes=True), texts=texts)

    return {TEXT: read_text} | dict.fromkeys([*DOCUMENT_TYPES, MULTIPART], read_corpus)


def _plain_text(data: bytes, charset: str) -> Text:
    try:
        if charset != "utf-8":
            return data.decode(charset)
        deque(decoded_slices(data), 0)  # Only checks it.
    except UnicodeDecodeError as error:
        raise not_in_charset(charset, error.start) from None
    return data


def _rows(blocks: Iterable[tuple[str, Documents]]) -> Rows:
    text, ends, nulls = BytesIO(), Joiner(), list[int]()
    for _, documents in blocks:
        block = Joined.of(documents.texts)
        nulls += [ends.size + place for place in documents.nulls]
        ends.add(block.ends + text.tell())
        text.write(block.text)
        limit_batch(ends.size)
    return Rows(text.getvalue(), ends.result(), nulls)


def limit_batch(texts: int) -> None:
    if texts > MAX_BATCH:
        raise TooLarge(f"A batch has at most {MAX_BATCH} texts. Send them in several requests.")
