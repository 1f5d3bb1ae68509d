"""Large values, in checksummed parts: one value may not pass 1 GB in either database, and drivers copy it whole."""

import zlib

from sqlalchemy import Connection, delete, insert, select

from mergebook.store.schema import blobs

PART_BYTES = 4 << 20


class DamagedBlob(Exception):
    pass


def put(connection: Connection, name: str, data: bytes) -> None:
    remove(connection, name)
    # The last part is always short, even if empty, so that a lost one is noticed.
    for number, start in enumerate(range(0, len(data) + 1, PART_BYTES)):
        part = memoryview(data)[start : start + PART_BYTES]
        connection.execute(insert(blobs), {"name": name, "part": number, "checksum": zlib.crc32(part), "data": part})


def get(connection: Connection, name: str) -> bytes | None:
    query = select(blobs.c.part, blobs.c.checksum, blobs.c.data).where(blobs.c.name == name).order_by(blobs.c.part)
    parts: list[bytes] = []
    for number, checksum, data in connection.execute(query):
        if number != len(parts) or not isinstance(data, bytes) or zlib.crc32(data) != checksum:
            raise DamagedBlob
        parts.append(data)
    if parts and len(parts[-1]) == PART_BYTES:
        raise DamagedBlob
    return b"".join(parts) if parts else None


def remove(connection: Connection, name: str) -> None:
    connection.execute(delete(blobs).where(blobs.c.name == name))
