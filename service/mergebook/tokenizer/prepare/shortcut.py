"""Prepares one short text with as little Python as can be, for the kernel that does all else in one call."""

from collections.abc import Callable
from typing import get_args

import numpy as np

from mergebook.kernels.layout import PLAIN
from mergebook.kernels.pieces.short_text import AS_TEXT, NO_MATCH
from mergebook.kernels.prepare.one_text import map_text
from mergebook.tokenizer.pipeline import Matching, Pipeline
from mergebook.tokenizer.prepare.added import AddedTokens
from mergebook.tokenizer.prepare.character_steps import unchanged_by
from mergebook.tokenizer.prepare.draft import Draft, QuickStep, Step
from mergebook.tokenizer.segments import Segments, plain_segments
from mergebook.tokenizer.steps import NormalForm, Normalizer

# Gives the text as the full step would leave it, or None if only that can tell.
TextStep = Callable[[bytes], bytes | None]

_PREPENDING = ("prepend_space", "dummy_prefix")
_RARELY_CHANGING = ("metaspace", *get_args(NormalForm))
_MATCHINGS: tuple[Matching, ...] = ("text", "parse", "reject", "ignore")


class Shortcut:
    """The kernel that encodes the text then looks for added tokens itself."""

    def __init__(self, pipeline: Pipeline, steps: list[Step], added: tuple[AddedTokens, AddedTokens]) -> None:
        """`steps` are the pipeline's normalizers."""
        rarely_changes = all(step in _PREPENDING + _RARELY_CHANGING for step in pipeline.normalizers)
        self._steps = [*map(_quick_step, pipeline.normalizers)] if rarely_changes else [*map(_text_step, steps)]
        # Once the text has changed, the kernel can no longer find these.
        self._sought_first = None if rarely_changes else added[0]
        if pipeline.prefix_space != "never":
            self._steps.append(lambda text: text if text.startswith(b" ") else _with_space(text))
        self.tries = added[0].trie, added[1].trie
        # The text after an added token might need a space of its own.
        adds_space = pipeline.prefix_space != "never" or any(step in _PREPENDING for step in pipeline.normalizers)
        self.searches = {
            special: (added[0].looks_for_any(special) and rarely_changes)
            | added[1].looks_for_any(special) << 1
            | AS_TEXT * (special == "text")
            | NO_MATCH * (special == "reject" or adds_space)
            for special in _MATCHINGS
        }

    def prepare(self, text: bytes, special: Matching) -> bytes | None:
        first = self._sought_first
        if first and first.looks_for_any(special) and (first.cut(_alone(text), special).added_ids != PLAIN).any():
            return None
        for step in self._steps:
            if (stepped := step(text)) is None:
                return None
            text = stepped
        return text


def _quick_step(normalizer: Normalizer) -> TextStep:
    if normalizer in _PREPENDING:
        return _with_space
    is_unchanged = unchanged_by(normalizer)  # type: ignore[arg-type]
    return lambda text: text if text.isascii() or is_unchanged(text) else None


def _with_space(text: bytes) -> bytes:
    return b" " + text if text else text


def _text_step(step: Step) -> TextStep:
    def through_draft(text: bytes) -> bytes:
        step(draft := Draft(_alone(text), aligned=False))
        return draft.segments.text

    if not isinstance(step, QuickStep):
        return through_draft
    table, graphemes = step.table, step.graphemes
    return lambda text: through_draft(text) if (new := map_text(text, table, graphemes)) is None else new.tobytes()


def _alone(text: bytes) -> Segments:
    return plain_segments(text, np.array([len(text)], np.int32))
