"""The tokenizer routes of vLLM and llama.cpp. As there, special tokens are parsed and unknown fields are ignored."""

from typing import Any

from flask import Blueprint

from mergebook import formats
from mergebook.api.http.call import Call
from mergebook.api.http.ids import decoded_bytes_limit, describe_each
from mergebook.api.http.routing import Access, route
from mergebook.api.routes.models import MODEL
from mergebook.api.schemas import protocols as schemas
from mergebook.errors import Invalid
from mergebook.registry import LoadedModel
from mergebook.tokenizer.core import as_ids
from mergebook.tokenizer.table import Table

blueprint = Blueprint("protocols", __name__)


@route(blueprint, "POST", "/tokenize", f"{MODEL}/tokenize", access=Access.READ, returns=schemas.Tokenized)
def tokenize(call: Call, body: schemas.TokenizeRequest, team: str = "", name: str = "") -> dict[str, Any]:
    """Encode a `prompt` as vLLM does, or a `content` as llama.cpp does."""
    record, tokenizer = _model(call, body.model, team, name)
    table = tokenizer.table
    answer: dict[str, Any]
    if body.prompt is not None:
        ids = tokenizer.encode(body.prompt, "parse", body.add_special_tokens)
        names = describe_each(table, [body.prompt], ids, formats.token_names) if body.return_token_strs else None
        answer = {"count": len(ids), "max_model_len": schemas.NO_LENGTH_LIMIT, "tokens": ids, "token_strs": names}
    elif body.content is not None:
        ids = tokenizer.encode(body.content, "parse" if body.parse_special else "text", body.add_special)
        answer = {"tokens": describe_each(table, [body.content], ids, _pieces) if body.with_pieces else ids}
    else:
        raise Invalid("Give `prompt` or `content`. Models hold no chat template for `messages`.", "missing_field")
    call.tokens = len(ids)
    return {"model_id": record.model_id, **answer}


@route(blueprint, "POST", "/detokenize", f"{MODEL}/detokenize", access=Access.READ, returns=schemas.Detokenized)
def detokenize(call: Call, body: schemas.DetokenizeRequest, team: str = "", name: str = "") -> schemas.Detokenized:
    """Decode `tokens`. Both protocols send the same request, so the text is there under both of their names."""
    record, tokenizer = _model(call, body.model, team, name)
    call.tokens = len(body.tokens)
    text = tokenizer.decode(as_ids(body.tokens), max_bytes=decoded_bytes_limit(call)).decode(errors="replace")
    return schemas.Detokenized(record.model_id, prompt=text, content=text)


@route(
    blueprint, "GET", "/tokenizer_info", f"{MODEL}/tokenizer_info", access=Access.READ, returns=schemas.TokenizerInfo
)
def tokenizer_info(call: Call, query: schemas.ModelChoice, team: str = "", name: str = "") -> schemas.TokenizerInfo:
    """Name a model's BOS, EOS and other such tokens, as vLLM does."""
    record, tokenizer = _model(call, query.model, team, name)
    return schemas.TokenizerInfo(record.model_id, **formats.token_roles(tokenizer.definition))


def _model(call: Call, model_id: str | None, team: str, name: str) -> LoadedModel:
    if team:
        return call.model(f"{team}/{name}")
    if not model_id:
        raise Invalid("Give `model`, or use this route under /models/{team}/{name}.", "missing_field")
    return call.model(model_id)


def _pieces(table: Table, ids: list[int]) -> dict[int, dict[str, object]]:
    return {id_: {"id": id_, "piece": _piece(table.token(id_))} for id_ in ids}


def _piece(token: bytes) -> str | list[int]:
    try:
        return token.decode()
    except UnicodeDecodeError:
        return list(token)
