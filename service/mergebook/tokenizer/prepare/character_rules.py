"""Tables for the normalizers that map characters, pinned so that ids never change with the Python version.

They match tokenizers 0.23, whose normal forms are those of Unicode 9 and whose lower case is that of Unicode 17.
Unicode never changes how an assigned character normalizes, so `unicodedata` is safe to ask about the listed ranges.
"""

import unicodedata
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import Literal, cast

import numpy as np

from mergebook.kernels.prepare.normalize import CHANGES, CODE_BITS, JOINS, Rules
from mergebook.tokenizer.steps import Normalizer

METASPACE = "\u2581"

_Form = Literal["NFC", "NFD", "NFKC", "NFKD"]


@cache
def rules_for(normalizer: Normalizer) -> Rules:
    if normalizer == "metaspace":
        return _rules({METASPACE: " "}, [METASPACE], {}, {})
    if normalizer == "lowercase":
        lower = {
            chr(code): chr(code + shift)
            for first, last, step, shift in _rows("lower")
            for code in range(first, last + 1, step)
        }
        lower["İ"] = "i\u0307"  # The only one that becomes two characters.
        return _rules(lower, lower, {}, {})
    return _normal_form(cast(_Form, normalizer))


def _rows(kind: str) -> Iterator[list[int]]:
    for line in files(__package__).joinpath("character_rules.txt").read_text("ascii").splitlines():
        name, *fields = line.split()
        if name == kind:
            yield from ([int(number, 16) for number in field.split(",")] for field in fields)


def _normal_form(form: _Form) -> Rules:
    known = [chr(code) for first, last in _rows("forms") for code in range(first, last + 1)]
    decomposing: _Form = "NFKD" if "K" in form else "NFD"
    expansions = {char: parts for char in known if (parts := unicodedata.normalize(decomposing, char)) != char}
    changing = {char for char in expansions if not unicodedata.is_normalized(form, char)}
    classes = {char: class_ for char in known if (class_ := unicodedata.combining(char))}
    compositions = {
        (unicodedata.normalize("NFC", parts[:-1]), parts[-1]): char
        for char, parts in expansions.items()
        if char not in changing
    }
    return _rules(expansions, changing, classes, compositions)


def _rules(
    expansions: Mapping[str, str],
    changing: Collection[str],
    classes: Mapping[str, int],
    compositions: Mapping[tuple[str, str], str],
) -> Rules:
    joining = {*classes, *(second for _, second in compositions)}
    joining |= {char for char, parts in expansions.items() if parts[0] in joining}
    size = ord(max({*expansions, *joining})) + 1
    flags, class_table, lengths = np.zeros((3, size), np.uint8)
    flags[_codes(changing)] |= CHANGES
    flags[_codes(joining)] |= JOINS
    class_table[_codes(classes)] = list(classes.values())
    lengths[_codes(expansions)] = [len(parts) for parts in expansions.values()]
    packed = [(ord(a) << CODE_BITS | ord(b)) << CODE_BITS | ord(char) for (a, b), char in compositions.items()]
    return Rules(
        flags=flags,
        classes=class_table,
        expansion_starts=np.append(0, lengths).cumsum(dtype=np.int32),
        expansions=np.array(_codes("".join(expansions[char] for char in sorted(expansions))), np.int32),
        compositions=np.array(sorted(packed), np.int64),
    )


def _codes(chars: Collection[str]) -> list[int]:
    return [ord(char) for char in chars]
