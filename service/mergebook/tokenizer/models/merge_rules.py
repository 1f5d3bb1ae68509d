"""Table -> the arrays that the merge kernel reads and works in."""

import secrets

import numpy as np

from mergebook.kernels.arrays import Bytes, Ints, aligned_longs, as_array, table_memory
from mergebook.kernels.layout import LEFT, MAX_TOKEN_BYTES, MISSING, RANK, RESULT, RIGHT
from mergebook.kernels.models.merge import BLOCK, CHANGED, GROUP, NODE, Work
from mergebook.kernels.models.rules import BUCKET, EMPTY, NEVER, Rules, add_merges
from mergebook.kernels.models.vocabulary import merge_tokens
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.table import Table

_MERGES_PER_BUCKET = 3.5  # At most; so few buckets overflow that the check for it is predicted right.


def random_seed() -> int:
    """For hashing. No result depends on it, and nobody can prepare input that collides."""
    return secrets.randbits(62) | 1 << 62 | 1


def rules_of(table: Table, spare_merges: int = 0) -> Rules:
    capacity = len(table.merges) + spare_merges
    buckets = 1 << int(capacity / _MERGES_PER_BUCKET).bit_length()
    ids_are_ranks = not spare_merges and (np.diff(table.merges[:, [RESULT, RANK]], axis=0) > 0).all()
    rules = Rules(
        pairs=aligned_longs(buckets * BUCKET, EMPTY),
        outcomes=np.full(0 if ids_are_ranks else capacity + 1, NEVER, np.int64),
        byte_ids=table.byte_ids,
        character_ids=_character_ids(table),
        joinable=np.ones(1 << 16, np.uint8) if spare_merges else _joinable(table),
        seed=random_seed(),
    )
    add_merges(rules, table.merges)
    return rules


def work_for(part_bytes: int = MAX_TOKEN_BYTES) -> Work:
    nodes = part_bytes + 1
    queue = table_memory(8 * (nodes + nodes // 7 + 4 * BLOCK)).view(np.int64)
    return Work(np.empty(NODE * nodes, np.int32), queue, np.empty(CHANGED + 2 * GROUP, np.int64))


def merged_tokens(rules: Rules, table: Table, ids: Ints) -> Batch:
    """What the bytes of each of these tokens merge into."""
    merged = Batch(np.empty(table.token_lengths[ids].sum(), np.int32), np.empty(len(ids), np.int32))
    merge_tokens(rules, as_array(table.token_bytes), table.token_spans(ids), work_for(), *merged)
    return merged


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
