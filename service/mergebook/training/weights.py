"""Weights for the files of a corpus, by patterns for their names. A weight of 3 stands for three copies."""

from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import Meta, Struct

from mergebook.errors import Invalid
from mergebook.training.corpus.local import name_before_upload
from mergebook.training.corpus.source import Source
from mergebook.validation import checked

Weight = Annotated[int, Meta(ge=1, le=1_000_000)]
WeightsByName = Annotated[dict[Annotated[str, Meta(min_length=1, max_length=1024)], Weight], Meta(max_length=256)]


class _FileWeights(Struct, kw_only=True, forbid_unknown_fields=True):
    weights: WeightsByName = {}


class TextWeights(Struct, kw_only=True, forbid_unknown_fields=True):
    weights: list[Weight] | None = None


def weights_of(names: Iterable[str], given: object) -> list[int]:
    """Each file's weight, where all names are known before any file is read. `given` is a caller's, unchecked."""
    patterns = checked(_FileWeights, weights=given or {}).weights
    unused = set(patterns)
    weights = [_weight_of(name, patterns, unused) for name in names]
    _refuse_unused(unused)
    return weights


def weighted(sources: Iterable[Source], patterns: Mapping[str, int]) -> Iterator[Source]:
    """Each source with its weight, where they arrive one by one."""
    unused = set(patterns)
    for source in sources:
        yield source._replace(weight=_weight_of(name_before_upload(source.name), patterns, unused))
    _refuse_unused(unused)


def _weight_of(name: str, patterns: Mapping[str, int], unused: set[str]) -> int:
    """That of the last pattern that matches."""
    matching = [pattern for pattern in patterns if _matches(pattern, name)]
    unused.difference_update(matching)
    return patterns[matching[-1]] if matching else 1


def _matches(pattern: str, name: str) -> bool:
    """Whether the pattern fits any stretch of the path: the file, or a folder above it. `**` is any folders."""
    parts = _parts(name)
    reached = list(range(len(parts) + 1))  # How many parts may lie behind.
    for step in _parts(pattern):
        if step == "**":
            reached = list(range(reached[0], len(parts) + 1))
        else:
            reached = [at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], step)]
        if not reached:
            return False
    return True


def _parts(path: str) -> list[str]:
    return [part for part in path.split("/") if part not in ("", ".")]


def _refuse_unused(unused: set[str]) -> None:
    if unused:
        raise Invalid(f"`weights` has the pattern {min(unused)!r}, which matches no file. Correct it, or leave it out.")
