"""Translates split patterns between `regex` and the engines of tiktoken and tokenizer.json.

Only what is known to mean the same is let through, since a pattern read differently gives other ids in silence.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import regex

from mergebook.tokenizer import unicode
from mergebook.tokenizer.split import lexer, syntax
from mergebook.tokenizer.split.patterns import MAX_PATTERN_CHARS, STOCK_PATTERNS
from mergebook.tokenizer.split.splitter import Splitter

Dialect = Literal["regex", "fancy_regex", "oniguruma"]

# What an intersection becomes, which looks at no character but its own.
_CUT_DOWN_CLASS = regex.compile(rf"\(\?:(?:\(\?[=!]\[{lexer.MEMBER}+\]\))+\[{lexer.MEMBER}+\]\)")
_COMMON_ESCAPE = regex.compile(r"\\(?:[dDsSafnrtv]|[^\w<>]|_|[pP]\{\w+\}|x[0-7]\w|u\w{4})")
_CODE_POINT = regex.compile(r"\\(?:[xu]\{(?P<hex>\p{AHex}{1,6})\}|[xU](?P<hex>\p{AHex}{2,8}))")
_PLAIN_GROUPS = ("(", "(?:", "(?=", "(?!", "(?<=", "(?<!", "(?>")
# Engines fold case differently beyond ASCII, for the Turkish i, and for pairs that are also one letter, as ß is ss.
_FOLDS_DIFFERENTLY = regex.compile(r"(?i)[^\x00-\x7f]|\\[pxu]|(?<!\\)(?:i|ss|st|ff|fl)|[^\\\[]-[^\]]", regex.ASCII)

_WORD = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}"
_LINE_START, _LINE_END, _TEXT_END = r"(?:\A|(?<=\n)(?!\z))", r"(?=\n|\z)", r"(?=\n?\z)"
# What each dialect's anchors mean, spelled so that all three agree.
_ANCHORS: dict[Dialect, dict[str, str]] = {
    "regex": {"^": r"\A", "$": _TEXT_END, r"\Z": r"\z"},
    "fancy_regex": {"^": r"\A", "$": r"\z"},
    "oniguruma": {"^": _LINE_START, "$": _LINE_END, r"\Z": _TEXT_END},
}


class Untranslatable(Exception):
    """Holds the part of the pattern that has no sure equivalent."""


def translate(pattern: str, source: Dialect, target: Dialect) -> str:
    if len(pattern) > MAX_PATTERN_CHARS:
        raise Untranslatable(f"more than {MAX_PATTERN_CHARS} characters")
    lexemes = lexer.lexemes(pattern, intersections=source != "regex")
    _check_case_folding(lexemes)
    atoms: list[list[str]] = [[]]  # The parts so far of each open group.
    for index, lexeme in enumerate(lexemes):
        if lexeme == ")" and len(atoms) > 1:
            group = "".join(atoms.pop())
            atoms[-1].append(group + ")")
        elif lexeme.startswith("(") and lexeme != "(?i)":
            atoms.append([_group(lexeme, source, target)])
        elif lexeme == "(?i)" and index:
            raise Untranslatable("(?i) after the start")
        elif regex.match(r"[?*+]|\{\d", lexeme) and atoms[-1]:
            ends_match = len(atoms) == 1 and lexemes[index + 1 : index + 2] in ([], ["|"])
            atoms[-1][-1] = _repeat(atoms[-1][-1], lexeme, source, target, ends_match)
        else:
            atoms[-1].append(_atom(lexeme, source, target))
    return "".join(part for group in atoms for part in group)


def covers_all_text(pattern: str) -> bool:
    """Whether a pattern in our dialect surely leaves nothing unmatched, which other tokenizers would drop.

    That holds if each character, alone, is matched by an alternative that does not look at its surroundings.
    """
    if (pattern,) in STOCK_PATTERNS.values():
        return True
    if not Splitter((pattern,)).compiled:
        return False
    looks_around = regex.compile(r"\(\?[=!]|\\[zZ]|\$").search
    blind = [branch for branch in _alternatives(pattern) if not looks_around(_CUT_DOWN_CLASS.sub(".", branch))]
    matcher = regex.compile("|".join(blind) or "(?!)")
    edges = [unicode.members(*node.atom) for node in syntax.parse(pattern).nodes if node.kind == "char"]
    codes = np.unique(np.concatenate([[0, 0xE000], *edges])).tolist()
    samples = "".join(chr(code) for code in codes if code < 0xD800 or 0xE000 <= code < unicode.CODE_POINTS)
    return all(matcher.match(character) for character in unicode.pin(samples))


def _alternatives(pattern: str) -> Iterator[str]:
    branch, depth = "", 0
    for lexeme in [*lexer.lexemes(pattern), "|"]:
        depth += lexeme.startswith("(") - (lexeme.endswith(")") and lexeme[0] in "()")
        if lexeme == "|" and depth == 0:
            yield branch
            branch = ""
        else:
            branch += lexeme


def _check_case_folding(lexemes: list[str]) -> None:
    folding, folded = [lexemes[:1] == ["(?i)"]], ""
    for lexeme in lexemes[folding[0] :]:
        if lexeme.startswith("("):
            folding.append(folding[-1] or lexeme == "(?i:")
        elif lexeme == ")" and len(folding) > 1:
            folding.pop()
        else:
            folded += lexeme if folding[-1] else "|"
    if found := _FOLDS_DIFFERENTLY.search(folded):
        raise Untranslatable(f"{found[0]} with case ignored")


def _group(lexeme: str, source: Dialect, target: Dialect) -> str:
    if lexeme == ("(?m:" if source == "oniguruma" else "(?s:"):
        return "(?m:" if target == "oniguruma" else "(?s:"
    if lexeme not in (*_PLAIN_GROUPS, "(?i:"):
        raise Untranslatable(lexeme)
    return lexeme


def _repeat(atom: str, quantifier: str, source: Dialect, target: Dialect, ends_match: bool) -> str:
    """To Oniguruma, {1,3}+ is a repeated {1,3}, and {2}? an optional {2}."""
    count, mode = quantifier[:-1], quantifier[-1]
    if not count.endswith("}") or (mode == "?" and "," in count) or "oniguruma" not in (source, target):
        return atom + quantifier
    if source == "oniguruma":
        return f"(?:{atom}{count}){mode}"
    return atom + count if mode == "?" or ends_match else f"(?>{atom}{count})"


def _atom(lexeme: str, source: Dialect, target: Dialect) -> str:
    word_differs = "oniguruma" in (source, target)
    if lexeme in _ANCHORS[source]:
        return _ANCHORS[source][lexeme]
    if lexeme in (r"\A", r"\z") or (lexeme in (r"\b", r"\B") and not word_differs):
        return lexeme
    if lexeme in (r"\w", r"\W") and word_differs:
        superscripts_and_fractions = "²³¹¼½¾" * (source == "oniguruma")  # Only outside a class.
        return f"[{'^' * lexeme.isupper()}{_item(lexeme.lower(), source, target)}{superscripts_and_fractions}]"
    if lexeme.startswith("{"):
        raise Untranslatable("a { that is not escaped")
    if classes := lexer.INTERSECTION.fullmatch(lexeme):
        return _intersection(classes["first"] + "]", classes.captures("other"), source, target)
    if len(lexeme) > 1 and lexeme.startswith("["):
        return "[" + "".join(_item(item, source, target) for item in lexer.class_items(lexeme[1:]))
    return _item(lexeme, source, target)


def _intersection(first: str, others: list[str], source: Dialect, target: Dialect) -> str:
    """`regex` has no && in the syntax that we store, so the other classes become look-aheads."""
    if first.startswith("[^"):
        raise Untranslatable("&& in a negated class")
    looks = "".join(f"(?={_atom(other, source, target)})" for other in others)
    return f"(?:{looks}{_atom(first, source, target)})"


def _item(item: str, source: Dialect, target: Dialect) -> str:
    """A character or an escape, inside a class or not."""
    if item.startswith("[") or item in ("&&", "--", "~~"):
        raise Untranslatable(f"{item} in a character class")
    if not item.startswith("\\") or _COMMON_ESCAPE.fullmatch(item):
        return item
    if item in (r"\w", r"\W") and "oniguruma" not in (source, target):
        return item
    if item == r"\w":
        return _WORD if source == "oniguruma" else _WORD + r"\u200C\u200D"
    if source != "oniguruma" and regex.fullmatch(r"\\[pP][CLMNPSZ]", item):
        return f"{item[:2]}{{{item[2]}}}"
    # To Oniguruma, \xE9 is a byte and not a character.
    if (code := _CODE_POINT.fullmatch(item)) and (source != "oniguruma" or item.startswith(r"\x{")):
        number = int(code["hex"], 16)
        return rf"\U{number:08X}" if target == "regex" else rf"\x{{{number:X}}}"
    raise Untranslatable(item)
