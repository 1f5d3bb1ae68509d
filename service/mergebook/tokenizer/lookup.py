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
    tokens = table.tokens()
    if not query:
        return list(tokens)
    literal = query.encode()
    shown = _SHOWN_BYTE.sub(lambda found: bytes([int(found[1], 16)]), literal)
    holding = (id_ for id_, token in tokens.items() if literal in token or shown in token)
    ids = sorted(holding, key=lambda id_: len(tokens[id_]))
    spelled = [int(query)] if query.isdecimal() and len(query) < 10 and int(query) in tokens else []
    return list(dict.fromkeys(spelled + ids))
