"""The one way in for a corpus: from sources of any format to their documents, a block at a time."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from mergebook.cancellation import checkpoint
from mergebook.errors import Invalid, TooLarge, at_place
from mergebook.training.corpus.compression import Readable, Stream
from mergebook.training.corpus.documents import Documents, Pending, in_blocks
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.source import Source

_MAX_NESTING = 4


class Rows(NamedTuple):
    """A block of a file that holds many documents."""

    name: str
    read: Pending


class Text(NamedTuple):
    """A file that is one document, of any length; or a tally."""

    name: str
    blocks: Iterator[bytes]  # Whole characters of UTF-8, unless it is a tally.
    is_tally: bool = False


# Use one under `at_place(part.name)`, and take all of its `blocks` before the next part.
Part = Rows | Text


class Reader:
    """Its limits hold for all the sources that it reads, together."""

    def __init__(self, limits: Limits, takes_tallies: bool = False) -> None:
        self._limits, self._takes_tallies, self._bytes_read = limits, takes_tallies, 0

    def parts(self, source: Source) -> Iterator[Part]:
        for file in self._files(source if source.format == "parquet" else self._metered(source), 0):
            with at_place(file.name):
                yield from self._parts_of_file(file.recognized())

    def documents(self, source: Source) -> Iterator[tuple[str, Documents]]:
        """For work that needs each document whole. A block comes with its file's name; a plain file has no rows."""
        for part in self.parts(source):
            with at_place(part.name):
                documents = part.read() if isinstance(part, Rows) else _whole(part, self._limits.max_document_bytes)
            yield part.name, documents

    def _read(self, stream: Readable, size: int) -> bytes:
        checkpoint()
        data = stream.read(min(size, self._limits.block_bytes))
        self._bytes_read += len(data)
        if self._bytes_read > self._limits.max_bytes:
            raise TooLarge(
                f"The input expands to over {self._limits.max_bytes} bytes. Send less at a time, or read it where "
                "it lies, with `mergebook tally` or `mergebook encode --flat`."
            )
        return data

    def _metered(self, source: Source) -> Source:
        return source._replace(stream=Stream(partial(self._read, source.stream)))

    def _files(self, source: Source, depth: int) -> Iterator[Source]:
        if source.format != "tar":
            yield source
            return
        from mergebook.training.corpus.archives import files_of

        members = files_of(source.stream)
        while True:
            with at_place(source.name):
                if depth == _MAX_NESTING:
                    raise Invalid(f"Archives may lie {_MAX_NESTING} deep in one another.")
                name, stream = next(members, ("", None))
            if stream is None:
                return
            name = f"{source.name}/{name}" if source.name else name
            member = Source.of(stream, name, source.media_type, None, source.charset, source.text_field)
            # Its bytes are counted as the archive's, unless they expand again.
            yield from self._files(member if member.stream is stream else self._metered(member), depth + 1)

    def _parts_of_file(self, file: Source) -> Iterator[Part]:
        if file.format == "text":
            yield Text(file.name, file.utf8_blocks())
        elif file.format == "tally":
            if not self._takes_tallies:
                raise Invalid("A tally holds no text, so it serves only for training.")
            yield Text(file.name, file.blocks(), is_tally=True)
        else:
            yield from (Rows(file.name, pending) for pending in self._rows(file))

    def _rows(self, file: Source) -> Iterator[Pending]:
        """Imports late, so that a command that reads plain text starts without numpy."""
        if file.format == "jsonl":
            from mergebook.training.corpus.jsonl import read_json

            return read_json(file, self._limits.max_document_bytes)
        from mergebook.training.corpus.parquet import read_parquet
        from mergebook.training.corpus.tables import read_table

        return in_blocks(read_parquet(file) if file.format == "parquet" else read_table(file))


def read_documents(sources: Iterable[Source], limits: Limits) -> Iterator[tuple[str, Documents]]:
    return chain.from_iterable(map(Reader(limits).documents, sources))


def _whole(text: Text, max_bytes: int) -> Documents:
    blocks, size = [], 0
    for block in text.blocks:
        blocks.append(block)
        size += len(block)
        if size > max_bytes:
            raise TooLarge(f"It is one document of over {max_bytes} bytes. Split it.")
    return Documents([b"".join(blocks)])
