"""Requests that are ready to start, in a lane for each key. The lanes take turns, and each has threads of its own."""

from collections import deque
from collections.abc import Hashable

from mergebook.errors import Unavailable
from mergebook.server.connection import Connection

_MAX_WAITING = 1024


class Lane:
    __slots__ = ("has_turn", "name", "room", "streams", "waiting")

    def __init__(self, name: tuple[str, bool], threads: int) -> None:
        self.name = name
        self.streams = name[1]  # Uploads have a lane apart, so that stalled ones leave a key its short requests.
        self.room = threads
        self.waiting: deque[Connection] = deque()
        self.has_turn = False

    def is_crowded(self) -> bool:
        return not self.room and bool(self.waiting)


class Lanes:
    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._by_name: dict[Hashable, Lane] = {}
        self.turns: deque[Lane] = deque()  # Those with both a request and room for it.

    def add(self, name: tuple[str, bool], connection: Connection) -> None:
        lane = self._by_name.get(name)
        if lane is None:
            lane = self._by_name[name] = Lane(name, self._threads)
        elif len(lane.waiting) >= _MAX_WAITING:
            raise Unavailable("Too many requests with this key are waiting. Send fewer at a time.", "overloaded")
        lane.waiting.append(connection)
        self._offer_turn(lane)

    def start_next(self) -> tuple[Lane, Connection]:
        lane = self.turns.popleft()
        connection = lane.waiting.popleft()
        lane.room -= 1
        lane.has_turn = False
        self._offer_turn(lane)
        return lane, connection

    def finish(self, lane: Lane) -> None:
        lane.room += 1
        if lane.waiting:
            self._offer_turn(lane)
        elif lane.room == self._threads:
            del self._by_name[lane.name]

    def _offer_turn(self, lane: Lane) -> None:
        if lane.waiting and lane.room and not lane.has_turn:
            lane.has_turn = True
            self.turns.append(lane)
