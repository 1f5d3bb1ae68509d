"""Small models and callers for tests of what is stored."""

import numpy as np

from mergebook.store.records import Caller, Draft
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.table import Table

WRITER = Caller("search", "write", "search:w")
READER = Caller("search", "read", "search:r")
STRANGER = Caller("ads", "write", "ads:w")


def draft(byte=0, token=b"", **fields):
    """One merge, of `a` and `byte`, and perhaps a `token` that no merge makes."""
    tokens = (
        {each: bytes([each]) for each in range(256)} | {256: b"a" + bytes([byte])} | ({257: token} if token else {})
    )
    table = Table.from_tokens(tokens, [(97, byte, 256, 0)], Pipeline())
    return Draft(Definition(table), np.array([1 << 40]), **fields)
