"""Character classes pinned to Unicode 16, whichever version the installed `regex` knows.

`regex` is shown a copy of the text in which each character that it classifies differently has a stand-in.
"""

from functools import cache, lru_cache
from importlib.resources import files

import numpy as np
import regex
from numpy.typing import NDArray

from mergebook.kernels.arrays import Longs
from mergebook.tokenizer.split.lexer import class_items

CODE_POINTS = 0x110000
_PINNED_AT_ONCE = 1 << 16  # Characters, each of which takes some 20 bytes meanwhile.

_PROPERTY = regex.compile(r"\\[pP].+|\\[dDsSwW]|\[:.+")


def category_runs() -> list[tuple[int, str]]:
    lines = files(__package__).joinpath("categories.txt").read_text().splitlines()
    entries = (entry.split(":") for line in lines if not line.startswith("#") for entry in line.split())
    return [(int(start, 16), category) for start, category in entries]


def pin(text: str) -> str:
    """A text of the same length that `regex` classifies as Unicode 16 classifies `text`."""
    if text.isascii():
        return text
    parts = (text[start : start + _PINNED_AT_ONCE] for start in range(0, len(text), _PINNED_AT_ONCE))
    return "".join(_text_of(_stand_ins()[np.frombuffer(part.encode("utf-32-le"), "<u4")]) for part in parts)


@lru_cache(maxsize=512)
def members(atom: str, flags: str = "") -> Longs:
    """The code points that a one-character pattern matches, as the start and end of each range, in order."""
    is_class = atom.startswith("[")
    negated = atom.startswith("[^")
    items = class_items(atom[1 + negated : -1] if is_class else atom)
    properties = list(filter(_PROPERTY.fullmatch, items))
    if not properties:
        return _ranges(f"(?{flags}:{atom})", _all_characters(pinned=False))
    if len(properties) == len(items):
        return _ranges(f"(?{flags}:{atom})", _all_characters(pinned=True))
    # Literals and ranges mean the real characters. The empty set holds each property's place.
    literals = "".join(r"\P{Any}" if item in properties else item for item in items)
    literals = "\\" + literals if literals.startswith("^") else literals
    inside = contains(_ranges(f"(?{flags}:[{literals}])", _all_characters(pinned=False)))
    # With case ignored, a property alone means more than it does in a set.
    inside |= contains(members(rf"[{''.join(properties)}\P{{Any}}]", flags))
    return np.flatnonzero(np.diff(inside != negated, prepend=False, append=False))


def contains(ranges: Longs) -> NDArray[np.bool_]:
    """For every code point, whether it lies in one of the ranges."""
    sizes = np.diff(ranges, prepend=0, append=CODE_POINTS)
    return np.repeat(np.arange(len(sizes)) % 2 == 1, sizes)


def _ranges(atom: str, text: str) -> Longs:
    return np.array([run.span() for run in regex.finditer(atom + "+", text)], np.int64).reshape(-1)


def _text_of(points: NDArray[np.uint32]) -> str:
    return points.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


@cache
def _all_characters(pinned: bool) -> str:
    return _text_of(_stand_ins() if pinned else np.arange(CODE_POINTS, dtype=np.uint32))


@cache
def _stand_ins() -> NDArray[np.uint32]:
    """Each code point itself or, where `regex` disagrees, the next one of the right category on which it agrees."""
    starts, categories = zip(*category_runs(), strict=True)
    names = sorted(set(categories))
    pinned = np.repeat(np.searchsorted(names, categories).astype(np.uint8), np.diff(starts, append=CODE_POINTS))
    installed = np.empty_like(pinned)
    for run in regex.finditer("|".join(rf"(\p{{{name}}}+)" for name in names), _all_characters(pinned=False)):
        installed[run.start() : run.end()] = (run.lastindex or 0) - 1
    stand_ins = np.arange(CODE_POINTS, dtype=np.uint32)
    differs = pinned != installed
    for category in np.unique(pinned[differs]):
        agreed = np.flatnonzero((pinned == category) & ~differs)
        replaced = np.flatnonzero((pinned == category) & differs)
        stand_ins[replaced] = agreed.take(np.searchsorted(agreed, replaced), mode="clip")
    return stand_ins
