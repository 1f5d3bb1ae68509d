"""Short patterns for given characters and texts, in the syntax of tokenizer.json."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

from mergebook.formats.parsing import inexact_json

_NOTHING = r"[^\s\S]"
_MAX_TEXT_CHARS = 256  # Each may be a level of recursion.


def one_of(characters: Iterable[str]) -> str:
    """`[a-cx]` for a, b, c and x."""
    codes = sorted({*map(ord, characters)})
    if len(codes) < 2:
        return _literal(codes[0]) if codes else _NOTHING
    runs = [[code for _, code in run] for _, run in groupby(enumerate(codes), lambda item: item[1] - item[0])]
    return "[" + "".join(_literal(run[0]) + f"-{_literal(run[-1])}" * (len(run) > 1) for run in runs) + "]"


def longest_of(texts: Iterable[str], glue: str = "", lead: str = "") -> str:
    """`[ab](?:x)?` for a, b, ax and bx: characters that lead on to the same texts share a branch.

    The pattern `lead` goes before the first character, and `glue` before each other.
    """
    distinct = {*texts}
    if max(map(len, distinct), default=0) > _MAX_TEXT_CHARS:
        raise inexact_json(f"a pattern would have to spell a rule or a token of over {_MAX_TEXT_CHARS} characters")
    leads = defaultdict[frozenset[str], list[str]](list)
    for first, group in groupby(sorted(distinct - {""}), itemgetter(0)):
        leads[frozenset(text[1:] for text in group)].append(first)
    branches = [lead + one_of(firsts) + longest_of(rests, glue, glue) for rests, firsts in leads.items()]
    if "" in distinct:
        return f"(?:{'|'.join(branches)})?" if branches else ""
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches) or _NOTHING})"


def _literal(code: int) -> str:
    character = chr(code)
    if code < 0x80 and character.isprintable():
        return "\\" * (character in "\\^$.|?*+(){}[]-&~") + character
    return character if character.isalnum() else rf"\x{{{code:X}}}"
