"""What a version says about itself beyond its table. None of it changes the ids of a plain text."""

from msgspec import Struct


class Configuration(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Stored with each version, so a field's meaning and default never change."""

    # The spelling of the token that plays each role, such as "eos". Templates see them as `eos_token` and so on.
    roles: dict[str, str] = {}
    # The most ids that the language model takes.
    max_length: int | None = None
    # Jinja sources by name. "default" serves a chat, and "tool_use", if there is one, a chat with tools.
    chat_templates: dict[str, str] = {}
