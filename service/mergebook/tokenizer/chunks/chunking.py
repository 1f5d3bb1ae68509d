"""Texts as chunks that fit a budget and, with no overlap, join to them."""

from collections.abc import Iterator, Sequence

from mergebook.answers.tokens import Chunk
from mergebook.cancellation import reserve
from mergebook.errors import Invalid, TooLarge, at_place
from mergebook.tokenizer.chunks.budget import Budget
from mergebook.tokenizer.chunks.cutter import WINDOW_BYTES, Cutter
from mergebook.tokenizer.chunks.outline import outline_of
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.options import Chunking
from mergebook.tokenizer.texts import Text, as_str, groups, one_utf8, utf8

CHUNK_OVERHEAD = 48  # What a chunk's numbers and field names add to an answer.
_MEMORY_PER_CHARACTER = 6  # Of that answer, with the objects behind it.
_FREE_CHARS, _MAX_GROWTH = 1 << 28, 16
_LIKELY_CHARS_PER_TOKEN = 5


def chunk(
    core: TokenizerCore, texts: Sequence[Text], options: Chunking, max_chars: int | None = None
) -> list[list[Chunk]]:
    """The chunks of each text. `max_chars` bounds them all together."""
    chunker = _Chunker(Budget(core, options), options, max_chars or _FREE_CHARS + _MAX_GROWTH * sum(map(len, texts)))
    if len(texts) == 1:
        return [chunker.chunks(texts[0], chunker.count_if_short(texts[0]))]
    chunks = []
    for number, (text, count) in enumerate(zip(texts, chunker.counts_of_short(texts), strict=True)):
        with at_place(f"texts[{number}]"):
            chunks.append(chunker.chunks(text, count))
    return chunks


class _Chunker:
    def __init__(self, budget: Budget, options: Chunking, max_chars: int) -> None:
        if options.overlap >= budget.max_tokens:
            raise Invalid(
                f"`overlap` is {options.overlap}, but must be below `max_tokens`, which is {budget.max_tokens}."
            )
        self._budget, self._structure, self._max_chars = budget, options.structure, max_chars
        self._overlap = min(options.overlap, budget.for_text - 1)
        self._chars = self._reserved = 0
        self._longest_short = min(_LIKELY_CHARS_PER_TOKEN * budget.for_text, WINDOW_BYTES)

    def count_if_short(self, text: Text) -> int | None:
        return self._budget.counts([one_utf8(text)])[0] if len(text) <= self._longest_short else None

    def counts_of_short(self, texts: Sequence[Text]) -> Iterator[int | None]:
        """Texts that are likely to fit whole are counted many at a time. The others get None."""
        longest = self._longest_short
        for group in groups(texts):
            counts = iter(self._counts_if_valid([text for text in texts[group] if len(text) <= longest]))
            yield from (next(counts, None) if len(text) <= longest else None for text in texts[group])

    def _counts_if_valid(self, texts: list[Text]) -> list[int]:
        try:
            return self._budget.counts(utf8(texts)) if texts else []
        except Invalid:
            return []  # Taken one by one, the text at fault is named.

    def chunks(self, text: Text, count: int | None) -> list[Chunk]:
        if count is not None and count <= self._budget.max_tokens:
            whole = as_str(text)
            self._add(len(whole) + CHUNK_OVERHEAD)
            return [Chunk(whole, 0, len(whole), count)] if whole else []
        data = one_utf8(text)
        self._budget.admit(data)
        cutter = Cutter(self._budget, data, (0, len(data)), outline_of(data, self._structure), self._overlap)
        chunks: list[Chunk] = []
        covered_bytes = covered = 0
        for proven in cutter.rounds():
            chars = 0
            for start, end, count in proven:
                part = data[start:end].decode()
                first = covered - len(data[start:covered_bytes].decode()) if start < covered_bytes else covered
                covered_bytes, covered = end, first + len(part)
                chunks.append(Chunk(part, first, covered, count))
                chars += len(part) + CHUNK_OVERHEAD
            self._add(chars)
        return chunks

    def _add(self, chars: int) -> None:
        self._chars += chars
        if self._chars > self._max_chars:
            raise TooLarge(
                f"The chunks would total more than {self._max_chars} characters. Lower `overlap` or raise `max_tokens`."
            )
        if self._chars > self._reserved:
            self._reserved = self._chars + WINDOW_BYTES
            reserve(_MEMORY_PER_CHARACTER * self._reserved)
