"""Times are stored as RFC 3339 text in UTC, all of one length: SQLite drops time zones, and such text sorts."""

import time
from datetime import UTC, datetime

from mergebook.errors import Invalid

DAY_SECONDS = 86400


def timestamp(moment: float | datetime | None = None) -> str:
    """Of now, of seconds since 1970, or of a datetime that has a zone."""
    if not isinstance(moment, datetime):
        moment = datetime.fromtimestamp(time.time() if moment is None else moment, UTC)
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def days_ago(days: int) -> str:
    return timestamp(time.time() - days * DAY_SECONDS)


def day_of(stamp: str) -> str:
    return stamp.partition("T")[0]


def parse_time(text: str, field: str, day_ends: bool = False) -> str:
    """The timestamp of a time, in UTC unless it names a zone. A bare date means its start, or else its end."""
    try:
        moment = datetime.fromisoformat(text)
        if day_ends and len(text) <= len("2027-01-31"):
            moment = moment.replace(hour=23, minute=59, second=59, microsecond=999_999)
        return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise Invalid(f"`{field}` must be a date or a time, such as 2027-01-31 or 2027-01-31T12:00:00Z.") from None
