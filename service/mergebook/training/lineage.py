"""A smaller model from the first merges of a larger one."""

import numpy as np
from msgspec.structs import replace

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Longs
from mergebook.kernels.layout import MISSING, RANK, RESULT
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.table import Table


def shrink(model: Definition, vocab_size: int) -> Definition:
    """Ids below the first dropped merge stay. Added tokens above it move down, as if training had stopped there."""
    table, pipeline, configuration = model.table, model.table.pipeline, model.configuration
    table.require_bpe("to drop")
    if vocab_size >= table.vocab_size:
        raise Invalid(f"`vocab_size` is {vocab_size}, but must be below the model's {table.vocab_size}.")
    added_ids = np.array(sorted(token.id for token in pipeline.added_tokens), np.int64)
    kept, cut = _find_cut(table, added_ids, vocab_size)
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


def _find_cut(table: Table, added_ids: Longs, vocab_size: int) -> tuple[int, int]:
    """How many merges stay, and the lowest id that goes. The merges that go must make exactly the ids from there on."""
    merges = table.merges
    # For each merge, as the first to go: the highest id that is still needed, and the lowest that is no longer made.
    needed = np.maximum.accumulate(np.append(_highest_fixed_id(table, added_ids), merges[:, :RANK].max(axis=1)))[:-1]
    cuts = np.minimum.accumulate(merges[::-1, RESULT])[::-1]
    possible = np.flatnonzero(needed < cuts)
    if not len(possible):
        raise Invalid("Only a model whose last merges make its last ids can be shrunk.", "cannot_shrink")
    sizes = cuts[possible] + len(added_ids) - added_ids.searchsorted(cuts[possible])
    place = int(sizes.searchsorted(vocab_size))
    if place == len(sizes) or sizes[place] != vocab_size:
        nearest = " or ".join(map(str, sizes[max(place - 1, 0) : place + 1]))
        raise Invalid(
            f"This model cannot have `vocab_size` {vocab_size}. The nearest size: {nearest}.", "cannot_shrink"
        )
    return int(possible[place]), int(cuts[possible[place]])


def _highest_fixed_id(table: Table, added_ids: Longs) -> int:
    """Of the ids that can neither go nor move: the alphabet, and ordinary tokens that the pipeline names."""
    pipeline = table.pipeline
    fixed = [*table.byte_ids[table.byte_ids != MISSING], *pipeline.bos_ids, *pipeline.eos_ids, pipeline.unknown_id or 0]
    if pipeline.symbols == "characters" or pipeline.word_suffix or pipeline.continuing_prefix:
        fixed += np.setdiff1d(np.flatnonzero(table.token_lengths), table.merges[:, RESULT]).tolist()
    return int(np.setdiff1d(fixed, added_ids).max(initial=0))
