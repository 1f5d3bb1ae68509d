"""Who used what, and who changed what."""

from datetime import date
from itertools import islice

from mergebook.answers.history import Action, Event, EventPage, UsagePage, UsageRow
from mergebook.client.resource import PAGE_SIZE, Resource, every_page, time_text


class History(Resource):
    def usage(
        self,
        model: str | None = None,
        *,
        team: str | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
    ) -> list[UsageRow]:
        """Requests and tokens by day, team and version, newest day first. `since` and `until` are both included."""
        query = _filters(model, team, since, until)
        return list(every_page(lambda at: self._get("/usage", UsagePage, offset=at, limit=PAGE_SIZE, **query).usage))

    def audit(
        self,
        model: str | None = None,
        *,
        team: str | None = None,
        actor: str | None = None,
        action: Action | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        limit: int | None = 100,
    ) -> list[Event]:
        """The newest `limit` changes to your team's models and keys, or with None all of them."""
        query = _filters(model, team, since, until) | {"actor": actor, "action": action}
        size = min(limit or PAGE_SIZE, PAGE_SIZE)

        def page_at(offset: int) -> list[Event]:
            events = self._get("/audit", EventPage, offset=offset, limit=size, **query).events
            if events and not offset:  # Or an event that came in meanwhile would shift the later pages.
                query["until"] = events[0].time
            return events

        return list(islice(every_page(page_at), limit))


def _filters(
    model: str | None, team: str | None, since: date | str | None, until: date | str | None
) -> dict[str, str | None]:
    return {"model": model, "team": team, "since": time_text(since), "until": time_text(until)}
