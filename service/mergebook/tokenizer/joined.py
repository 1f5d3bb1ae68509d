"""Many texts in one buffer."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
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
        return (self.text[start:end] for start, end in pairwise(chain([0], self.ends.data)))

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, int):
            return self.text[self._start(chosen) : self.ends[chosen]]
        assert chosen.step == 1
        start = self._start(chosen.start)
        return Joined(self.text[start : self._start(chosen.stop)], self.ends[index] - start)

    def _start(self, index: int) -> int:
        return int(self.ends[index - 1]) if index else 0


class Rows(Joined):
    """The texts of a corpus, some of which are empty only to keep the place of a null."""

    def __init__(self, text: bytes, ends: Ints, nulls: list[int]) -> None:
        super().__init__(text, ends)
        self.nulls = nulls
