"""SentencePiece's .model files, for BPE and Unigram."""

import math
import struct
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from mergebook.formats import sentencepiece_proto as proto
from mergebook.formats.parsing import damaged, unsupported
from mergebook.formats.protobuf import Message
from mergebook.kernels.layout import MISSING, RESULT
from mergebook.tokenizer.byte_characters import BYTE_PIECES
from mergebook.tokenizer.configuration import Configuration
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.models.ranked import merges_from_ranks
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.prepare.precompiled import Keys, read_charsmap
from mergebook.tokenizer.steps import MAX_INSERTED_CHARS, METASPACE, Normalizer, Precompiled, Reading, Replace
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import UNKNOWN_PENALTY, Unigram

_OTHER_TYPES = {3: "whole words", 4: "single characters"}


class _Piece(NamedTuple):
    text: str
    score: float
    kind: int

    @property
    def is_special(self) -> bool:
        return self.kind in (proto.UNKNOWN, proto.CONTROL)

    @property
    def has_real_space(self) -> bool:
        """No text gives such a piece, since its spaces are U+2581 by then."""
        return " " in self.text and not self.is_special


def recognizes(data: bytes) -> bool:
    """The file opens with a piece, and the tag of a piece's score is a control character that text lacks."""
    return data.startswith(b"\n") and b"\x15" in data[:256]


def read(data: bytes) -> Definition:
    model = Message(data, "the file")
    trainer, normalizer = model.part(proto.TRAINER, "trainer_spec"), model.part(proto.NORMALIZER, "normalizer_spec")
    if not (model.repeated(proto.TRAINER) and model.repeated(proto.NORMALIZER)):
        raise damaged("Read as SentencePiece, the file is cut short: it lacks trainer_spec or normalizer_spec.")
    _check_settings(trainer, normalizer, model.part(proto.DENORMALIZER, "denormalizer_spec"))
    pieces = [_read_piece(piece, id_) for id_, piece in enumerate(model.repeated(proto.PIECES))]
    ids: dict[str, int] = {}
    for id_, piece in enumerate(pieces):
        if ids.setdefault(piece.text, id_) != id_:
            raise damaged(f"Read as SentencePiece, pieces[{id_}] repeats pieces[{ids[piece.text]}].")
    fallbacks = {piece.text for piece in pieces if piece.kind == proto.BYTE and trainer.get(proto.BYTE_FALLBACK, 0)}
    byte_ids = [ids[text] if text in fallbacks else MISSING for text in BYTE_PIECES]
    pipeline = _pipeline(pieces, trainer, normalizer)
    if MISSING in byte_ids:
        pipeline = _with_unknown(pipeline, pieces, trainer)
    tokens = {id_: _bytes_of(piece, pipeline) for id_, piece in enumerate(pieces)}
    if _is_unigram(trainer):
        table = Table.from_tokens(tokens, _unigram(pieces), pipeline, byte_ids)
    else:
        table = _with_merges(Table.from_tokens(tokens, [], pipeline, byte_ids), pieces)
    return Definition(table, Configuration(roles=_roles(pieces, trainer)))


def _is_unigram(trainer: Message) -> bool:
    return trainer.get(proto.MODEL_TYPE, proto.UNIGRAM) == proto.UNIGRAM


def _unigram(pieces: list[_Piece]) -> Unigram:
    scores = np.full(len(pieces), np.nan, np.float32)
    for id_, (text, score, kind) in enumerate(pieces):
        if kind in (proto.NORMAL, proto.USER_DEFINED):
            scores[id_] = score if kind == proto.NORMAL else 0.1 * (len(text.encode()) - 1)
    lowest = min((piece.score for piece in pieces if piece.kind == proto.NORMAL), default=0.0)
    unknown_score = float(np.float32(lowest) - np.float32(UNKNOWN_PENALTY))
    return Unigram(scores.astype("<f8").tobytes(), unknown_score, "sentencepiece")


def _with_merges(table: Table, pieces: list[_Piece]) -> Table:
    for id_, piece in enumerate(pieces):
        if len(piece.text) == 1 and piece.is_special:
            raise unsupported(f"a control symbol of one character, pieces[{id_}]")
    # SentencePiece can merge a character that is no piece; here it would already have fallen back to bytes.
    normal = "".join(piece.text for piece in pieces if piece.kind == proto.NORMAL and not piece.has_real_space)
    if strays := {*normal} - {piece.text for piece in pieces}:
        raise unsupported(f"the character {min(strays)!r} without a piece of its own")
    kinds = np.array([piece.kind for piece in pieces])
    ranks = np.unique([-piece.score for piece in pieces], return_inverse=True)[1].astype(np.int32)
    merges = merges_from_ranks(table, np.where(np.isin(kinds, (proto.NORMAL, proto.UNUSED)), ranks, np.int32(-1)))
    if (kinds[merges[:, RESULT]] == proto.UNUSED).any():
        raise unsupported("unused pieces that merges pass through")
    return table.with_merges(merges)


def _check_settings(trainer: Message, normalizer: Message, denormalizer: Message) -> None:
    if (model_type := trainer.get(proto.MODEL_TYPE, proto.UNIGRAM)) not in (proto.UNIGRAM, proto.BPE):
        raise unsupported(f"a model of {_OTHER_TYPES.get(model_type, 'an unknown type')}, not BPE or Unigram")
    if denormalizer.get(proto.CHARSMAP, b""):
        raise unsupported("denormalization rules")
    if trainer.get(proto.WHITESPACE_AS_SUFFIX, 0):
        raise unsupported("treat_whitespace_as_suffix")
    if not normalizer.get(proto.ESCAPE_WHITESPACE, 1):
        raise unsupported("escape_whitespaces=false")


