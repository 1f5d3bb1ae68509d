"""Routes that tell who used what, and who changed what."""

from flask import Blueprint
from msgspec import convert

from mergebook.answers.history import EventPage, UsagePage
from mergebook.api.http.call import Call
from mergebook.api.http.routing import Access, route
from mergebook.api.schemas.history import AuditQuery, UsageQuery
from mergebook.store.records import Filters

blueprint = Blueprint("history", __name__)


@route(blueprint, "GET", "/usage", access=Access.READ, returns=UsagePage)
def list_usage(call: Call, query: UsageQuery) -> UsagePage:
    """List requests and tokens by day, team and version, newest day first.

    You see your team's use, and other teams' use of your models. A request shows here within 10 seconds.
    """
    call.services.monitor.save_usage()
    return call.store.usage.page(call.caller, convert(query, Filters, from_attributes=True))


@route(blueprint, "GET", "/audit", access=Access.READ, returns=EventPage)
def list_events(call: Call, query: AuditQuery) -> EventPage:
    """List the changes to your team's models and keys, newest first."""
    filters = convert(query, Filters, from_attributes=True)
    return call.store.audit.page(call.caller, filters, query.actor, query.action)
