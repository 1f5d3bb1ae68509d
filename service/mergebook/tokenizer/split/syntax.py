"""Split pattern -> a nondeterministic automaton whose forks are in the order that a backtracking engine tries them."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import regex

from mergebook.tokenizer.split.lexer import QUANTIFIER, lexemes

MAX_NODES = 1024
MATCH = 0  # The index of the one accepting node.

_FLAGS = regex.compile(r"\(\?[is]+\)")
_GROUP = regex.compile(r"\((?:\?(?:(?P<flags>[is]*):|P?<\w+>))?")
_ONE_CHARACTER = regex.compile(
    r"\[.+|\\(?:[pP](?:\{[\w =^&]+\}|\w)|[xuU]\w+|[dDsSwWafnrtv\W])|[^\\^{(\[]", regex.DOTALL
)


class Unsupported(Exception):
    """The pattern is valid, but is left to `regex`."""


class Node(NamedTuple):
    """`char` reads one character. `ahead` and `not_ahead` test whether their second target can match here."""

    kind: Literal["match", "char", "fork", "ahead", "not_ahead"]
    targets: list[int]
    atom: tuple[str, str] = ("", "")  # For `char`: a one-character pattern and its flags.


class Graph(NamedTuple):
    nodes: list[Node]
    start: int


class _Part(NamedTuple):
    build: Callable[[int], int]  # Adds the part's nodes in front of a given node, and returns the first.
    may_be_empty: bool
    is_character: bool = False


def parse(pattern: str) -> Graph:
    """`pattern` has already been accepted by `regex`."""
    parser = _Parser(pattern)
    whole = parser.alternatives("")
    if whole.may_be_empty:
        raise Unsupported
    return Graph(parser.nodes, whole.build(MATCH))


class _Parser:
    def __init__(self, pattern: str) -> None:
        self.lexemes = lexemes(pattern)[::-1]
        self.nodes = [Node("match", [])]

    def add(self, node: Node) -> int:
        if len(self.nodes) == MAX_NODES:
            raise Unsupported
        self.nodes.append(node)
        return len(self.nodes) - 1

    def alternatives(self, flags: str) -> _Part:
        branches: list[list[_Part]] = [[]]
        while self.lexemes and (lexeme := self.lexemes.pop()) != ")":
            if lexeme == "|":
                branches.append([])
            elif _FLAGS.fullmatch(lexeme):
                flags += lexeme[2:-1]
            elif quantifier := QUANTIFIER.fullmatch(lexeme):
                if not branches[-1]:
                    raise Unsupported
                branches[-1].append(self.repeat(branches[-1].pop(), quantifier))
            else:
                branches[-1].append(self.item(lexeme, flags))
        return self.either(branches)

    def item(self, lexeme: str, flags: str) -> _Part:
        if lexeme in ("(?=", "(?!"):
            return self.look(self.alternatives(flags), expected=lexeme == "(?=")
        if group := _GROUP.fullmatch(lexeme):
            return self.alternatives(flags + (group["flags"] or ""))
        if lexeme in (r"\z", r"\Z"):
            return self.look(self.item(".", "s"), expected=False)
        if lexeme == "$":
            end = self.item(r"\z", "")
            return self.look(self.either([[end], [self.item(r"\n", ""), end]]), expected=True)
        if not _ONE_CHARACTER.fullmatch(lexeme):
            raise Unsupported
        return _Part(lambda then: self.add(Node("char", [then], (lexeme, flags))), False, is_character=True)

    def either(self, branches: list[list[_Part]]) -> _Part:
        def chain(parts: list[_Part], then: int) -> int:
            for part in reversed(parts):
                then = part.build(then)
            return then

        return _Part(
            lambda then: self.add(Node("fork", [chain(parts, then) for parts in branches])),
            any(all(part.may_be_empty for part in parts) for parts in branches),
        )

    def look(self, body: _Part, expected: bool) -> _Part:
        return _Part(lambda then: self.add(Node("ahead" if expected else "not_ahead", [then, body.build(MATCH)])), True)

    def repeat(self, body: _Part, quantifier: regex.Match[str]) -> _Part:
        low, high = _bounds(quantifier)
        lazy, possessive = quantifier["mode"] == "?", quantifier["mode"] == "+"
        if body.may_be_empty or (possessive and not body.is_character):
            raise Unsupported

        def build(then: int) -> int:
            # A possessive repeat stops early only where it cannot go on: X*+ is X*(?!X).
            leave = self.look(body, expected=False).build(then) if possessive else then
            first = then
            for _ in range(1 if high is None else high - low):
                fork = self.add(Node("fork", []))
                again = body.build(fork if high is None else first)
                self.nodes[fork].targets.extend([leave, again] if lazy else [again, leave])
                first = fork
            for _ in range(low):
                first = body.build(first)
            return first

        return _Part(build, low == 0)


def _bounds(quantifier: regex.Match[str]) -> tuple[int, int | None]:
    if quantifier["sign"]:
        return {"?": (0, 1), "*": (0, None), "+": (1, None)}[quantifier["sign"]]
    low = int(quantifier["low"] or 0)
    if not quantifier["comma"]:
        return low, low
    return low, int(quantifier["high"]) if quantifier["high"] else None
