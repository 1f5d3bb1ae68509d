"""The steps that tokenizer.json has names for, for both reading and writing."""

import regex

from mergebook.formats.huggingface import schema
from mergebook.formats.huggingface.schema import Pattern
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.tokenizer.steps import METASPACE, SPACE_WORDS, Behavior, Normalizer, Replace, Split
from mergebook.tokenizer.word_patterns import NON_WHITESPACE, PUNCTUATION, WORDS_AND_PUNCTUATION, WORDS_AND_SYMBOLS

BEHAVIORS: dict[schema.Behavior, Behavior] = {
    "Isolated": "isolated",
    "Removed": "removed",
    "MergedWithPrevious": "merged_with_previous",
    "MergedWithNext": "merged_with_next",
    "Contiguous": "contiguous",
}

NORMALIZERS: dict[Normalizer, schema.Normalizer] = {
    "NFC": schema.NFC(),
    "NFD": schema.NFD(),
    "NFKC": schema.NFKC(),
    "NFKD": schema.NFKD(),
    "lowercase": schema.Lowercase(),
    "drop_marks": schema.StripAccents(),
}
# These mean the same there only in their usual places.
SPACE_NORMALIZERS: dict[Normalizer, schema.Normalizer] = {
    "metaspace": schema.Replace(Pattern(string=" "), METASPACE),
    "collapse_spaces": schema.Replace(Pattern(regex=r"\A +|(?<= ) +"), ""),
    "trim_end": schema.Replace(Pattern(regex=METASPACE + r"+\z"), ""),
}
NMT = (
    Replace(r"[\x01-\x08\x0B\x0E-\x1F\x7F\u008F\u009F]", ""),
    Replace(r"[\t\n\f\r\u1680\u200B-\u200F\u2028\u2029\u2581\uFEFF\uFFFD]", " "),
)


def escaped(literal: str) -> str:
    return regex.sub(r"[\\^$.|?*+(){}\[\]]", r"\\\g<0>", literal)


def bert_steps(part: schema.BertNormalizer) -> list[Normalizer]:
    strips_accents = part.lowercase if part.strip_accents is None else part.strip_accents
    steps: dict[Normalizer, bool] = {
        "clean": part.clean_text,
        "space_ideographs": part.handle_chinese_chars,
        "NFD": strips_accents,
        "drop_nonspacing_marks": strips_accents,
        "lowercase": part.lowercase,
    }
    return [step for step, wanted in steps.items() if wanted]


# `Digits` asks Rust's standard library, which knows the numbers of Unicode 17.
_NUMBER = r"[\p{N}\U00011DE0-\U00011DE9\U00016FF4-\U00016FF6]"

GPT2_SPLIT = Split(STOCK_PATTERNS["gpt2"][0])
# These treat a space and U+2581 alike.
CLASS_SPLITS: dict[schema.PreTokenizer, Split] = {
    schema.Digits(individual_digits=True): Split(_NUMBER),
    schema.Digits(individual_digits=False): Split(_NUMBER + "+"),
    **{schema.Punctuation(name): Split(f"[{PUNCTUATION}]", behavior) for name, behavior in BEHAVIORS.items()},
    schema.Punctuation("Contiguous"): Split(f"[{PUNCTUATION}]+"),
}
NAMED_SPLITS: dict[schema.PreTokenizer, Split] = CLASS_SPLITS | {
    schema.WhitespaceSplit(): NON_WHITESPACE,
    schema.Whitespace(): WORDS_AND_SYMBOLS,
    schema.BertPreTokenizer(): WORDS_AND_PUNCTUATION,
}
# Where we keep spaces, and tokenizer.json has U+2581 by then.
METASPACE_SPLITS: dict[schema.PreTokenizer, Split] = {
    schema.Split(Pattern(string=METASPACE), "MergedWithNext"): SPACE_WORDS,
    schema.Split(Pattern(string=METASPACE), "MergedWithPrevious"): Split("[^ ]+ ?| "),
}
