"""Finds tokens by their text or their id."""

from mergebook.tokenizer.table import Table


def find_tokens(table: Table, query: str) -> list[int]:
    """The id that `query` spells, if any, then the tokens that hold it, shortest first. With no query, every id."""
    tokens = table.tokens()
    if not query:
        return list(tokens)
    needle = query.encode()
    ids = sorted((id_ for id_, token in tokens.items() if needle in token), key=lambda id_: len(tokens[id_]))
    spelled = [int(query)] if query.isdecimal() and len(query) < 10 and int(query) in tokens else []
    return list(dict.fromkeys(spelled + ids))
