"""How much of a corpus is taken."""

from typing import NamedTuple

from mergebook.settings import GIB, MIB, usable_cores

BLOCK_BYTES = 1 * MIB  # What a thread takes at a time.


class Limits(NamedTuple):
    max_bytes: int = 1 << 60  # Once expanded.
    max_pieces: int = 200_000_000  # Distinct ones.
    max_piece_bytes: int = GIB // 2  # Of all distinct pieces. The trainer counts three positions a byte in 32 bits.
    max_document_bytes: int = 128 * MIB  # One JSONL line, or text in which no piece is known to end.
    block_bytes: int = BLOCK_BYTES  # How much is read at a time.
    sample_bytes: int = 0  # How much of the text a count keeps, to learn superwords from.
    threads: int = min(usable_cores(), 4)  # Each has a count of its own, and more would wait for the reading.
