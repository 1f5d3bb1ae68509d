"""Tiny models that between them use every kernel of WordPiece, Unigram, marked BPE and their steps."""

import numpy as np
from msgspec.structs import replace

from mergebook.kernels.layout import MAX_TOKEN_BYTES, MISSING
from mergebook.tokenizer.chunks import chunk
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.options import Chunking
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.spans import encode_with_offsets
from mergebook.tokenizer.steps import Normalizer, Precompiled, Prefix, Split
from mergebook.tokenizer.stretches import encode_in_stretches
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import Unigram, WordPiece
from mergebook.tokenizer.word_patterns import NON_WHITESPACE

_TOKENS = {0: b"?", 1: b"a", 2: b" "}
_NO_RULES = (4).to_bytes(4, "little") + bytes(5)
_GRAPHEMES = Precompiled(_NO_RULES, "tokenizers")
_NORMALIZERS: tuple[Normalizer, ...] = (
    *("NFC", "collapse_spaces", "trim_end"),
    _GRAPHEMES,
    Precompiled(_NO_RULES, "sentencepiece"),
)
_WORD_STEPS = (Split(" ", "removed"), Prefix(" "), Split("a", on_bytes=True))


def warm_up_kinds() -> None:
    plain = Pipeline(normalizers=("lowercase", _GRAPHEMES), splits=(r"\S+",), unknown_id=0)
    rewriting = Pipeline(normalizers=_NORMALIZERS, word_steps=_WORD_STEPS, unknown_id=0)
    for kind in (WordPiece(100), Unigram(bytes(8 * len(_TOKENS)), -1.0, "tokenizers"), np.empty((0, 4), np.int32)):
        for pipeline in (plain, replace(plain, normalizers=("NFC",)), rewriting):
            tokenizer = TokenizerCore(Definition(Table.from_tokens(_TOKENS, kind, pipeline, [MISSING] * 256)))
            tokenizer.encode("a é")
            encode_with_offsets(tokenizer, ["a  é " + "b" * 2 * MAX_TOKEN_BYTES], "chars")
    spaced = Pipeline(symbols="characters", word_steps=(NON_WHITESPACE,), unknown_id=0)
    tokenizer = TokenizerCore(Definition(Table.from_tokens(_TOKENS, WordPiece(100), spaced, [MISSING] * 256)))
    chunk(tokenizer, ["a " * 10], Chunking(max_tokens=2))
    encode_in_stretches(b"a", lambda texts: (tokenizer.encode_utf8(texts), None))
