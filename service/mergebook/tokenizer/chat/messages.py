"""Checks a chat's messages, and puts them into the shapes that templates expect.

OpenAI's clients send null for what is absent, content as a list of parts, and a tool call's arguments as a JSON string.
Templates differ in which of these they take.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from mergebook.errors import Invalid
from mergebook.tokenizer.chat.request import Message

REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning")
RESULT_ROLES = ("tool", "function", "ipython")  # Some templates take any JSON as a result.
_MEDIA_FIELDS = ("audio", "images")
_FIELDS_TO_CHECK = frozenset(_MEDIA_FIELDS + REASONING_FIELDS)


def checked(messages: list[Message]) -> list[Message]:
    """In the new list, content is null, a string or a list of text parts."""
    return [
        message if _is_plain(message) else _checked(message, f"messages[{index}]")
        for index, message in enumerate(messages)
    ]


def shapes(messages: list[Message]) -> Iterator[list[Message]]:
    """The usual shape first. The others are for a template that fails on it."""
    parsed = [_with_parsed_arguments(message) for message in messages]
    yield [_without_nulls(message) for message in parsed]
    yield parsed
    yield messages
    for shape in (parsed, messages):
        yield [{"content": ""} | _without_nulls(with_one_text(message)) for message in shape]


def with_one_text(message: Message) -> Message:
    """Parts are joined by newlines, as vLLM joins them."""
    if not isinstance(parts := message.get("content"), list):
        return message
    return message | {"content": "\n".join(part[part["type"]] for part in parts)}


def with_readable_parts(messages: list[Message], render: Callable[[list[Message]], bytes]) -> list[Message]:
    """Joins the parts that the template would drop, or write out as a list. Many read a user's parts, but no tool's.

    To see which, the chat is rendered with a sign in place of each text, and another in a field that nothing reads.
    """
    probe, probed = list(messages), set()
    for index, message in enumerate(messages):
        if isinstance(parts := message.get("content"), list) and any(part["type"] == "text" for part in parts):
            signs = {"text": f"0mergebook0read{index}x", "sign": f"0mergebook0listed{index}x"}
            probe[index] = message | {"content": [part | signs if part["type"] == "text" else part for part in parts]}
            probed.add(index)
    if not probed:
        return messages
    prompt = render(probe)
    read, listed = (
        {*map(int, re.findall(rb"0mergebook0%b(\d{1,9})x" % sign, prompt))} for sign in (b"read", b"listed")
    )
    unread = probed - (read - listed)
    return [with_one_text(message) if index in unread else message for index, message in enumerate(messages)]


def _is_plain(message: Message) -> bool:
    """As most are: a role and a text, and no field that needs a look."""
    has_texts = type(message.get("role")) is str and type(message.get("content")) is str
    return has_texts and _FIELDS_TO_CHECK.isdisjoint(message)


def _checked(message: Message, place: str) -> Message:
    if not isinstance(message.get("role"), str):
        raise Invalid(f"`{place}.role` must be a string, such as `user`.")
    message, content = dict(message), message.get("content")
    if isinstance(content, list):
        message["content"] = [_text_part(part, f"{place}.content[{index}]") for index, part in enumerate(content)]
    elif not isinstance(content, str | None) and message["role"] not in RESULT_ROLES:
        raise Invalid(f"`{place}.content` must be a string, a list of parts or null.")
    for field in _MEDIA_FIELDS:
        if message.get(field):
            raise _not_text(f"{place}.{field}")
    for field in REASONING_FIELDS:  # transformers gives it under the names that templates read.
        if (reasoning := message.get(field)) is not None:
            return {"thinking": reasoning, **message, "reasoning_content": reasoning}
    return message


def _text_part(part: object, place: str) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if not isinstance(part, dict):
        raise Invalid(f"`{place}` must be an object, such as {json.dumps({'type': 'text', 'text': 'Hi'})}.")
    kind = part.get("type", "text")
    if kind not in ("text", "input_text", "output_text", "refusal", "thinking"):
        raise _not_text(place)
    field = kind if kind in ("refusal", "thinking") else "text"
    if not isinstance(part.get(field), str):
        raise _not_text(place) if "type" not in part else Invalid(f"`{place}.{field}` must be a string.")
    return part if kind == "thinking" else part | {"type": "text", "text": part[field]}


def _not_text(place: str) -> Invalid:
    return Invalid(
        f"`{place}` is not text. What an image, a sound or a file takes depends on more than the tokenizer, so the "
        "count would be wrong. Send the text parts alone.",
        "unsupported_content",
    )


def _without_nulls(message: Message) -> Message:
    if None not in message.values():
        return message
    return {field: value for field, value in message.items() if value is not None}


def _with_parsed_arguments(message: Message) -> Message:
    if not isinstance(calls := message.get("tool_calls"), list):
        return message
    return message | {"tool_calls": [_parsed_call(call) for call in calls]}


def _parsed_call(call: Any) -> Any:
    """A model can write arguments that are not JSON. Those stay the string that it wrote."""
    with suppress(KeyError, TypeError, ValueError, RecursionError):
        function = call["function"]
        if not isinstance(arguments := function["arguments"], dict):
            return call | {"function": function | {"arguments": json.loads(arguments or "{}")}}
    return call
