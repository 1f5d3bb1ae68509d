"""Each character's class in the rules for grapheme clusters, pinned so that an upgrade moves no chunk."""

from functools import cache
from importlib.resources import files

import numpy as np

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.finish import clusters

_CODE_POINTS = 0x110000
_OPEN_SYLLABLES = slice(0xAC00, 0xD7A4, 28)


@cache
def cluster_classes() -> Bytes:
    lines = files(__package__).joinpath("graphemes.txt").read_text().splitlines()
    runs = [entry.split(":") for line in lines if not line.startswith("#") for entry in line.split()]
    sizes = np.diff([int(start, 16) for start, _ in runs], append=_CODE_POINTS)
    classes = np.array([getattr(clusters, name) for _, name in runs], np.uint8).repeat(sizes)
    classes[_OPEN_SYLLABLES] = clusters.LV
    return classes


@cache
def lone_characters() -> Bytes:
    """Classes under which each character is a cluster, for cutting one that is too large."""
    return np.full(_CODE_POINTS, clusters.OTHER, np.uint8)
