"""Cuts one text into spans of bytes. It holds the tokens of only a window of it, so memory follows the budget."""

from bisect import bisect_left
from collections.abc import Generator, Iterator

import numpy as np

from mergebook.kernels.arrays import as_array
from mergebook.kernels.finish.clusters import cluster_around
from mergebook.kernels.finish.cuts import UNPROVEN, UNSURE_TOKENS, Outline, Tokens, count_between_gaps, propose
from mergebook.tokenizer.chunks import outline as outlines
from mergebook.tokenizer.chunks.budget import Budget, more_slack

WINDOW_BYTES = 1 << 18  # At least.
_BUDGETS_PER_WINDOW = 3
_CONTEXT_TOKENS = 16  # What whole lines may lose when they stand alone.
_FIRST_ROUND, _TOKENS_PER_ROUND = 32, 1 << 17

Span = tuple[int, int]
Counted = tuple[int, int, int]  # A span, and its count.


class Cutter:
    """Cuts one span of `whole`. It counts from the span's start, and its results from that of `whole`."""

    def __init__(self, budget: Budget, whole: bytes, span: Span, outline: Outline, overlap: int) -> None:
        self._budget, self._outline, self._overlap = budget, outline, overlap
        self._whole, self._offset, self._text = whole, span[0], whole[span[0] : span[1]]
        self._starts, self._has_all = np.empty(0, np.int32), False

    def rounds(self) -> Iterator[list[Counted]]:
        """Proves proposals in rounds, which grow while all fit. After a misfit, the rest of its round is void."""
        previous, most = (0, 0), _FIRST_ROUND
        while previous[1] < len(self._text):
            self._look_ahead(previous)
            most = min(most, _TOKENS_PER_ROUND // self._budget.for_text + 1)
            proposed, counts = self._propose(previous, 0, most)
            fitting = len(counts)
            if max(counts, default=0) > self._budget.max_tokens:
                fitting = [count > self._budget.max_tokens for count in counts].index(True)
            if fitting:
                yield self._placed(proposed[:fitting], counts[:fitting])
                previous = proposed[fitting - 1]
            if fitting < len(proposed) and (shrunk := self._shrunk(previous, counts[fitting])):
                yield self._placed([shrunk[0]], [shrunk[1]])
                previous = shrunk[0]
            elif fitting < len(proposed) or not proposed:
                end = yield from self._next_unit(previous[1])
                previous = end, end
            most = 2 * fitting + 1

    def _look_ahead(self, previous: Span) -> None:
        start, end = previous
        tokens = self._budget.for_text
        if not self._has_all and len(self._starts) - bisect_left(self._starts, end) <= tokens + UNSURE_TOKENS:
            size, wanted = WINDOW_BYTES + end - start, _BUDGETS_PER_WINDOW * tokens
            self._starts, self._has_all = self._budget.token_starts(self._text, start, size, wanted)

    def _propose(self, previous: Span, slack: int, most: int) -> tuple[list[Span], list[int]]:
        """Spans, and the true count of each."""
        tokens, overlap = self._budget.for_text - slack, max(self._overlap - slack, 0)
        spans = np.empty((most, 2), np.int32)
        window = Tokens(self._starts, self._has_all, self._budget.for_text + _CONTEXT_TOKENS)
        text = as_array(self._text)
        spans = spans[: propose(text, self._outline, window, previous, tokens, overlap, spans)]
        proposed = [(start, end) for start, end in spans.tolist()]
        if not self._budget.parts_at_gaps:
            return proposed, self._counts_alone(proposed)
        count_between_gaps(text, self._starts, spans, inner := np.empty(len(spans), np.int32))
        counts = inner.tolist()
        alone = iter(self._counts_alone([proposed[index] for index, count in enumerate(counts) if count == UNPROVEN]))
        return proposed, [next(alone) if count == UNPROVEN else count + self._budget.template for count in counts]

    def _counts_alone(self, spans: list[Span]) -> list[int]:
        return self._budget.counts([self._text[start:end] for start, end in spans]) if spans else []

    def _shrunk(self, previous: Span, count: int) -> tuple[Span, int] | None:
        """Gives up tokens until the chunk after `previous` fits, or nothing is left to give up."""
        slack = 0
        while (slack := more_slack(slack, count - self._budget.max_tokens)) < self._budget.for_text:
            proposed, counts = self._propose(previous, slack, 1)
            if not proposed:
                break
            if (count := counts[0]) <= self._budget.max_tokens:
                return proposed[0], count
        return None

    def _next_unit(self, start: int) -> Generator[list[Counted], None, int]:
        """The block or cluster at `start` seems not to fit. Only if that is so is it cut. Returns where it ends."""
        bounds = self._outline.blocks
        after = bounds.searchsorted(np.int32(start), "right")
        if after % 2:
            end, finer = int(bounds[after]), outlines.inside_block()
        else:
            _, end = cluster_around(as_array(self._text), self._outline.classes, start, start)
            finer = outlines.inside_cluster()
        span = self._offset + start, self._offset + end
        inner = Cutter(self._budget, self._whole, span, finer, self._overlap)
        inner._look_ahead((0, 0))
        if inner._has_all:
            count = len(inner._starts) + self._budget.template
            if count <= self._budget.max_tokens:
                yield [(*span, count)]
                return end
            if len(inner._text.decode()) == 1:
                raise self._budget.too_large(self._whole, span[0], count)
        yield from inner.rounds()
        return end

    def _placed(self, spans: list[Span], counts: list[int]) -> list[Counted]:
        offset = self._offset
        return [(offset + start, offset + end, count) for (start, end), count in zip(spans, counts, strict=True)]
