"""Texts on their way in: as UTF-8, and in groups that are small enough to be one step of work."""

import codecs
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import TypeVar

import numpy as np

from mergebook.cancellation import checkpoint
from mergebook.errors import Invalid
from mergebook.kernels.arrays import Bytes
from mergebook.kernels.entry import entry_point
from mergebook.kernels.strings import str_to_utf8
from mergebook.tokenizer.joined import Joined

Text = str | bytes  # Bytes are valid UTF-8.
Result = TypeVar("Result")

GROUP_SIZE = 1 << 18  # Characters or bytes.
_FEW_TEXTS = 256  # For so many, numpy is slower than Python.
_WORTH_A_KERNEL = range(1 << 10, GROUP_SIZE)  # Characters. For more, its second copy would show in memory.
_SIZE_OF_A_ROW = 8  # What even an empty text costs.


def utf8(texts: Sequence[Text]) -> list[bytes]:
    if len(texts) > _FEW_TEXTS:  # In one group they are short, so a Python call for each would show.
        with suppress(TypeError, UnicodeEncodeError):
            return list(map(str.encode, texts))  # type: ignore[arg-type]
    return list(map(one_utf8, texts))


def one_utf8(text: Text) -> bytes:
    if isinstance(text, bytes):
        return text
    if not text.isascii() and len(text) in _WORTH_A_KERNEL and (data := _transcoder()(text)) is not None:
        return data.tobytes()
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise Invalid(f"The text has a lone surrogate at position {error.start}. Send valid Unicode.") from None


@cache
def _transcoder() -> Callable[[str], Bytes | None]:
    return entry_point(str_to_utf8, "")


def character_end(text: bytes | memoryview, position: int) -> int:
    """`position`, or the end of the character that it cuts, but not beyond the text."""
    while position < len(text) and text[position] & 0xC0 == 0x80:
        position += 1
    return min(position, len(text))


def as_str(text: Text) -> str:
    return text.decode() if isinstance(text, bytes) else text


def decoded_slices(data: bytes) -> Iterator[str]:
    """Never all of a long text as one str. The position in a UnicodeDecodeError is that in the whole."""
    view, start = memoryview(data), 0
    while start < len(data):
        stop = start + GROUP_SIZE
        try:
            text, size = codecs.utf_8_decode(view[start:stop], None, stop >= len(data))
        except UnicodeDecodeError as error:
            error.start += start
            raise
        yield text
        start += size


def total_length(texts: Sequence[Text]) -> int:
    return len(texts.text) if isinstance(texts, Joined) else sum(map(len, texts))


def groups(texts: Sequence[Text], size: int = GROUP_SIZE) -> Iterator[slice]:
    """A text of over `size` is a group alone. No texts are one group too."""
    if len(texts) <= _FEW_TEXTS and total_length(texts) <= size:
        yield slice(0, len(texts))
        return
    ends = texts.ends if isinstance(texts, Joined) else np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()
    ends = ends + _SIZE_OF_A_ROW * np.arange(1, len(texts) + 1)
    first = 0
    while first < len(texts):
        last = max(int(ends.searchsorted((ends[first - 1] if first else 0) + size, "right")), first + 1)
        yield slice(first, last)
        first = last


def on_group(work: Callable[[Sequence[bytes]], Result], texts: Sequence[Text], group: slice) -> Result:
    """Does some work on a group. If that refuses a text, the error numbers it among all the texts."""
    checkpoint()
    chosen = texts[group]
    documents = chosen if isinstance(chosen, Joined) else utf8(chosen)
    try:
        return work(documents)
    except Invalid as problem:
        if len(documents) < len(texts) and problem.code in ("special_token", "unencodable_byte"):
            work([*[b""] * group.start, *documents, b""])
        raise
