"""Tells a template's control tokens from the caller's text that spells one, so that no message can forge a turn.

A control token is a special token, or an added token that the template writes. There are two ways to spell one:

- In full. The caller's `<|im_end|>` gets a mark on each side before the template sees it, as in transformers.
- In parts that the template joins: `<|im_` and `end|>` in two content parts, or the role `end` in `'<|' + role + '|>'`.
  For these the chat is rendered once more, with a mark at each joint. A token that such a mark breaks was forged.
  There is no need if the template kept every text whole, and none ends in the beginning of a token.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain, groupby
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

from mergebook.errors import Invalid
from mergebook.tokenizer.chat.cutting import LONGEST_UNPACKED
from mergebook.tokenizer.chat.marks import Marks, marks_absent_from, marks_in_use
from mergebook.tokenizer.chat.meter import Meter
from mergebook.tokenizer.chat.template import ChatTemplate
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import MAX_ADDED_TOKEN_BYTES

# A template that builds its tokens from the role may do so for these.
_USUAL_ROLES = frozenset(["assistant", "developer", "function", "ipython", "system", "tool", "user"])
_LONGEST_TAG = 64

Variables = dict[str, Any]


class Stretch(NamedTuple):
    text: str
    is_spelling: bool  # The caller's spelling of a control token, which must stay text.


class ControlTokens:
    def __init__(self, definition: Definition, template: ChatTemplate) -> None:
        self._written = "\0".join(template.literals)
        pipeline, listed = definition.table.pipeline, definition.configuration.client_settings.chat_control_tokens
        tokens = [
            token
            for token in pipeline.added_tokens
            if token.special or (self._is_written(token.text) if listed is None else token.text in listed)
        ]
        self.ids = [token.id for token in tokens]
        self.can_be_normalized_into = bool(pipeline.normalizers) and any(token.normalized for token in tokens)

        spellings = {token.text for token in tokens}
        self._spelling = re.compile(_any_of(spellings))
        self._longest = max(map(len, spellings), default=0)
        self._openers = {spelling[0] for spelling in spellings}
        self._beginnings = beginnings = _beginnings(spellings)
        # Even a whole text can be stripped or escaped into such tokens.
        self._always_probes = template.may_cut_unseen or any(text[0].isspace() or "\\" in text for text in spellings)

        # What would complete a token after a literal of the template, such as `end|>` after `<|`.
        dangling = beginnings.intersection(chain.from_iterable(map(self._tails, template.literals)))
        rests = {whole[len(tail) :].lower() for tail in dangling for whole in spellings if whole.startswith(tail)}
        self._rest, self._rest_beginnings = re.compile(_any_of(rests)), _beginnings(rests)
        self._has_rests = bool(rests)
        self._trusted = template.names | _USUAL_ROLES

        # A joint must not hide what the template looks for, such as a `<think>` that is no token.
        sought = {literal for literal in template.literals if self._is_harmless_tag(literal, beginnings)}
        self._to_mark = re.compile(f"({self._spelling.pattern})|{_any_of(sought)}|({_any_of(self._openers)})")

    def separate(
        self, render: Callable[[Variables], str], variables: Variables, strings: list[str], meter: Meter
    ) -> list[Stretch]:
        """The prompt that `render` makes under the meter. `strings` are all those in the variables."""
        text = "\0".join(strings)
        suspects = {string for opener in self._openers if opener in text for string in strings if opener in string}
        if self._has_rests:
            suspects.update(filter(self._continues_literal, strings))
        plain = None if any(map(self._spelling.search, suspects)) else render(variables)
        if plain is not None and not any(meter.has_cut or self._may_join_whole(suspect) for suspect in suspects):
            return [Stretch(plain, False)]
        marks = marks_absent_from(text + self._written)
        reset = marks_in_use.set(marks)
        try:
            prompt = render(self._marked(variables, suspects, marks._replace(joint=""))) if plain is None else plain
            probe = render(self._marked(variables, suspects, marks))
        finally:
            marks_in_use.reset(reset)
        return self._stretches(self._with_forgeries_marked(prompt, probe, marks), marks)

    def count(self, text: str) -> int:
        return len(self._spelling.findall(text))

    def _may_join_whole(self, text: str) -> bool:
        if self._always_probes or len(text.strip()) <= LONGEST_UNPACKED or self._continues_literal(text):
            return True
        return not self._beginnings.isdisjoint(self._tails(text.rstrip()[-self._longest :]))

    def _is_written(self, spelling: str) -> bool:
        return spelling in self._written and not spelling.isspace()

    def _is_harmless_tag(self, literal: str, beginnings: set[str]) -> bool:
        tails = self._tails(literal) if len(literal) <= _LONGEST_TAG else []
        return bool(tails) and beginnings.isdisjoint(tails) and not self._spelling.search(literal)

    def _tails(self, literal: str) -> list[str]:
        """Its endings that start like a control token."""
        ending = literal[-MAX_ADDED_TOKEN_BYTES:]
        return [ending[at:] for at, character in enumerate(ending) if character in self._openers]

    def _continues_literal(self, text: str) -> bool:
        start = text.lstrip()[: self._longest].rstrip().lower()
        return (start in self._rest_beginnings or bool(self._rest.match(start))) and text not in self._trusted

    def _marked(self, variables: Variables, suspects: set[str], marks: Marks) -> Variables:
        return _replaced(variables, {text: self._marked_text(text, marks) for text in suspects})

    def _marked_text(self, value: str, marks: Marks) -> str:
        def mark(match: re.Match[str]) -> str:
            spelling, opener = match.groups()
            if spelling:
                return marks.opening + spelling + marks.closing
            return opener + marks.joint if opener else match[0]

        marked = self._to_mark.sub(mark, value)
        if self._has_rests and self._continues_literal(value):
            first = len(marked) - len(marked.lstrip())
            return marked[:first] + marks.joint + marked[first:]
        return marked

    def _with_forgeries_marked(self, prompt: str, probe: str, marks: Marks) -> str:
        if self._spelling.findall(prompt) == self._spelling.findall(probe):
            return prompt
        if probe.replace(marks.joint, "") != prompt:
            raise forged()
        joints, position = set(), 0
        for part in probe.split(marks.joint):
            position += len(part)
            joints.add(position)

        def mark(match: re.Match[str]) -> str:
            is_whole = joints.isdisjoint(range(match.start() + 1, match.end()))
            return match[0] if is_whole else marks.opening + match[0] + marks.closing

        return self._spelling.sub(mark, prompt)

    def _stretches(self, prompt: str, marks: Marks) -> list[Stretch]:
        """A template that splits at a token leaves its marks alone. Those still cut, so that nothing joins there."""
        if marks.opening not in prompt and marks.closing not in prompt:
            return [Stretch(prompt, False)]
        first, *rest = re.split(f"([{marks.opening}{marks.closing}])", prompt)
        edges, texts = [*rest[::2], ""], rest[1::2]
        stretches = [Stretch(first, False)]
        for index, text in enumerate(texts):
            is_marked = (edges[index], edges[index + 1]) == (marks.opening, marks.closing)
            if text:
                stretches.append(Stretch(text, is_marked and bool(self._spelling.fullmatch(text))))
        return stretches


def _replaced(variables: Variables, strings: dict[str, str]) -> Variables:
    """A copy, with other strings in place of some."""

    def copy(part: Any) -> Any:
        kind = type(part)
        if kind is dict:
            return {strings.get(key, key): copy(item) for key, item in part.items()}
        if kind is list:
            return list(map(copy, part))
        return strings.get(part, part) if kind is str else part

    return cast(Variables, copy(variables))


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
