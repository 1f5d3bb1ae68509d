"""Cuts a pattern into lexemes: a group's opening, a quantifier, a class, an escape, or one character.

It reads the syntax of `regex`, and that of the engines behind tiktoken and tokenizer.json. It judges nothing.
"""

import regex

MEMBER = r"(?:\\.|[^\]\\])"  # Of a class.
_POSIX_CLASS = r"\[:\^?\w+:\]"
_ESCAPE = r"\\(?:[pPxu]\{[\w =:^&-]*\}|[pP][CLMNPSZ]|x\w{2}|u\w{4}|U\w{8}|.)"
_GROUP = r"\((?:\?(?:[a-zA-Z-]*[:)]|<?[=!]|P?<\w+>|.))?"
_CLASS = rf"\[\^?\]?(?:{_POSIX_CLASS}|{MEMBER})*\]"

QUANTIFIER = regex.compile(r"(?:(?P<sign>[?*+])|\{(?!\})(?P<low>[0-9]*)(?P<comma>,?)(?P<high>[0-9]*)\})(?P<mode>[?+]?)")
# A class that others cut down, as in [\p{L}&&[^\p{Han}]]. To `regex` that is a plain class and a "]".
INTERSECTION = regex.compile(rf"(?P<first>\[\^?(?:(?!&&|\[){MEMBER})+)(?:&&(?P<other>\[\^?{MEMBER}+\]))+\]")

_LEXEME = regex.compile(f"{_GROUP}|{QUANTIFIER.pattern}|{_CLASS}|{_ESCAPE}|.", regex.DOTALL)
_LEXEME_OR_INTERSECTION = regex.compile(f"{INTERSECTION.pattern}|{_LEXEME.pattern}", regex.DOTALL)
_CLASS_ITEM = regex.compile(f"{_POSIX_CLASS}|{_ESCAPE}|&&|--|~~|.", regex.DOTALL)


def lexemes(pattern: str, intersections: bool = False) -> list[str]:
    return [found[0] for found in (_LEXEME_OR_INTERSECTION if intersections else _LEXEME).finditer(pattern)]


def class_items(inside: str) -> list[str]:
    """The lexemes of what stands between the brackets of a class."""
    return _CLASS_ITEM.findall(inside)
