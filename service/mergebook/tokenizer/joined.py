"""Many texts in one buffer."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from mergebook.kernels.arrays import Ints, ends_of


class Joined(Sequence[bytes]):
    """Stands in for a list of texts, and spares whoever would join them an object for each."""

    def __init__(self, text: bytes, ends: Ints) -> None:
        self.text, self.ends = text, ends

    @classmethod
    def of(cls, texts: Sequence[bytes]) -> "Joined":
        return texts if isinstance(texts, Joined) else cls(b"".join(texts), ends_of(list(texts)))

    def __len__(self) -> int:
        return len(self.ends)

    def __iter__(self) -> Iterator[bytes]:
        return (self.text[start:end] for start, end in pairwise([0, *self.ends.tolist()]))

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        return self.text[self.ends[chosen - 1] if chosen else 0 : self.ends[chosen]]
