"""How tokenizer.json spells tokens and the fixed steps of a pipeline, for both reading and writing."""

import codecs

from mergebook.formats.huggingface import schema
from mergebook.formats.huggingface.schema import Digits, Pattern, Replace, Split
from mergebook.tokenizer.prepare.character_rules import METASPACE
from mergebook.tokenizer.steps import Normalizer

_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_OTHERS = [byte for byte in range(256) if byte not in _PRINTABLE]

# GPT-2's character for each byte: itself if printable, else the next one from U+0100.
BYTE_CHARACTERS = "".join(chr(byte if byte in _PRINTABLE else 0x100 + _OTHERS.index(byte)) for byte in range(256))
_BYTE_OF = {ord(character): byte for byte, character in enumerate(BYTE_CHARACTERS)}

NORMALIZERS: dict[Normalizer, schema.Normalizer] = {
    "NFC": schema.NFC(),
    "NFD": schema.NFD(),
    "NFKC": schema.NFKC(),
    "NFKD": schema.NFKD(),
    "lowercase": schema.Lowercase(),
    "metaspace": Replace(Pattern(string=" "), METASPACE),
    "collapse_spaces": Replace(Pattern(regex=r"\A +|(?<= ) +"), ""),
    "trim_end": Replace(Pattern(regex=METASPACE + r"+\z"), ""),
}

# `Digits` asks Rust's standard library, which knows the numbers of Unicode 17.
_NUMBER = r"[\p{N}\U00011DE0-\U00011DE9\U00016FF4-\U00016FF6]"
DIGIT_SPLITS = {_NUMBER: Digits(individual_digits=True), _NUMBER + "+": Digits(individual_digits=False)}

WORDS = "[^ ]+| [^ ]*"
METASPACE_SPLITS = {
    WORDS: Split(Pattern(string=METASPACE), "MergedWithNext"),
    "[^ ]+ ?| ": Split(Pattern(string=METASPACE), "MergedWithPrevious"),
}


def spell_bytes(token: bytes) -> str:
    return token.decode("latin-1").translate(BYTE_CHARACTERS)


def spelled_bytes(name: str) -> bytes | None:
    """None if `name` has a character that stands for no byte."""
    try:
        return codecs.charmap_encode(name, "strict", _BYTE_OF)[0]
    except UnicodeEncodeError:
        return None
