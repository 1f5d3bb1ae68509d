"""Routes that look inside a model."""

from base64 import b64encode

import numpy as np
from flask import Blueprint

from mergebook.answers.vocabulary import Curve, CurvePoint, Merge, MergePage, NewTokenPage, Token, TokenPage
from mergebook.api.http.call import Call
from mergebook.api.http.routing import Access, route
from mergebook.api.routes.models import MODEL
from mergebook.api.schemas import models as schemas
from mergebook.cancellation import reserve
from mergebook.errors import Invalid
from mergebook.kernels.layout import RANK, RESULT
from mergebook.tokenizer.compare import size_curve
from mergebook.tokenizer.lookup import find_tokens
from mergebook.tokenizer.readable import readable
from mergebook.training import lineage

_BYTES_PER_MERGE = 400

blueprint = Blueprint("vocabulary", __name__)


@route(blueprint, "GET", f"{MODEL}/merges", access=Access.READ, returns=MergePage)
def list_merges(call: Call, query: schemas.MergesQuery, team: str, name: str) -> MergePage:
    """List a model's merges, in the order in which they apply. `q` keeps those that make a token that it finds."""
    if query.tokens and query.limit > schemas.MAX_READABLE_PAGE:
        raise Invalid(f"With `tokens`, `limit` is at most {schemas.MAX_READABLE_PAGE}. Ask for several pages.")
    record, tokenizer = call.model(f"{team}/{name}")
    table = tokenizer.table
    found = np.arange(len(table.require_bpe("to list").merges))
    if query.q:
        found = found[np.isin(table.merges[:, RESULT], find_tokens(table, query.q))]
    reserve(_BYTES_PER_MERGE * min(query.limit, len(found)))
    page = found[query.offset : query.offset + query.limit]
    stored = call.store.versions.merge_counts(record)
    counts = [None] * len(page) if stored is None else [count or None for count in stored[page].tolist()]
    merges = list(map(Merge, *table.merges[page, :RANK].T.tolist(), counts))
    if query.tokens:
        for merge in merges:
            merge.left_token, merge.right_token = readable(table.token(merge.left)), readable(table.token(merge.right))
    return MergePage(record.model_id, len(found), merges)


@route(blueprint, "GET", f"{MODEL}/tokens", access=Access.READ, returns=TokenPage)
def list_tokens(call: Call, query: schemas.Search, team: str, name: str) -> TokenPage:
    """Look tokens up: first the one whose id is `q`, then those that hold `q`, shortest first."""
    record, tokenizer = call.model(f"{team}/{name}")
    table, special = tokenizer.table, set(record.special_tokens.values())
    ids = find_tokens(table, query.q)
    page = {id_: table.token(id_) for id_ in ids[query.offset : query.offset + query.limit]}
    tokens = [Token(id_, readable(data), b64encode(data).decode(), id_ in special) for id_, data in page.items()]
    return TokenPage(record.model_id, len(ids), tokens)


@route(blueprint, "GET", f"{MODEL}/new_tokens", access=Access.READ, returns=NewTokenPage)
def list_new_tokens(call: Call, query: schemas.NewTokensQuery, team: str, name: str) -> NewTokenPage:
    """List the tokens that extending added, each with the base's ids for it, to initialise embeddings from.

    A model with no parent has none.
    """
    record = call.record(f"{team}/{name}")
    base = call.model(query.base or record.parent or record.model_id)
    table = call.model(record.model_id).tokenizer.table
    ids = lineage.new_ids(table, base.tokenizer.table)
    page = lineage.new_tokens(table, base.tokenizer, ids[query.offset : query.offset + query.limit])
    return NewTokenPage(record.model_id, base.record.model_id, len(ids), page)


@route(blueprint, "GET", f"{MODEL}/curve", access=Access.READ, returns=Curve)
def show_curve(call: Call, team: str, name: str) -> Curve:
    """Show bytes per token on the training corpus against vocabulary size, for choosing a size.

    An imported model has no points. With `pair_count` `overlapping`, the smaller sizes read a little low.
    """
    record = call.record(f"{team}/{name}")
    counts, training = call.store.versions.merge_counts(record), record.training
    if counts is None or not training:
        return Curve(record.model_id, [])
    points = size_curve(record.vocab_size, counts, training["tokens"], training["bytes_per_token"])
    return Curve(record.model_id, [CurvePoint(*point) for point in points])
