"""Cuts one text into spans of bytes. It holds the tokens of only a window of it, so memory follows the budget."""

from bisect import bisect_left
from collections.abc import Callable, Generator, Iterator
from functools import cache

import numpy as np

from mergebook.kernels.arrays import Ints, as_array
from mergebook.kernels.entry import entry_point
from mergebook.kernels.finish.clusters import cluster_around
from mergebook.kernels.finish.cuts import UNSURE_TOKENS, Outline, Tokens, propose
from mergebook.kernels.finish.edges import NO_GAPS
from mergebook.tokenizer.chunks import outline as outlines
from mergebook.tokenizer.chunks.budget import Budget, more_slack

WINDOW_BYTES = 96 << 10  # At least. One call of a kernel can encode so many.
_BUDGETS_PER_WINDOW = 3
_FIRST_ROUND, _TOKENS_PER_ROUND = 32, 1 << 17
_NO_TOKENS = Tokens(np.empty(0, np.int32), False, NO_GAPS, 0)

Span = tuple[int, int]
Counted = tuple[int, int, int]  # A span, and its count.


class Cutter:
    """Cuts one span of `whole`. It counts from the span's start, and its results from that of `whole`."""

    def __init__(self, budget: Budget, whole: bytes, span: Span, outline: Outline, overlap: int) -> None:
        self._budget, self._outline, self._overlap = budget, outline, overlap
        self._whole, self._offset, self._text = whole, span[0], whole[span[0] : span[1]]
        self._tokens = _NO_TOKENS

    def rounds(self) -> Iterator[list[Counted]]:
        """Proves proposals in rounds, which grow while all fit. After a misfit, the rest of its round is void."""
        previous, most = (0, 0), _FIRST_ROUND
        while previous[1] < len(self._text):
            self._look_ahead(previous)
            most = min(most, _TOKENS_PER_ROUND // self._budget.for_text + 1)
            fitting, excess = self._propose(previous, 0, most)
            most = 2 * len(fitting) + 1
            slack = 0
            # The first does not fit, so it gives up tokens until it does, or has none left to give up.
            while excess and not fitting and (slack := more_slack(slack, excess)) < self._budget.for_text:
                fitting, excess = self._propose(previous, slack, 1)
            if fitting:
                yield fitting
                previous = fitting[-1][0] - self._offset, fitting[-1][1] - self._offset
            else:
                end = yield from self._next_unit(previous[1])
                previous = end, end

    def _look_ahead(self, previous: Span) -> None:
        (start, end), starts, tokens = previous, self._tokens.starts, self._budget.for_text
        if not self._tokens.has_all and len(starts) - bisect_left(starts, end) <= tokens + UNSURE_TOKENS:
            size, wanted = WINDOW_BYTES + end - start, _BUDGETS_PER_WINDOW * tokens
            self._tokens = self._budget.tokens_from(self._text, start, size, wanted)

    def _propose(self, previous: Span, slack: int, most: int) -> tuple[list[Counted], int]:
        """The next chunks for as long as they fit, and by how many tokens the one after them does not."""
        budget, overlap = self._budget, max(self._overlap - slack, 0)
        edges, inner_counts = _proposer()(
            self._text, self._outline, self._tokens, previous, budget.for_text - slack, overlap, most
        )
        bounds, edge_counts = edges.tolist(), budget.counts_of_edges(self._text, edges, self._tokens)
        fitting: list[Counted] = []
        for index, inner in enumerate(inner_counts.tolist()):
            count = edge_counts[2 * index] + inner + edge_counts[2 * index + 1] + budget.template
            if count > budget.max_tokens:
                return fitting, count - budget.max_tokens
            fitting.append((self._offset + bounds[4 * index], self._offset + bounds[4 * index + 3], count))
        return fitting, 0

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
        if inner._tokens.has_all:
            count = len(inner._tokens.starts) + self._budget.template
            if count <= self._budget.max_tokens:
                yield [(*span, count)]
                return end
            if len(inner._text.decode()) == 1:
                raise self._budget.too_large(self._whole, span[0], count)
        yield from inner.rounds()
        return end


@cache
def _proposer() -> Callable[..., tuple[Ints, Ints]]:
    return entry_point(propose, b"", outlines.inside_block(), _NO_TOKENS, (0, 0), 0, 0, 0)
