"""Routes that turn text into tokens and back."""

from base64 import b64encode
from itertools import combinations, pairwise
from typing import Any

from flask import Blueprint

from mergebook.answers.comparison import Comparison, ModelCosts, ModelPair, SampleCost
from mergebook.answers.tokens import Chunked, Counted, Decoded, Encoded, Truncated
from mergebook.api.http.call import Call
from mergebook.api.http.ids import (
    binary_ids_reply,
    decoded_bytes_limit,
    describe_each,
    ids_from_binary,
    ids_from_json,
    json_ids_reply,
    limit_described,
)
from mergebook.api.http.replies import BINARY, Reply
from mergebook.api.http.routing import Access, route
from mergebook.api.http.texts import text_readers, texts_of
from mergebook.api.schemas import tokens as schemas
from mergebook.errors import Invalid, TooLarge
from mergebook.kernels.arrays import Ints
from mergebook.tokenizer import chunks
from mergebook.tokenizer.compare import Vocabulary, overlap
from mergebook.tokenizer.core import Batch
from mergebook.tokenizer.pairs import encode_pairs
from mergebook.tokenizer.readable import as_text, readable_forms
from mergebook.tokenizer.spans import encode_with_offsets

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
    """Turn a text, or a batch of texts, into ids.

    With `Accept: application/octet-stream` the answer is little-endian uint32 ids, and `X-Model-Id` names the model.
    For a batch, `X-Text-Count` counts come before the ids.
    """
    texts, binary, single = texts_of(body), call.wants_binary, body.texts is None
    if binary and (body.offsets or body.tokens or body.text_pair is not None):
        raise Invalid("A binary answer holds only ids. Leave out `offsets`, `tokens` and `text_pair`, or accept JSON.")
    model = call.model(body.model_id)
    model_id, spans, type_ids = model.record.model_id, None, None
    if body.text_pair is not None:
        seconds = _second_texts(body)
        batch, type_ids, spans = encode_pairs(
            model.tokenizer, texts, seconds, body.special, body.add_template, body.offsets
        )
        texts = [*texts, *seconds]
    elif body.offsets:
        batch, spans = encode_with_offsets(model.tokenizer, texts, body.offsets, body.special, body.add_template)
    else:
        batch = model.tokenizer.encode_batch(texts, body.special, body.add_template)
    if body.offsets:
        limit_described(batch.ids)
    call.tokens = len(batch.ids)
    if binary:
        return binary_ids_reply(model_id, batch.ids, None if single else batch.counts())
    more: dict[str, Any] = {"count": call.tokens} if single else {"counts": batch.counts()}
    if type_ids is not None:
        more["type_ids"] = type_ids if single else Batch(type_ids, batch.ends).rows()
    if body.tokens:
        forms = describe_each(model.tokenizer.table, texts, batch.ids, readable_forms)
        more["tokens"] = forms if single else [forms[start:end] for start, end in pairwise([0, *batch.ends.tolist()])]
    return json_ids_reply(model_id, batch, not single, spans, more)


def _second_texts(body: schemas.CountRequest) -> list[str]:
    if isinstance(body.text_pair, str) and body.texts is None:
        return [body.text_pair]
    if isinstance(body.text_pair, list) and body.texts is not None:
        return body.text_pair
    raise Invalid("`text_pair` must be one text to go with `text`, or a list to go with `texts`.")


