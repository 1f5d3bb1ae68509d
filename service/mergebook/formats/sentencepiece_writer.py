"""A model of characters as a .model file, if sentencepiece would give the same ids with it."""

from collections import Counter

import numpy as np

from mergebook.errors import Invalid
from mergebook.formats import sentencepiece_proto as proto
from mergebook.formats.parsing import inexact, quoted
from mergebook.formats.protobuf import encoded
from mergebook.kernels.arrays import Ints
from mergebook.kernels.layout import MISSING, RANK, RESULT
from mergebook.tokenizer.byte_characters import BYTE_PIECES
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.models.ranked import merges_from_ranks
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.steps import METASPACE
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import BPE

_PREFIXES = ("dummy_prefix", "prepend_space")


def write(definition: Definition) -> bytes:
    table = definition.table
    if not isinstance(table.kind, BPE) or table.pipeline.symbols != "characters":
        raise _inexact("it is not a BPE model of characters")
    normalizer = _normalizer(table.pipeline)
    pieces = _pieces(definition)
    scores = -_ranks(table, [kind for _, kind in pieces]).clip(0)
    fields = [
        (proto.PIECES, encoded([(proto.TEXT, text), (proto.SCORE, float(score)), (proto.KIND, kind)]))
        for (text, kind), score in zip(pieces, scores.tolist(), strict=True)
    ]
    return encoded([*fields, (proto.TRAINER, _trainer(definition)), (proto.NORMALIZER, normalizer)])


def _inexact(reason: str) -> Invalid:
    return inexact("sentencepiece", reason)


def _normalizer(pipeline: Pipeline) -> bytes:
    if pipeline.splits or pipeline.word_steps or pipeline.whole_pieces:
        raise _inexact("it splits text into words before it merges")
    if pipeline.prefix_space != "never" or pipeline.continuing_prefix or pipeline.word_suffix:
        raise _inexact("it marks words in another way than with a space before each text")
    steps = ["prefix" if step in _PREFIXES else step for step in pipeline.normalizers]
    prefixes, trims = "prefix" in steps, "trim_end" in steps
    expected = ["collapse_spaces"] * trims + ["prefix"] * prefixes + ["metaspace"] + ["trim_end"] * trims
    if steps != expected:
        raise _inexact("it normalizes text, and sentencepiece has only its own rules for that")
    return encoded(
        [(proto.RULE_NAME, "identity"), (proto.DUMMY_PREFIX, prefixes), (proto.REMOVE_EXTRA_WHITESPACE, trims)]
    )


def _pieces(definition: Definition) -> list[tuple[str, int]]:
    """Each id's spelling and kind."""
    table = definition.table
    tokens = table.tokens()
    if len(tokens) < table.vocab_size:
        raise _inexact("some of its ids have no token")
    if MISSING in table.byte_ids:
        raise _inexact("it does not fall back to bytes")
    if definition.roles.get("unk") not in table.special_tokens:
        raise _inexact("no special token has the role `unk`")
    pieces = [(token.decode(errors="replace").replace(" ", METASPACE), proto.NORMAL) for token in tokens.values()]
    for id_, text in zip(table.byte_ids.tolist(), BYTE_PIECES, strict=True):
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
    # There, even a character that is no piece can merge. Here it has fallen back to bytes by then.
    if strays := {METASPACE, *"".join(text for text, kind in pieces if kind == proto.NORMAL)} - counts.keys():
        raise _inexact(f"the character {min(strays)!r} has no token of its own")


def _ranks(table: Table, kinds: list[int]) -> Ints:
    """Each piece's priority, or -1 if it has none. sentencepiece joins any two neighbours that spell a piece."""
    merges = table.merges
    ranks = np.full(table.vocab_size, merges[:, RANK].max(initial=0) + 1, np.int32)
    np.minimum.at(ranks, merges[:, RESULT], merges[:, RANK])
    ranks[np.array(kinds) != proto.NORMAL] = -1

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
    fields: list[tuple[int, int | str]] = [
        (proto.MODEL_TYPE, proto.BPE),
        (proto.VOCAB_SIZE, definition.table.vocab_size),
        (proto.BYTE_FALLBACK, True),
    ]
    for role, (number, usual) in proto.ROLE_PIECES.items():
        fields.append((proto.ROLE_IDS[role], definition.role_ids.get(role, -1)))
        # sentencepiece goes by the spelling, so a role that no token has needs one that no token has.
        absent = usual if usual not in definition.table.special_tokens else f"<no {role} token>"
        fields.append((number, definition.roles.get(role, absent)))
    return encoded(fields)
