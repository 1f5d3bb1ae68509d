"""The numbers that kernels and their callers agree on."""

MAX_TOKEN_BYTES = 4096
PLAIN = -1  # As the added token of a segment: it is ordinary text.
MISSING = 1 << 20  # In place of an id: the model has no such token. It is above every real id.
LEFT, RIGHT, RESULT, RANK = range(4)  # The columns of a table of merges.
