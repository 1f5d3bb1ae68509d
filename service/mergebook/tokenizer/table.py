"""One immutable, validated description of a tokenizer. Everything else is derived from it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, repeat
from typing import Self

import numpy as np
from msgspec import structs

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Ints, as_array, ends_of
from mergebook.kernels.layout import LEFT, MAX_TOKEN_BYTES, MISSING, RANK, RESULT, RIGHT
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.stored_table import NO_TOKEN, StoredTable, packed, unpacked
from mergebook.tokenizer.table_kinds import BPE, Kind, Unigram, WordPiece

MAX_VOCAB_SIZE = 1 << 20
MAX_MERGES = 1 << 21
MAX_VOCAB_BYTES = 64 << 20
MAX_TRIE_BYTES = 16 << 20  # Of the tokens of WordPiece and Unigram, which take eight times as much once loaded.
MAX_SCORE = 1e30  # Then no sum overflows.
MAX_SPLITS = 8


@dataclass(frozen=True, eq=False)
class Table:
    token_bytes: bytes  # What each id decodes to, joined in id order. Added tokens are here too.
    token_ends: Ints  # An id with no bytes is a gap.
    byte_ids: Ints  # The token of each single byte, or MISSING.
    kind: Kind
    pipeline: Pipeline

    def __post_init__(self) -> None:
        self._check_tokens()
        self._check_kind()
        self._check_pipeline()

    @classmethod
    def from_tokens(
        cls,
        tokens: Mapping[int, bytes],
        kind: WordPiece | Unigram | Ints | Sequence[Sequence[int]],
        pipeline: Pipeline,
        byte_ids: Sequence[int] | None = None,
    ) -> Self:
        """For BPE, `kind` is the merges. Added tokens need not be in `tokens`.

        Without `byte_ids`, a byte's id is that of its one-byte token.
        """
        if byte_ids is None:
            singles = {token[0]: id_ for id_, token in tokens.items() if len(token) == 1}
            byte_ids = [singles.get(byte, MISSING) for byte in range(256)]
        tokens = {added.id: added.text.encode() for added in reversed(pipeline.added_tokens)} | dict(tokens)
        for id_ in (min(tokens, default=0), max(tokens, default=0)):
            _require(0 <= id_ < MAX_VOCAB_SIZE, f"Id {id_} is outside the range 0 to {MAX_VOCAB_SIZE - 1}.")
        ordered = list(map(tokens.get, range(max(tokens, default=0) + 1), repeat(b"")))
        model = kind if isinstance(kind, WordPiece | Unigram) else BPE(np.array(kind, np.int32).reshape(-1, 4))
        return cls(b"".join(ordered), ends_of(ordered), np.array(byte_ids, np.int32), model, pipeline)

    @classmethod
    def from_stored(cls, stored: StoredTable) -> Self:
        byte_ids = unpacked(stored.byte_ids)
        byte_ids[byte_ids == NO_TOKEN] = MISSING
        kind = stored.kind or BPE(unpacked(stored.merges).reshape(-1, 4))
        return cls(stored.token_bytes, unpacked(stored.token_ends), byte_ids, kind, stored.pipeline)

    def stored(self) -> StoredTable:
        byte_ids = packed(np.where(self.byte_ids == MISSING, NO_TOKEN, self.byte_ids))
        merges, kind = (packed(self.merges), None) if isinstance(self.kind, BPE) else (b"", self.kind)
        return StoredTable(self.token_bytes, packed(self.token_ends), byte_ids, merges, self.pipeline, kind)

    def with_merges(self, merges: Ints) -> Self:
        return replace(self, kind=BPE(merges))

    def with_pipeline(self, pipeline: Pipeline) -> Self:
        return replace(self, pipeline=pipeline)

    def with_added_tokens(self, tokens: Iterable[AddedToken]) -> Self:
        """These take the place of the table's. One that has an ordinary token's id leaves that token's bytes."""
        added = tuple(sorted(tokens, key=lambda token: token.id))
        before = {token.id: token.text for token in self.pipeline.added_tokens}
        new = {t.id: t.text.encode() for t in added if before.get(t.id, t.text) != t.text or not self.has(t.id)}
        _require(max(new, default=0) < MAX_VOCAB_SIZE, f"A model has at most {MAX_VOCAB_SIZE} ids.")
        token_bytes, token_ends = self.tokens_with(new)
        pipeline = structs.replace(self.pipeline, added_tokens=added)
        return replace(self, token_bytes=token_bytes, token_ends=token_ends, pipeline=pipeline)

    def require_bpe(self, purpose: str) -> BPE:
        """`purpose` ends the sentence "A WordPiece model has no merges"."""
        if not isinstance(self.kind, BPE):
            raise Invalid(f"A {self.kind_name} model has no merges {purpose}. Only BPE models do.", "wrong_kind")
        return self.kind

    @property
    def kind_name(self) -> str:
        return type(self.kind).__name__

    @property
    def merges(self) -> Ints:
        return self.require_bpe("to work on").merges

    @property
    def merge_count(self) -> int:
        return len(self.merges) if isinstance(self.kind, BPE) else 0

    @cached_property
    def fingerprint(self) -> str:
        return self.stored().fingerprint()

    @cached_property
    def token_lengths(self) -> Ints:
        return np.diff(self.token_ends, prepend=np.int32(0))

    @property
    def vocab_size(self) -> int:
        """The highest id plus one: the number of rows that an embedding matrix needs."""
        return len(self.token_ends)

    @property
    def special_tokens(self) -> dict[str, int]:
        return {added.text: added.id for added in self.pipeline.added_tokens if added.special}

    def merged_ids(self) -> set[int]:
        """Those that merging can start from or give."""
        used = np.bincount(self.merges[:, :RANK].reshape(-1))
        return {*self.byte_ids.tolist(), *np.flatnonzero(used).tolist()}

    def has(self, id_: int) -> bool:
        return 0 <= id_ < self.vocab_size and bool(self.token_lengths[id_])

    def token(self, id_: int) -> bytes:
        end = self.token_ends[id_]
        return self.token_bytes[end - self.token_lengths[id_] : end]

    def token_spans(self, ids: Ints) -> Ints:
        """The start and the end of each in `token_bytes`, in one flat array."""
        ends = self.token_ends[ids]
        return np.column_stack([ends - self.token_lengths[ids], ends]).reshape(-1)

    def token_list(self) -> list[bytes]:
        """By id. An empty one is a gap."""
        data = self.token_bytes
        return [data[start:end] for start, end in pairwise([0, *self.token_ends.tolist()])]

    def tokens(self) -> dict[int, bytes]:
        return {id_: token for id_, token in enumerate(self.token_list()) if token}

    def tokens_with(self, changed: Mapping[int, bytes]) -> tuple[bytes, Ints]:
        """What `token_bytes` and `token_ends` would be with some tokens changed or added."""
        if not changed:
            return self.token_bytes, self.token_ends
        ordered = self.token_list() + [b""] * (max(changed) + 1 - self.vocab_size)
        for id_, token in changed.items():
            ordered[id_] = token
        return b"".join(ordered), ends_of(ordered)

    def unmarked_lengths(self) -> Ints:
        """How much text each token stands for: its length without the marks of its place in a word."""
        prefix, suffix = self.pipeline.continuing_prefix.encode(), self.pipeline.word_suffix.encode()
        if not (prefix or suffix):
            return self.token_lengths
        return np.array([len(token.removeprefix(prefix).removesuffix(suffix)) for token in self.token_list()], np.int32)

    def _check_tokens(self) -> None:
        _require(self.vocab_size <= MAX_VOCAB_SIZE, f"A model has at most {MAX_VOCAB_SIZE} ids.")
        _require(len(self.token_bytes) > 0, "The vocabulary is empty.")
        _require(len(self.token_bytes) <= MAX_VOCAB_BYTES, f"The tokens total more than {MAX_VOCAB_BYTES} bytes.")
        lengths = self.token_lengths
        _require(
            lengths.sum() == len(self.token_bytes) and lengths.min() >= 0, "The token offsets do not fit the tokens."
        )
        _require(lengths.max() <= MAX_TOKEN_BYTES, f"Token {lengths.argmax()} is over {MAX_TOKEN_BYTES} bytes long.")
        _require(len(self.byte_ids) == 256, "There must be 256 byte ids.")
        ids, data = self.byte_ids, as_array(self.token_bytes)
        is_single = (ids >= 0) & (ids < self.vocab_size) & (lengths.take(ids, mode="clip") == 1)
        is_right = is_single & (data[self.token_ends.take(ids, mode="clip") - 1] == np.arange(256)) | (ids == MISSING)
        byte = is_right.argmin()
        _require(is_right[byte], f"Token {ids[byte]} is not the byte 0x{byte:02X}.")

    def _check_kind(self) -> None:
        kind, pipeline = self.kind, self.pipeline
        if isinstance(kind, BPE):
            self._check_merges()
            return
        _require(len(self.token_bytes) <= MAX_TRIE_BYTES, f"The tokens total more than {MAX_TRIE_BYTES} bytes.")
        _require(not pipeline.word_suffix, f"A {self.kind_name} model has no word suffix.")
        if isinstance(kind, Unigram):
            _require(not pipeline.continuing_prefix, "A Unigram model has no prefix for tokens that continue a word.")
            _require(len(kind.scores) in range(8, 8 * self.vocab_size + 1, 8), "The scores do not fit the tokens.")
            too_large = np.abs(np.append(kind.score_array(), kind.unknown_score)) > MAX_SCORE
            _require(not too_large.any(), f"A score is outside the range {-MAX_SCORE} to {MAX_SCORE}.")

    def _check_merges(self) -> None:
        _require(len(self.merges) <= MAX_MERGES, f"A model has at most {MAX_MERGES} merges.")
        ids = self.merges[:, :RANK]
        lengths = self.token_lengths.take(ids, mode="clip")
        _require_of_merges((ids >= 0) & (ids < self.vocab_size) & (lengths > 0), "names an id that has no token")
        joined = lengths[:, LEFT] + lengths[:, RIGHT] - len(self.pipeline.continuing_prefix.encode())
        _require_of_merges(joined == lengths[:, RESULT], "does not give its token")
        ranks = self.merges[:, RANK]
        _require_of_merges((np.diff(ranks, prepend=0) >= 0) & (ranks < MAX_MERGES), "has its rank out of order")
        pairs = np.sort(ids[:, LEFT].astype(np.int64) * MAX_VOCAB_SIZE + ids[:, RIGHT])
        _require(bool(np.diff(pairs).all()), "Two merges join the same pair of tokens.")

    def _check_pipeline(self) -> None:
        pipeline = self.pipeline
        _require(len(pipeline.patterns) <= MAX_SPLITS, f"A model has at most {MAX_SPLITS} split patterns.")
        spellings = {added.text for added in pipeline.added_tokens}
        _require("" not in spellings, "An added token is empty.")
        _require(len(spellings) == len(pipeline.added_tokens), "Two added tokens have the same text.")
        added_ids = {added.id for added in pipeline.added_tokens}
        # A special token may have two spellings, as in OpenAI's harmony.
        uses = Counter(added.id for added in pipeline.added_tokens)
        _require(all(t.special or uses[t.id] == 1 for t in pipeline.added_tokens), "Two added tokens have the same id.")
        unknown_ids = () if pipeline.unknown_id is None else (pipeline.unknown_id,)
        for id_ in (*added_ids, *pipeline.bos_ids, *pipeline.eos_ids, *unknown_ids):
            _require(self.has(id_), f"Id {id_} has no token.")


def _require(condition: bool, detail: str) -> None:
    if not condition:
        raise Invalid(detail, "invalid_model")


def _require_of_merges(holds: np.typing.NDArray[np.bool_], fault: str) -> None:
    if not holds.all():
        raise Invalid(f"Merge {np.argwhere(~holds)[0, 0]} {fault}.", "invalid_model")
