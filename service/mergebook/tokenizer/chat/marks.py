"""Characters that travel through a template inside the caller's text, to show in the prompt where that text lies."""

import json
import re
from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

from mergebook.errors import Invalid
from mergebook.tokenizer.texts import one_utf8

# Rare ideographs: they have no case and are no spaces, so filters keep them, and unlike private-use characters they
# are not escaped when a template prints a dict.
_CANDIDATES = range(0x2A6D6, 0x1FFFF, -1)
# Two of each length in UTF-8. Filters keep these too.
STAND_INS = "~^¤¦☃☄🂠🂡"


class Marks(NamedTuple):
    """They go before and after a control token that the caller spells in full."""

    opening: str
    closing: str

    def split(self, prompt: bytes) -> list[tuple[bytes, bool]]:
        """The texts between marks, and whether a pair encloses each."""
        pair = self.opening.encode(), self.closing.encode()
        parts = re.split(b"(%b|%b)" % pair, prompt)
        edges = [b"", *parts[1::2], b""]
        return [(text, (edges[index], edges[index + 1]) == pair) for index, text in enumerate(parts[::2])]

    def unescaped(self, ascii_json: str) -> str:
        for mark in self:
            ascii_json = ascii_json.replace(json.dumps(mark).strip('"'), mark)
        return ascii_json


def marks_absent_from(texts: Sequence[str]) -> Marks:
    usual = Marks(*map(chr, _CANDIDATES[:2]))
    if not any(mark in text for mark in usual for text in texts):
        return usual
    present = set(chain.from_iterable(texts))
    absent = list(islice((mark for mark in map(chr, _CANDIDATES) if mark not in present), len(usual)))
    if len(absent) < len(usual):
        raise Invalid("The chat holds all of U+20000 to U+2A6D6, so its text cannot be told from the template's.")
    return Marks(*absent)


def stand_in(character: str) -> str:
    """Another character of the same length, so that all text keeps its place."""
    return next(other for other in STAND_INS if other != character and len(other.encode()) == len(one_utf8(character)))
