"""Requests and answers of the vLLM and llama.cpp routes."""

from typing import Annotated

from msgspec import Meta, Raw, Struct

from mergebook.answers.tokens import IDS
from mergebook.api.schemas.common import MAX_INT
from mergebook.tokenizer.chat.request import takes_chat

# vLLM's clients expect a number, also from a model that states no maximum length.
NO_LENGTH_LIMIT = MAX_INT

Mixed = list[str | Annotated[int, Meta(ge=0, le=MAX_INT)]]


class ModelChoice(Struct, kw_only=True):
    model: Annotated[str, Meta(max_length=300, description="A model id. One in the path overrides it.")] | None = None


@takes_chat
class TokenizeRequest(ModelChoice, kw_only=True):
    prompt: Annotated[str | None, Meta(description="vLLM: the text.", examples=["Hello"])] = None
    add_special_tokens: Annotated[
        bool | None, Meta(description="vLLM: add the model's BOS and EOS ids. By default only to a `prompt`.")
    ] = None
    chat_template: Annotated[str | None, Meta(description="vLLM. Refused: only the stored template is used.")] = None
    return_token_strs: Annotated[bool | None, Meta(description="vLLM: add each token's tokenizer.json name.")] = False
    content: Annotated[str | Mixed | None, Meta(description="llama.cpp: the text, or a list of texts and ids.")] = None
    add_special: Annotated[bool | None, Meta(description="llama.cpp: add the model's BOS and EOS ids.")] = False
    parse_special: Annotated[bool | None, Meta(description="llama.cpp: match special tokens in the text.")] = True
    with_pieces: Annotated[bool | None, Meta(description="llama.cpp: give each id with its piece.")] = False


class TokenPiece(Struct):
    id: int
    piece: Annotated[str | list[int], Meta(description="The token's text, or its bytes if they are not UTF-8.")]


class Tokenized(Struct, kw_only=True):
    """The answer to `content` has only `model_id` and `tokens`."""

    model_id: str
    tokens: list[int | TokenPiece]
    count: int | None = None
    max_model_len: int | None = None
    token_strs: list[str] | None = None
    rendered: str | None = None


class DetokenizeRequest(ModelChoice, kw_only=True):
    tokens: Annotated[Raw, Meta(extra_json_schema=IDS)]


class Detokenized(Struct):
    model_id: str
    prompt: str
    content: str


class TokenizerInfo(Struct):
    model_id: str
    tokenizer_class: str = "PreTrainedTokenizerFast"
    bos_token: str | None = None
    eos_token: str | None = None
    pad_token: str | None = None
    unk_token: str | None = None
    cls_token: str | None = None
    sep_token: str | None = None
    mask_token: str | None = None
    model_max_length: int | None = None
    chat_template: str | list[dict[str, str]] | None = None
