"""A version with other roles, chat templates or length, or with more special tokens. Every plain text keeps its ids."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import replace

from mergebook.errors import Invalid
from mergebook.formats.huggingface.configured import ids_by_name
from mergebook.formats.importing import require_usable
from mergebook.formats.parsing import Id, quoted
from mergebook.tokenizer.configuration import ChatTemplates, Length, named_templates
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.options import Options
from mergebook.tokenizer.pipeline import AddedToken
from mergebook.tokenizer.table import Table


class Amendment(Options, kw_only=True):
    """What is left out stays as it is."""

    chat_template: (
        Annotated[ChatTemplates, Meta(description="Jinja, or several by name. Null removes them.")] | UnsetType
    ) = UNSET
    roles: Annotated[
        dict[str, str | None],
        Meta(description="The token for each role to change; null for none.", examples=[{"eos": "<|im_end|>"}]),
    ] = {}  # noqa: RUF012 (msgspec copies it)
    special_tokens: Annotated[
        list[str] | dict[str, Id],
        Meta(description="Tokens to add: a list for the next ids, or each with a free id.", examples=[["<|im_end|>"]]),
    ] = []  # noqa: RUF012
    max_length: Annotated[Length | None, Meta(description="The most ids that the model takes.")] | UnsetType = UNSET


def amend(definition: Definition, amendment: Amendment) -> Definition:
    template, length = amendment.chat_template, amendment.max_length
    if template is UNSET and length is UNSET and not (amendment.roles or amendment.special_tokens):
        raise Invalid("Give `chat_template`, `roles`, `special_tokens` or `max_length`.", "missing_field")
    table = _with_special_tokens(definition, amendment.special_tokens)
    configuration = replace(definition.configuration, roles=definition.configuration.roles | amendment.roles)
    if template is not UNSET:
        configuration = replace(configuration, chat_templates=named_templates(template))
    if length is not UNSET:
        settings = replace(configuration.client_settings, model_max_length=None).or_default()
        configuration = replace(configuration, max_length=length, client_settings=settings)
    amended = definition.changed(table, configuration)
    require_usable(amended)
    return amended


def _with_special_tokens(definition: Definition, wanted: Sequence[str] | Mapping[str, int]) -> Table:
    table = definition.table
    if not wanted:
        return table
    special, known = table.special_tokens, ids_by_name(table)
    if not isinstance(wanted, Mapping):
        new = [text for text in dict.fromkeys(wanted) if text not in special]
        wanted = {text: id_ for id_, text in enumerate(new, table.vocab_size)}
    added = list(table.pipeline.added_tokens)
    taken = {definition.empty_id}
    for text, id_ in wanted.items():
        if special.get(text) == id_:
            continue
        if text in known:
            raise Invalid(f"The model has {quoted(text)} already, as id {known[text]}. Choose another spelling.")
        if table.has(id_) or id_ in taken:
            raise Invalid(f"`special_tokens` gives {quoted(text)} the id {id_}, which another token has.")
        taken.add(id_)
        added.append(AddedToken(text, id_))
    return table.with_added_tokens(added)
