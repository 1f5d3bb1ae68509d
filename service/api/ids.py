"""Token ids on the wire: JSON and little-endian uint32."""

import msgspec
import numpy as np

from service.api.call import Call
from service.api.replies import BINARY, Reply, json_reply
from service.bpe.arrays import Ints
from service.bpe.tokenizer import Batch, as_ids
from service.errors import Invalid, Malformed, TooLarge
from service.schemas.tokens import FREE_DECODED_BYTES, MAX_BATCH, MAX_BYTES_PER_ID

_FLAT = msgspec.json.Decoder(list[int])
_NESTED = msgspec.json.Decoder(list[list[int]])


def ids_from_json(raw: msgspec.Raw) -> Ints | Batch:
    """Reads a list of ids, or a list of such lists. `raw` is known to be well-formed JSON."""
    data = bytes(raw)
    try:
        if data.find(b"[", 1) < 0:
            return as_ids(_FLAT.decode(data))
        if data.count(b"[") - 1 > MAX_BATCH:
            raise TooLarge(f"`ids` holds more than {MAX_BATCH} lists. Send them in several requests.")
        rows = _NESTED.decode(data)
    except msgspec.ValidationError as error:
        fault = str(error).replace("`$", "`$.ids")
        raise Invalid(f"{fault}. `ids` must be a list of integers, or a list of such lists.") from None
    try:
        ids = as_ids([id_ for row in rows for id_ in row])
    except Invalid:
        for number, row in enumerate(rows):
            try:
                as_ids(row)
            except Invalid as problem:
                raise Invalid(f"In list {number}: {problem.detail}", problem.code) from None
        raise
    return Batch(ids, np.fromiter(map(len, rows), np.int32, len(rows)).cumsum(dtype=np.int32))


def ids_from_binary(data: bytes) -> Ints:
    if len(data) % 4:
        raise Malformed(f"The body has {len(data)} bytes, which is not a whole number of 4-byte ids.")
    ids = np.frombuffer(data, "<i4").astype(np.int32)
    if len(ids) and ids.min() < 0:
        return as_ids(ids.view(np.uint32).tolist())  # Names the id as it was sent.
    return ids


def decoded_bytes_limit(call: Call) -> int:
    """How much text the `call.tokens` ids of a request may spell."""
    return min(FREE_DECODED_BYTES + MAX_BYTES_PER_ID * call.tokens, call.settings.max_body_bytes)


def json_ids_reply(model_id: str, ids: Ints) -> Reply:
    return json_reply({"model_id": model_id, "ids": ids, "count": len(ids)})


def binary_ids_reply(model_id: str, ids: Ints, counts: Ints | None = None) -> Reply:
    """A batch's answer starts with the count for each text."""
    headers = [("X-Model-Id", model_id)]
    if counts is not None:
        headers.append(("X-Text-Count", str(len(counts))))
    arrays = [ids] if counts is None else [counts, ids]
    return Reply(b"".join(np.ascontiguousarray(array, "<i4").data for array in arrays), BINARY, 200, headers)
