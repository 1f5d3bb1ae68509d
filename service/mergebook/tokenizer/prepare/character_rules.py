"""What the normalizers that go character by character do to each one.

As in tokenizers 0.23, the normal forms are those of Unicode 9, and lower case is that of Unicode 17. Unicode never
changes how an assigned character normalizes, so `unicodedata` is safe to ask about the pinned ranges.
"""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from mergebook.kernels.arrays import Ints
from mergebook.kernels.prepare.characters import JOINS, LEADS, CharacterTable
from mergebook.kernels.prepare.normal_forms import CODE_BITS, Form
from mergebook.kernels.prepare.whitespace import WHITESPACE
from mergebook.tokenizer.prepare import pinned
from mergebook.tokenizer.prepare.character_table import Replacements, character_table, codes_of
from mergebook.tokenizer.steps import METASPACE, CharacterMap, NormalForm

# BERT's list, which misses the start of extension E.
_IDEOGRAPHS = (
    *((0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x2A6DF)),
    *((0x2A700, 0x2B81F), (0x2B920, 0x2CEAF), (0x2F800, 0x2FA1F)),
)


class FormRules(NamedTuple):
    changing: Ints  # The characters that change even when they stand alone.
    table: CharacterTable
    form: Form


def replacements_of(name: CharacterMap) -> Replacements:
    match name:
        case "metaspace":
            return Replacements.of({METASPACE: " "})
        case "lowercase":
            runs = pinned.rows("lower")
            lower = {chr(c): chr(c + shift) for first, last, step, shift in runs for c in range(first, last + 1, step)}
            return Replacements.of(lower | {"İ": "i\u0307"})  # The only one that becomes two characters.
        case "clean":
            controls = pinned.members("controls")
            spaces = np.setdiff1d(WHITESPACE, [*controls[controls < 0x100], ord(" ")]).astype(np.int32)
            ends = np.arange(1, len(spaces) + len(controls) + 1, dtype=np.int32).clip(max=len(spaces))
            return Replacements(np.concatenate([spaces, controls]), b" " * len(spaces), ends)
        case "space_ideographs":
            ideographs = (chr(code) for first, last in _IDEOGRAPHS for code in range(first, last + 1))
            return Replacements.of({ideograph: f" {ideograph} " for ideograph in ideographs})
        case "drop_marks" | "drop_nonspacing_marks":
            marks = pinned.members("marks" if name == "drop_marks" else "nonspacing")
            return Replacements(marks, b"", np.zeros_like(marks))


@cache
def form_rules(name: NormalForm) -> FormRules:
    known = list(map(chr, pinned.members("forms").tolist()))
    decomposing: NormalForm = "NFKD" if "K" in name else "NFD"
    expansions = {char: parts for char in known if (parts := unicodedata.normalize(decomposing, char)) != char}
    changes = {char: result for char in expansions if (result := unicodedata.normalize(name, char)) != char}
    classes = {char: class_ for char in known if (class_ := unicodedata.combining(char))}
    compositions = {
        (unicodedata.normalize("NFC", parts[:-1]), parts[-1]): char
        for char, parts in expansions.items()
        if char not in changes
    }
    joining = {*classes, *(second for _, second in compositions)}
    joining |= {char for char, parts in expansions.items() if parts[0] in joining}
    leading = {*classes, *expansions, *(first for first, _ in compositions)}  # No other is affected by what follows.
    replacements = Replacements.of(changes)
    table = character_table(replacements, (LEADS, codes_of(leading)), (JOINS, codes_of(joining)))
    return FormRules(replacements.codes, table, _form(expansions, classes, compositions))


def _form(expansions: dict[str, str], classes: dict[str, int], compositions: dict[tuple[str, str], str]) -> Form:
    class_table, lengths = np.zeros((2, ord(max(*expansions, *classes)) + 1), np.uint8)
    class_table[codes_of(classes)] = list(classes.values())
    lengths[codes_of(expansions)] = [len(parts) for parts in expansions.values()]
    packed = [(ord(a) << CODE_BITS | ord(b)) << CODE_BITS | ord(char) for (a, b), char in compositions.items()]
    return Form(
        classes=class_table,
        expansion_starts=np.append(0, lengths).cumsum(dtype=np.int32),
        expansions=codes_of(expansions[char] for char in sorted(expansions)),
        compositions=np.array(sorted(packed), np.int64),
    )
