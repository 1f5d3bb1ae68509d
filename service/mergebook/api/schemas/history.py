"""Queries of the usage and the audit log."""

from typing import Annotated

from msgspec import Meta

from mergebook.answers.history import Action
from mergebook.api.schemas.common import Page

_TIME = "A date or an RFC 3339 time, in UTC unless it names a zone."


class UsageQuery(Page, kw_only=True):
    model: Annotated[str, Meta(max_length=300, description="A name, for all its versions, or one version.")] = ""
    team: Annotated[str, Meta(max_length=96, description="The team that made the requests.")] = ""
    since: Annotated[str, Meta(max_length=40, description=f"The first to include. {_TIME}")] = ""
    until: Annotated[str, Meta(max_length=40, description=f"The last to include. {_TIME}")] = ""


class AuditQuery(UsageQuery, kw_only=True):
    team: Annotated[str, Meta(max_length=96, description="The team that owns the target.")] = ""
    actor: Annotated[str, Meta(max_length=200, description="Who made the change, as events name them.")] = ""
    action: Action | None = None
