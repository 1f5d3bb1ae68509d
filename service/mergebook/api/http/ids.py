"""Token ids on the wire: JSON and little-endian uint32."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np
import orjson

from mergebook.api.http import id_json
from mergebook.api.http.call import Call
from mergebook.api.http.replies import BINARY, BLOCK_BYTES, JSON, Reply, json_reply
from mergebook.api.schemas.tokens import (
    FREE_DECODED_BYTES,
    MAX_BATCH,
    MAX_BYTES_PER_CHAR,
    MAX_BYTES_PER_ID,
    MAX_DESCRIBED_TOKENS,
)
from mergebook.cancellation import reserve
from mergebook.errors import Malformed, TooLarge
from mergebook.kernels.arrays import Ints
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.decoder import unknown_id
from mergebook.tokenizer.table import Table

# For each token of an answer, beside its text: with offsets, and with a readable form as well.
_SPAN_BYTES, _DESCRIPTION_BYTES = 48, 128
_ESCAPED_BYTES = 12  # JSON takes up to six bytes for one of a token, and its buffer grows by doubling.


def ids_from_json(raw: msgspec.Raw, field: str = "ids") -> Ints | Batch:
    return id_json.from_json(memoryview(raw), MAX_BATCH, field)


def json_ids_reply(model_id: str, batch: Batch, nested: bool, spans: Ints | None, more: dict[str, Any]) -> Reply:
    """Put together here, because the lists can be tens of megabytes, and are then never copied whole."""
    parts: list[bytes | memoryview] = [
        b'{"model_id":',
        orjson.dumps(model_id),
        b',"ids":',
        id_json.to_json(*batch, nested),
    ]
    if spans is not None:
        parts += [b',"offsets":', id_json.to_json(spans, batch.ends, nested)]
    parts += [b",", json_reply(more).body[1:]]
    return _of_parts(parts)


def ids_from_binary(data: bytes) -> Ints:
    if len(data) % 4:
        raise Malformed(f"The body has {len(data)} bytes, which is not a whole number of 4-byte ids.")
    ids = np.frombuffer(data, "<i4").astype(np.int32)
    if len(ids) and ids.min() < 0:
        position = int(np.argmax(ids < 0))
        raise unknown_id(int(ids.view(np.uint32)[position]), position)
    return ids


def decoded_bytes_limit(call: Call, earlier_ids: int = 0) -> int:
    """How much text the `call.tokens` ids of a request may spell."""
    return min(FREE_DECODED_BYTES + MAX_BYTES_PER_ID * (call.tokens + earlier_ids), call.settings.max_body_bytes)


def limit_described(ids: Ints) -> None:
    if len(ids) > MAX_DESCRIBED_TOKENS:
        raise TooLarge(
            f"Offsets and readable tokens are given for at most {MAX_DESCRIBED_TOKENS} tokens, and this request has "
            f"{len(ids)}. Send less at a time, or ask for ids alone."
        )
    reserve(_SPAN_BYTES * len(ids))


def describe_each(
    table: Table, texts: Sequence[str], ids: Ints, describe: Callable[[Table, list[int]], dict[int, Any]]
) -> list[Any]:
    """`describe` sees each distinct id once. A template spells bytes that the `texts` do not have, hence the limit."""
    limit_described(ids)
    limit = FREE_DECODED_BYTES + MAX_BYTES_PER_CHAR * sum(map(len, texts))
    spelled = int(table.token_lengths[ids].sum())
    if spelled > limit:
        raise TooLarge(f"The tokens would spell more than {limit} bytes. Send fewer texts, or ask for ids alone.")
    reserve(_DESCRIPTION_BYTES * len(ids) + _ESCAPED_BYTES * spelled)
    descriptions = describe(table, np.unique(ids).tolist())
    return [descriptions[id_] for id_ in ids.tolist()]


def binary_ids_reply(model_id: str, ids: Ints, counts: Ints | None = None) -> Reply:
    """A batch's answer starts with the count for each text."""
    headers = [("X-Model-Id", model_id)]
    if counts is not None:
        headers.append(("X-Text-Count", str(len(counts))))
    arrays = [ids] if counts is None else [counts, ids]
    return _of_parts([np.ascontiguousarray(array, "<i4").view(np.uint8).data for array in arrays], BINARY, headers)


def _of_parts(
    parts: list[bytes | memoryview], media_type: str = JSON, headers: Sequence[tuple[str, str]] = ()
) -> Reply:
    if sum(map(len, parts)) <= BLOCK_BYTES:
        return Reply(b"".join(parts), media_type, 200, headers)
    return Reply(b"", media_type, 200, headers, parts)
