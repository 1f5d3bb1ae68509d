"""The texts and options that a tokenizer's methods take, checked as a route checks its request."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypedDict

from mergebook.errors import Invalid
from mergebook.tokenizer.chat.request import Chat, ChatFields, chat_in
from mergebook.tokenizer.inputs import Texts
from mergebook.tokenizer.options import Encoding, Structure
from mergebook.tokenizer.pipeline import Special
from mergebook.validation import checked


class Choices(ChatFields, total=False):
    """The options of `encode` that change only the ids."""

    special: Special
    add_template: bool


class ChunkChoices(TypedDict, total=False):
    overlap: int
    structure: Structure
    special: Special
    add_template: bool


def input_of(text: str | None, options: Mapping[str, Any]) -> tuple[Texts | Chat, Encoding]:
    chat, others = chat_among(options, text)
    pair = None if chat else others.pop("text_pair", None)
    given = chat or Texts([one_text(text)], None if pair is None else [one_text(pair, "`text_pair`")])
    return given, checked(Encoding, **others)


def chat_among(options: Mapping[str, Any], text: str | None) -> tuple[Chat | None, dict[str, Any]]:
    """The chat, if the options describe one, and the other options."""
    others = dict(options)
    fields = {name: others.pop(name) for name in options if name in Chat.__struct_fields__}
    chat = chat_in(checked(Chat, **fields)) if fields else None
    if chat and text is not None:
        raise Invalid("Give `messages` or a text, not both.")
    return chat, others


def one_text(text: object, what: str = "The text") -> str:
    if not isinstance(text, str):
        raise Invalid(f"{what} must be a str, not {type(text).__name__}.")
    return text


def many_texts(given: Iterable[str]) -> list[str]:
    if isinstance(given, str):
        raise Invalid("`encode_batch` takes a list of texts. For one text, use `encode`.")
    texts = list(given)
    return texts if set(map(type, texts)) <= {str} else list(each_text(texts))  # The first is far quicker.


def each_text(texts: Iterable[object]) -> Iterator[str]:
    return (text if type(text) is str else one_text(text, f"Text {number}") for number, text in enumerate(texts))
