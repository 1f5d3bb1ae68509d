"""Encodes whichever input a caller gives: texts, pairs of texts or a chat. For the routes and the library."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Ints
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.chat.request import Chat
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.joined import Rows
from mergebook.tokenizer.options import Counting, Unit
from mergebook.tokenizer.pairs import encode_pairs
from mergebook.tokenizer.spans import encode_with_offsets
from mergebook.tokenizer.texts import Text


class Texts(NamedTuple):
    firsts: Sequence[Text]
    seconds: Sequence[Text] | None = None  # One for each first text, to make pairs.


class Encodings(NamedTuple):
    batch: Batch
    texts: Sequence[Text]  # All that was encoded: for a chat, its prompt.
    spans: Ints | None = None
    type_ids: Ints | None = None


def encode_input(core: TokenizerCore, given: Texts | Chat, options: Counting, unit: Unit | None = None) -> Encodings:
    special, add_template = options.special, options.add_template
    if isinstance(given, Chat):
        from mergebook.tokenizer.chat.encoding import encode_chat  # Only a chat needs Jinja.

        if add_template:
            raise Invalid("A chat's template writes its own BOS and EOS. Leave out `add_template`.")
        prompt, ids, offsets = encode_chat(core, given, special, unit)
        return Encodings(Batch.of_one(ids), [prompt], offsets if unit else None)
    firsts, seconds = given
    if seconds is not None:
        batch, type_ids, spans = encode_pairs(core, firsts, seconds, special, add_template, unit)
        return Encodings(batch, [*firsts, *seconds], spans, type_ids)
    if unit:
        batch, spans = encode_with_offsets(core, firsts, unit, special, add_template)
    else:
        batch, spans = core.encode_batch(firsts, special, add_template), None
    if add_template and isinstance(firsts, Rows) and firsts.nulls:
        batch, spans = _emptied(batch, spans, firsts.nulls)
    return Encodings(batch, firsts, spans)


def _emptied(batch: Batch, spans: Ints | None, rows: list[int]) -> tuple[Batch, Ints | None]:
    """A null gets no ids, not even the template's."""
    counts, stays = batch.counts(), np.ones(len(batch.ends), np.bool_)
    stays[rows] = False
    kept = stays.repeat(counts)
    return Batch(batch.ids[kept], (counts * stays).cumsum(dtype=np.int32)), None if spans is None else spans[kept]
