"""Classes of characters as tokenizers 0.23 has them, pinned so that ids never change with the Python version."""

from importlib.resources import files

import numpy as np

from mergebook.kernels.arrays import Ints


def rows(name: str) -> list[list[int]]:
    """The entries that character_rules.txt has under this name."""
    lines = files(__package__).joinpath("character_rules.txt").read_text("ascii").splitlines()
    fields = (field for line in lines if line.startswith(name + " ") for field in line.split()[1:])
    return [[int(number, 16) for number in field.split(",")] for field in fields]


def members(name: str) -> Ints:
    return np.concatenate([np.arange(first, last + 1, dtype=np.int32) for first, last in rows(name)])
