"""Builds the table by which a kernel replaces characters."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from mergebook.kernels.arrays import Ints, Longs, as_array, ends_of
from mergebook.kernels.byte_ranges import ranges_around
from mergebook.kernels.prepare.characters import (
    CHANGES,
    JOINS,
    PAGE_BITS,
    PLACE_SHIFT,
    SIZE_SHIFT,
    STOPS,
    CharacterTable,
)
from mergebook.kernels.prepare.output import PADDING
from mergebook.tokenizer.unicode import CODE_POINTS

_CAPITALS, _LINE_BYTES = bytes(range(ord("A"), ord("Z") + 1)), b"\t\n"


class Replacements(NamedTuple):
    codes: Ints
    text: bytes  # What each becomes, joined.
    ends: Ints

    @staticmethod
    def of(replacements: Mapping[str, str]) -> "Replacements":
        results = list(map(str.encode, replacements.values()))
        return Replacements(codes_of(replacements), b"".join(results), ends_of(results))


def codes_of(characters: Iterable[str]) -> Ints:
    return np.frombuffer("".join(characters).encode("utf-32-le"), "<i4").astype(np.int32)


def character_table(replacements: Replacements, *flagged: tuple[int, Ints | slice]) -> CharacterTable:
    """Each of `flagged` is a flag and the code points that have it."""
    codes, text, ends = replacements
    sizes = np.diff(ends, prepend=0)
    places = np.where(sizes, ends - sizes, 0)
    entries = np.zeros(CODE_POINTS, np.int64)
    entries[codes] = places << PLACE_SHIFT | sizes << SIZE_SHIFT | CHANGES
    for flag, chosen in flagged:
        entries[chosen] |= flag

    lowers_ascii = _can_fold(entries, text, _CAPITALS, _CAPITALS.lower())
    blanks_lines = _can_fold(entries, text, _LINE_BYTES, b"  ")
    looked_up = entries & (CHANGES | STOPS | JOINS) != 0
    looked_up[list(_CAPITALS * lowers_ascii + _LINE_BYTES * blanks_lines)] = False

    numbers: dict[bytes, int] = {}
    pages = [numbers.setdefault(page.tobytes(), len(numbers)) for page in entries.reshape(-1, 1 << PAGE_BITS)]
    return CharacterTable(
        pages=np.array(pages, np.uint16),
        entries=np.frombuffer(b"".join(numbers), np.int64),
        replacements=as_array(text + bytes(PADDING)),
        lowers_ascii=lowers_ascii,
        blanks_lines=blanks_lines,
        first_bytes=ranges_around(_first_bytes(np.flatnonzero(looked_up)).tolist()),
    )


def _first_bytes(codes: Longs) -> Longs:
    """Of these characters in UTF-8, each once."""
    sizes = [codes < 0x80, codes < 0x800, codes < 0x10000]
    return np.unique(np.select(sizes, [codes, 0xC0 | codes >> 6, 0xE0 | codes >> 12], 0xF0 | codes >> 18))


def _can_fold(entries: Longs, text: bytes, old: bytes, new: bytes) -> bool:
    """Whether each old byte becomes the new one wherever it stands, and no replacement brings one back."""
    return bytes(_only_byte(int(entries[byte]), text) for byte in old) == new and not any(byte in text for byte in old)


def _only_byte(entry: int, text: bytes) -> int:
    """Zero, unless the entry does nothing but put one byte in its character's place."""
    return text[entry >> PLACE_SHIFT] if entry % (1 << PLACE_SHIFT) == 1 << SIZE_SHIFT | CHANGES else 0
