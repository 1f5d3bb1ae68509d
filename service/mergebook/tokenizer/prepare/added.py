"""Finds added tokens in text."""

from collections.abc import Mapping

import numpy as np

from mergebook.kernels.arrays import as_array
from mergebook.kernels.byte_ranges import ranges_around
from mergebook.kernels.layout import PLAIN
from mergebook.kernels.prepare.added import LSTRIP, RSTRIP, SINGLE_WORD, SPECIAL, Trie, cut_at_added
from mergebook.tokenizer import unicode
from mergebook.tokenizer.pipeline import AddedToken, Matching
from mergebook.tokenizer.segments import Segments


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
    openings = np.zeros((256, 256), np.uint8)
    edges: dict[int, int] = {}  # From node * 256 + byte to the next node.
    leaves = []
    for spelling in tokens:
        openings[tuple(spelling[:2])] = 1
        node = 0
        for byte in spelling:
            node = edges.setdefault(node << 8 | byte, len(edges) + 1)
        leaves.append(node)
    node_count = len(edges) + 1
    ids, flags = np.full(node_count, PLAIN, np.int32), np.zeros(node_count, np.uint8)
    ids[leaves] = [token.id for token in tokens.values()]
    flags[leaves] = [
        SPECIAL * token.special | LSTRIP * token.lstrip | RSTRIP * token.rstrip | SINGLE_WORD * token.single_word
        for token in tokens.values()
    ]
    keys = np.fromiter(edges, np.int64, len(edges))
    order = keys.argsort()
    keys = keys[order]
    return Trie(
        singles=ranges_around(spelling[0] for spelling in tokens if len(spelling) == 1),
        firsts=ranges_around(spelling[0] for spelling in tokens),
        seconds=ranges_around(spelling[1] for spelling in tokens if len(spelling) > 1),
        openings=openings.ravel(),
        first_edges=np.searchsorted(keys >> 8, np.arange(node_count + 1)).astype(np.int32),
        edge_bytes=(keys & 0xFF).astype(np.uint8),
        edge_targets=(order + 1).astype(np.int32),
        ids=ids,
        flags=flags,
        word_edges=np.array(unicode.members(r"\w") if (flags & SINGLE_WORD).any() else [], np.int32),
    )
