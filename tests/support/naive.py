"""Slow, plainly right twins of the compiled code."""

from collections import Counter
from itertools import pairwise

import regex

from mergebook.tokenizer import unicode


def split(text, patterns):
    pieces = [text] if text else []
    for pattern in patterns:
        pieces = [part for piece in pieces for part in _split_once(piece, pattern)]
    return pieces


def _split_once(text, pattern):
    cuts = {0, len(text)}
    for match in regex.finditer(pattern, unicode.pin(text)):
        cuts.update(match.span())
    return [text[start:end] for start, end in pairwise(sorted(cuts))]


def merge(ids, merges):
    """`merges` maps a pair to its (rank, id)."""
    ids = list(ids)
    while found := [(merges[pair][0], at) for at, pair in enumerate(pairwise(ids)) if pair in merges]:
        _, at = min(found)
        ids[at : at + 2] = [merges[ids[at], ids[at + 1]][1]]
    return ids


def encode(table, text):
    """For a byte-level table with no added tokens or normalizer."""
    merges = {(left, right): (rank, id_) for left, right, id_, rank in table.merges.tolist()}
    whole = {token: id_ for id_, token in table.tokens().items()} if table.pipeline.whole_pieces else {}
    ids = []
    for piece in map(str.encode, split(text, table.pipeline.splits)):
        ids += [whole[piece]] if piece in whole else merge(table.byte_ids[list(piece)].tolist(), merges)
    return ids


def train(rows, lengths, wanted, options):
    """Recounts every pair at every step. Gives (left, right, count) for each merge.

    `rows` are the corpus's pieces as ids, in order, and `lengths` each id's size in bytes.
    """
    lengths, merges = list(lengths), []
    while len(merges) < wanted:
        counts = Counter()  # Remembers the order in which pairs were first seen.
        for row in rows:
            for pair in dict.fromkeys(pairwise(row)):
                replacements = len(row) - len(replaced(row, pair, -1))
                counts[pair] += list(pairwise(row)).count(pair) if options.pair_count == "overlapping" else replacements
        allowed = [pair for pair in counts if lengths[pair[0]] + lengths[pair[1]] <= options.max_token_bytes]
        best = max(sorted(allowed) if options.tie_break == "lowest_ids" else allowed, key=counts.get, default=None)
        if best is None or counts[best] < options.min_frequency:
            break
        merges.append((*best, counts[best]))
        rows = [replaced(row, best, len(lengths)) for row in rows]
        lengths.append(lengths[best[0]] + lengths[best[1]])
    return merges


def replaced(row, pair, new):
    result, at = [], 0
    while at < len(row):
        found = tuple(row[at : at + 2]) == pair
        result.append(new if found else row[at])
        at += 1 + found
    return result
