"""Scores and cuts with which tokenizers' Unigram takes the same pieces as SentencePiece's.

One difference remains. SentencePiece rounds its sum to 32 bits after each piece, so a tie, as between "1" "11" and
"11" "1", goes by the rounding of all the text before it. No step of tokenizers knows that.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from math import floor, isnan

from mergebook.formats.huggingface import schema
from mergebook.formats.huggingface.expressions import one_of
from mergebook.formats.huggingface.scores import nearest_writable
from mergebook.formats.parsing import inexact_json, quoted
from mergebook.tokenizer.steps import METASPACE
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import UNKNOWN_PENALTY, Unigram


def scores_and_splits(table: Table, kind: Unigram, names: Mapping[int, str]) -> tuple[list[float], list[schema.Split]]:
    """SentencePiece never finds its control, byte and unused pieces in text. tokenizers finds all that have a name.

    So the text is cut inside such a name, between two characters that no real piece has side by side, which changes
    no id. A name with no such place gets a score that any other way to spell it beats.
    """
    lowest, stored = kind.unknown_score + UNKNOWN_PENALTY, kind.score_array().tolist()
    scores = [lowest if isnan(score) else score for score in stored]
    if kind.library == "tokenizers":  # There a token without a score is empty, or has a later one of the same name.
        return scores, []
    real = {names.get(id_, ""): score for id_, score in enumerate(stored) if not isnan(score)}
    pairs = {pair for name in real for pair in pairwise(name)}
    fuses = table.pipeline.unknown_id is not None  # Then a cut between two unknown characters would add an id.
    # A lower score lowers that of unknown characters too, which counts only where a piece could take one in.
    may_sink = {*"".join(name for name, score in real.items() if score < 0)} <= real.keys()
    cuts = defaultdict[str, set[str]](set)
    for id_, name in names.items():
        if id_ >= len(stored) or not isnan(stored[id_]):
            continue
        free = (pair for pair in pairwise(name) if pair not in pairs and not (fuses and real.keys().isdisjoint(pair)))
        if pair := next(free, None):
            cuts[pair[0]].add(pair[1])
        elif may_sink and {*name} <= real.keys():
            scores[id_] = floor(min(lowest, 0) * len(name)) - 1
        elif name not in table.special_tokens:  # Those are taken out of the text before.
            raise inexact_json(f"tokenizers would find its piece {quoted(name)} in plain text")

    splits = []
    if METASPACE in real and all(second != METASPACE for _, second in pairs):  # Words are cached and numbered there.
        splits.append(schema.Split(schema.Pattern(string=METASPACE), "MergedWithNext"))
    if cuts:
        choices = "|".join(f"{one_of(first)}(?={one_of(seconds)})" for first, seconds in cuts.items())
        splits.append(schema.Split(schema.Pattern(regex=choices), "MergedWithPrevious"))
    return [*map(nearest_writable, scores)], splits
