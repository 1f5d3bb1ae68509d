"""What a repository says beside its vocabulary: tokenizer_config.json and its companions, read as in transformers."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from mergebook.errors import at_place
from mergebook.formats.parsing import Document, Id, damaged, lines_of, text_of
from mergebook.tokenizer.configuration import MAX_LENGTH, ChatTemplates, Length, Side, named_templates
from mergebook.tokenizer.roles import STANDARD_ROLES
from mergebook.tokenizer_files import TEMPLATE_FOLDER

# These classes have no roles of their own, so a role that their config leaves out has no token.
_GENERIC_CLASSES = ("PreTrainedTokenizer", "TokenizersBackend")
_NOT_ROLES = ("add_bos_token", "add_eos_token", "use_auth_token")


class Token(Struct, frozen=True):
    content: str
    special: bool = False
    normalized: bool | None = None  # If left out, the opposite of `special`.
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False


class _Templates(Struct):
    chat_template: ChatTemplates = None


class _SentenceModel(Struct):
    max_seq_length: Length | None = None


class Settings(_Templates):
    """The entries of tokenizer_config.json that matter here. Code, such as `auto_map` names, is never looked at."""

    tokenizer_class: str | None = None
    added_tokens_decoder: dict[Id, Token] | None = None
    additional_special_tokens: list[str | Token] | None = None
    extra_special_tokens: list[str | Token] | dict[str, str | Token] | None = None
    model_max_length: float | None = None
    max_len: float | None = None
    # For transformers alone.
    padding_side: Side = "right"
    truncation_side: Side = "right"
    model_input_names: tuple[str, ...] | None = None
    clean_up_tokenization_spaces: bool | None = None
    chat_control_tokens: tuple[str, ...] | None = None
    sanitize_control_tokens: bool = False
    # What a tokenizer.json says for itself.
    add_bos_token: bool | None = None
    add_eos_token: bool | None = None
    add_prefix_space: bool | None = None
    trim_offsets: bool = True
    do_lower_case: bool = True
    strip_accents: bool | None = None
    tokenize_chinese_chars: bool = True
    extra_ids: Annotated[int, Meta(ge=0, le=100_000)] = 0  # T5's.


class Config(Struct):
    settings: Settings
    roles: dict[str, Token | None]
    extra_special_tokens: list[Token]
    numbered_tokens: dict[int, Token]
    max_length: int | None  # tokenizer_config.json's.
    sentence_length: int | None  # What an embedding model was trained on, and cuts texts to.
    chat_templates: dict[str, str]

    @property
    def class_name(self) -> str:
        return (self.settings.tokenizer_class or "").removesuffix("Fast")

    @property
    def is_generic(self) -> bool:
        return self.class_name in _GENERIC_CLASSES


def read(files: Mapping[str, bytes]) -> Config:
    settings, roles = _settings_and_roles(files, "tokenizer_config.json")
    extra = _extra_tokens(settings)
    numbered = settings.added_tokens_decoder
    if numbered is None:  # That entry replaced the two older files.
        token_map, mapped_roles = _settings_and_roles(files, "special_tokens_map.json")
        roles |= mapped_roles
        extra = extra or _extra_tokens(token_map)
        special = {token.content for token in (*roles.values(), *extra) if token}
        ids = _document(files, "added_tokens.json", dict[str, Id])
        numbered = {id_: Token(text, special=text in special) for text, id_ in ids.items()}
        if len(numbered) < len(ids):
            raise damaged("added_tokens.json: Two tokens have the same id.")
    length = settings.model_max_length or settings.max_len or 0
    config = Config(
        settings,
        roles,
        extra,
        numbered,
        max_length=int(length) if 1 <= length <= MAX_LENGTH else None,  # 1e30 is how transformers writes "none".
        sentence_length=_document(files, "sentence_bert_config.json", _SentenceModel).max_seq_length,
        chat_templates=_chat_templates(files, settings),
    )
    if config.is_generic and roles:
        config.roles = dict.fromkeys(STANDARD_ROLES) | roles
    return config


def _settings_and_roles(files: Mapping[str, bytes], name: str) -> tuple[Settings, dict[str, Token | None]]:
    entries = _document(files, name, dict[str, Any])
    with at_place(name):
        settings = _converted(entries, Settings)
        named = {
            key: value
            for key, value in entries.items()
            if key.endswith("_token") and key not in _NOT_ROLES and not isinstance(value, bool | int | list)
        }
        tokens = {key: _converted(value, str | Token | None, key) for key, value in named.items()}
    if isinstance(settings.extra_special_tokens, dict):
        tokens |= settings.extra_special_tokens
    roles = {key.removesuffix("_token"): _special(token) for key, token in tokens.items()}
    return settings, {role: token for role, token in roles.items() if token or role in STANDARD_ROLES}


def _extra_tokens(settings: Settings) -> list[Token]:
    listed = settings.extra_special_tokens if isinstance(settings.extra_special_tokens, list) else None
    return [token for token in map(_special, listed or settings.additional_special_tokens or ()) if token]


def _special(token: str | Token | None) -> Token | None:
    if isinstance(token, str):
        token = Token(token)
    return msgspec.structs.replace(token, special=True) if token and token.content else None


def _chat_templates(files: Mapping[str, bytes], settings: Settings) -> dict[str, str]:
    """Files of their own win. A processor's chat_template.json serves only where the tokenizer has no template."""
    templates = {}
    for name, data in files.items():
        if name == "chat_template.jinja" or name.startswith(f"{TEMPLATE_FOLDER}/"):
            stem = name.removeprefix(f"{TEMPLATE_FOLDER}/").removesuffix(".jinja")
            with at_place(name):
                source = "\n".join(lines_of(text_of(data)))
                if not source:
                    raise damaged("The file is empty.")
            templates["default" if name == "chat_template.jinja" else stem] = source
    given = templates or settings.chat_template or _document(files, "chat_template.json", _Templates).chat_template
    return named_templates(given)


def _document(files: Mapping[str, bytes], name: str, type: type[Document]) -> Document:
    """Read with Python's parser, since transformers writes with that, `Infinity` and all. No file is an empty one."""
    with at_place(name):
        try:
            entries = json.loads(text_of(files.get(name, b"{}")))
            msgspec.json.encode(entries)  # Refuses half a surrogate pair.
        except (ValueError, RecursionError, OverflowError) as error:
            raise damaged(f"The file is damaged or cut short: {error}.") from None
        document: Document = _converted(entries, type)
    return document


def _converted(value: object, type: Any, key: str = "") -> Any:
    try:
        return msgspec.convert(value, type, str_keys=True)
    except msgspec.ValidationError as error:
        raise damaged(f"{error}{f' in `{key[:60]}`' if key else ''}.") from None
