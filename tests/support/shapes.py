"""Small tokenizers whose tokens lie in their text in different ways."""

import random

from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import AddedToken
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from tests.support.tables import random_table
from tests.support.texts import random_text

ALPHABET = "the of中文🦊é\n"
PIPELINES = {
    "plain": {"splits": STOCK_PATTERNS["gpt4"]},
    "unsplit": {},
    "normalizing": {"splits": STOCK_PATTERNS["gpt2"], "normalizers": ("NFC", "lowercase"), "prefix_space": "always"},
    "swallowing": {"added_tokens": (AddedToken("of", 5000, special=False, lstrip=True),), "normalizers": ("trim_end",)},
}


def tokenizer_of(name, **more):
    return TokenizerCore(Definition(random_table(random.Random(1), ALPHABET, 600, **PIPELINES[name], **more)))


def sample_texts(rng):
    sizes = [0, 1, 2, 5, 30, 200]
    return [random_text(rng, size) for size in sizes] + ["".join(rng.choices(ALPHABET, k=size)) for size in sizes]
