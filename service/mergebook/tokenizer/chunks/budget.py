"""How many ids a slice may have, and how they are counted."""

from collections.abc import Sequence

import numpy as np

from mergebook.cancellation import checkpoint
from mergebook.errors import Invalid, TooLarge
from mergebook.kernels.arrays import Ints, as_array
from mergebook.kernels.finish.cuts import UNSURE_TOKENS, Tokens, starts_from_widths
from mergebook.kernels.finish.edges import AT_WHITESPACE, NO_GAPS, Gaps
from mergebook.kernels.finish.offsets import make_ascending
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.options import Slicing
from mergebook.tokenizer.prepare.preparer import MAX_INPUT_BYTES
from mergebook.tokenizer.spans import token_starts
from mergebook.tokenizer.texts import character_end

_CONTEXT_TOKENS = 16  # What whole lines may lose when they stand alone.
_FEW_SLICES = 16  # So many cost less one by one than as a batch.


def max_tokens_of(core: TokenizerCore, options: Slicing) -> int:
    max_tokens = options.max_tokens or core.definition.configuration.max_length
    if max_tokens is None:
        raise Invalid("The model states no maximum length, so give `max_tokens`.", "missing_field")
    return max_tokens


class Budget:
    def __init__(self, core: TokenizerCore, options: Slicing) -> None:
        self._core, self._special, pipeline = core, options.special, core.table.pipeline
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
        if len(text) > MAX_INPUT_BYTES:
            raise TooLarge(f"A text to cut has at most {MAX_INPUT_BYTES} bytes.")
        if self._special == "reject":
            self._core.preparer.prepare([text], "reject")

    def counts(self, slices: Sequence[bytes]) -> list[int]:
        """Without the template."""
        checkpoint()
        if len(slices) - slices.count(b"") <= _FEW_SLICES:
            return [len(self._core.encode(text, self._special)) if text else 0 for text in slices]
        counts: list[int] = self._core.encode_utf8(slices, self._special).counts().tolist()
        return counts

    def counts_of_edges(self, text: bytes, edges: Ints, tokens: Tokens) -> list[int]:
        """`edges` has the start and the end of each."""
        bounds = iter(edges.tolist())
        slices = [text[start:end] for start, end in zip(bounds, bounds, strict=True)]
        counts = self._core.count_verbatim(b"".join(slices), edges) if len(tokens.gaps.between) else None
        return self.counts(slices) if counts is None else counts.tolist()

    def tokens_from(self, text: bytes, anchor: int, size: int, wanted: int) -> Tokens:
        """Those of a window that holds so many sure ones, or else all the rest.

        It reaches `size` bytes or more from `anchor`, backwards if that is negative.
        """
        while True:
            checkpoint()
            edge = character_end(text, max(anchor + size, 0))
            starts, gaps = self._starts(text, min(anchor, edge), max(anchor, edge))
            has_all = edge == (len(text) if size > 0 else 0)
            if has_all or len(starts) > wanted + UNSURE_TOKENS:
                return Tokens(starts, has_all, gaps, self.for_text + _CONTEXT_TOKENS)
            size *= 2

    def _starts(self, text: bytes, start: int, end: int) -> tuple[Ints, Gaps]:
        core, window = self._core, text[start:end]
        if (starts := core.encode_verbatim(window, self._special)) is not None:
            starts_from_widths(starts, core.model.widths, start)
            return starts, core.splitter.gaps
        try:
            starts = token_starts(core, window, self._special)
        except Invalid:
            core.encode(text[:end], self._special)  # Raises too, with the place in the whole text.
            raise
        make_ascending(starts, start)  # Kernels search them, and a normalizer can reorder characters.
        return starts, AT_WHITESPACE if self._special in core.parts_at_gaps else NO_GAPS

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
