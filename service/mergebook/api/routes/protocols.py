"""The tokenizer routes of vLLM and llama.cpp. As there, special tokens are parsed and unknown fields are ignored."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flask import Blueprint

from mergebook import formats
from mergebook.api.http.call import Call
from mergebook.api.http.id_json import ids_from_json, to_json
from mergebook.api.http.ids import decoded_bytes_limit, describe_each
from mergebook.api.http.replies import Part, Reply, object_reply
from mergebook.api.http.routing import Access, route
from mergebook.api.http.texts import limit_batch, text_to_json
from mergebook.api.routes.models import MODEL
from mergebook.api.schemas import protocols as schemas
from mergebook.errors import Invalid
from mergebook.kernels.arrays import Ints
from mergebook.registry import LoadedModel
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.chat.encoding import encode_chat
from mergebook.tokenizer.chat.request import chat_in
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.pipeline import Special
from mergebook.tokenizer.texts import Text

Parts = Sequence[Text | int]

blueprint = Blueprint("protocols", __name__)


@route(blueprint, "POST", "/tokenize", f"{MODEL}/tokenize", access=Access.READ, returns=schemas.Tokenized)
def tokenize(call: Call, body: schemas.TokenizeRequest, team: str = "", name: str = "") -> Reply:
    """Encode a `prompt` or `messages` as vLLM does, or a `content` as llama.cpp does."""
    record, tokenizer = _model(call, body.model, team, name)
    if body.prompt is not None:
        ids = tokenizer.encode(body.prompt, "parse", body.add_special_tokens is not False)
        answer = _as_vllm(tokenizer, body.prompt, ids, body)
    elif body.content is not None:
        parts: Parts = [body.content] if isinstance(body.content, Text) else body.content
        limit_batch(len(parts))
        ids = _encode_mixed(tokenizer, parts, "text" if body.parse_special is False else "parse", body.add_special)
        answer = {"tokens": _with_pieces(tokenizer, parts, ids) if body.with_pieces else _as_json(ids)}
    elif chat := chat_in(body):
        if body.chat_template is not None:
            raise Invalid("A request cannot bring its own `chat_template`. Amend the model with it.")
        prompt, ids, _ = encode_chat(tokenizer, chat, "parse")
        if body.add_special_tokens:
            ids = tokenizer.encode(prompt, "parse", add_template=True)
        answer = _as_vllm(tokenizer, prompt, ids, body) | ({"rendered": text_to_json(prompt)} if chat.rendered else {})
    else:
        raise Invalid("Give `prompt`, `messages` or `content`.", "missing_field")
    call.tokens = len(ids)
    return object_reply({"model_id": record.model_id, **answer})


@route(blueprint, "POST", "/detokenize", f"{MODEL}/detokenize", access=Access.READ, returns=schemas.Detokenized)
def detokenize(call: Call, body: schemas.DetokenizeRequest, team: str = "", name: str = "") -> schemas.Detokenized:
    """Decode `tokens`. Both protocols send the same request, so the answer has vLLM's text and llama.cpp's."""
    ids = ids_from_json(body.tokens, "tokens")
    if isinstance(ids, Batch):
        raise Invalid("`tokens` must be one list of integers.")
    record, tokenizer = _model(call, body.model, team, name)
    call.tokens = len(ids)
    decoder, limit = tokenizer.decoder, decoded_bytes_limit(call)
    prompt = content = tokenizer.decode(ids, max_bytes=limit).decode(errors="replace")
    if decoder.opening or decoder.closing:  # llama.cpp joins the pieces as they are, with their first space.
        content = decoder.decode(Batch.of_one(ids), False, limit, whole_texts=False)[0].decode(errors="replace")
    return schemas.Detokenized(record.model_id, prompt, content)


@route(
    blueprint, "GET", "/tokenizer_info", f"{MODEL}/tokenizer_info", access=Access.READ, returns=schemas.TokenizerInfo
)
def tokenizer_info(call: Call, query: schemas.ModelChoice, team: str = "", name: str = "") -> dict[str, Any]:
    """Give a model's tokenizer_config.json, with its BOS, EOS and chat template, as vLLM does."""
    record, tokenizer = _model(call, query.model, team, name)
    nulls = dict.fromkeys(schemas.TokenizerInfo.__struct_fields__)
    return nulls | formats.tokenizer_config(tokenizer.definition) | {"model_id": record.model_id}


def _model(call: Call, model_id: str | None, team: str, name: str) -> LoadedModel:
    if team:
        return call.model(f"{team}/{name}")
    if not model_id:
        raise Invalid("Give `model`, or use this route under /models/{team}/{name}.", "missing_field")
    return call.model(model_id)


def _as_vllm(tokenizer: TokenizerCore, text: str | bytes, ids: Ints, body: schemas.TokenizeRequest) -> dict[str, Any]:
    names = describe_each(tokenizer.table, [text], ids, formats.token_names) if body.return_token_strs else None
    max_length = tokenizer.definition.configuration.max_length or schemas.NO_LENGTH_LIMIT
    return {"count": len(ids), "max_model_len": max_length, "tokens": _as_json(ids), "token_strs": names}


def _as_json(ids: Ints) -> Part:
    return to_json(*Batch.of_one(ids), nested=False)


def _encode_mixed(tokenizer: TokenizerCore, parts: Parts, special: Special, template: bool | None) -> Ints:
    """Ids stay as they are and each text is encoded alone. Only a text that comes first gets the template."""
    if not parts:
        return np.empty(0, np.int32)
    first, *rest = parts
    opening = tokenizer.encode(first, special, bool(template)) if isinstance(first, Text) else [first]
    texts = [part for part in rest if isinstance(part, Text)]
    rows = iter(tokenizer.encode_batch(texts, special).rows() if texts else ())
    ids = np.concatenate(
        [opening, *(next(rows) if isinstance(part, Text) else [part] for part in rest)], dtype=np.int32
    )
    if rest or isinstance(first, int):
        tokenizer.decoder.check(ids)
    return ids


def _with_pieces(tokenizer: TokenizerCore, parts: Parts, ids: Ints) -> list[Any]:
    def pieces(_: object, distinct_ids: list[int]) -> dict[int, object]:
        return {id_: {"id": id_, "piece": _piece(tokenizer.decoder.surface(id_))} for id_ in distinct_ids}

    return describe_each(tokenizer.table, [part for part in parts if isinstance(part, Text)], ids, pieces)


def _piece(token: bytes) -> str | list[int]:
    try:
        return token.decode()
    except UnicodeDecodeError:
        return list(token)
