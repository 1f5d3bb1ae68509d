"""How many ids a slice may have, and how they are counted."""

from collections.abc import Sequence

import numpy as np

from mergebook.cancellation import checkpoint
from mergebook.errors import Invalid, TooLarge
from mergebook.kernels.arrays import Ints, as_array
from mergebook.kernels.finish.cuts import UNSURE_TOKENS
from mergebook.kernels.finish.offsets import make_ascending
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.options import Slicing
from mergebook.tokenizer.spans import token_starts
from mergebook.tokenizer.texts import character_end

_MAX_TEXT_BYTES = 1 << 30
_FEW_SLICES = 16  # So many cost less one by one than as a batch.


def max_tokens_of(core: TokenizerCore, options: Slicing) -> int:
    max_tokens = options.max_tokens or core.definition.configuration.max_length
    if max_tokens is None:
        raise Invalid("The model states no maximum length, so give `max_tokens`.", "missing_field")
    return max_tokens


class Budget:
    def __init__(self, core: TokenizerCore, options: Slicing) -> None:
        self._core, self._special, pipeline = core, options.special, core.table.pipeline
        self.parts_at_gaps = options.special in core.parts_at_gaps
        self.template = len(pipeline.bos_ids + pipeline.eos_ids) if options.add_template else 0
        self.max_tokens = max_tokens_of(core, options)
        self.for_text = self.max_tokens - self.template
        if self.for_text < 1:
            raise Invalid(
                f"`max_tokens` is {self.max_tokens}, and the model's template alone takes {self.template}. "
                "Raise it, or set `add_template` to false."
            )

    def admit(self, text: bytes) -> None:
        """What is refused is refused for the whole text, with its true place, wherever the cuts would fall."""
        if len(text) > _MAX_TEXT_BYTES:
            raise TooLarge(f"A text to cut has at most {_MAX_TEXT_BYTES} bytes.")
        if self._special == "reject":
            self._core.preparer.prepare([text], "reject")

    def counts(self, slices: Sequence[bytes]) -> list[int]:
        checkpoint()
        if len(slices) <= _FEW_SLICES:
            return [len(self._core.encode(text, self._special)) + self.template for text in slices]
        counts: list[int] = (self._core.encode_utf8(slices, self._special).counts() + self.template).tolist()
        return counts

    def token_starts(self, text: bytes, anchor: int, size: int, tokens: int) -> tuple[Ints, bool]:
        """Of a window that holds `tokens` sure ones, and whether it holds all the rest.

        It reaches `size` bytes or more from `anchor`, backwards if that is negative.
        """
        while True:
            checkpoint()
            edge = character_end(text, max(anchor + size, 0))
            start, end = sorted((anchor, edge))
            try:
                starts = token_starts(self._core, text[start:end], self._special)
            except Invalid:
                self._core.encode(text[:end], self._special)  # Raises too, with the place in the whole text.
                raise
            has_all = edge == (len(text) if size > 0 else 0)
            if has_all or len(starts) > tokens + UNSURE_TOKENS:
                # Kernels search them, and a normalizer that reorders characters can leave them unsorted.
                make_ascending(starts, start)
                return starts, has_all
            size *= 2

    def too_large(self, text: bytes, start: int, count: int) -> Invalid:
        """For the character that starts at that byte."""
        position = int(np.count_nonzero(as_array(text)[:start] & 0xC0 != 0x80))
        template = " with the model's template" if self.template else ""
        return Invalid(
            f"The character at position {position} alone takes {count} tokens{template}, but `max_tokens` is "
            f"{self.max_tokens}. Raise it.",
            "character_too_large",
        )


def more_slack(slack: int, excess: int) -> int:
    """At least doubles, so that few tries are needed however counts behave."""
    return max(slack + excess, 2 * slack)
