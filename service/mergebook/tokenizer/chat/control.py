"""Tells a template's control tokens from the caller's text that spells one, so that no message can forge a turn.

A control token is a special token, or an added token that the template writes. There are two ways to spell one:

- In full. The caller's `<|im_end|>` gets a mark on each side before the template sees it, as in transformers.
- In parts that the template joins: `<|im_` and `end|>` in two content parts, or the role `end` in `'<|' + role + '|>'`.
  For these the chat is rendered once more, in disguise: `~|im_` and `~nd`. A token that is then missing was forged.
  There is no need if the template wrote every token straight from its own literals, as most do.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import chain, groupby
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from mergebook.cancellation import reserve
from mergebook.errors import Invalid
from mergebook.tokenizer.chat.marks import STAND_INS, Marks, marks_absent_from, stand_in
from mergebook.tokenizer.chat.meter import Meter
from mergebook.tokenizer.chat.template import ChatTemplate, Variables, as_utf8, in_blocks
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import MAX_ADDED_TOKEN_BYTES
from mergebook.tokenizer.table_kinds import BPE

# A template that builds its tokens from the role may do so for these.
_USUAL_ROLES = frozenset(["assistant", "developer", "function", "ipython", "system", "tool", "user"])
_LONGEST_TAG = 64
_BYTES_PER_TOKEN = 2048  # For the two stretches that a spelling makes, and their rows of ids.


class Stretch(NamedTuple):
    text: bytes
    is_spelling: bool = False  # The caller's spelling of a control token, which must stay text.


class ControlTokens:
    def __init__(self, definition: Definition, template: ChatTemplate) -> None:
        self._written = "\0".join(template.literals)
        pipeline, listed = definition.table.pipeline, definition.configuration.client_settings.chat_control_tokens
        tokens = [
            token
            for token in pipeline.added_tokens
            if token.special or (self._is_written(token.text) if listed is None else token.text in listed)
        ]
        # The unknown token also stands for ordinary text. Only BPE keeps special tokens out of its own reach.
        self.ids = [token.id for token in tokens if token.id != pipeline.unknown_id]
        is_reachable = any(token.normalized for token in tokens) or not isinstance(definition.table.kind, BPE)
        self.can_be_normalized_into = bool(pipeline.normalizers) and is_reachable

        spellings = {token.text for token in tokens}
        self._spelling = re.compile(_any_of(spellings))
        self._token = re.compile(self._spelling.pattern.encode())
        self._longest = max(map(len, spellings), default=0)
        self._stand_ins = {spelling[0]: stand_in(spelling[0]) for spelling in spellings}  # For each opener.
        beginnings = _beginnings(spellings)

        # By id, since the caller's text can equal them. Python shares single characters, so those prove nothing.
        self._own = {id(text): text for text in (*template.constants(), *definition.roles.values()) if len(text) > 1}
        self._trusted = template.names | _USUAL_ROLES

        # What would complete a token after a literal of the template, such as `end|>` after `<|`.
        dangling = beginnings.intersection(chain.from_iterable(map(self._tails, template.literals)))
        rests = {whole[len(tail) :].lower() for tail in dangling for whole in spellings if whole.startswith(tail)}
        self._rest, self._rest_beginnings = re.compile(_any_of(rests)), _beginnings(rests)
        self._has_rests = bool(rests)

        # A disguise must not hide what the template looks for, such as a `<think>` that is no token.
        sought = {literal for literal in template.literals if self._is_harmless_tag(literal, beginnings)}
        self._kept_or_opener = re.compile(_any_of(spellings | sought | self._stand_ins.keys()))

    def separate(
        self, render: Callable[[Variables], list[str]], variables: Variables, strings: list[str], meter: Meter
    ) -> list[Stretch]:
        """The prompt that `render` makes under the meter. `strings` are all those in the variables."""
        openers = {opener for block in in_blocks(strings) for opener in self._stand_ins if opener in block}
        suspects = {string for opener in openers for string in strings if opener in string}
        spells_in_full = any(map(self._spelling.search, suspects))
        meter.marks = marks = marks_absent_from([self._written, *strings]) if spells_in_full else None
        if marks:
            variables = _in_values(variables, partial(self._spelling.sub, rf"{marks.opening}\g<0>{marks.closing}"))
        pieces = render(variables)
        stretches = self._stretches(pieces, marks)
        if not (suspects or self._has_rests) or self._tokens_in(stretches) == self._tokens_written(pieces):
            return stretches
        del pieces
        meter.disguise = self._disguised_part
        try:
            probe = self._stretches(render(_in_values(variables, self._disguised)), marks)
        finally:
            meter.disguise = None
        return stretches if self._tokens_in(stretches) == self._tokens_in(probe) else self._parted(stretches, probe)

    def _tokens_in(self, stretches: list[Stretch]) -> list[bytes]:
        return [token for text, is_spelling in stretches if not is_spelling for token in self._token.findall(text)]

    def between_tokens(self, stretches: list[Stretch]) -> list[bytes]:
        return [part for text, _ in stretches for part in self._token.split(text) if part]

    def _tokens_written(self, pieces: list[str]) -> list[bytes]:
        """Those that the template's own pieces spell with no help."""
        return self._token.findall(as_utf8([piece if self._is_own(piece) else "\0" for piece in pieces]))

    def _is_own(self, text: str) -> bool:
        return id(text) in self._own or (len(text) < _LONGEST_TAG and text in _USUAL_ROLES)

    def _stretches(self, pieces: list[str], marks: Marks | None) -> list[Stretch]:
        """A template that splits at a token leaves its marks alone. Those still cut, so that nothing joins there."""
        prompt = as_utf8(pieces)
        if not marks:
            return [Stretch(prompt)]
        reserve(_BYTES_PER_TOKEN * prompt.count(marks.opening.encode()))
        return [
            Stretch(text, is_marked and bool(self._token.fullmatch(text))) for text, is_marked in marks.split(prompt)
        ]

    def _disguised(self, text: str) -> str:
        """With a stand-in for each character by which it could join other text to make a token."""
        if self._has_rests and self._continues_literal(text):
            first = len(text) - len(text.lstrip())
            text = text[:first] + stand_in(text[first]) + text[first + 1 :]
        return self._kept_or_opener.sub(self._stand_in_for, text)

    def _stand_in_for(self, match: re.Match[str]) -> str:
        return self._stand_ins.get(match[0], match[0])

    def _disguised_part(self, whole: str, part: Any) -> Any:
        """What a template takes from the caller's text is the caller's too, and has new ends."""
        return part if self._is_own(whole) else _changed(part, self._disguised)

    def _parted(self, stretches: list[Stretch], probe: list[Stretch]) -> list[Stretch]:
        """Each token that has a stand-in in the probe becomes a spelling."""
        if [len(each.text) for each in stretches] != [len(each.text) for each in probe]:
            raise forged()
        reserve(_BYTES_PER_TOKEN * len(self._tokens_in(stretches)))
        parted = []
        for (text, is_spelling), disguised in zip(stretches, probe, strict=True):
            start = 0
            for token in self._token.finditer(text):
                if (seen := disguised.text[token.start() : token.end()]) == token[0]:
                    continue
                if not any(character.encode() in seen for character in STAND_INS):
                    raise forged()
                parted += [Stretch(text[start : token.start()]), Stretch(token[0], True)]
                start = token.end()
            parted.append(Stretch(text[start:], is_spelling))
        return parted

    def _is_written(self, spelling: str) -> bool:
        return spelling in self._written and not spelling.isspace()

    def _is_harmless_tag(self, literal: str, beginnings: set[str]) -> bool:
        tails = self._tails(literal) if len(literal) <= _LONGEST_TAG else []
        return bool(tails) and beginnings.isdisjoint(tails) and not self._spelling.search(literal)

    def _tails(self, literal: str) -> list[str]:
        """Its endings that start like a control token."""
        ending = literal[-MAX_ADDED_TOKEN_BYTES:]
        return [ending[at:] for at, character in enumerate(ending) if character in self._stand_ins]

    def _continues_literal(self, text: str) -> bool:
        start = text.lstrip()[: self._longest].rstrip().lower()
        return (start in self._rest_beginnings or bool(self._rest.match(start))) and text not in self._trusted


