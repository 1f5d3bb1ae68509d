"""Byte strings as the trie that kernels search."""

from collections.abc import Mapping

import numpy as np

from mergebook.kernels.arrays import Longs, as_array, ends_of
from mergebook.kernels.trie import build_trie


def trie_of(values: Mapping[bytes, int]) -> Longs:
    keys = sorted(filter(None, values))
    return build_trie(as_array(b"".join(keys)), ends_of(keys), np.array([values[key] for key in keys], np.int32))
