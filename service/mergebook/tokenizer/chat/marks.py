"""Characters that travel through a template inside the caller's text, to show in the prompt where that text lies."""

import json
from contextvars import ContextVar
from itertools import islice
from typing import NamedTuple

from mergebook.errors import Invalid

# Rare ideographs: they have no case and are no spaces, so filters keep them, and unlike private-use characters they
# are not escaped when a template prints a dict.
_CANDIDATES = range(0x2A6D6, 0x1FFFF, -1)


class Marks(NamedTuple):
    opening: str  # Before and after a control token that the caller spells in full.
    closing: str
    joint: str  # Where the caller's text could join other text to spell one.


marks_in_use: ContextVar[Marks | None] = ContextVar("marks_in_use", default=None)


def marks_absent_from(text: str) -> Marks:
    usual = Marks(*map(chr, _CANDIDATES[:3]))
    if not any(mark in text for mark in usual):
        return usual
    present = set(text)
    absent = list(islice((mark for mark in map(chr, _CANDIDATES) if mark not in present), len(usual)))
    if len(absent) < len(usual):
        raise Invalid("The chat holds all of U+20000 to U+2A6D6, so its text cannot be told from the template's.")
    return Marks(*absent)


def unescaped(ascii_json: str) -> str:
    for mark in marks_in_use.get() or ():
        ascii_json = ascii_json.replace(json.dumps(mark).strip('"'), mark)
    return ascii_json
