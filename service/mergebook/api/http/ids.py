"""Token ids as little-endian uint32, and the limits on what ids may spell."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mergebook.api.http.call import Call
from mergebook.api.http.replies import BINARY, Reply, reply_of_parts
from mergebook.cancellation import reserve
from mergebook.errors import Malformed, TooLarge
from mergebook.kernels.arrays import Ints
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.decoder import unknown_id
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.texts import Text, total_length

MAX_DESCRIBED_TOKENS = 1 << 24
# Ids may spell so many bytes, and so many more for each id or for each character of their texts.
_FREE_BYTES, _BYTES_PER_ID, _BYTES_PER_CHAR = 16 << 20, 256, 16
# Memory for each token of an answer, beside its text: with offsets, and with a readable form as well.
_SPAN_BYTES, _DESCRIPTION_BYTES = 24, 128
_ESCAPED_BYTES = 12  # JSON takes up to six bytes for one of a token, and its buffer grows by doubling.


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
    return min(_FREE_BYTES + _BYTES_PER_ID * (call.tokens + earlier_ids), call.settings.max_body_bytes)


def limit_described(ids: Ints) -> None:
    if len(ids) > MAX_DESCRIBED_TOKENS:
        raise TooLarge(
            f"Offsets and readable tokens are given for at most {MAX_DESCRIBED_TOKENS} tokens, and this request has "
            f"{len(ids)}. Send less at a time, or ask for ids alone."
        )
    reserve(_SPAN_BYTES * len(ids))


def describe_each(
    table: Table, texts: Sequence[Text], ids: Ints, describe: Callable[[Table, list[int]], dict[int, Any]]
) -> list[Any]:
    """`describe` sees each distinct id once. A template spells bytes that the `texts` do not have, hence the limit."""
    limit_described(ids)
    limit = _FREE_BYTES + _BYTES_PER_CHAR * total_length(texts)
    spelled = int(table.token_lengths[ids].sum())
    if spelled > limit:
        raise TooLarge(f"The tokens would spell more than {limit} bytes. Send fewer texts, or ask for ids alone.")
    reserve(_DESCRIPTION_BYTES * len(ids) + _ESCAPED_BYTES * spelled)
    descriptions = describe(table, np.unique(ids).tolist())
    return [descriptions[id_] for id_ in ids.tolist()]


def binary_ids_reply(model_id: str, batch: Batch, single: bool, unknown: int | None) -> Reply:
    """A batch's answer starts with the count for each text."""
    headers, arrays = [("X-Model-Id", model_id)], [batch.ids]
    if not single:
        headers.append(("X-Text-Count", str(len(batch.ends))))
        arrays.insert(0, batch.counts())
    if unknown is not None:
        headers.append(("X-Unknown-Count", str(unknown)))
    return reply_of_parts([np.ascontiguousarray(array, "<i4").view(np.uint8).data for array in arrays], BINARY, headers)
