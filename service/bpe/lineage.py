"""A smaller model from the first merges of a larger one."""

import numpy as np
from msgspec.structs import replace

from service.bpe.table import RANK, RESULT, Table
from service.errors import Invalid


def shrink(table: Table, vocab_size: int) -> Table:
    """Ids below the first dropped merge stay. Added tokens above it move down, as if training had stopped there."""
    pipeline = table.pipeline
    made = table.merges[:, RESULT]
    if not len(made) or (np.diff(made) <= 0).any():
        raise Invalid("Only a model with merges whose ids rise in merge order can be shrunk.", "cannot_shrink")
    if vocab_size >= table.vocab_size:
        raise Invalid(f"`vocab_size` is {vocab_size}, but must be below the model's {table.vocab_size}.")

    added_ids = np.array(sorted(token.id for token in pipeline.added_tokens), np.int64)
    # The size that results from cutting at each merge, and after the last.
    cuts = np.append(made, made[-1] + 1)
    sizes = cuts + len(added_ids) - added_ids.searchsorted(cuts)
    highest_byte = max(id_ for id_ in [0, *table.byte_ids.tolist()] if table.has(id_) or not id_)
    kept = int(sizes.searchsorted(vocab_size, "right")) - 1
    if kept < 0:
        raise Invalid(f"`vocab_size` is {vocab_size}, but must be at least {sizes[0]} for this model.")
    cut, merges = int(cuts[kept]), table.merges[:kept]
    if pipeline.symbols != "bytes" or highest_byte >= cut or merges[:, :RANK].max(initial=0) >= cut:
        raise Invalid("This model's first symbols have ids among the merges, so it cannot be shrunk.", "cannot_shrink")

    moved = {old: new for new, old in enumerate(added_ids[added_ids >= cut].tolist(), cut)}
    if any(id_ >= cut and id_ not in moved for id_ in pipeline.bos_ids + pipeline.eos_ids):
        raise Invalid("The model's template uses a token that would be dropped.", "cannot_shrink")
    tokens = {moved.get(id_, id_): token for id_, token in table.tokens().items() if id_ < cut or id_ in moved}
    pipeline = replace(
        pipeline,
        added_tokens=tuple(replace(token, id=moved.get(token.id, token.id)) for token in pipeline.added_tokens),
        bos_ids=tuple(moved.get(id_, id_) for id_ in pipeline.bos_ids),
        eos_ids=tuple(moved.get(id_, id_) for id_ in pipeline.eos_ids),
    )
    return Table.from_tokens(tokens, merges, pipeline, table.byte_ids.tolist())
