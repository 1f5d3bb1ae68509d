"""A chat as its caller describes it. The routes, the library and the command line all take these fields."""

from datetime import date
from operator import attrgetter
from typing import Annotated, Any, TypedDict, TypeVar, cast

from msgspec import Meta, Struct, defstruct, structs

from mergebook.errors import Invalid

Message = dict[str, Any]
Schema = TypeVar("Schema", bound=type[Struct])

MAX_MESSAGES = 20_000
MAX_CHAT_CHARS = 128 << 20
MAX_CHAT_VALUES = 1 << 20
MAX_CHAT_DEPTH = 100

_Objects = list[dict[str, Any]] | None


class Chat(Struct, kw_only=True, forbid_unknown_fields=True):
    messages: (
        Annotated[
            list[Message],
            Meta(
                min_length=1,
                max_length=MAX_MESSAGES,
                description="A chat, as OpenAI's clients send it or as transformers takes it.",
            ),
        ]
        | None
    ) = None
    tools: Annotated[_Objects, Meta(description="Chat: the functions that the model may call.")] = None
    documents: Annotated[_Objects, Meta(description="Chat: sources, for a template that quotes them.")] = None
    add_generation_prompt: Annotated[
        bool | None, Meta(description="Chat: open the assistant's turn. True unless the final message is continued.")
    ] = None
    continue_final_message: Annotated[
        bool | str, Meta(description="Chat: end inside the final message's content, or inside the field named here.")
    ] = False
    chat_template_kwargs: Annotated[
        dict[str, Any] | None, Meta(description="Chat: more variables for the template, such as `enable_thinking`.")
    ] = None
    template_name: Annotated[str | None, Meta(description="Chat: which of the model's named templates to use.")] = None
    now: Annotated[str | None, Meta(description="Chat: an ISO date or time, for a template that reads the clock.")] = (
        None
    )
    rendered: Annotated[bool, Meta(description="Chat: add the prompt's text to the answer.")] = False


class ChatFields(TypedDict, total=False):
    """The same as keyword arguments, for type checkers."""

    messages: list[Message]
    tools: _Objects
    documents: _Objects
    add_generation_prompt: bool | None
    continue_final_message: bool | str
    chat_template_kwargs: dict[str, Any] | None
    template_name: str | None
    now: date | str | None


_NO_CHAT = structs.astuple(Chat())
_chat_fields = attrgetter(*Chat.__struct_fields__)


def takes_chat(schema: Schema) -> Schema:
    """Adds the fields of a chat to a request, which as a Struct can have only one base."""
    fields = [(field.name, field.type, field.default) for field in structs.fields(Chat)]
    namespace = {"__doc__": schema.__doc__}
    return cast(Schema, defstruct(schema.__name__, fields, bases=(schema,), namespace=namespace, kw_only=True))


def chat_in(request: Struct) -> Chat | None:
    """The chat of a request that `takes_chat`, if it has one."""
    values = _chat_fields(request)
    if values == _NO_CHAT:
        return None
    chat = Chat(**dict(zip(Chat.__struct_fields__, values, strict=True)))
    if chat.messages is None:
        given = next(field.name for field in structs.fields(Chat) if getattr(chat, field.name) != field.default)
        raise Invalid(f"`{given}` is for a chat. Give `messages` too, or leave it out.")
    return chat
