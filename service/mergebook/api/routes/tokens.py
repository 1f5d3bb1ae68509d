"""Routes that turn text into tokens and back."""

from base64 import b64encode
from collections.abc import Iterable
from io import BytesIO
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

import msgspec
from flask import Blueprint

from mergebook.answers.tokens import Chunk, Chunked, Counted, Decoded, Encoded, Truncated
from mergebook.api.http.call import Call
from mergebook.api.http.id_json import ids_from_json, to_json
from mergebook.api.http.ids import (
    binary_ids_reply,
    decoded_bytes_limit,
    describe_each,
    ids_from_binary,
    limit_described,
)
from mergebook.api.http.replies import BINARY, Reply, object_reply
from mergebook.api.http.routing import Access, route
from mergebook.api.http.texts import text_readers, text_to_json, texts_of
from mergebook.api.schemas import tokens as schemas
from mergebook.errors import Invalid
from mergebook.kernels.arrays import Ints
from mergebook.tokenizer import chunks
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.chat.request import Chat, chat_in
from mergebook.tokenizer.chat.truncation import truncate_chat
from mergebook.tokenizer.chunks.chunking import CHUNK_OVERHEAD
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.inputs import Encodings, Texts, encode_input
from mergebook.tokenizer.readable import as_text, readable_forms
from mergebook.tokenizer.texts import Text, total_length

# With an overlap, the chunks may total so many times the texts, and so many characters more.
_CHUNK_GROWTH, _FREE_CHUNK_CHARS = 16, 1 << 20

blueprint = Blueprint("tokens", __name__)


@route(
    blueprint,
    "POST",
    "/encode",
    access=Access.READ,
    returns=(Encoded, BINARY),
    other_bodies=text_readers(schemas.EncodeQuery, schemas.EncodeRequest),
    options=schemas.EncodeQuery,
)
def encode(call: Call, body: schemas.EncodeRequest) -> Reply:
    """Turn a text, a batch of texts or a chat into ids.

    With `Accept: application/octet-stream` the answer is little-endian uint32 ids, and `X-Model-Id` names the model.
    For a batch, `X-Text-Count` counts come before the ids. `X-Unknown-Count` stands for `unknown`.
    """
    given, binary, single = _input_of(body), call.wants_binary, body.texts is None
    wants_prompt = isinstance(given, Chat) and given.rendered
    if binary and (body.offsets or body.tokens or body.text_pair is not None or wants_prompt):
        raise Invalid("A binary answer holds only ids. Accept JSON for `offsets`, `tokens`, `text_pair` or `rendered`.")
    record, tokenizer = call.model(body.model_id)
    encoded = encode_input(tokenizer, given, body, body.offsets)
    batch, call.tokens = encoded.batch, len(encoded.batch.ids)
    if binary:
        return binary_ids_reply(record.model_id, batch, single, tokenizer.count_unknown(batch.ids))
    answer: dict[str, Any] = {"model_id": record.model_id, "ids": to_json(*batch, not single)}
    if encoded.spans is not None:
        limit_described(batch.ids)
        answer["offsets"] = to_json(encoded.spans, batch.ends, not single)
    answer |= _counts(tokenizer, given, encoded, single)
    if encoded.type_ids is not None:
        answer["type_ids"] = to_json(encoded.type_ids, batch.ends, not single)
    if body.tokens:
        forms = describe_each(tokenizer.table, encoded.texts, batch.ids, readable_forms)
        answer["tokens"] = forms if single else [forms[start:end] for start, end in pairwise([0, *batch.ends.tolist()])]
    return object_reply(answer)


def _input_of(body: schemas.CountRequest) -> Texts | Chat:
    if chat := chat_in(body):
        if (body.text, body.texts, body.text_pair) != (None, None, None):
            raise Invalid("Give `messages` or a text, not both.")
        return chat
    texts, seconds = texts_of(body), body.text_pair
    if seconds is not None and isinstance(seconds, Text) != (body.texts is None):
        raise Invalid("`text_pair` must be one text to go with `text`, or a list to go with `texts`.")
    return Texts(texts, [seconds] if isinstance(seconds, Text) else seconds)


def _counts(tokenizer: TokenizerCore, given: Texts | Chat, encoded: Encodings, single: bool) -> dict[str, Any]:
    """What /encode and /count both answer."""
    batch = encoded.batch
    answer: dict[str, Any] = {"count": len(batch.ids)} if single else {"counts": batch.counts()}
    if (unknown := tokenizer.count_unknown(batch.ids)) is not None:
        answer["unknown"] = unknown
    if isinstance(given, Chat) and given.rendered:
        answer["rendered"] = text_to_json(encoded.texts[0])
    return answer


@route(
    blueprint,
    "POST",
    "/count",
    access=Access.READ,
    returns=Counted,
    other_bodies=text_readers(schemas.CountQuery, schemas.CountRequest),
    options=schemas.CountQuery,
)
def count(call: Call, body: schemas.CountRequest) -> Reply:
    """Count the tokens of a text, of each text in a batch, or of a chat."""
    given = _input_of(body)
    record, tokenizer = call.model(body.model_id)
    encoded = encode_input(tokenizer, given, body)
    call.tokens = len(encoded.batch.ids)
    return object_reply({"model_id": record.model_id, **_counts(tokenizer, given, encoded, body.texts is None)})


