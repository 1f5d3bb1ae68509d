"""Bounds the time and the memory of rendering one chat. The sandbox shows it every value that a template makes."""

import sys
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from operator import length_hint
from time import monotonic, thread_time
from typing import Any, TypeVar

from mergebook.cancellation import checkpoint, reserve
from mergebook.errors import Invalid
from mergebook.tokenizer.chat.marks import Marks

Value = TypeVar("Value")

MAX_SECONDS = 0.75
# A template may hold this much at once, and this many times its input more. A character weighs 1.
FREE_WEIGHT, WEIGHT_PER_INPUT = 4 << 20, 8
OBJECT_WEIGHT = 64
_POINTER_WEIGHT = 2
_MOST_BYTES_PER_CHARACTER = 4
_MAX_INT_BITS = 64  # Arithmetic on longer numbers is slow, and they can be made to collide in a dict.
_SECONDS_BETWEEN_CHECKS = 0.002
_SEQUENCES: tuple[type[Iterable[object]], ...] = (
    list,
    tuple,
    *map(type, ({0: 0}.items(), {0: 0}.keys(), {0: 0}.values())),
)


class Runaway(Invalid):
    code = "template_limit"


class Meter:
    # Set by `control`, for the steps that must help to follow the caller's text.
    marks: Marks | None = None
    disguise: Callable[[str, Any], Any] | None = None

    def __init__(self, inputs: object) -> None:
        self._inputs = inputs
        self._limit = self._room = FREE_WEIGHT  # What it may hold, and what it may until unused values are dropped.
        self._held = self._written = 0
        self._given_numbers: set[int] = set()  # By id, since long numbers can be made to collide.
        self._made: dict[int, object] = {}
        self._weights: dict[int, tuple[int, object]] = {}  # Holds the container, so that its id stays its own.
        self._seconds_left = MAX_SECONDS
        self._deadline = self.next_check = 0.0

    def __enter__(self) -> None:
        """The clock runs only while a template does, and goes on from one rendering of a chat to the next."""
        self._deadline = thread_time() + self._seconds_left
        self.next_check = monotonic() + _SECONDS_BETWEEN_CHECKS
        self._reset = current_meter.set(self)

    def __exit__(self, *_: object) -> None:
        current_meter.reset(self._reset)
        self._seconds_left = self._deadline - thread_time()
        self._made.clear()
        self._held = self._written = 0

    def admit(self, number: int) -> None:
        """The caller's own number, such as an id in a tool call, may be longer than any that a template may make."""
        if number.bit_length() > _MAX_INT_BITS:
            self._given_numbers.add(id(number))

    def note(self, value: Value, is_part: bool = False) -> Value:
        """Counts a value that the template has just made, and the time that this took.

        A slice is no heavier than its whole, which has been weighed, so only its own cells count.
        """
        if isinstance(value, str):
            self._made[id(value)] = value
            self._held += len(value) + OBJECT_WEIGHT
        elif isinstance(value, int):
            if value.bit_length() > _MAX_INT_BITS and id(value) not in self._given_numbers:
                raise Runaway(f"The chat template makes a number of over {_MAX_INT_BITS} bits.")
        else:
            self._made[id(value)] = value
            self._held += OBJECT_WEIGHT * (1 + length_hint(value)) if is_part else self.weight(value)
        if self._held > self._room:
            self.require_room(0)
        if monotonic() > self.next_check:
            self.check_time()
        return value

    def note_written(self, pieces: int) -> None:
        """The pieces exist already, so only the list of them grows."""
        self._written += _POINTER_WEIGHT * pieces
        if self._written > self._limit:
            self._require_within_limit(self._written)

    def taken_from(self, whole: object, part: Value) -> Value:
        """Called with what an index, a method or a filter gives."""
        return self.disguise(whole, part) if self.disguise and type(whole) is str and part is not whole else part

    def require_room(self, weight: int) -> None:
        """Called before a step that could make far more than it is given."""
        if self._held + weight > self._room:
            self._forget_unused()
            needed = self._held + weight
            self._require_within_limit(needed)
            self._room = min(needed + needed // 4 + FREE_WEIGHT, self._limit)

    def check_time(self) -> None:
        """Processor time, so that a busy machine refuses nothing."""
        checkpoint()
        if thread_time() > self._deadline:
            raise Runaway(f"The chat template ran for over {MAX_SECONDS} s.")
        self.next_check = monotonic() + _SECONDS_BETWEEN_CHECKS

    def weight(self, value: Any) -> int:
        """The size of a value if it were written out: a part that it holds twice counts twice."""
        if isinstance(value, str):
            return len(value) + OBJECT_WEIGHT
        parts: Iterable[object]
        if isinstance(value, dict):
            parts = (*value, *value.values())
        elif isinstance(value, _SEQUENCES):
            parts = value
        else:
            return OBJECT_WEIGHT
        if id(value) not in self._weights:
            self._weights[id(value)] = OBJECT_WEIGHT + sum(map(self.weight, parts)), value
        return self._weights[id(value)][0]

    def _require_within_limit(self, weight: int) -> None:
        if (
            self._limit == FREE_WEIGHT and weight > FREE_WEIGHT // 2
        ):  # Most chats never get here, and so are never weighed.
            self._limit += WEIGHT_PER_INPUT * self.weight(self._inputs)
            reserve(_MOST_BYTES_PER_CHARACTER * self._limit)
        if weight > self._limit:
            raise Runaway(f"The chat template holds over {self._limit} characters, far more than the chat.")

    def _forget_unused(self) -> None:
        """A prompt that grows in a loop makes many long strings, but holds only the last."""
        self._weights.clear()
        unused = {0: object()}
        ours_alone = sys.getrefcount(unused[0])
        for key in reversed(list(self._made)):  # Newest first, since a container frees its older parts.
            if sys.getrefcount(self._made[key]) <= ours_alone:
                del self._made[key]
        self._held = sum(map(self.weight, self._made.values()))


current_meter: ContextVar[Meter] = ContextVar("current_meter")
