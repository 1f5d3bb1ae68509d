"""Running a shared registry: its keys, who used what, and who changed what."""

from datetime import date, datetime
from itertools import islice

from mergebook.answers.history import Action, Event, EventPage, UsagePage, UsageRow
from mergebook.answers.keys import KeyList, KeyRecord, KeyRole, NewKey
from mergebook.client.resource import PAGE_SIZE, Resource, every_page, segment

Time = date | str | None  # A datetime without a zone is local time, as everywhere in Python.


class Upkeep(Resource):
    def keys(self) -> list[KeyRecord]:
        """Every key, revoked ones too, without its secret."""
        return self._get("/keys", KeyList).keys

    def create_key(
        self, team: str, role: KeyRole = "read", *, description: str = "", expires_at: Time = None
    ) -> NewKey:
        """Makes a key for a team. Its secret, `key`, is given only this once."""
        fields = {"team": team, "role": role, "description": description, "expires_at": _as_text(expires_at)}
        return self._call("POST", "/keys", NewKey, fields)

    def revoke_key(self, key_id: str) -> None:
        """The key fails from the next request on."""
        self._send("DELETE", f"/keys/{segment(key_id)}")

    def usage(
        self, model: str | None = None, *, team: str | None = None, since: Time = None, until: Time = None
    ) -> list[UsageRow]:
        """Requests and tokens by day, team and version, newest day first. `since` and `until` are both included."""
        query = {"model": model, "team": team, "since": _as_text(since), "until": _as_text(until)}
        return list(every_page(lambda at: self._get("/usage", UsagePage, offset=at, limit=PAGE_SIZE, **query).usage))

    def audit(
        self,
        model: str | None = None,
        *,
        team: str | None = None,
        actor: str | None = None,
        action: Action | None = None,
        since: Time = None,
        until: Time = None,
        limit: int | None = 100,
    ) -> list[Event]:
        """The newest `limit` changes to your team's models and keys, or with None all of them."""
        query = {"model": model, "team": team, "since": _as_text(since), "until": _as_text(until)}
        query |= {"actor": actor, "action": action}
        size = min(limit or PAGE_SIZE, PAGE_SIZE)

        def page_at(offset: int) -> list[Event]:
            events = self._get("/audit", EventPage, offset=offset, limit=size, **query).events
            if events and not offset:  # Or an event that came in meanwhile would shift the later pages.
                query["until"] = events[0].time
            return events

        return list(islice(every_page(page_at), limit))


def _as_text(time: Time) -> str | None:
    if isinstance(time, datetime):
        time = time.astimezone()
    return time.isoformat() if isinstance(time, date) else time
