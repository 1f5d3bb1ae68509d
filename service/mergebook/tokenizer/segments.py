"""A batch of documents on its way to the splitter."""

from typing import NamedTuple

import numpy as np

from mergebook.kernels.arrays import Ints
from mergebook.kernels.layout import PLAIN

# Shared by all requests for one text. Nothing writes to the arrays of a Segments.
_ONE_PLAIN, _ONE_DOCUMENT = np.array([PLAIN], np.int32), np.array([1], np.int32)


class Segments(NamedTuple):
    """Normalized documents, joined and cut at added tokens. No piece crosses the end of a segment."""

    text: bytes  # UTF-8
    ends: Ints  # Where each segment ends in `text`. A segment may be empty.
    added_ids: Ints  # The added token that each segment stands for, or PLAIN.
    document_ends: Ints  # How many segments there are up to the end of each document. Each has at least one.
    words: tuple[Ints, Ints] | None = None  # The fields of `Pieces`, if word steps have already cut them.
    parsed: bool = False  # Whether special tokens were looked for, to be encoded as such.


def plain_segments(text: bytes, ends: Ints) -> Segments:
    """One document for each end, with no added tokens."""
    return Segments(text, ends, np.full(len(ends), PLAIN, np.int32), np.arange(1, len(ends) + 1, dtype=np.int32))


def one_segment(text: bytes) -> Segments:
    return Segments(text, np.array([len(text)], np.int32), _ONE_PLAIN, _ONE_DOCUMENT)


def starts_of(ends: Ints) -> Ints:
    starts = np.zeros_like(ends)
    starts[1:] = ends[:-1]
    return starts
