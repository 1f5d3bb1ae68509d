"""SentencePiece's .model files, for BPE with identity normalization."""

import math
import struct
from typing import NamedTuple

import numpy as np

from mergebook.formats import sentencepiece_proto as proto
from mergebook.formats.parsing import damaged, quoted, unsupported
from mergebook.formats.protobuf import Message
from mergebook.formats.sentencepiece_proto import BYTE_PIECES
from mergebook.kernels.layout import MISSING, RESULT
from mergebook.tokenizer.configuration import Configuration
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.models.ranked import merges_from_ranks
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.steps import METASPACE, Normalizer
from mergebook.tokenizer.table import MAX_VOCAB_SIZE, Table

_MODEL_TYPES = {1: "Unigram", 2: "BPE", 3: "word", 4: "character"}

_MAX_FIELDS = MAX_VOCAB_SIZE + 64


class _Piece(NamedTuple):
    text: str
    score: float
    kind: int


def recognizes(data: bytes) -> bool:
    """The file opens with a piece, and the tag of a piece's score is a control character that text lacks."""
    return data.startswith(b"\n") and b"\x15" in data[:256]


def read(data: bytes) -> Definition:
    model = Message(data, "the file", _MAX_FIELDS)
    trainer, normalizer, denormalizer = (
        Message(model.get(number, b""), name, _MAX_FIELDS)
        for number, name in (
            (proto.TRAINER, "trainer_spec"),
            (proto.NORMALIZER, "normalizer_spec"),
            (proto.DENORMALIZER, "denormalizer_spec"),
        )
    )
    if not (model.repeated(proto.TRAINER) and model.repeated(proto.NORMALIZER)):
        raise damaged("Read as SentencePiece, the file is cut short: it lacks trainer_spec or normalizer_spec.")
    _check_settings(trainer, normalizer, denormalizer)
    pieces = [_read_piece(piece, id_) for id_, piece in enumerate(model.repeated(proto.PIECES))]
    _check_pieces(pieces)

    ids = {
        piece.text: id_
        for id_, piece in enumerate(pieces)
        if piece.kind == proto.BYTE and trainer.get(proto.BYTE_FALLBACK, 0)
    }
    tokens = {id_: _bytes_of(piece) for id_, piece in enumerate(pieces)}
    byte_ids = [ids.get(text, MISSING) for text in BYTE_PIECES]
    table = Table.from_tokens(tokens, [], _pipeline(pieces, trainer, normalizer), byte_ids)

    kinds = np.array([piece.kind for piece in pieces])
    ranks = np.unique([-piece.score for piece in pieces], return_inverse=True)[1].astype(np.int32)
    merges = merges_from_ranks(table, np.where(np.isin(kinds, (proto.NORMAL, proto.UNUSED)), ranks, np.int32(-1)))
    if (kinds[merges[:, RESULT]] == proto.UNUSED).any():
        raise unsupported("unused pieces that merges pass through")
    return Definition(table.with_merges(merges), Configuration(roles=_roles(pieces, trainer)))


def _check_settings(trainer: Message, normalizer: Message, denormalizer: Message) -> None:
    if (model_type := _MODEL_TYPES.get(trainer.get(proto.MODEL_TYPE, 1), "unknown")) != "BPE":
        raise unsupported(f"a {model_type} model, not BPE")
    if normalizer.get(proto.CHARSMAP, b""):
        raise unsupported(f"the normalization rule {quoted(normalizer.text(proto.RULE_NAME))}, not 'identity'")
    if denormalizer.get(proto.CHARSMAP, b""):
        raise unsupported("denormalization rules")
    if trainer.get(proto.WHITESPACE_AS_SUFFIX, 0):
        raise unsupported("treat_whitespace_as_suffix")
    if not normalizer.get(proto.ESCAPE_WHITESPACE, 1):
        raise unsupported("escape_whitespaces=false")


def _read_piece(data: bytes, id_: int) -> _Piece:
    message = Message(data, f"pieces[{id_}]", max_fields=8)
    text, packed, kind = (
        message.text(proto.TEXT),
        message.get(proto.SCORE, bytes(4)),
        message.get(proto.KIND, proto.NORMAL),
    )
    score = struct.unpack("<f", packed)[0] if len(packed) == 4 else math.nan
    if (
        not text
        or math.isnan(score)
        or not proto.NORMAL <= kind <= proto.BYTE
        or (kind == proto.BYTE and text not in BYTE_PIECES)
    ):
        raise damaged(f"Read as SentencePiece, pieces[{id_}] has no valid text, score or type.")
    return _Piece(text, score, kind)


def _check_pieces(pieces: list[_Piece]) -> None:
    ids: dict[str, int] = {}
    for id_, piece in enumerate(pieces):
        if ids.setdefault(piece.text, id_) != id_:
            raise damaged(f"Read as SentencePiece, pieces[{id_}] repeats pieces[{ids[piece.text]}].")
        if " " in piece.text and piece.kind not in (proto.UNKNOWN, proto.CONTROL):
            raise unsupported(f"a real space in pieces[{id_}]")
        if len(piece.text) == 1 and piece.kind in (proto.UNKNOWN, proto.CONTROL):
            raise unsupported(f"a control symbol of one character, pieces[{id_}]")
    # SentencePiece can merge a character that is no piece; here it would already have fallen back to bytes.
    if strays := {METASPACE, *"".join(piece.text for piece in pieces if piece.kind == proto.NORMAL)} - ids.keys():
        raise unsupported(f"the character {min(strays)!r} without a piece of its own")


def _bytes_of(piece: _Piece) -> bytes:
    if piece.kind == proto.BYTE:
        return bytes([BYTE_PIECES[piece.text]])
    return (piece.text if piece.kind in (proto.UNKNOWN, proto.CONTROL) else piece.text.replace(METASPACE, " ")).encode()


def _roles(pieces: list[_Piece], trainer: Message) -> dict[str, str | None]:
    """As in SentencePiece, a role that names an ordinary piece, or none, has no token."""
    special = {piece.text: piece.text for piece in pieces if piece.kind in (proto.UNKNOWN, proto.CONTROL)}
    return {role: special.get(trainer.text(*field)) for role, field in proto.ROLE_PIECES.items()}


def _pipeline(pieces: list[_Piece], trainer: Message, normalizer: Message) -> Pipeline:
    prefixes, trims = normalizer.get(proto.DUMMY_PREFIX, 1), normalizer.get(proto.REMOVE_EXTRA_WHITESPACE, 1)
    steps: dict[Normalizer, int] = {
        "collapse_spaces": trims,
        "dummy_prefix": prefixes,
        "metaspace": 1,
        "trim_end": trims,
    }
    added = tuple(
        AddedToken(text, id_, special=kind != proto.USER_DEFINED, normalized=kind == proto.USER_DEFINED)
        for id_, (text, _, kind) in enumerate(pieces)
        if kind in (proto.UNKNOWN, proto.CONTROL, proto.USER_DEFINED)
    )
    bos = _roles(pieces, trainer)["bos"]
    return Pipeline(
        added_tokens=added,
        normalizers=tuple(step for step, wanted in steps.items() if wanted),
        symbols="characters",
        bos_ids=tuple(token.id for token in added if token.special and token.text == bos),
        decode_strips_space=bool(prefixes or trims),
    )
