"""Texts as chunks that fit a budget and, with no overlap, join to them."""

from collections.abc import Iterator, Sequence
from itertools import repeat

from mergebook.answers.tokens import Chunk
from mergebook.cancellation import reserve
from mergebook.errors import Invalid, TooLarge, at_place
from mergebook.tokenizer.chunks.budget import Budget
from mergebook.tokenizer.chunks.cutter import WINDOW_BYTES, Cutter
from mergebook.tokenizer.chunks.outline import outline_of
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.options import Chunking
from mergebook.tokenizer.texts import Text, as_str, groups, one_utf8, total_length, utf8

CHUNK_OVERHEAD = 48  # What a chunk's numbers and field names add to an answer.
_MEMORY_PER_CHARACTER = 2  # Of that answer, written as the chunks come.
_FREE_CHARS, _MAX_GROWTH = 1 << 28, 16
_LIKELY_CHARS_PER_TOKEN = 4


def chunk(core: TokenizerCore, texts: Sequence[Text], options: Chunking) -> list[list[Chunk]]:
    """The chunks of each text."""
    chunks: list[list[Chunk]] = [[] for _ in range(len(texts))]
    for number, some in chunk_rounds(core, texts, options, _FREE_CHARS + _MAX_GROWTH * total_length(texts)):
        chunks[number] += some
    return chunks


def chunk_rounds(
    core: TokenizerCore, texts: Sequence[Text], options: Chunking, max_chars: int
) -> Iterator[tuple[int, list[Chunk]]]:
    """The chunks in order, some at a time, with their text's number. Each text comes at least once.

    `max_chars` bounds them all together.
    """
    budget, chars, reserved = Budget(core, options), 0, 0
    if options.overlap >= budget.max_tokens:
        raise Invalid(f"`overlap` is {options.overlap}, but must be below `max_tokens`, which is {budget.max_tokens}.")
    for number, chunks in _numbered_rounds(budget, options, texts):
        chars += sum([len(part.text) for part in chunks]) + CHUNK_OVERHEAD * len(chunks)
        if chars > max_chars:
            raise TooLarge(
                f"The chunks would total more than {max_chars} characters. Lower `overlap` or raise `max_tokens`."
            )
        if chars > reserved:
            reserved = chars + WINDOW_BYTES
            reserve(_MEMORY_PER_CHARACTER * reserved)
        yield number, chunks


def _numbered_rounds(budget: Budget, options: Chunking, texts: Sequence[Text]) -> Iterator[tuple[int, list[Chunk]]]:
    """Texts that are likely to fit whole are first counted, many at a time."""
    longest = min(_LIKELY_CHARS_PER_TOKEN * budget.for_text, WINDOW_BYTES)
    if len(texts) == 1:
        count = budget.counts([one_utf8(texts[0])])[0] if len(texts[0]) <= longest else None
        yield from zip(repeat(0), _rounds(budget, options, texts[0], count))
        return
    for group in groups(texts):
        try:
            counts = iter(budget.counts(utf8([text for text in texts[group] if len(text) <= longest])))
        except Invalid:
            counts = iter(())  # Taken one by one, the text at fault is named.
        for number, text in enumerate(texts[group], group.start):
            count = next(counts, None) if len(text) <= longest else None
            with at_place(f"texts[{number}]"):
                yield from zip(repeat(number), _rounds(budget, options, text, count))


def _rounds(budget: Budget, options: Chunking, text: Text, count: int | None) -> Iterator[list[Chunk]]:
    if not text:
        yield []
        return
    if count is not None and count <= budget.for_text:
        whole = as_str(text)
        yield [Chunk(whole, 0, len(whole), count + budget.template)]
        return
    data = one_utf8(text)
    budget.admit(data)
    overlap = min(options.overlap, budget.for_text - 1)
    covered_bytes = covered = 0
    for proven in Cutter(budget, data, (0, len(data)), outline_of(data, options.structure), overlap).rounds():
        chunks = []
        for start, end, count in proven:
            part = data[start:end].decode()
            first = covered - len(data[start:covered_bytes].decode()) if start < covered_bytes else covered
            covered_bytes, covered = end, first + len(part)
            chunks.append(Chunk(part, first, covered, count))
        yield chunks
