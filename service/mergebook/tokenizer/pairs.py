"""Two texts as one input, as rerankers and question answering models take them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Ints
from mergebook.tokenizer.batch import Batch, interleaved
from mergebook.tokenizer.configuration import PLAIN_PAIR, Slot
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.options import Unit
from mergebook.tokenizer.pipeline import Special
from mergebook.tokenizer.spans import encode_with_offsets
from mergebook.tokenizer.texts import Text


class Pairs(NamedTuple):
    batch: Batch
    type_ids: Ints
    spans: Ints | None  # Each into its own text. A template's tokens span (0, 0).


def encode_pairs(
    tokenizer: TokenizerCore,
    firsts: Sequence[Text],
    seconds: Sequence[Text],
    special: Special = "text",
    add_template: bool = False,
    unit: Unit | None = None,
) -> Pairs:
    """A row for each pair. Spans come only with a `unit`."""
    if len(firsts) != len(seconds):
        raise Invalid(f"There are {len(firsts)} texts but {len(seconds)} in `text_pair`. Give one for each text.")
    slots, count = _slots(tokenizer.definition, add_template), len(firsts)
    sides = {"A": _encode(tokenizer, firsts, special, unit), "B": _encode(tokenizer, seconds, special, unit)}
    parts = [sides[slot.holds] if isinstance(slot.holds, str) else _repeated(slot.holds, count) for slot in slots]
    order, ends = interleaved([batch for batch, _ in parts])
    ids = np.concatenate([batch.ids for batch, _ in parts])
    type_ids = np.array([slot.type_id for slot in slots], np.int32).repeat([len(batch.ids) for batch, _ in parts])
    spans = np.concatenate([spans for _, spans in parts])[order] if unit else None
    return Pairs(Batch(ids[order], ends), type_ids[order], spans)


def _slots(definition: Definition, add_template: bool) -> list[Slot]:
    template, pipeline = definition.configuration.pair_template, definition.table.pipeline
    if add_template and not template and (pipeline.bos_ids or pipeline.eos_ids):
        raise Invalid(
            "The model has a template for one text, but none for a pair. Import it again from its tokenizer.json, "
            "or leave out `add_template`.",
            "no_pair_template",
        )
    return [slot for slot in template or PLAIN_PAIR if add_template or isinstance(slot.holds, str)]


def _encode(tokenizer: TokenizerCore, texts: Sequence[Text], special: Special, unit: Unit | None) -> tuple[Batch, Ints]:
    if unit:
        return encode_with_offsets(tokenizer, texts, unit, special)
    return tokenizer.encode_batch(texts, special), np.empty((0, 2), np.int32)


def _repeated(id_: int, rows: int) -> tuple[Batch, Ints]:
    return Batch(np.full(rows, id_, np.int32), np.arange(1, rows + 1, dtype=np.int32)), np.zeros((rows, 2), np.int32)
