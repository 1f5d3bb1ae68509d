"""Renders a chat into the prompt that the model sees."""

from datetime import datetime
from typing import Any

from mergebook.errors import Invalid, TooLarge
from mergebook.tokenizer.chat import messages as message_shapes
from mergebook.tokenizer.chat.control import Stretch, control_tokens
from mergebook.tokenizer.chat.meter import Meter
from mergebook.tokenizer.chat.request import MAX_CHAT_CHARS, MAX_CHAT_DEPTH, MAX_CHAT_VALUES, Chat, Message
from mergebook.tokenizer.chat.template import REFUSED, TemplateFailed, Variables, as_utf8, template_for
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import Special

# Put at the end of a message that is to be continued, to find that place in the prompt. The space shows whether the
# template trims.
_END = "0mergebook0continues0here0 "
_RESERVED = ("messages", "tools", "documents", "add_generation_prompt", "continue_final_message", "chat_template")


class Prompter:
    """A chat's template, with all its variables but the messages."""

    def __init__(self, definition: Definition, chat: Chat, special: Special) -> None:
        self._template = template_for(definition.configuration.chat_templates, chat)
        self.control = None if special == "parse" else control_tokens(definition, self._template)
        self._continued = "content" if chat.continue_final_message is True else chat.continue_final_message or None
        if self._continued and chat.add_generation_prompt:
            raise Invalid("`add_generation_prompt` opens a new turn, so it cannot go with `continue_final_message`.")
        extras = chat.chat_template_kwargs or {}
        for name in _RESERVED:
            if name in extras:
                raise Invalid(f"`chat_template_kwargs` cannot set `{name}`.")
        self._given = {"tools": chat.tools, "documents": chat.documents, **extras}
        self._own: Variables = {f"{role}_token": spelling for role, spelling in definition.roles.items()}
        self._own["add_generation_prompt"] = not self._continued and chat.add_generation_prompt is not False
        self._now = _time_of(chat)

    def prompt(self, messages: list[Message]) -> list[Stretch]:
        messages = message_shapes.checked(messages)
        meter = Meter((messages, self._given))
        failures = []
        for shape in message_shapes.shapes(messages):
            try:
                return self._stretches(shape, meter)
            except TemplateFailed as failure:
                failures.append((failure.detail, failure.code))
        # The template's own words say more than its stumbling over a shape does.
        raise TemplateFailed(*min(failures, key=lambda failure: failure[1] != REFUSED))

    def _stretches(self, messages: list[Message], meter: Meter) -> list[Stretch]:
        def render(variables: Variables) -> list[str]:
            return self._template.render(self._own | variables, self._now, meter)

        def probe(signs: list[Message]) -> bytes:
            _strings_in(variables := {"messages": signs, **self._given}, meter)  # For its checks.
            try:
                return as_utf8(render(variables))
            except TemplateFailed:  # It takes no parts at all, or else the chat itself will say what is wrong.
                return b""

        def prompt(variables: Variables) -> list[str]:
            return _up_to_end(render(variables)) if self._continued else render(variables)

        if "text" in self._template.names:
            messages = message_shapes.with_readable_parts(messages, probe)
        else:
            messages = list(map(message_shapes.with_one_text, messages))
        if self._continued:
            messages = [*messages[:-1], _with_end_marked(messages[-1], self._continued)]
        given = {"messages": messages, **self._given}
        strings = _strings_in(given, meter)
        if self.control:
            return self.control.separate(prompt, given, strings, meter)
        return [Stretch(as_utf8(prompt(given)))]


def _time_of(chat: Chat) -> datetime:
    try:
        return datetime.now() if chat.now is None else datetime.fromisoformat(chat.now)
    except ValueError:
        raise Invalid("`now` must be a date or a time, such as 2026-01-31 or 2026-01-31T12:00:00.") from None


def _strings_in(variables: Variables, meter: Meter) -> list[str]:
    """Also checks that they are plain data, within the limits: a template could call an object's methods."""
    strings: list[str] = []
    level, seen = list(variables.values()), 0
    for _ in range(MAX_CHAT_DEPTH):
        seen += len(level)
        if not level or seen > MAX_CHAT_VALUES:
            break
        below: list[Any] = []
        for value in level:
            kind = type(value)
            if kind is str:
                strings.append(value)
            elif kind is dict:
                below += value
                below += value.values()
            elif kind is list:
                below += value
            elif kind is int:
                meter.admit(value)
            elif not (value is None or kind in (bool, float)):
                raise Invalid(f"A chat holds only what JSON can, but this one has a {kind.__name__}.")
        level = below
    if seen > MAX_CHAT_VALUES or sum(map(len, strings)) > MAX_CHAT_CHARS:
        raise TooLarge(f"A chat may have {MAX_CHAT_CHARS} characters, in {MAX_CHAT_VALUES} values.")
    if level:
        raise Invalid(f"A chat's lists and objects may be nested {MAX_CHAT_DEPTH} deep.")
    return strings


def _with_end_marked(message: Message, field: str) -> Message:
    value = message.get(field)
    if isinstance(value, str):
        copies = message_shapes.REASONING_FIELDS if field in message_shapes.REASONING_FIELDS else (field,)
        return message | {name: value + _END for name in copies if message.get(name) == value}
    if field == "content" and value and isinstance(value, list) and "text" in value[-1]:
        return message | {field: [*value[:-1], value[-1] | {"text": value[-1]["text"] + _END}]}
    raise Invalid(f"`continue_final_message` is set, but the final message has no text in `{field}` to continue.")


def _up_to_end(pieces: list[str]) -> list[str]:
    end = _END.rstrip()
    # From the last piece that holds the sign. With none, a template may have written it a character at a time.
    last = max((index for index, piece in enumerate(pieces) if end in piece), default=0)
    before, found, after = "".join(pieces[last:]).rpartition(end)
    if not found:
        raise TemplateFailed("The chat template leaves out the end of the final message, so it cannot be continued.")
    kept = [*pieces[:last], before]
    if after.startswith(" "):
        return kept
    while len(kept) > 1 and not kept[-1].strip():
        kept.pop()
    return [*kept[:-1], kept[-1].rstrip()]
