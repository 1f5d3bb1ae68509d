"""Applies a repository's config to the model in its vocabulary file."""

from functools import cache

from msgspec.structs import replace

from mergebook.formats.huggingface.config import Config, Token
from mergebook.formats.huggingface.writer import token_names
from mergebook.formats.parsing import damaged, quoted, unsupported
from mergebook.tokenizer.configuration import ClientSettings, Configuration, framed_pair
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import AddedToken
from mergebook.tokenizer.table import Table

_ORDER_OF_ROLES = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
_WITH_TYPE_IDS = ("input_ids", "token_type_ids", "attention_mask")
# Their pair templates have type ids, but their models take none.
_CLASSES_WITHOUT_TYPE_IDS = ("DistilBertTokenizer", "AlbertTokenizer")
# Their models take other ids than their .model gives, such as fairseq's, which are one higher.
_RENUMBERING_CLASSES = ("XLMRoberta", "Camembert", "MBart", "Nllb", "M2M100", "Marian", "Pegasus", "XGLM", "PLBart")


def apply(definition: Definition, config: Config, is_complete: bool) -> Definition:
    """A complete file, such as tokenizer.json, has its added tokens by now, and a template of its own."""
    table = definition.table
    if not is_complete:
        tokens = added_tokens(table, config, renames=True)
        if "dummy_prefix" in table.pipeline.normalizers:  # transformers gives the text after each its own prefix.
            own = set(table.pipeline.added_tokens)
            tokens = tuple(token if token in own else replace(token, normalized=False) for token in tokens)
        table = table.with_added_tokens(tokens)
    texts = {token.text for token in table.pipeline.added_tokens}
    own_roles = {role: text for role, text in definition.configuration.roles.items() if text is None or text in texts}
    own_definition = Definition(table, replace(definition.configuration, roles=own_roles))
    configured = Definition(table, _configuration(own_definition, config))
    return configured if is_complete else _with_stated_template(configured, config)


def require_own_ids(config: Config) -> None:
    """For a config that comes with a SentencePiece model."""
    if config.class_name.startswith(_RENUMBERING_CLASSES):
        raise unsupported(f"the class {quoted(config.class_name)}, which renumbers a .model, and no tokenizer.json")


def ids_by_name(table: Table) -> dict[str, int]:
    """By the spellings of tokenizer.json."""
    return {name: id_ for id_, name in token_names(table, table.tokens()).items()}


def added_tokens(table: Table, config: Config, renames: bool = False) -> tuple[AddedToken, ...]:
    """The table's, and those that only the config names. With `renames`, one may replace a placeholder."""
    tokens = {token.text: token for token in table.pipeline.added_tokens}
    placeholders = {token.id: token.text for token in table.pipeline.added_tokens if renames}
    with_role = {token.content for token in config.roles.values() if token}
    ordinary_ids = cache(lambda: ids_by_name(table))

    def id_of(text: str) -> int | None:
        return tokens[text].id if text in tokens else ordinary_ids().get(text)

    for id_, token in sorted(config.numbered_tokens.items()):
        known = id_of(token.content)
        if known is None and id_ in placeholders:
            del tokens[placeholders[id_]]
        elif known != id_ and (known is not None or table.has(id_)):
            other = "another token that id" if known is None else f"it the id {known}"
            raise damaged(f"The config gives {quoted(token.content)} the id {id_}, but the vocabulary gives {other}.")
        new = _added(token, id_)
        # added_tokens.json has only names and ids, so it changes no token that the vocabulary describes.
        may_change = config.settings.added_tokens_decoder is not None
        if new.text not in tokens or (may_change and new != tokens[new.text]):
            tokens[new.text] = replace(new, special=new.special or new.text in with_role)

    next_id = max([table.vocab_size - 1, *config.numbered_tokens]) + 1
    for token in _unnumbered_tokens(config):
        if token.content not in tokens:
            known = id_of(token.content)
            tokens[token.content] = _added(token, next_id if known is None else known)
            next_id += known is None
    return tuple(sorted(tokens.values(), key=lambda token: token.id))


def _unnumbered_tokens(config: Config) -> list[Token]:
    """In the order in which transformers gives them ids. T5's sentinels count down."""
    count = config.settings.extra_ids if config.class_name == "T5Tokenizer" else 0
    sentinels = [Token(f"<extra_id_{number}>", special=True) for number in reversed(range(count))]
    with_roles = [config.roles.get(role) for role in (*_ORDER_OF_ROLES, *config.roles)]
    return [*sentinels, *filter(None, with_roles), *config.extra_special_tokens]


def _configuration(own: Definition, config: Config) -> Configuration:
    """`own` is what the vocabulary file says, which holds wherever the config is silent."""
    settings, before = config.settings, own.configuration
    max_length = config.sentence_length or config.max_length
    client_settings = ClientSettings(
        padding_side=settings.padding_side,
        truncation_side=settings.truncation_side,
        model_input_names=settings.model_input_names or _input_names(own, config),
        clean_up_tokenization_spaces=bool(settings.clean_up_tokenization_spaces),
        extra_special_tokens=tuple(token.content for token in config.extra_special_tokens),
        chat_control_tokens=settings.chat_control_tokens,
        sanitize_control_tokens=settings.sanitize_control_tokens,
        model_max_length=None if config.max_length == max_length else config.max_length,
    )
    return replace(
        before,
        roles=before.roles | {role: token.content if token else None for role, token in config.roles.items()},
        max_length=max_length or before.max_length,
        chat_templates=config.chat_templates or before.chat_templates,
        client_settings=before.client_settings if client_settings == ClientSettings() else client_settings,
    )


def _with_stated_template(definition: Definition, config: Config) -> Definition:
    """For a vocabulary file with no template of its own: the one that `add_bos_token` and `add_eos_token` describe."""
    adds_bos, adds_eos = config.settings.add_bos_token, config.settings.add_eos_token
    if adds_eos is None and config.class_name == "T5Tokenizer":
        adds_eos = True
    if (adds_bos is None and adds_eos is None) or definition.configuration.pair_template:
        return definition
    table, ids = definition.table, definition.role_ids
    if adds_bos is None:
        adds_bos = bool(table.pipeline.bos_ids)
    bos_ids = (ids["bos"],) if adds_bos and "bos" in ids else ()
    eos_ids = (ids["eos"],) if adds_eos and "eos" in ids else ()
    return Definition(
        table.with_pipeline(replace(table.pipeline, bos_ids=bos_ids, eos_ids=eos_ids)),
        replace(definition.configuration, pair_template=framed_pair(bos_ids, eos_ids) if bos_ids or eos_ids else ()),
    )


def _added(token: Token, id_: int) -> AddedToken:
    normalized = not token.special if token.normalized is None else token.normalized
    return AddedToken(token.content, id_, token.special, normalized, token.lstrip, token.rstrip, token.single_word)


def _input_names(own: Definition, config: Config) -> tuple[str, ...] | None:
    """BERT's class has transformers give type ids. The generic class that /hub names must be told to."""
    has_types = "mask" in own.roles and any(slot.type_id for slot in own.configuration.pair_template)
    takes_types = not config.is_generic and config.class_name not in _CLASSES_WITHOUT_TYPE_IDS
    return _WITH_TYPE_IDS if has_types and takes_types and "bos" not in own.roles else None
