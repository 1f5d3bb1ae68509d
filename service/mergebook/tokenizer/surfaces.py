"""What each id reads as in a decoded text: in the middle of it, at its start, and at its end.

All decoders come down to these three. WordPiece's "play" reads " play", but "play" at the start. A word suffix reads as
a space, but as nothing at the end. So decoding is a concatenation, and a stream needs no more than one id at a time.
"""

from collections.abc import Callable
from typing import NamedTuple

from mergebook.kernels.arrays import Ints
from mergebook.tokenizer.prepare.preparer import normalized_spellings
from mergebook.tokenizer.steps import METASPACE, Reading
from mergebook.tokenizer.table import Table

# From an id and what it reads as in the middle, to what it reads as first. After None, the next id is first too.
Opening = Callable[[int, bytes], bytes | None]

_CLEANUP = (
    *((b" " + mark, mark) for mark in (b".", b"?", b"!", b",")),
    (b" ' ", b"'"),
    *((b" " + ending, ending) for ending in (b"n't", b"'m")),
    (b" do not", b" don't"),
    *((b" " + ending, ending) for ending in (b"'s", b"'ve", b"'re")),
)


class Surfaces(NamedTuple):
    token_bytes: bytes  # What the ids read as in the middle of a text, laid out as in a table.
    token_ends: Ints
    opening: Opening | None = None
    # How many bytes an id loses from its end when it is last, and what takes their place.
    closing: Callable[[int], tuple[int, bytes]] | None = None


def surfaces_of(table: Table) -> Surfaces:
    reading, changed = table.pipeline.reading, _normalized_added_tokens(table)
    if reading == Reading():
        return Surfaces(*table.tokens_with(changed), _opening(table))
    reader = _Reader(table, table.tokens() | changed)
    opening = reader.opening if reading.joins_words or reading.first_drops or reading.unknown else _opening(table)
    return Surfaces(*table.tokens_with(reader.middles()), opening, reader.closing if reading.word_suffix else None)


class _Reader:
    """Applies a pipeline's `reading`."""

    def __init__(self, table: Table, tokens: dict[int, bytes]) -> None:
        self._reading, self._tokens, self._unknown_id = table.pipeline.reading, tokens, table.pipeline.unknown_id
        self._otherwise_first = _opening(table)
        self._replacements = [(old.encode(), new.encode()) for old, new in self._reading.replacements if old]
        self._suffix = self._reading.word_suffix.encode()
        self._fallback = {*table.byte_ids.tolist()} if table.pipeline.symbols == "characters" else set()
        # The spaces in these do not stand for U+2581.
        self._verbatim = {*self._fallback, *(token.id for token in table.pipeline.added_tokens if " " in token.text)}
        if "metaspace" not in table.pipeline.normalizers:
            self._verbatim |= {token.id for text, token in normalized_spellings(table.pipeline).items() if b" " in text}

    def middles(self) -> dict[int, bytes]:
        return {id_: self._read(id_, token, first=False) for id_, token in self._tokens.items()}

    def opening(self, id_: int, surface: bytes) -> bytes | None:
        reading, token = self._reading, self._tokens.get(id_, b"")
        if id_ == self._unknown_id and reading.unknown is not None:
            return surface
        if reading.first_drops and id_ not in (self._verbatim if reading.first_drops == " " else self._fallback):
            surface = self._read(id_, token.replace(reading.first_drops.encode(), b""), first=True)
        elif reading.joins_words:
            surface = self._read(id_, token, first=True)
        return self._otherwise_first(id_, surface) if self._otherwise_first else surface

    def closing(self, id_: int) -> tuple[int, bytes]:
        _, *after_suffixes = self._spelled(id_, self._tokens.get(id_, b""), first=False).split(self._suffix)
        rest = b"".join(after_suffixes)
        return len(after_suffixes) + len(rest), rest

    def _read(self, id_: int, token: bytes, first: bool) -> bytes:
        token = self._spelled(id_, token, first)
        return token.replace(self._suffix, b" ") if self._suffix else token

    def _spelled(self, id_: int, token: bytes, first: bool) -> bytes:
        """With its word suffix."""
        reading = self._reading
        if id_ == self._unknown_id and reading.unknown is not None:
            return reading.unknown.encode()
        for old, new in self._replacements if id_ not in self._fallback else ():
            token = token.replace(old, new)
        if reading.joins_words and not first:
            prefix = None if reading.continuing_prefix is None else reading.continuing_prefix.encode()
            token = token[len(prefix) :] if prefix is not None and token.startswith(prefix) else b" " + token
        if reading.cleans_up and b" " in token:
            for old, new in _CLEANUP:
                token = token.replace(old, new)
        return token


def _normalized_added_tokens(table: Table) -> dict[int, bytes]:
    """These stand for their normalized spelling. After Llama's `Prepend`, that includes the space before the word."""
    spellings = normalized_spellings(table.pipeline).items()
    marker = (METASPACE if table.pipeline.stores_spaces else " ").encode()
    return {
        token.id: spelling.replace(marker, b" ") for spelling, token in spellings if spelling != token.text.encode()
    }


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
