"""A model of characters as a .model file, if sentencepiece would give the same ids with it."""

from collections import Counter
from math import isnan, nan

import numpy as np

from mergebook.errors import Invalid
from mergebook.formats import sentencepiece_proto as proto
from mergebook.formats.parsing import inexact, quoted
from mergebook.formats.protobuf import encoded
from mergebook.formats.sentencepiece import space_steps
from mergebook.kernels.arrays import Ints
from mergebook.kernels.layout import MISSING, RANK, RESULT
from mergebook.tokenizer.byte_characters import BYTE_PIECES
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.models.ranked import merges_from_ranks
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.steps import METASPACE, Precompiled
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import BPE, Unigram


def write(definition: Definition) -> bytes:
    table = definition.table
    is_theirs = isinstance(table.kind, Unigram) and table.kind.library == "sentencepiece"
    if not (is_theirs or isinstance(table.kind, BPE)) or table.pipeline.symbols != "characters":
        raise _inexact("it is not a BPE model of characters, nor a Unigram model with sentencepiece's arithmetic")
    rules = next((step for step in table.pipeline.normalizers if isinstance(step, Precompiled)), None)
    normalizer = _normalizer(table.pipeline, rules)
    pieces = _pieces(definition)
    if isinstance(table.kind, Unigram):
        scores = _unigram_scores(table.kind, pieces, rules.protected if rules else ())
    else:
        scores = [float(-rank) for rank in _ranks(table, pieces).clip(0).tolist()]
    if rules and {*rules.protected} != {text for text, kind in pieces if kind == proto.USER_DEFINED}:
        raise _inexact("sentencepiece would keep its rules from all added tokens, and from nothing else")
    fields = [
        (proto.PIECES, encoded([(proto.TEXT, text), (proto.SCORE, score), (proto.KIND, kind)]))
        for (text, kind), score in zip(pieces, scores, strict=True)
    ]
    return encoded([*fields, (proto.TRAINER, _trainer(definition)), (proto.NORMALIZER, normalizer)])


def _inexact(reason: str) -> Invalid:
    return inexact("sentencepiece", reason)


def _normalizer(pipeline: Pipeline, rules: Precompiled | None) -> bytes:
    if pipeline.splits or pipeline.word_steps or pipeline.whole_pieces:
        raise _inexact("it splits text into words before it merges")
    if pipeline.prefix_space != "never" or pipeline.continuing_prefix or pipeline.word_suffix:
        raise _inexact("it marks words in another way than with a space before each text")
    steps = ["dummy_prefix" if step == "prepend_space" else step for step in pipeline.normalizers]
    prefixes, trims = "dummy_prefix" in steps, "trim_end" in steps
    usual = space_steps([rules] if rules and rules.library == "sentencepiece" else [], prefixes, trims)
    if steps != usual:
        raise _inexact("it normalizes text, and sentencepiece's rules cannot do just the same")
    name = (proto.CHARSMAP, rules.charsmap) if rules else (proto.RULE_NAME, "identity")
    return encoded([name, (proto.DUMMY_PREFIX, prefixes), (proto.REMOVE_EXTRA_WHITESPACE, trims)])


def _pieces(definition: Definition) -> list[tuple[str, int]]:
    """Each id's spelling and kind."""
    table = definition.table
    tokens = table.tokens()
    if len(tokens) < table.vocab_size:
        raise _inexact("some of its ids have no token")
    if definition.roles.get("unk") not in table.special_tokens:
        raise _inexact("no special token has the role `unk`")
    # Without bytes to fall back to, sentencepiece gives that token once for each run of unknown characters.
    fuses = isinstance(table.kind, Unigram) or table.pipeline.fuses_unknowns
    gives_unknown = fuses and table.pipeline.unknown_id == definition.role_ids["unk"]
    if MISSING in table.byte_ids and not (gives_unknown and (table.byte_ids == MISSING).all()):
        raise _inexact("it does not fall back to bytes")
    pieces = [(token.decode(errors="replace").replace(" ", METASPACE), proto.NORMAL) for token in tokens.values()]
    for id_, text in zip(table.byte_ids.tolist(), BYTE_PIECES, strict=True):
        if id_ != MISSING:
            pieces[id_] = text, proto.BYTE
    for added in table.pipeline.added_tokens:
        pieces[added.id] = added.text, _kind_of_added(added, table.pipeline)
    pieces[definition.role_ids["unk"]] = definition.roles["unk"], proto.UNKNOWN
    _check_spellings(pieces)
    return pieces


