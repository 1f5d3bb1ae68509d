"""Slow, plainly right twins of the kernels for WordPiece and Unigram. None stands for the unknown token."""

import numpy as np


def word_piece(word, vocab, prefix, max_chars):
    ids, rest = [], word
    while rest and len(word) <= max_chars:
        marked = prefix if ids else ""
        size = max((size for size in range(1, len(rest) + 1) if marked + rest[:size] in vocab), default=0)
        if not size:
            break
        ids.append(vocab[marked + rest[:size]])
        rest = rest[size:]
    return [None] if rest else ids


def unigram(word, vocab, scores, unknown_score, number=np.float64):
    """Each prefix keeps its best spelling, and among equals the one with the longest last token."""
    best = [(number(0), [])]
    for end in range(1, len(word) + 1):
        ways = []
        for start in range(max(end - 8, 0), end):
            id_ = vocab.get(word[start:end])
            if id_ is not None or start == end - 1:
                total, ids = best[start]
                ways.append((total + number(unknown_score if id_ is None else scores[id_]), [*ids, id_]))
        best.append(max(ways, key=lambda way: way[0]))
    ids = best[-1][1]
    return [id_ for place, id_ in enumerate(ids) if id_ is not None or not place or ids[place - 1] is not None]
