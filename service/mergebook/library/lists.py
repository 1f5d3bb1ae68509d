"""Between the core's arrays of ids and the lists that Python programs pass around."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Ints, Longs
from mergebook.kernels.finish.lists import fill_rows, show_rows
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.decoder import unknown_id
from mergebook.validation import MAX_INT

Ids = Sequence[int] | NDArray[np.integer[Any]]

# For fewer ids than this, calling a kernel costs more than it saves.
FEW_IDS = 256


def as_lists(batches: Iterable[Batch], vocab_size: int) -> list[list[int]]:
    numbers, addresses = _numbers(1 << vocab_size.bit_length())
    rows: list[list[int]] = []
    for batch in batches:
        fill_rows(id(rows), batch.ids, batch.ends, addresses)
    show_rows(id(rows), len(rows))
    del numbers  # Only now, since the addresses alone keep nothing alive.
    return rows


@cache
def _numbers(count: int) -> tuple[list[int], Longs]:
    numbers = list(range(count))
    return numbers, np.fromiter(map(id, numbers), np.int64, count)


def as_batch(rows: Sequence[Ids]) -> Batch:
    """There is at least one row."""
    # Many lists are checked at once, and one by one only to find a fault's place.
    if len(rows) > 1 and set(map(type, rows)) == {list}:
        with suppress(Invalid):
            return Batch(as_ids(list(chain.from_iterable(rows))), np.cumsum(list(map(len, rows)), dtype=np.int32))
    arrays = list(map(as_ids, rows))
    return Batch(np.concatenate(arrays), np.cumsum(list(map(len, arrays)), dtype=np.int32))


def as_ids(values: Ids) -> Ints:
    """Refuses what a plain conversion would round or wrap into some other id."""
    try:
        ids = np.asarray(values)
    except ValueError:  # Lists of unequal lengths.
        ids = np.empty((0, 0))
    if ids.ndim != 1 or (ids.size and ids.dtype.kind not in "iu"):
        raise Invalid("The ids must be one list or array of whole numbers. For several, use `decode_batch`.")
    if (strays := np.flatnonzero((ids < 0) | (ids > MAX_INT))).size:
        raise unknown_id(int(ids[strays[0]]), int(strays[0]))
    return ids.astype(np.int32)
