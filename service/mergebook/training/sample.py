"""The sample of a corpus from which superwords are learnt.

Stretches of several words are too many to count, so only some passages are kept: those with the lowest checksums.
Since a passage's own bytes decide, the sample depends neither on the order of the corpus nor on who counted which
part, and the sample of several samples is that of the whole.
"""

import zlib
from collections.abc import Iterable, Iterator

SAMPLE_BYTES = 16 << 20
MIN_PASSAGE_BYTES, MAX_PASSAGE_BYTES = 4096, 8192
_OVERHEAD_BYTES = 64  # What a passage costs beside its text, which bounds the number of short ones.

Passages = Iterable[tuple[bytes, int]]  # Each with how often the corpus holds it.


class Sample:
    """For one thread at a time."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._counts: dict[tuple[int, bytes], int] = {}  # By checksum and text.
        self._cost = 0
        self._last_key = (1 << 32, b"")  # Nothing after it can be in the sample.

    def add(self, passages: Passages, weight: int) -> None:
        counts = self._counts
        for passage, count in passages:
            key = (zlib.crc32(passage), passage)
            if key <= self._last_key:
                self._cost += 0 if key in counts else len(passage) + _OVERHEAD_BYTES
                counts[key] = counts.get(key, 0) + count * weight
        if self._cost > 2 * self._size:
            self._trim()

    def passages(self) -> list[tuple[str, int]]:
        """The commonest first, and equals by checksum."""
        self._trim()
        ordered = sorted(self._counts.items(), key=lambda item: -item[1])
        return [(passage.decode(), count) for (_, passage), count in ordered]

    def _trim(self) -> None:
        """Keep the first passages, up to and with the one that fills the sample."""
        held, self._counts, self._cost = self._counts, {}, 0
        for key in sorted(held):
            self._counts[key] = held[key]
            self._cost += len(key[1]) + _OVERHEAD_BYTES
            if self._cost >= self._size:
                self._last_key = key
                return


def passages_of(documents: Iterable[bytes]) -> Iterator[tuple[bytes, int]]:
    for document in documents:
        passages, rest = leading_passages(document)
        if rest:
            end = _line_end(rest, 0) or len(rest)
            passages += [rest[:end], rest[end:]]
        yield from ((passage, 1) for passage in passages if passage)


def leading_passages(text: bytes) -> tuple[list[bytes], bytes]:
    """The passages at the start of a document that no continuation can change, and the text after them."""
    passages, start = [], 0
    while len(text) - start > MAX_PASSAGE_BYTES:
        end = _line_end(text, start) or _character_start(text, start + MAX_PASSAGE_BYTES)
        passages.append(text[start:end])
        start = end
    return passages, text[start:]


def _line_end(text: bytes, start: int) -> int:
    """The first that gives the passage at `start` an allowed length, or zero."""
    return text.find(b"\n", start + MIN_PASSAGE_BYTES - 1, start + MAX_PASSAGE_BYTES) + 1


def _character_start(text: bytes, position: int) -> int:
    while text[position] & 0xC0 == 0x80:
        position -= 1
    return position
