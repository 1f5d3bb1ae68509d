"""Byte strings as the trie that kernels search."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from mergebook.kernels.arrays import Longs, as_array, ends_of
from mergebook.kernels.trie import build_trie


def trie_of(values: Mapping[bytes, int]) -> Longs:
    buckets = defaultdict[bytes, list[bytes]](list)  # One sort of a whole vocabulary would hold the GIL for long.
    for key in filter(None, values):
        buckets[key[:2]].append(key)
    keys = [key for opening in sorted(buckets) for key in sorted(buckets[opening])]
    return build_trie(as_array(b"".join(keys)), ends_of(keys), np.array([values[key] for key in keys], np.int32))
