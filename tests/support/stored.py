"""Small models and callers for tests of what is stored."""

import numpy as np

from mergebook.store.records import Caller, Draft
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.table import Table

WRITER = Caller("search", "write", "search:w")
READER = Caller("search", "read", "search:r")
STRANGER = Caller("ads", "write", "ads:w")


def draft(number=0, **fields):
    """One merge, of `a` and the byte `number`."""
    tokens = {byte: bytes([byte]) for byte in range(256)} | {256: b"a" + bytes([number])}
    return Draft(
        Definition(Table.from_tokens(tokens, [(97, number, 256, 0)], Pipeline())), np.array([1 << 40]), **fields
    )
