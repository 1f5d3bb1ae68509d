"""Stored normalizers -> the functions that carry them out on a draft."""

from collections.abc import Iterable
from functools import partial
from itertools import groupby
from typing import cast

import numpy as np

from mergebook.kernels.arrays import as_array
from mergebook.kernels.prepare.one_text import replace_matches
from mergebook.kernels.prepare.output import PADDING
from mergebook.kernels.prepare.parts import Parts, choose_edges, choose_extra_spaces, choose_unprefixed
from mergebook.tokenizer.prepare.character_steps import NAMES, Name, character_steps
from mergebook.tokenizer.prepare.draft import MAX_GROWTH, Draft, QuickStep, Step, TextStep, text_step
from mergebook.tokenizer.prepare.matcher import matches_of
from mergebook.tokenizer.prepare.precompiled import precompiled_step
from mergebook.tokenizer.segments import Segments
from mergebook.tokenizer.split.splitter import Splitter
from mergebook.tokenizer.steps import Normalizer, Precompiled, Prepend, Replace

_SYNTAX = frozenset(r"\.^$*+?{}[]|()")  # A pattern with none of these matches only itself.


def normalizing_steps(normalizers: Iterable[Normalizer]) -> list[Step]:
    steps: list[Step] = []
    for by_character, group in groupby(normalizers, NAMES.__contains__):
        run = list(group)
        steps += character_steps(cast(list[Name], run)) if by_character else map(_step, run)
    return steps


def unprefixed(segments: Segments, prefix: bytes = b"") -> Parts:
    """A part for each segment. Chosen are the plain ones with text that, if a prefix is given, lack it."""
    count = len(segments.ends)
    parts = Parts(segments.ends, np.empty(count, np.bool_), np.arange(1, count + 1, dtype=np.int32))
    choose_unprefixed(as_array(segments.text), segments.ends, segments.added_ids, as_array(prefix), parts.chosen)
    return parts


def _step(normalizer: Normalizer) -> Step:
    match normalizer:
        case Precompiled():
            return precompiled_step(normalizer)
        case Replace(pattern, content):
            return _replacing(pattern, content.encode())
        case Prepend(content):
            return _prepending(content.encode())
        case "prepend_space" | "dummy_prefix":
            return _prepending(b" ")
        case "collapse_spaces":
            return _collapsing()
        case "trim_end":
            return QuickStep(partial(_strip, at_start=False, only_spaces=True), lambda text: text.rstrip(b" "))
        case _:
            return partial(_strip, at_start=normalizer == "strip_start", only_spaces=False)


def _replacing(pattern: str, content: bytes) -> Step:
    find, literal = matches_of(pattern), pattern.encode()

    def step(draft: Draft) -> None:
        draft.rewrite(find(draft.segments), content)

    if pattern and not _SYNTAX.intersection(pattern) and len(content) <= MAX_GROWTH:
        # One byte is found many times faster than two.
        return QuickStep(step, lambda text: text.replace(literal, content) if literal[0] in text else text)
    alone = _replacing_alone(pattern, content)
    return QuickStep(step, alone) if alone else step


def _replacing_alone(pattern: str, content: bytes) -> TextStep | None:
    scanner = Splitter((pattern,)).scanner
    return scanner and text_step(replace_matches, scanner, as_array(content + bytes(PADDING)))


def _collapsing() -> Step:
    inside = _replacing_alone("  +", b" ")
    assert inside
    return QuickStep(_collapse_spaces, lambda text: inside(text.lstrip(b" ")))


def _prepending(content: bytes) -> Step:
    return QuickStep(
        lambda draft: draft.rewrite(unprefixed(draft.segments), content, keeps=True),
        lambda text: content + text if text else text,
    )


def _strip(draft: Draft, at_start: bool, only_spaces: bool) -> None:
    ends, ids = draft.segments.ends, draft.segments.added_ids
    parts = _room_for_parts(2 * len(ends), len(ends))
    choose_edges(as_array(draft.segments.text), ends, ids, at_start, only_spaces, parts)
    draft.rewrite(parts)


def _collapse_spaces(draft: Draft) -> None:
    ends, ids = draft.segments.ends, draft.segments.added_ids
    parts = _room_for_parts(len(draft.segments.text) + 3 * len(ends), len(ends))
    choose_extra_spaces(as_array(draft.segments.text), ends, ids, parts)
    count = parts.totals[-1] if len(ends) else 0
    draft.rewrite(Parts(parts.ends[:count], parts.chosen[:count], parts.totals))


def _room_for_parts(parts: int, segments: int) -> Parts:
    return Parts(np.empty(parts, np.int32), np.empty(parts, np.bool_), np.empty(segments, np.int32))
