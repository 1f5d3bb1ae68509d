"""The normalizers and the prefix space, each as the edits that it makes to plain segments."""

import numpy as np
from numpy.typing import NDArray

from mergebook.kernels.arrays import Ints, as_array
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.prepare.normalize import find_changes
from mergebook.tokenizer.prepare.character_rules import rules_for
from mergebook.tokenizer.prepare.edits import Edits
from mergebook.tokenizer.segments import Segments
from mergebook.tokenizer.steps import Normalizer

SPACE = ord(" ")
_NOWHERE = np.empty(0, np.int32)
_NO_EDITS = Edits(_NOWHERE, _NOWHERE, _NOWHERE, np.empty(0, np.uint8))


def normalizer_edits(normalizer: Normalizer, segments: Segments) -> Edits:
    if normalizer in ("prepend_space", "dummy_prefix"):
        starts = _starts(segments)
        return _insert_spaces(starts[_has_plain_text(segments, starts)])
    if normalizer in ("collapse_spaces", "trim_end"):
        return _drop_spaces(segments, at_end=normalizer == "trim_end")
    if normalizer != "lowercase" and segments.text.isascii():
        return _NO_EDITS
    return Edits(*find_changes(as_array(segments.text), segments.ends, segments.added_ids, rules_for(normalizer)))


def prefix_space_edits(segments: Segments, only_first: bool) -> Edits:
    starts = _starts(segments)
    chosen = _has_plain_text(segments, starts)
    if only_first:
        chosen[1:] &= np.isin(np.arange(1, len(starts)), segments.document_ends)
    starts = starts[chosen]
    return _insert_spaces(starts[as_array(segments.text)[starts] != SPACE])


def _starts(segments: Segments) -> Ints:
    starts = np.zeros_like(segments.ends)
    starts[1:] = segments.ends[:-1]
    return starts


def _has_plain_text(segments: Segments, starts: Ints) -> NDArray[np.bool_]:
    plain: NDArray[np.bool_] = segments.added_ids == PLAIN
    return plain & (segments.ends > starts)


def _insert_spaces(positions: Ints) -> Edits:
    return Edits(positions, positions, np.ones_like(positions), np.full(len(positions), SPACE, np.uint8))


def _drop_spaces(segments: Segments, at_end: bool) -> Edits:
    """Drops either the run of spaces that ends a segment, or the one that opens it and all but one of each other."""
    spaces = as_array(segments.text) == SPACE
    spaces &= np.repeat(segments.added_ids == PLAIN, segments.ends - _starts(segments))
    borders = np.zeros(len(spaces) + 1, np.bool_)
    borders[0] = borders[segments.ends] = True
    continues = np.zeros_like(borders)
    continues[1:-1] = spaces[:-1] & spaces[1:] & ~borders[1:-1]
    starts = np.flatnonzero(spaces & ~continues[:-1]).astype(np.int32)
    ends = np.flatnonzero(spaces & ~continues[1:]).astype(np.int32) + 1
    if not at_end:
        starts += ~borders[starts]
    chosen = borders[ends] if at_end else ends > starts
    return Edits(starts[chosen], ends[chosen], np.zeros(chosen.sum(), np.int32), _NO_EDITS.replacements)
