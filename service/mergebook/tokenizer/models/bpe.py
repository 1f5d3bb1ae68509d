"""Byte-pair encoding: a piece starts as bytes or characters, and neighbours merge in the order of their ranks."""

import numpy as np

from mergebook.cancellation import checkpoint
from mergebook.kernels.arrays import Bytes, Ints, aligned_longs, as_array, random_seed, table_memory
from mergebook.kernels.layout import LEFT, MAX_TOKEN_BYTES, MISSING, RANK, RESULT, RIGHT
from mergebook.kernels.models.kind import total_width
from mergebook.kernels.models.merge import NODE, PARTS_SIZE, Work
from mergebook.kernels.models.merge_queue import queue_size
from mergebook.kernels.models.rules import BUCKET, EMPTY, NEVER, MergeRules, add_merges
from mergebook.tokenizer.models.model import PieceModel
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.texts import character_end

WINDOW_BYTES = 8 * MAX_TOKEN_BYTES
_MERGES_PER_BUCKET = 3.5  # At most; so few buckets overflow that the check for it is predicted right.


class BytePairModel(PieceModel):
    tables: MergeRules

    def __init__(self, table: Table, spare_merges: int = 0) -> None:
        """`spare_merges` leaves room to add so many later."""
        super().__init__(table)
        self.tables = _merge_rules(table, spare_merges)
        self.has_unknowns = MISSING in table.byte_ids
        self._may_be_whole = (table.token_lengths > 1) & table.pipeline.whole_pieces

    def new_work(self, piece_bytes: int) -> Work:
        nodes = max(piece_bytes, MAX_TOKEN_BYTES) + 1
        queue = table_memory(8 * queue_size(nodes)).view(np.int64)
        return Work(np.empty(NODE * nodes, np.int32), queue, np.empty(PARTS_SIZE, np.int64))

    def whole_tokens(self, merged_otherwise: Ints) -> Ints:
        return merged_otherwise[self._may_be_whole[merged_otherwise]]

    def encode_long(self, piece: Bytes, out: Ints) -> int:
        return merge_in_windows(self, piece, out)


def merge_in_windows(model: PieceModel, piece: Bytes, out: Ints) -> int:
    """Merges one window after another, so that time and memory go in small steps.

    Tokens are the encoding of their text exactly if each two neighbours are the encoding of theirs. So a window
    starts a few tokens before the end of the last. If its first token is the one that was there, the two join up.
    If not, the text beyond has changed more than those few, and the window starts further back.
    """
    count = done = 0  # Of ids, and of the bytes that they stand for.
    redone = 8
    while done < len(piece):
        checkpoint()
        kept = max(count - redone, 0)
        start = done - total_width(out[kept:count], model.widths)
        end = character_end(piece.data, done + max(WINDOW_BYTES, done - start))
        ids = model.encode(piece, np.array([start, end], np.int32), end - start).ids
        if kept and ids[0] != out[kept]:
            redone *= 4
            continue
        count, done = kept + len(ids), end
        out[kept:count] = ids
    return count


def _merge_rules(table: Table, spare_merges: int) -> MergeRules:
    capacity = len(table.merges) + spare_merges
    buckets = 1 << int(capacity / _MERGES_PER_BUCKET).bit_length()
    ids_are_ranks = not spare_merges and (np.diff(table.merges[:, [RESULT, RANK]], axis=0) > 0).all()
    byte_ids, character_ids = table.byte_ids.copy(), _character_ids(table)
    ascii_ids = character_ids[:0x80]
    np.copyto(byte_ids[: len(ascii_ids)], ascii_ids, where=ascii_ids != MISSING)
    rules = MergeRules(
        pairs=aligned_longs(buckets * BUCKET, EMPTY),
        outcomes=np.full(0 if ids_are_ranks else capacity + 1, NEVER, np.int64),
        byte_ids=byte_ids,
        character_ids=character_ids,
        joinable=np.ones(1 << 16, np.uint8) if spare_merges else _joinable(table),
        byte_pairs=np.empty(1 << 16, np.int32),
        seed=random_seed(),
    )
    add_merges(rules, table.merges, 0, True)
    return rules


def _joinable(table: Table) -> Bytes:
    text, ends = as_array(table.token_bytes), table.token_ends
    left, right = table.merges[:, LEFT], table.merges[:, RIGHT]
    joinable = np.zeros((256, 256), np.uint8)
    joinable[text[ends[left] - 1], text[ends[right] - table.token_lengths[right]]] = True
    if table.pipeline.symbols == "characters":
        joinable[:, 0x80:0xC0] = True
    return joinable.reshape(-1)


def _character_ids(table: Table) -> Ints:
    if table.pipeline.symbols == "bytes":
        return np.empty(0, np.int32)
    short = np.flatnonzero((table.token_lengths > 0) & (table.token_lengths <= 4))
    ids = {}
    for id_ in np.setdiff1d(short, [*table.byte_ids, *table.special_tokens.values()]).tolist():
        token = table.token(id_)
        if len(text := token.decode(errors="ignore")) == 1 and text.encode() == token:
            ids[ord(text)] = id_
    by_code_point = np.full(max(ids, default=0) + 1, MISSING, np.int32)
    by_code_point[list(ids)] = list(ids.values())
    return by_code_point