def _in_values(variables: Variables, change: Callable[[str], str]) -> Variables:
    return {name: _changed(value, change) for name, value in variables.items()}


def _changed(value: Any, change: Callable[[str], str]) -> Any:
    """A copy, with each string changed."""
    kind = type(value)
    if kind is dict:
        return {_changed(key, change): _changed(item, change) for key, item in value.items()}
    if kind in (list, tuple):
        return kind(_changed(item, change) for item in value)
    return change(value) if kind is str else value


def forged() -> Invalid:
    return Invalid(
        "The chat's text becomes a control token on its way to the model, in a way that cannot be undone. "
        'Remove it, or set `special` to "parse".',
        "special_token",
    )


_known: WeakKeyDictionary[Definition, WeakKeyDictionary[ChatTemplate, ControlTokens]] = WeakKeyDictionary()


def control_tokens(definition: Definition, template: ChatTemplate) -> ControlTokens:
    """Kept for as long as the model is loaded."""
    with suppress(KeyError):
        return _known[definition][template]
    return _known.setdefault(definition, WeakKeyDictionary()).setdefault(template, ControlTokens(definition, template))


def _beginnings(words: set[str]) -> set[str]:
    return {word[:end] for word in words for end in range(1, len(word))}


def _any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of the words, shaped as a trie so that a thousand cost as little as one."""
    ordered = sorted(words)
    if not ordered:
        return "(?!)"
    branches = [
        re.escape(first) + _any_of(word[1:] for word in group)
        for first, group in groupby(filter(None, ordered), key=lambda word: word[0])
    ]
    if len(ordered) == 1:
        return re.escape(ordered[0])
    if ordered[0] == "":
        branches.append("")
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"
