"""The files of a tar archive, read as it streams past."""

import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Any, Self, cast

from mergebook.errors import Invalid, Malformed
from mergebook.training.corpus.compression import Readable, Stream
from mergebook.training.corpus.limits import BLOCK_BYTES
from mergebook.training.corpus.naming import LEFT_OUT

_BUFFER_BYTES = 1 << 16
_MAX_HEADER_BYTES = 1 << 20


def files_of(stream: Readable) -> Iterator[tuple[str, Readable]]:
    """In the archive's order, without those that a folder would leave out. Each must be read before the next."""
    with _reporting_damage():
        archive: Any = tarfile.open(  # noqa: SIM115 (it owns nothing to close)
            fileobj=cast(IO[bytes], stream), mode="r|", bufsize=_BUFFER_BYTES, tarinfo=_Header, errors="replace"
        )
        while member := archive.next():
            archive.members.clear()  # Or memory would grow with their number.
            path = PurePosixPath(member.name)
            if any(map(LEFT_OUT.fullmatch, path.parts)):
                continue
            if member.islnk() or member.issym() or member.issparse():
                cure = "Pack it with `tar --dereference --hard-dereference`, and without `--sparse`."
                raise Invalid(f"{path} is a link or a sparse file, so its text is not there to read. {cure}")
            if member.isfile():
                yield str(path), Stream(_reporting_damage()(archive.extractfile(member).read))
        while rest := archive.fileobj.read(BLOCK_BYTES):
            if rest.strip(b"\0"):
                raise Malformed("More follows the end of the archive. Send each archive as a file.", "bad_archive")


class _Header(tarfile.TarInfo):
    """`tarfile` takes a damaged or missing header for the end, and holds an extended header of any size."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":  # The zeros that do end an archive.
                raise
            raise _damaged() from None

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        if not self.isfile() and self.size > _MAX_HEADER_BYTES:
            raise _damaged()
        return super()._proc_member(archive)  # type: ignore[misc]


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, ValueError, IndexError, RecursionError):
        raise _damaged() from None


def _damaged() -> Malformed:
    return Malformed("The archive is cut short, damaged, or not tar. Pack it again.", "bad_archive")
