"""What each id reads as in a decoded text: in the middle of it, at its start, and at its end.

All decoders come down to these three. WordPiece's "play" reads " play", but "play" at the start. A word suffix reads as
a space, but as nothing at the end. So decoding is a concatenation, and a stream needs no more than one id at a time.
"""

from collections.abc import Callable
from typing import NamedTuple

from mergebook.kernels.arrays import Ints
from mergebook.tokenizer.prepare.preparer import normalized_spellings
from mergebook.tokenizer.table import Table

# From an id and what it reads as in the middle, to what it reads as first. After None, the next id is first too.
Opening = Callable[[int, bytes], bytes | None]


class Surfaces(NamedTuple):
    token_bytes: bytes  # What the ids read as in the middle of a text, laid out as in a table.
    token_ends: Ints
    opening: Opening | None = None
    # How many bytes an id loses from its end when it is last.
    closing: Callable[[int], int] | None = None


def surfaces_of(table: Table) -> Surfaces:
    return Surfaces(*table.tokens_with(_normalized_added_tokens(table)), _opening(table))


def _normalized_added_tokens(table: Table) -> dict[int, bytes]:
    """These stand for their normalized spelling. After Llama's `Prepend`, that includes the space before the word."""
    spellings = normalized_spellings(table.pipeline).items()
    return {token.id: spelling for spelling, token in spellings if spelling != token.text.encode()}


def _opening(table: Table) -> Opening | None:
    pipeline = table.pipeline
    if not pipeline.decode_strips_space:
        return None
    collapses = "collapse_spaces" in pipeline.normalizers
    if not (collapses or "dummy_prefix" in pipeline.normalizers):
        return lambda _, surface: surface.removeprefix(b" ")
    space_byte = int(table.byte_ids[ord(" ")])

    def as_in_sentencepiece(id_: int, surface: bytes) -> bytes | None:
        """It drops the U+2581 of a piece, never the byte token for a space."""
        rest = surface if id_ == space_byte else surface.removeprefix(b" ")
        return None if collapses and not rest else rest

    return as_in_sentencepiece
