"""Finds tokens by their text or their id."""

import re

from mergebook.cancellation import reserve
from mergebook.tokenizer.table import Table

# As a readable form shows a byte that is not part of a whole character.
_SHOWN_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")

_BYTES_PER_TOKEN = 200


def find_tokens(table: Table, query: str) -> list[int]:
    """The id that `query` spells, if any, then the tokens that hold it, shortest first. With no query, every id."""
    reserve(_BYTES_PER_TOKEN * table.vocab_size + len(table.token_bytes))
    if not query:
        return table.token_lengths.nonzero()[0].tolist()
    tokens, literal = table.token_list(), query.encode()
    shown = _SHOWN_BYTE.sub(lambda found: bytes([int(found[1], 16)]), literal)
    holding = {id_ for part in {literal, shown} for id_, token in enumerate(tokens) if token.find(part) >= 0}
    ids = sorted(sorted(holding), key=lambda id_: len(tokens[id_]))
    spelled = [int(query)] if query.isdecimal() and len(query) < 10 and table.has(int(query)) else []
    return list(dict.fromkeys(spelled + ids))