def _kind_of_added(added: AddedToken, pipeline: Pipeline) -> int:
    if added.special:
        if len(added.text) == 1:
            raise _inexact(f"sentencepiece would find its special token {quoted(added.text)} in plain text")
        return proto.CONTROL
    # sentencepiece looks for these once it has dealt with spaces, and puts no space after them.
    if added.normalized:
        found_alike = "prepend_space" not in pipeline.normalizers and " " not in added.text
    else:
        found_alike = pipeline.normalizers == ("metaspace",) and not {" ", METASPACE} & {*added.text}
    if not found_alike or added.lstrip or added.rstrip or added.single_word:
        raise _inexact(f"sentencepiece would look for its added token {quoted(added.text)} in another way")
    return proto.USER_DEFINED


def _check_spellings(pieces: list[tuple[str, int]]) -> None:
    counts = Counter(text for text, _ in pieces)
    if len(counts) < len(pieces):
        raise _inexact(f"two of its ids are spelled {quoted(counts.most_common(1)[0][0])}")
    if any("\0" in text for text in counts):
        raise _inexact("one of its tokens holds a NUL")


def _unigram_scores(kind: Unigram, pieces: list[tuple[str, int]], symbols: tuple[str, ...]) -> list[float]:
    """Also marks in `pieces` which are user-defined, and which unused."""
    if any(piece_kind == proto.USER_DEFINED for _, piece_kind in pieces):
        raise _inexact("sentencepiece would weigh its added tokens against other pieces")
    scores, user_defined = [*kind.score_array().tolist(), *[nan] * len(pieces)][: len(pieces)], {*symbols}
    for id_, (text, piece_kind) in enumerate(pieces):
        if text in user_defined:
            pieces[id_] = text, proto.USER_DEFINED
        elif piece_kind == proto.NORMAL and isnan(scores[id_]):
            pieces[id_] = text, proto.UNUSED
    return [0.0 if isnan(score) else score for score in scores]


def _ranks(table: Table, pieces: list[tuple[str, int]]) -> Ints:
    """Each piece's priority, or -1 if it has none. sentencepiece joins any two neighbours that spell a piece."""
    # There, even a character that is no piece can merge. Here it has fallen back to bytes by then.
    merged = "".join(text for text, kind in pieces if kind == proto.NORMAL)
    if strays := {METASPACE, *merged}.difference(text for text, _ in pieces):
        raise _inexact(f"the character {min(strays)!r} has no token of its own")
    merges = table.merges
    ranks = np.full(table.vocab_size, merges[:, RANK].max(initial=0) + 1, np.int32)
    np.minimum.at(ranks, merges[:, RESULT], merges[:, RANK])
    ranks[[kind != proto.NORMAL for _, kind in pieces]] = -1

    # Each token is only ever made from one pair. That must be one of our merges, and these must keep their order.
    theirs = merges_from_ranks(table.with_merges(merges[:0]), ranks)
    our_ranks = {(left, right): rank for left, right, _, rank in merges.tolist()}
    ours = np.array([our_ranks.get((left, right), -1) for left, right, _, _ in theirs.tolist()], np.int32)
    if (ours < 0).any():
        raise _inexact(f"sentencepiece would make its token {theirs[ours.argmin(), RESULT]} from other parts")
    if (np.sign(np.diff(ours)) != np.sign(np.diff(theirs[:, RANK]))).any():
        raise _inexact("the order of its merges cannot be told by a score for each token")
    return ranks


def _trainer(definition: Definition) -> bytes:
    table = definition.table
    fields: list[tuple[int, int | str]] = [
        (proto.MODEL_TYPE, proto.UNIGRAM if isinstance(table.kind, Unigram) else proto.BPE),
        (proto.VOCAB_SIZE, table.vocab_size),
        (proto.BYTE_FALLBACK, MISSING not in table.byte_ids),
    ]
    if table.pipeline.reading.unknown is not None:
        fields.append((proto.UNKNOWN_SURFACE, table.pipeline.reading.unknown))
    for role, (number, usual) in proto.ROLE_PIECES.items():
        fields.append((proto.ROLE_IDS[role], definition.role_ids.get(role, -1)))
        # sentencepiece goes by the spelling, so a role that no token has needs one that no token has.
        absent = usual if usual not in table.special_tokens else f"<no {role} token>"
        fields.append((number, definition.roles.get(role, absent)))
    return encoded(fields)
