"""Slices of a text that fit a token budget.

Token counts are neither additive nor monotone, so the tokens of the whole text only suggest a cut. Every slice that is
returned has been encoded alone.
"""

from typing import Literal

import numpy as np

from mergebook.answers.tokens import Chunk
from mergebook.errors import Invalid, TooLarge
from mergebook.kernels.arrays import Ints, as_array
from mergebook.kernels.finish.cuts import propose
from mergebook.kernels.finish.offsets import count_characters
from mergebook.tokenizer.core import TokenizerCore, utf8
from mergebook.tokenizer.spans import encode_with_byte_spans, encode_with_offsets

MAX_CHARS = 1 << 28
CHUNK_OVERHEAD = 48  # What a chunk's numbers and field names add to an answer.
_BYTES_PER_ROUND = 1 << 20

Span = tuple[int, int]


def truncate(tokenizer: TokenizerCore, text: str, max_tokens: int, keep: Literal["start", "end"] = "start") -> Chunk:
    batch, spans = encode_with_offsets(tokenizer, (text,), "chars")
    if len(batch.ids) <= max_tokens:
        return Chunk(text, 0, len(text), len(batch.ids))
    size, slack = len(text), 0
    while True:
        # Up to the first token that is left out, since that may share a character with the last one kept.
        if slack < max_tokens:
            kept = max_tokens - slack
            size = max(int(spans[kept, 0] if keep == "start" else len(text) - spans[-kept - 1, 1]), 1)
        else:
            size //= 2
        start, end = (0, size) if keep == "start" else (len(text) - size, len(text))
        count = len(tokenizer.encode(text[start:end]))
        if count <= max_tokens:
            return Chunk(text[start:end], start, end, count)
        if size == 1:
            raise _character_too_large(start, count, max_tokens)
        slack = _more_slack(slack, count - max_tokens)


def chunk(
    tokenizer: TokenizerCore, text: str, max_tokens: int, overlap: int = 0, max_chars: int = MAX_CHARS
) -> list[Chunk]:
    if overlap >= max_tokens:
        raise Invalid(f"`overlap` is {overlap}, but must be below `max_tokens`, which is {max_tokens}.")
    chunker = _Chunker(tokenizer, text, max_tokens, overlap)
    tokens = len(chunker.token_ends)
    expected = max(tokens - max_tokens, 0) / (max_tokens - overlap)
    _check_size(expected * (max_tokens * len(text) / max(tokens, 1) + CHUNK_OVERHEAD), max_chars)
    return chunker.chunks(max_chars)


class _Chunker:
    """Works on byte spans."""

    def __init__(self, tokenizer: TokenizerCore, text: str, max_tokens: int, overlap: int) -> None:
        self.tokenizer, self.is_ascii, (self.data,) = tokenizer, text.isascii(), utf8((text,))
        self.token_ends = encode_with_byte_spans(tokenizer, [self.data], "text")[1][:, 1].copy()
        self.max_tokens, self.overlap = max_tokens, overlap

    def chunks(self, max_chars: int) -> list[Chunk]:
        """Proves proposals in rounds, which grow while all fit. After a misfit, the rest of its round is void."""
        spans: list[Span] = [(0, 0)]
        texts: list[str] = []
        counts: list[int] = []
        most, size = 16, 0
        while spans[-1][1] < len(self.data):
            proposed = self._propose(spans[-1], 0, most)
            slices, sizes = self._measure(proposed)
            fitting = next((index for index, count in enumerate(sizes) if count > self.max_tokens), len(sizes))
            spans += proposed[:fitting]
            if fitting < len(proposed):
                span, slices[fitting], sizes[fitting] = self._shrink(spans[-1], sizes[fitting])
                spans.append(span)
            texts += slices[: fitting + 1]
            counts += sizes[: fitting + 1]
            size += sum(len(text) + CHUNK_OVERHEAD for text in slices[: fitting + 1])
            _check_size(size, max_chars)
            most = min(2 * fitting + 1, _BYTES_PER_ROUND // self.max_tokens + 1)
        return list(map(Chunk, texts, *self._in_characters(spans[1:]).T.tolist(), counts))

    def _shrink(self, previous: Span, count: int) -> tuple[Span, str, int]:
        """Give up tokens, then characters, until the chunk after `previous` fits."""
        slack, span, text = 0, previous, ""
        while count > self.max_tokens:
            if len(text) == 1:
                raise _character_too_large(int(self._in_characters([span])[0, 0]), count, self.max_tokens)
            if slack < self.max_tokens:
                slack = _more_slack(slack, count - self.max_tokens)
                (span,) = self._propose(previous, slack, 1)
            else:
                span = span[0], span[0] + len(text[: len(text) // 2].encode())
            (text,), (count,) = self._measure([span])
        return span, text, count

    def _propose(self, previous: Span, slack: int, most: int) -> list[Span]:
        # Capped, so that any integer is safe to hand to the kernel.
        budget, overlap = (min(limit - slack, 1 << 31) for limit in (self.max_tokens, self.overlap))
        spans = propose(as_array(self.data), self.token_ends, previous, max(budget, 1), max(overlap, 0), most)
        return list(map(tuple, spans.tolist()))

    def _measure(self, spans: list[Span]) -> tuple[list[str], list[int]]:
        slices = [self.data[start:end] for start, end in spans]
        return list(map(bytes.decode, slices)), self.tokenizer.encode_utf8(slices).counts().tolist()

    def _in_characters(self, spans: list[Span]) -> Ints:
        converted = np.array(spans, np.int32).reshape(-1, 2)
        if not self.is_ascii:
            count_characters(as_array(self.data), converted, 1)
        return converted


def _more_slack(slack: int, excess: int) -> int:
    """At least doubles, so that few tries are needed however counts behave."""
    return max(slack + excess, 2 * slack)


def _check_size(size: float, max_chars: int) -> None:
    if size > max_chars:
        raise TooLarge(
            f"The chunks would total more than {max_chars} characters. Lower `overlap` or raise `max_tokens`."
        )


def _character_too_large(position: int, count: int, max_tokens: int) -> Invalid:
    return Invalid(
        f"The character at position {position} alone takes {count} tokens, but `max_tokens` is {max_tokens}. Raise it.",
        "character_too_large",
    )
