"""Prepares one short text without a draft, in the common case that nothing but a leading space changes."""

from collections.abc import Callable
from typing import get_args

from mergebook.kernels.pieces.short_text import AS_TEXT, NO_MATCH
from mergebook.tokenizer.pipeline import Matching, Pipeline
from mergebook.tokenizer.prepare.added import AddedTokens
from mergebook.tokenizer.prepare.character_steps import unchanged_by
from mergebook.tokenizer.steps import NormalForm, Normalizer

# Gives the text as the full step would leave it, or None if only that can tell.
QuickStep = Callable[[bytes], bytes | None]

_PREPENDING = ("prepend_space", "dummy_prefix")
_RARELY_CHANGING = ("metaspace", *get_args(NormalForm))
_MATCHINGS: tuple[Matching, ...] = ("text", "parse", "reject", "ignore")


class Shortcut:
    """The kernel that encodes the text then looks for added tokens itself."""

    def __init__(self, pipeline: Pipeline, added: tuple[AddedTokens, AddedTokens]) -> None:
        self._steps = list(map(_quick_step, pipeline.normalizers))
        if pipeline.prefix_space != "never":
            self._steps.append(lambda text: text if text.startswith(b" ") else _with_space(text))
        self.tries = added[0].trie, added[1].trie
        # The text after an added token might need a space of its own.
        adds_space = pipeline.prefix_space != "never" or any(step in _PREPENDING for step in pipeline.normalizers)
        self.searches = {
            special: sum(tokens.looks_for_any(special) << index for index, tokens in enumerate(added))
            | AS_TEXT * (special == "text")
            | NO_MATCH * (special == "reject" or adds_space)
            for special in _MATCHINGS
        }

    def prepare(self, text: bytes) -> bytes | None:
        for step in self._steps:
            if (stepped := step(text)) is None:
                return None
            text = stepped
        return text

    @staticmethod
    def serves(pipeline: Pipeline) -> bool:
        return not pipeline.word_steps and all(step in _PREPENDING + _RARELY_CHANGING for step in pipeline.normalizers)


def _quick_step(normalizer: Normalizer) -> QuickStep:
    if normalizer in _PREPENDING:
        return _with_space
    is_unchanged = unchanged_by(normalizer)  # type: ignore[arg-type]
    return lambda text: text if text.isascii() or is_unchanged(text) else None


def _with_space(text: bytes) -> bytes:
    return b" " + text if text else text
