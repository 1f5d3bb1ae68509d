"""What the methods of every resource share: turning a model's id into a path, and reading lists."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from mergebook.answers.keys import Identity
from mergebook.answers.models import ModelRecord
from mergebook.client.transport import Transport
from mergebook.errors import Invalid

T = TypeVar("T")

PAGE_SIZE = 1000


class Resource(Transport):
    def whoami(self) -> Identity:
        """Your key's team and role, and whether the server is open."""
        return self._get("/whoami", Identity)

    def model(self, model: str) -> ModelRecord:
        """The record of the version that a name, an alias or a pinned id means now."""
        return self._get(self._path(model if "@" in model else f"{model}@latest"), ModelRecord)

    def full_name(self, model: str) -> str:
        """With the team, which people may leave out."""
        return model if "/" in model else f"{self._team}/{model}"

    @cached_property
    def _team(self) -> str:
        return self.whoami().team

    def _path(self, model: str) -> str:
        team, _, name = self.full_name(model).partition("/")
        return f"/models/{segment(team)}/{segment(name)}"


def segment(name: str) -> str:
    """A name as part of a path, where a slash or dots would lead to another route."""
    if "/" in name or not name.strip("."):
        raise Invalid(f"{name[:100]!r} is not a valid name.", "invalid_name")
    return name


def every_page(page_at: Callable[[int], Sequence[T]]) -> Iterator[T]:
    """The entries of a list that the server gives `PAGE_SIZE` at a time, from an offset."""
    offset = 0
    while len(page := page_at(offset)) == PAGE_SIZE:
        yield from page
        offset += PAGE_SIZE
    yield from page
