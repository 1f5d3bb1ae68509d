"""Prepares one short text with as little Python as can be, for the kernel that does all else in one call."""

from typing import get_args

from mergebook.kernels.layout import PLAIN
from mergebook.kernels.pieces.short_text import AS_TEXT, NO_MATCH
from mergebook.kernels.prepare.added import spells_any
from mergebook.kernels.prepare.one_text import bound
from mergebook.tokenizer.pipeline import Matching, Pipeline
from mergebook.tokenizer.prepare.added import AddedTokens
from mergebook.tokenizer.prepare.draft import MAX_ALONE_BYTES, Draft, QuickStep, Step, TextStep
from mergebook.tokenizer.segments import one_segment
from mergebook.tokenizer.steps import NormalForm

_PREPENDING = ("prepend_space", "dummy_prefix")
_RARELY_CHANGING = ("metaspace", *get_args(NormalForm))
_MATCHINGS: tuple[Matching, ...] = ("text", "parse", "reject", "ignore")


class Shortcut:
    """The kernel that encodes the text then looks for added tokens itself."""

    def __init__(self, pipeline: Pipeline, steps: list[Step], added: tuple[AddedTokens, AddedTokens]) -> None:
        """`steps` are the pipeline's normalizers."""
        rarely_changes = all(step in _PREPENDING + _RARELY_CHANGING for step in pipeline.normalizers)
        rarely_changes &= len(steps) == len(pipeline.normalizers)  # Steps that are fused do not give up.
        self._steps = [_text_step(step, gives_up=rarely_changes) for step in steps]
        # Once the text has changed, the kernel can no longer find these.
        self._sought_first = None if rarely_changes else added[0]
        self._spells_any = bound(spells_any, added[0].trie)
        if pipeline.prefix_space != "never":
            self._steps.append(_with_space)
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
        may_match = first and first.looks_for_any(special) and self._spells_any(text)
        if first and may_match and (first.cut(one_segment(text), special).added_ids != PLAIN).any():
            return None
        for step in self._steps:
            if (stepped := step(text)) is None:
                return None
            text = stepped
        return text


def _with_space(text: bytes) -> bytes:
    return text if not text or text.startswith(b" ") else b" " + text


def _text_step(step: Step, gives_up: bool) -> TextStep:
    """Where the quick way fails, it either gives up or takes the full one."""
    full, alone = (step.step, step.alone) if isinstance(step, QuickStep) else (step, lambda _: None)

    def run(text: bytes) -> bytes | None:
        if len(text) > MAX_ALONE_BYTES:
            return None
        if (new := alone(text)) is not None:
            return new
        full(draft := Draft(one_segment(text), aligned=False))
        return draft.segments.text

    return alone if gives_up else run
