"""What a version says about itself beyond its table. None of it changes the ids of a plain text."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MAX_LENGTH = 2**31 - 1

Length = Annotated[int, Meta(ge=1, le=MAX_LENGTH)]
TypeId = Annotated[int, Meta(ge=0, le=255)]
Side = Literal["left", "right"]
# Whether a token's offsets leave out the spaces at its ends. With "trim_but_prefix", one that opens a text stays.
OffsetRule = Literal["whole", "trim", "trim_but_prefix"]


class Slot(Struct, frozen=True, forbid_unknown_fields=True):
    """A place in the template for a pair of texts: for the first text, the second, or a token's id."""

    holds: Literal["A", "B"] | int
    type_id: TypeId = 0


# What tokenizers does with a pair when a file has no template for it.
PLAIN_PAIR = (Slot("A", 0), Slot("B", 1))


def framed_pair(bos_ids: tuple[int, ...], eos_ids: tuple[int, ...]) -> tuple[Slot, ...]:
    """As in Llama, each text of a pair is framed as it would be alone."""
    return tuple(Slot(holds, text.type_id) for text in PLAIN_PAIR for holds in (*bos_ids, text.holds, *eos_ids))


class ClientSettings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Entries of tokenizer_config.json that only transformers acts on. They are kept in order to be served again."""

    padding_side: Side = "right"
    truncation_side: Side = "right"
    model_input_names: tuple[str, ...] | None = None
    clean_up_tokenization_spaces: bool = False
    extra_special_tokens: tuple[str, ...] = ()
    chat_control_tokens: tuple[str, ...] | None = None
    sanitize_control_tokens: bool = False
    # Set only where it is not `max_length`, as for an embedding model that was trained on shorter texts.
    model_max_length: Length | None = None

    def or_default(self) -> "ClientSettings":
        """For a new configuration. Only the default object itself is left out of the bytes that are hashed."""
        return _NO_SETTINGS if self == _NO_SETTINGS else self


_NO_SETTINGS = ClientSettings()


class Configuration(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Stored with each version, so a field's meaning and default never change."""

    # The roles that were stated, such as "eos" or "image", each with its token's spelling, or None for "there is no
    # such token". To use a role, read `Definition.roles`, which adds the assumed ones.
    roles: dict[str, str | None] = {}
    # The most ids that the language model takes.
    max_length: Length | None = None
    # Jinja sources by name. "default" serves a chat, and "tool_use", if there is one, a chat with tools.
    chat_templates: dict[str, str] = {}
    # Empty where no file gave one.
    pair_template: tuple[Slot, ...] = ()
    # For one text: a type id for each BOS id, the text, and each EOS id. Empty where all are zero.
    single_type_ids: tuple[TypeId, ...] = ()
    offset_rule: OffsetRule = "whole"
    # The id of a token that has no bytes, which the table cannot tell from a gap.
    empty_id: int | None = None
    client_settings: ClientSettings = _NO_SETTINGS


class NamedTemplate(Struct):
    name: str
    template: str


# One template, or several in either of the forms that tokenizer_config.json has had.
ChatTemplates = str | list[NamedTemplate] | dict[str, str] | None


def named_templates(given: ChatTemplates) -> dict[str, str]:
    """A template that has no name is the default one."""
    if isinstance(given, list):
        return {named.name: named.template for named in given}
    return dict(given) if isinstance(given, dict) else {"default": given} if given else {}
