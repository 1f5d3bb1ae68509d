"""Mistral's tekken.json: tiktoken's ranks and a pattern, with the special tokens' ids before all others."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from mergebook.formats import tiktoken
from mergebook.formats.parsing import damaged, parse_json
from mergebook.tokenizer.configuration import Configuration
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.table import MAX_VOCAB_SIZE

_Count = Annotated[int, Meta(ge=0, le=MAX_VOCAB_SIZE)]

# Files of these versions may list no special tokens, and then have the following.
_OLD_VERSIONS = ("v1", "v2", "v3", "v7")
_OLD_SPECIAL_TOKENS = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]", "[TOOL_RESULTS]"),
    *("[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]", "[IMG_END]", "[PREFIX]", "[MIDDLE]"),
    *("[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[TOOL_CONTENT]"),
)
_ROLES = {"bos": "<s>", "eos": "</s>", "pad": "<pad>", "unk": "<unk>"}


class _Config(Struct):
    pattern: str
    default_vocab_size: _Count
    default_num_special_tokens: _Count
    version: str


class _Token(Struct, gc=False):
    rank: int
    token_bytes: bytes


class _SpecialToken(Struct):
    rank: int
    token_str: str


class _File(Struct):
    config: _Config
    vocab: Annotated[list[_Token], Meta(max_length=MAX_VOCAB_SIZE)]
    special_tokens: list[_SpecialToken] | None = None


def read(text: str) -> Definition:
    file = parse_json(text, _File)
    special = _special_tokens(file)
    table = tiktoken.table_of(_tokens(file), tiktoken.splits_of(None, file.config.pattern), special)
    bos_ids = (special[_ROLES["bos"]],) if _ROLES["bos"] in special else ()
    roles = {role: text if text in special else None for role, text in _ROLES.items()}
    return Definition(table.with_pipeline(replace(table.pipeline, bos_ids=bos_ids)), Configuration(roles=roles))


def _tokens(file: _File) -> dict[int, bytes]:
    """The file has more than the model uses."""
    first_id = file.config.default_num_special_tokens
    count = file.config.default_vocab_size - first_id
    if not 0 < count <= len(file.vocab):
        raise damaged(f"`$.config.default_vocab_size` calls for {count} tokens, but `$.vocab` has {len(file.vocab)}.")
    ids: dict[bytes, int] = {}
    for rank, token in enumerate(file.vocab[:count]):
        if token.rank != rank or not token.token_bytes or token.token_bytes in ids:
            raise damaged(f"`$.vocab[{rank}]` must have the rank {rank}, and bytes that no earlier token has.")
        ids[token.token_bytes] = first_id + rank
    return {id_: token for token, id_ in ids.items()}


def _special_tokens(file: _File) -> dict[str, int]:
    listed, count = file.special_tokens, file.config.default_num_special_tokens
    if listed is None:
        if file.config.version not in _OLD_VERSIONS:
            raise damaged("`$.special_tokens` is missing, which only files up to version v7 may leave out.")
        listed = [_SpecialToken(rank, text) for rank, text in enumerate(_OLD_SPECIAL_TOKENS)]
    if len(listed) > count:
        raise damaged(f"There are {len(listed)} special tokens, but `$.config.default_num_special_tokens` is {count}.")
    ids: dict[str, int] = {}
    for id_ in range(count):
        token = listed[id_] if id_ < len(listed) else _SpecialToken(id_, f"<SPECIAL_{id_}>")
        if token.rank != id_ or ids.setdefault(token.token_str, id_) != id_:
            raise damaged(f"`$.special_tokens[{id_}]` must have the rank {id_}, and a text that no other has.")
    return ids
