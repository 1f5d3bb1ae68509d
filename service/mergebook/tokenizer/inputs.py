"""Encodes whichever input a caller gives: texts, pairs of texts or a chat. For the routes and the library."""

from collections.abc import Sequence
from typing import NamedTuple

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Ints
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.chat.request import Chat
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.options import Counting, Unit
from mergebook.tokenizer.pairs import encode_pairs
from mergebook.tokenizer.spans import encode_with_offsets


class Texts(NamedTuple):
    firsts: Sequence[str]
    seconds: Sequence[str] | None = None  # One for each first text, to make pairs.


class Encodings(NamedTuple):
    batch: Batch
    texts: Sequence[str]  # All that was encoded: for a chat, its prompt.
    spans: Ints | None = None
    type_ids: Ints | None = None


def encode_input(core: TokenizerCore, given: Texts | Chat, options: Counting, unit: Unit | None = None) -> Encodings:
    special, add_template = options.special, options.add_template
    if isinstance(given, Chat):
        from mergebook.tokenizer.chat.encoding import encode_chat  # Only a chat needs Jinja.

        if add_template:
            raise Invalid("A chat's template writes its own BOS and EOS. Leave out `add_template`.")
        rendered, ids, spans = encode_chat(core, given, special, unit)
        return Encodings(Batch.of_one(ids), [rendered], spans if unit else None)
    firsts, seconds = given
    if seconds is not None:
        batch, type_ids, spans = encode_pairs(core, firsts, seconds, special, add_template, unit)
        return Encodings(batch, [*firsts, *seconds], spans, type_ids)
    if unit:
        batch, spans = encode_with_offsets(core, firsts, unit, special, add_template)
        return Encodings(batch, firsts, spans)
    return Encodings(core.encode_batch(firsts, special, add_template), firsts)
