"""Finds added tokens in text."""

from collections.abc import Mapping

import numpy as np

from mergebook.kernels.arrays import as_array
from mergebook.kernels.byte_ranges import ranges_around
from mergebook.kernels.prepare.added import LSTRIP, RSTRIP, SINGLE_WORD, SPECIAL, Trie, cut_at_added
from mergebook.tokenizer import unicode
from mergebook.tokenizer.pipeline import AddedToken, Matching
from mergebook.tokenizer.segments import Segments
from mergebook.tokenizer.trie import trie_of


class AddedTokens:
    def __init__(self, tokens: Mapping[bytes, AddedToken]) -> None:
        """`tokens` is keyed by the bytes to look for."""
        self.trie = _build_trie(tokens)
        self._any = bool(tokens)
        self._any_ordinary = any(not token.special for token in tokens.values())

    def looks_for_any(self, special: Matching) -> bool:
        return special != "ignore" and (self._any_ordinary if special == "text" else self._any)

    def cut(self, segments: Segments, special: Matching) -> Segments:
        if not self.looks_for_any(special):
            return segments
        ends, ids, counts = cut_at_added(
            as_array(segments.text), segments.ends, segments.added_ids, self.trie, special == "text"
        )
        return Segments(segments.text, ends, ids, counts[segments.document_ends - 1])


def _build_trie(tokens: Mapping[bytes, AddedToken]) -> Trie:
    flags = [
        SPECIAL * token.special | LSTRIP * token.lstrip | RSTRIP * token.rstrip | SINGLE_WORD * token.single_word
        for token in tokens.values()
    ]
    needs_words = any(token.single_word for token in tokens.values())
    return Trie(
        singles=ranges_around(spelling[0] for spelling in tokens if len(spelling) == 1),
        firsts=ranges_around(spelling[0] for spelling in tokens),
        seconds=ranges_around(spelling[1] for spelling in tokens if len(spelling) > 1),
        spellings=trie_of({spelling: entry for entry, spelling in enumerate(tokens)}),
        ids=np.array([token.id for token in tokens.values()], np.int32),
        flags=np.array(flags, np.uint8),
        word_edges=np.array(unicode.members(r"\w") if needs_words else [], np.int32),
    )
