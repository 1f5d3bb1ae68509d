"""Models and their parents: a smaller one from the first merges of a larger, and what an extended one has gained."""

from base64 import b64encode
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from mergebook.answers.vocabulary import NewToken
from mergebook.errors import Invalid
from mergebook.kernels.arrays import Ints, Longs, ends_of
from mergebook.kernels.layout import MISSING, RANK, RESULT
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.readable import readable
from mergebook.tokenizer.table import Table


class SmallerSizes(NamedTuple):
    """The ways to shrink a model, from the smallest up."""

    merges_kept: Longs
    cuts: Longs  # The lowest id that goes.
    sizes: Longs


def shrink(model: Definition, vocab_size: int) -> Definition:
    """Ids below the first dropped merge stay. Added tokens above it move down, as if training had stopped there."""
    table, pipeline, configuration = model.table, model.table.pipeline, model.configuration
    table.require_bpe("to drop")
    if vocab_size >= table.vocab_size:
        raise Invalid(f"`vocab_size` is {vocab_size}, but must be below the model's {table.vocab_size}.")
    added_ids = _added_ids(table)
    kept, cut = _find_cut(table, vocab_size)
    moved = {old: new for new, old in enumerate(added_ids[added_ids >= cut].tolist(), cut)}
    tokens = {moved.get(id_, id_): token for id_, token in table.tokens().items() if id_ < cut or id_ in moved}
    pipeline = replace(
        pipeline,
        added_tokens=tuple(replace(token, id=moved.get(token.id, token.id)) for token in pipeline.added_tokens),
        bos_ids=tuple(moved.get(id_, id_) for id_ in pipeline.bos_ids),
        eos_ids=tuple(moved.get(id_, id_) for id_ in pipeline.eos_ids),
        unknown_id=pipeline.unknown_id and moved.get(pipeline.unknown_id, pipeline.unknown_id),
    )
    slots = (
        replace(slot, holds=moved.get(slot.holds, slot.holds)) if isinstance(slot.holds, int) else slot
        for slot in configuration.pair_template
    )
    empty_id = configuration.empty_id if (configuration.empty_id or 0) < cut else None
    return Definition(
        Table.from_tokens(tokens, table.merges[:kept], pipeline, table.byte_ids.tolist()),
        replace(configuration, pair_template=tuple(slots), empty_id=empty_id),
    )


def _find_cut(table: Table, vocab_size: int) -> tuple[int, int]:
    """How many merges stay, and the lowest id that goes."""
    merges_kept, cuts, sizes = smaller_sizes(table)
    if not len(sizes):
        raise Invalid("Only a model whose last merges make its last ids can be shrunk.", "cannot_shrink")
    place = int(sizes.searchsorted(vocab_size))
    if place == len(sizes) or sizes[place] != vocab_size:
        nearest = " or ".join(map(str, sizes[max(place - 1, 0) : place + 1]))
        raise Invalid(
            f"This model cannot have `vocab_size` {vocab_size}. The nearest size: {nearest}.", "cannot_shrink"
        )
    return int(merges_kept[place]), int(cuts[place])


def smaller_sizes(table: Table) -> SmallerSizes:
    """A model can be cut before a merge if that one and those after it make only ids that nothing else needs."""
    if not table.merge_count:
        return SmallerSizes(*np.empty((3, 0), np.int64))
    merges, added_ids = table.merges, _added_ids(table)
    highest_needed = np.maximum.accumulate(np.append(_highest_fixed_id(table), merges[:, :RANK].max(axis=1)))[:-1]
    lowest_made = np.minimum.accumulate(merges[::-1, RESULT])[::-1].astype(np.int64)
    merges_kept = np.flatnonzero(highest_needed < lowest_made)
    cuts = lowest_made[merges_kept]
    return SmallerSizes(merges_kept, cuts, cuts + len(added_ids) - added_ids.searchsorted(cuts))


def _added_ids(table: Table) -> Longs:
    return np.array(sorted(token.id for token in table.pipeline.added_tokens), np.int64)


def _highest_fixed_id(table: Table) -> int:
    """Of the ids that can neither go nor move: the alphabet, and ordinary tokens that the pipeline names."""
    pipeline = table.pipeline
    fixed = [*table.byte_ids[table.byte_ids != MISSING], *pipeline.bos_ids, *pipeline.eos_ids, pipeline.unknown_id or 0]
    if pipeline.symbols == "characters" or pipeline.word_suffix or pipeline.continuing_prefix:
        fixed += np.setdiff1d(np.flatnonzero(table.token_lengths), table.merges[:, RESULT]).tolist()
    return int(np.setdiff1d(fixed, _added_ids(table)).max(initial=0))


def new_ids(table: Table, base: Table) -> Ints:
    """The ids that `table` has beyond those of a base that it extends."""
    same_ends = np.array_equal(table.token_ends[: base.vocab_size], base.token_ends)
    if not (same_ends and table.token_bytes.startswith(base.token_bytes)):
        raise Invalid("The model does not extend that `base`: some ids of the base differ in it.", "not_extended")
    return (base.vocab_size + np.flatnonzero(table.token_lengths[base.vocab_size :])).astype(np.int32)


def new_tokens(table: Table, base: TokenizerCore, ids: Ints) -> list[NewToken]:
    """Each with what the base makes of its bytes as they stand, with no prefix and no split."""
    special = set(table.special_tokens.values())
    return [
        NewToken(id_, readable(token), b64encode(token).decode(), id_ in special, _base_ids(base, token))
        for id_, token in zip(ids.tolist(), map(table.token, ids), strict=True)
    ]


def _base_ids(base: TokenizerCore, token: bytes) -> list[int]:
    try:
        ids: list[int] = base.encode_pieces(token, ends_of([token])).ids.tolist()
    except Invalid:  # The base lacks one of its bytes.
        return []
    return ids