def _read_binary_ids(call: Call) -> tuple[schemas.DecodeOptions, Ints]:
    return call.query(schemas.DecodeOptions), ids_from_binary(call.read_body())


@route(
    blueprint,
    "POST",
    "/decode",
    access=Access.READ,
    returns=(Decoded, BINARY),
    other_bodies={BINARY: _read_binary_ids},
    options=schemas.DecodeOptions,
)
def decode(call: Call, body: schemas.DecodeRequest | tuple[schemas.DecodeOptions, Ints]) -> Reply | Decoded:
    """Turn ids, or a list of lists of ids, into text.

    The body may also be little-endian uint32 ids. With `Accept: application/octet-stream` the answer for one list is
    its bytes, whether or not they are UTF-8.
    """
    options, ids = body if isinstance(body, tuple) else (body, ids_from_json(body.ids))
    model, single, batch = call.model(options.model_id), not isinstance(ids, Batch), _as_batch(ids)
    model_id, call.tokens = model.record.model_id, len(batch.ids)
    if call.wants_binary and not single:
        raise Invalid("A binary answer holds one text. Send one list of ids, or accept JSON.")
    if isinstance(body, tuple) or body.previous_ids == schemas.NULL:
        rows = model.tokenizer.decode_batch(batch, options.skip_special, decoded_bytes_limit(call))
    else:
        previous = _as_batch(ids_from_json(body.previous_ids, "previous_ids"))
        limit = decoded_bytes_limit(call, len(previous.ids))
        rows = model.tokenizer.decoder.decode_after(previous, batch, options.skip_special, limit)
    if call.wants_binary:
        return Reply(rows[0], BINARY, headers=[("X-Model-Id", model_id)])
    if options.errors == "base64":
        coded = [b64encode(row).decode() for row in rows]
        return Decoded(model_id=model_id, bytes=coded[0] if single else coded)
    read = [as_text(row, options.errors, None if single else number) for number, row in enumerate(rows)]
    texts, lossy = [text for text, _ in read], any(lossy for _, lossy in read)
    return Decoded(model_id=model_id, text=texts[0] if single else None, texts=None if single else texts, lossy=lossy)


def _as_batch(ids: Ints | Batch) -> Batch:
    return ids if isinstance(ids, Batch) else Batch.of_one(ids)


@route(blueprint, "POST", "/truncate", access=Access.READ, returns=Truncated)
def truncate(call: Call, body: schemas.TruncateRequest) -> Truncated | Reply:
    """Cut a text to a number of tokens without cutting a character, or drop a chat's oldest turns."""
    record, tokenizer = call.model(body.model_id)
    chat = chat_in(body)
    if chat and body.text is None:
        messages, encoded = truncate_chat(tokenizer, chat, body.special, chunks.max_tokens_of(tokenizer, body))
        call.tokens, truncated = len(encoded.ids), messages != chat.messages
        rendered = encoded.rendered if chat.rendered else None
        return Truncated(record.model_id, call.tokens, truncated, messages=messages, rendered=rendered)
    if chat or body.text is None:
        raise Invalid("Give either `text` or `messages`.", "missing_field")
    kept, call.tokens = chunks.truncate(tokenizer, body.text, body)
    answer = {"model_id": record.model_id, "count": call.tokens, "truncated": len(kept) < len(body.text)}
    return object_reply(answer | {"text": text_to_json(kept)})


@route(blueprint, "POST", "/chunk", access=Access.READ, returns=Chunked)
def chunk(call: Call, body: schemas.ChunkRequest) -> Reply:
    """Cut a text, or each of several, into slices that the model takes whole.

    A slice ends at a paragraph, sentence or word end when one is near, or where its `structure` suggests.
    """
    texts, model = texts_of(body), call.model(body.model_id)
    max_chars = _CHUNK_GROWTH * total_length(texts) + CHUNK_OVERHEAD * len(texts) + _FREE_CHUNK_CHARS
    rounds = chunks.chunk_rounds(model.tokenizer, texts, body, min(max_chars, 2 * call.settings.max_body_bytes))
    json, call.tokens = _chunks_to_json(rounds, nested=body.texts is not None)
    return object_reply({"model_id": model.record.model_id, "chunks": json})


def _chunks_to_json(rounds: Iterable[tuple[int, list[Chunk]]], nested: bool) -> tuple[bytes, int]:
    """Also gives their tokens. Each round is written as it comes, so that its texts never pile up as str."""
    json, tokens = BytesIO(), 0
    json.write(b"[" * nested)
    for number, rounds_of_text in groupby(rounds, itemgetter(0)):
        json.write(b",[" if number else b"[")
        for index, some in enumerate(some for _, some in rounds_of_text if some):
            tokens += sum(part.count for part in some)
            json.writelines((b"," if index else b"", msgspec.json.encode(some)[1:-1]))
        json.write(b"]")
    json.write(b"]" * nested)
    return json.getvalue(), tokens
