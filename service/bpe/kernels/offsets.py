"""Where tokens lie in their text."""

import numpy as np

from service.bpe.arrays import Bytes, Ints
from service.bpe.kernels.jit import allocating_kernel, kernel, signed, unsigned


@kernel
def byte_spans(ids: Ints, id_ends: Ints, segment_ends: Ints, token_lengths: Ints, spans: Ints) -> None:
    index = at = 0
    for segment, id_end in enumerate(id_ends):
        first = index
        while index < id_end:
            spans[unsigned(index), 0] = at
            at += token_lengths[unsigned(ids[unsigned(index)])]
            spans[unsigned(index), 1] = at
            index += 1
        at = signed(segment_ends[segment])
        if index > first:
            spans[index - 1, 1] = at  # An added token may have taken the whitespace around it.


@allocating_kernel
def count_characters(text: Bytes, spans: Ints, astral_units: int) -> None:
    """Turn byte spans into character spans, in place, widening each to whole characters."""
    before = np.empty(
        (len(text) + 1, 2), np.int32
    )  # Units before a span that starts here, and up to one that ends here.
    started = ended = 0
    for at, byte in enumerate(text):
        is_lead = byte & 0xC0 != 0x80
        started = ended if is_lead else started
        before[unsigned(at), 0], before[unsigned(at), 1] = started, ended
        ended += astral_units if byte >= 0xF0 else is_lead
    before[len(text), 0] = before[len(text), 1] = ended
    for index in range(len(spans)):
        spans[index, 0] = before[unsigned(spans[index, 0]), 0]
        spans[index, 1] = before[unsigned(spans[index, 1]), 1]