def _read_piece(data: bytes, id_: int) -> _Piece:
    message = Message(data, f"pieces[{id_}]", max_fields=8)
    text, kind = message.text(proto.TEXT), message.get(proto.KIND, proto.NORMAL)
    packed = message.get(proto.SCORE, bytes(4))
    score = struct.unpack("<f", packed)[0] if len(packed) == 4 else math.nan
    has_kind = text in BYTE_PIECES if kind == proto.BYTE else proto.NORMAL <= kind < proto.BYTE
    if not text or math.isnan(score) or not has_kind:
        raise damaged(f"Read as SentencePiece, pieces[{id_}] has no valid text, score or type.")
    return _Piece(text, score, kind)


def _bytes_of(piece: _Piece, pipeline: Pipeline) -> bytes:
    if piece.kind == proto.BYTE:
        return bytes([BYTE_PIECES[piece.text]])
    is_literal = piece.is_special or not pipeline.stores_spaces
    return (piece.text if is_literal else piece.text.replace(METASPACE, " ")).encode()


def _roles(pieces: list[_Piece], trainer: Message) -> dict[str, str | None]:
    """As in SentencePiece, a role that names an ordinary piece, or none, has no token."""
    special = {piece.text: piece.text for piece in pieces if piece.is_special}
    return {role: special.get(trainer.text(*field)) for role, field in proto.ROLE_PIECES.items()}


def _pipeline(pieces: list[_Piece], trainer: Message, normalizer: Message) -> Pipeline:
    prefixes, trims = normalizer.get(proto.DUMMY_PREFIX, 1), normalizer.get(proto.REMOVE_EXTRA_WHITESPACE, 1)
    symbols = tuple(piece.text for piece in pieces if piece.kind == proto.USER_DEFINED)
    charsmap = normalizer.get(proto.CHARSMAP, b"")
    rules = [Precompiled(charsmap, "sentencepiece", symbols)] if charsmap else []
    if rules:
        _check_rules(charsmap, prefixes and not trims, trims)
    if any("  " in symbol or (" " in symbol and rules) for symbol in symbols) and (trims or rules):
        raise unsupported("real spaces in a user-defined symbol, which normalization would keep")
    stores_spaces = METASPACE in (piece.text for piece in pieces) and not any(piece.has_real_space for piece in pieces)
    # Unigram has its user-defined symbols among the pieces that it chooses from.
    is_unigram = _is_unigram(trainer)
    added = tuple(
        AddedToken(piece.text, id_, special=piece.is_special, normalized=not piece.is_special)
        for id_, piece in enumerate(pieces)
        if piece.is_special or (piece.kind == proto.USER_DEFINED and not is_unigram and not piece.has_real_space)
    )
    bos = _roles(pieces, trainer)["bos"]
    return Pipeline(
        added_tokens=added,
        normalizers=tuple(space_steps(rules, bool(prefixes), bool(trims), stores_spaces)),
        symbols="characters",
        bos_ids=tuple(token.id for token in added if token.special and token.text == bos),
        decode_strips_space=bool(prefixes or trims),
        offsets_as="sentencepiece",
        reading=Reading() if stores_spaces else Reading(replacements=((METASPACE, " "),)),
    )


def space_steps(rules: list[Precompiled], prefixes: bool, trims: bool, stores_spaces: bool = True) -> list[Normalizer]:
    """SentencePiece's normalizer: the rules, and what it does to spaces around them."""
    prefix: list[Normalizer] = ["dummy_prefix"] if prefixes else []
    # Without trimming, a text gets its prefix even if the rules leave nothing of it.
    steps: list[Normalizer] = [*rules, "collapse_spaces", *prefix] if trims else [*prefix, *rules]
    if stores_spaces:
        return [*steps, "metaspace", "trim_end"] if trims else [*steps, "metaspace"]
    return [*steps, Replace(" ", METASPACE), *[Replace(METASPACE + r"+\z", "")] * trims]


def _check_rules(charsmap: bytes, follow_prefix: int, trims: int) -> None:
    """SentencePiece deals with spaces as it applies the rules. Here that is a step before or after them."""
    rules = read_charsmap(charsmap)
    if trims and b"  " in rules.replacements.tobytes():
        raise unsupported("a normalization rule that makes two spaces")
    if follow_prefix and " " in dict(Keys(rules).after(0)):
        raise unsupported("a normalization rule that starts with a space, with a dummy prefix")


def _with_unknown(pipeline: Pipeline, pieces: list[_Piece], trainer: Message) -> Pipeline:
    unknown_id = next((id_ for id_, piece in enumerate(pieces) if piece.kind == proto.UNKNOWN), None)
    surface = trainer.text(proto.UNKNOWN_SURFACE, " \u2047 ")
    if len(surface) > MAX_INSERTED_CHARS:
        raise unsupported(f"an unk_surface of over {MAX_INSERTED_CHARS} characters")
    reading = replace(pipeline.reading, unknown=surface)
    return replace(pipeline, unknown_id=unknown_id, fuses_unknowns=not _is_unigram(trainer), reading=reading)
