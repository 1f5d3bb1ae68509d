"""Slow, plainly right twins of the compiled code."""

from itertools import pairwise

import regex

from service.bpe import unicode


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
