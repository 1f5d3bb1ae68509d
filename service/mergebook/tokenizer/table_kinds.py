"""What a table holds beside its tokens, for each way of turning a piece into ids."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from mergebook.kernels.arrays import Ints

UNKNOWN_PENALTY = 10.0  # In both libraries, an unknown character scores this much less than the worst token.


class BPE(Struct, frozen=True, eq=False):
    """Neighbours merge: the lowest rank first and, among equal ranks, the leftmost."""

    merges: Ints  # Sorted by rank.


class WordPiece(Struct, frozen=True, tag=True, omit_defaults=True, forbid_unknown_fields=True):
    """Takes the longest token that fits, from left to right. A word that this cannot finish is unknown as a whole."""

    max_word_chars: Annotated[int, Meta(ge=0, lt=2**31)]  # So is a longer word.
    added_words: tuple[int, ...] = ()  # The added tokens that are in the vocabulary as well.


class Unigram(Struct, frozen=True, tag=True, forbid_unknown_fields=True):
    """Takes the tokens whose scores have the highest sum."""

    scores: bytes  # A little-endian float64 by id. No text gives a token that has NaN, or lies past the end.
    unknown_score: float  # For each character that no token spells.
    # Close calls depend on the arithmetic: tokenizers adds in 64 bits, and SentencePiece in 32.
    library: Literal["tokenizers", "sentencepiece"]

    def score_array(self) -> NDArray[np.float64]:
        return np.frombuffer(self.scores, "<f8").astype(np.float64)


Kind = BPE | WordPiece | Unigram
