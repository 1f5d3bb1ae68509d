"""Drops a chat's oldest turns until it fits. A turn is a user's message and all that follows it, up to the next."""

from msgspec.structs import replace

from mergebook.errors import Invalid
from mergebook.tokenizer.chat.encoding import EncodedChat, encode_chat
from mergebook.tokenizer.chat.messages import RESULT_ROLES, checked
from mergebook.tokenizer.chat.request import Chat, Message
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.pipeline import Special

_ALWAYS_KEPT = ("system", "developer")


def truncate_chat(
    core: TokenizerCore, chat: Chat, special: Special, max_tokens: int
) -> tuple[list[Message], EncodedChat]:
    """The messages that stay, as they were sent, and their ids."""
    messages = chat.messages or []
    starts = _turn_starts(checked(messages))

    def with_turns(turns: int) -> list[Message]:
        dropped, kept = messages[: starts[-turns]], messages[starts[-turns] :]
        return [message for message in dropped if message["role"] in _ALWAYS_KEPT] + kept

    def encoded(turns: int) -> EncodedChat:
        return encode_chat(core, replace(chat, messages=with_turns(turns)), special)

    fitting, best = 1, encoded(1)
    if (least := len(best.ids)) > max_tokens:
        raise Invalid(
            f"The system message and the last turn alone take {least} tokens, but `max_tokens` is {max_tokens}.",
            "chat_too_long",
        )
    # Doubling from the newest turn keeps the work in proportion to what stays. Halving the gap ends the search.
    too_many = len(starts) + 1
    while too_many - fitting > 1:
        turns = min(2 * fitting, len(starts)) if too_many > len(starts) else (fitting + too_many) // 2
        if len((tried := encoded(turns)).ids) <= max_tokens:
            fitting, best = turns, tried
        else:
            too_many = turns
    return with_turns(fitting), best


def _turn_starts(messages: list[Message]) -> list[int]:
    """Where the chat may begin: at its start, or at a user's message that is not between a call and its result."""
    starts = [0]
    calls: dict[str, int] = {}
    latest_call = None
    for index, message in enumerate(messages):
        if message["role"] == "user" and index:
            starts.append(index)
        elif message["role"] in RESULT_ROLES:
            call = calls.get(str(message.get("tool_call_id")), latest_call)
            while call is not None and starts[-1] > call:
                starts.pop()
        elif message.get("tool_calls") or message.get("function_call"):
            latest_call = index
            calls |= dict.fromkeys(_call_ids(message.get("tool_calls")), index)
    return starts


def _call_ids(calls: object) -> list[str]:
    listed = calls if isinstance(calls, list) else []
    return [str(call["id"]) for call in listed if isinstance(call, dict) and call.get("id")]