@route(
    blueprint,
    "POST",
    "/count",
    access=Access.READ,
    returns=Counted,
    other_bodies=text_readers(schemas.CountQuery, schemas.CountRequest),
    options=schemas.CountQuery,
)
def count(call: Call, body: schemas.CountRequest) -> dict[str, Any]:
    """Count the tokens of a text, or of each text in a batch."""
    texts, model = texts_of(body), call.model(body.model_id)
    if body.text_pair is None:
        batch = model.tokenizer.encode_batch(texts, body.special, body.add_template)
    else:
        batch = encode_pairs(model.tokenizer, texts, _second_texts(body), body.special, body.add_template).batch
    call.tokens = len(batch.ids)
    if body.texts is None:
        return {"model_id": model.record.model_id, "count": len(batch.ids)}
    return {"model_id": model.record.model_id, "counts": batch.counts()}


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
    model = call.model(options.model_id)
    model_id, call.tokens = model.record.model_id, len(ids.ids if isinstance(ids, Batch) else ids)
    limit = decoded_bytes_limit(call)
    if isinstance(ids, Batch) and call.wants_binary:
        raise Invalid("A binary answer holds one text. Send one list of ids, or accept JSON.")
    if isinstance(body, tuple) or body.previous_ids == schemas.NULL:
        rows = model.tokenizer.decode_batch(_as_batch(ids), options.skip_special, limit)
    else:
        previous = _as_batch(ids_from_json(body.previous_ids, "previous_ids"))
        limit = decoded_bytes_limit(call, len(previous.ids))
        rows = model.tokenizer.decoder.decode_after(previous, _as_batch(ids), options.skip_special, limit)
    if isinstance(ids, Batch):
        if options.errors == "base64":
            return Decoded(model_id=model_id, bytes=[b64encode(row).decode() for row in rows])
        texts = [as_text(row, options.errors, number) for number, row in enumerate(rows)]
        lossy = any(lossy for _, lossy in texts)
        return Decoded(model_id=model_id, texts=[text for text, _ in texts], lossy=lossy)
    [data] = rows
    if call.wants_binary:
        return Reply(data, BINARY, headers=[("X-Model-Id", model_id)])
    if options.errors == "base64":
        return Decoded(model_id=model_id, bytes=b64encode(data).decode())
    text, lossy = as_text(data, options.errors)
    return Decoded(model_id=model_id, text=text, lossy=lossy)


def _as_batch(ids: Ints | Batch) -> Batch:
    return ids if isinstance(ids, Batch) else Batch.of_one(ids)


@route(blueprint, "POST", "/truncate", access=Access.READ, returns=Truncated)
def truncate(call: Call, body: schemas.TruncateRequest) -> Truncated:
    """Cut a text to a number of tokens, without cutting a character."""
    model = call.model(body.model_id)
    kept = chunks.truncate(model.tokenizer, body.text, body.max_tokens, body.keep)
    call.tokens = kept.count
    return Truncated(model.record.model_id, kept.text, kept.count, len(kept.text) < len(body.text))


@route(blueprint, "POST", "/chunk", access=Access.READ, returns=Chunked)
def chunk(call: Call, body: schemas.ChunkRequest) -> Chunked:
    """Cut a text into slices that each fit a number of tokens.

    A slice ends at a paragraph, sentence or word end when one is near.
    """
    model = call.model(body.model_id)
    max_chars = schemas.MAX_CHUNK_GROWTH * len(body.text) + schemas.FREE_CHUNK_CHARS
    max_chars = min(max_chars, 2 * call.settings.max_body_bytes)
    slices = chunks.chunk(model.tokenizer, body.text, body.max_tokens, body.overlap, max_chars)
    call.tokens = sum(part.count for part in slices)
    return Chunked(model.record.model_id, slices)


@route(blueprint, "POST", "/compare", access=Access.READ, returns=Comparison)
def compare(call: Call, body: schemas.CompareRequest) -> Comparison:
    """Compare models: what sample texts cost with each, and how their vocabularies overlap."""
    texts = list(body.samples.values())
    sizes = [len(text.encode()) for text in texts]
    _limit_comparison(call, body.model_ids, sum(sizes))
    models, vocabularies = [], []
    for model_id in body.model_ids:
        model = call.model(model_id)
        table, counts = model.tokenizer.table, model.tokenizer.encode_batch(texts).counts().tolist()
        call.tokens += sum(counts)
        costs = {
            label: SampleCost(tokens, round(size / max(tokens, 1), 4))
            for label, size, tokens in zip(body.samples, sizes, counts, strict=True)
        }
        models.append(ModelCosts(model.record.model_id, table.vocab_size, costs))
        if len(body.model_ids) > 1:
            vocabularies.append((model.record.model_id, Vocabulary(table)))
    pairs = [
        ModelPair([first_id, second_id], *overlap(first, second))
        for (first_id, first), (second_id, second) in combinations(vocabularies, 2)
    ]
    return Comparison(models, pairs)


def _limit_comparison(call: Call, model_ids: list[str], sample_bytes: int) -> None:
    if sample_bytes * len(model_ids) > call.settings.max_body_bytes:
        most = call.settings.max_body_bytes // len(model_ids)
        raise TooLarge(f"For {len(model_ids)} models the samples may total {most} bytes. Send shorter ones.")
    if sum(call.record(model_id).vocab_size for model_id in model_ids) > schemas.MAX_COMPARED_IDS:
        raise TooLarge(f"The models have more than {schemas.MAX_COMPARED_IDS} ids together. Compare fewer at a time.")
