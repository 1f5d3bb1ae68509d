"""Routes that make, list and revoke keys."""

from flask import Blueprint

from mergebook.answers.keys import Identity, KeyList, NewKey
from mergebook.api.http.call import Call
from mergebook.api.http.replies import NO_CONTENT, Reply, json_reply
from mergebook.api.http.routing import Access, route
from mergebook.api.schemas.keys import KeyRequest, KeysQuery

blueprint = Blueprint("keys", __name__)


@route(blueprint, "GET", "/whoami", access=Access.ANY_KEY, returns=Identity)
def who_am_i(call: Call) -> Identity:
    """Show your key's team and role, and whether the server is open."""
    return Identity(call.registry.is_open(), call.caller.team, call.caller.role, call.caller.name)


@route(blueprint, "POST", "/keys", access=Access.ADMIN, returns={201: NewKey})
def create_key(call: Call, body: KeyRequest) -> Reply:
    """Make a key for a team. It is shown only this once.

    The first key ends open mode; after that, only MERGEBOOK_ADMIN_KEY can manage keys.
    """
    key = call.store.keys.create(call.caller, body.team, body.role, body.description, body.expires_at)
    call.changed(key.id)
    return json_reply(key, 201, [("Cache-Control", "no-store")])


@route(blueprint, "GET", "/keys", access=Access.ADMIN, returns=KeyList)
def list_keys(call: Call, query: KeysQuery) -> KeyList:
    """List the keys, revoked and expired ones too, with their last use and without their secrets.

    The oldest come first. Without `limit`, all are given.
    """
    return call.store.keys.page(query.offset, query.limit)


@route(blueprint, "DELETE", "/keys/<key_id>", access=Access.ADMIN, returns={204: None})
def revoke_key(call: Call, key_id: str) -> Reply:
    """Revoke a key."""
    call.store.keys.revoke(call.caller, key_id)
    call.changed(key_id)
    return NO_CONTENT
