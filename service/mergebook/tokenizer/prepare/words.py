"""Word steps: splits that drop or join what they find, and what is then done to each word.

Meanwhile every word is a segment of the draft, so a step that rewrites words is the same as one that rewrites segments.
"""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

import numpy as np

from mergebook.kernels.arrays import Flags, Ints
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.prepare.parts import Parts, list_words
from mergebook.tokenizer.prepare.draft import Alignment, Draft, Step, at_totals
from mergebook.tokenizer.prepare.matcher import Finder, matches_of, on_bytes, pieces_of
from mergebook.tokenizer.prepare.normalize import normalizing_steps, unprefixed
from mergebook.tokenizer.segments import Segments, starts_of
from mergebook.tokenizer.steps import Behavior, Prefix, Split, WordStep

# Whether two neighbours stay apart if neither is a match, the second is, the first is, or both are.
_CUTS: dict[Behavior, Flags] = {
    "isolated": np.array([1, 1, 1, 1], np.bool_),
    "removed": np.array([1, 1, 1, 1], np.bool_),
    "merged_with_previous": np.array([1, 0, 1, 1], np.bool_),
    "merged_with_next": np.array([1, 1, 0, 1], np.bool_),
    "contiguous": np.array([0, 1, 1, 0], np.bool_),
}


class Words:
    def __init__(self, steps: tuple[WordStep, ...]) -> None:
        self.needs_openings = any(isinstance(step, Prefix) and step.only_first for step in steps)
        self._steps = list(_steps(steps))
        self._may_leave_empty = not (steps and isinstance(steps[-1], Split))

    def cut(self, draft: Draft) -> None:
        _, ends, added_ids, document_ends, *_ = draft.segments
        if self.needs_openings:
            openings = starts_of(draft.sent.ends)[starts_of(draft.sent.document_ends)]
            draft.openings = openings.repeat(_counts(document_ends))
        # Each segment counts its words, as a document counts its segments.
        draft.segments = draft.segments._replace(document_ends=np.arange(1, len(ends) + 1, dtype=np.int32))
        for step in self._steps:
            step(draft)
        if self._may_leave_empty and np.any(draft.segments.ends == starts_of(draft.segments.ends)):
            _make_words(draft, unprefixed(draft.segments), "isolated")
        text, ends, _, counts, *_ = draft.segments
        draft.segments = Segments(text, at_totals(ends, counts), added_ids, document_ends, (ends, counts))


def _steps(stored: tuple[WordStep, ...]) -> Iterator[Step]:
    for plain, run in groupby(stored, _plain_split):
        steps = list(run)
        if plain:
            find = pieces_of(tuple(step.pattern for step in steps if isinstance(step, Split)))
            yield partial(_split, find, plain)
        else:
            yield from map(_step, steps)


def _plain_split(step: WordStep) -> Split | None:
    """Equal for neighbours that only cut, and so can share a scan."""
    return Split("", on_bytes=step.on_bytes) if isinstance(step, Split) and step.behavior == "isolated" else None


def _step(step: WordStep) -> Step:
    if isinstance(step, Split):
        return partial(_split, matches_of(step.pattern), step)
    if isinstance(step, Prefix):
        return partial(_prefix, step.content.encode(), step.only_first)
    return normalizing_steps([step])[0]


def _split(find: Finder, split: Split, draft: Draft) -> None:
    parts = (on_bytes(find) if split.on_bytes else find)(draft.segments)
    if split.invert:
        np.logical_not(parts.chosen, out=parts.chosen)
        if len(added := (draft.segments.added_ids != PLAIN).nonzero()[0]):
            parts.chosen[parts.totals[added[_counts(parts.totals)[added] > 0]] - 1] = False
    _make_words(draft, draft.rewrite(parts) if split.behavior == "removed" else parts, split.behavior)


def _make_words(draft: Draft, parts: Parts, behavior: Behavior) -> None:
    segments = draft.segments
    ends, ids = np.empty(len(parts.ends) + 1, np.int32), np.empty(len(parts.ends) + 1, np.int32)
    totals = np.empty_like(parts.totals)
    list_words(parts, segments.added_ids, _CUTS[behavior], ends, ids, totals)
    count = totals[-1] if len(totals) else 0
    counts = at_totals(totals, segments.document_ends)
    draft.segments = Segments(segments.text, ends[:count], ids[:count], counts)


def _prefix(prefix: bytes, only_first: bool, draft: Draft) -> None:
    parts = unprefixed(draft.segments, prefix)
    if only_first:
        origins = Alignment(draft.told).starts(starts_of(parts.ends))
        parts.chosen[origins > draft.openings.repeat(_counts(draft.segments.document_ends))] = False
    draft.rewrite(parts, prefix, keeps=True)


def _counts(totals: Ints) -> Ints:
    return totals - starts_of(totals)
