"""How tokenizer.json spells tokens and the fixed steps of a pipeline, for both reading and writing."""

from mergebook.formats.huggingface import schema
from mergebook.formats.huggingface.schema import Digits, Pattern, Replace, Split
from mergebook.tokenizer.steps import METASPACE, Normalizer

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
