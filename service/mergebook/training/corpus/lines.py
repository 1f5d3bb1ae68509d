"""Cuts a stream into blocks of whole lines."""

from collections.abc import Iterable, Iterator

import numpy as np

from mergebook.errors import TooLarge


def whole_lines(blocks: Iterable[bytes], max_line_bytes: int, padding: bytes = b"") -> Iterator[tuple[int, bytes]]:
    """Each comes with the number of its first line, and ends in `padding`."""
    number, unfinished, size = 1, list[bytes | memoryview](), 0

    def finished() -> bytes:
        """Lets go of the parts, or a long line would be held twice while it is read."""
        lines = b"".join([*unfinished, padding])
        unfinished.clear()
        return lines

    for block in blocks:
        if end := block.rfind(b"\n") + 1:
            unfinished.append(memoryview(block)[:end])
            yield number, finished()
            number += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            size = 0
        unfinished.append(block[end:])
        size += len(block) - end
        if size > max_line_bytes:
            raise TooLarge(f"Line {number} is over {max_line_bytes} bytes long. Each document has a line of its own.")
    if size:
        yield number, finished()
