"""`wsgi.input` for a body that is still arriving."""

import socket

from gunicorn.http.body import ChunkedReader
from gunicorn.http.unreader import SocketUnreader

from mergebook.server.client_socket import ClientSocket
from mergebook.server.head import Head


class BodyStream:
    """A client that sent `Expect` is asked for its body at the first read, so a refusal spares it the upload."""

    def __init__(self, client: ClientSocket, head: Head, length: int, received: bytes) -> None:
        self._client, self._must_ask, self._left = client, head.expects_continue, length
        self._source = SocketUnreader(client)
        self._source.unread(received)
        self._chunks = ChunkedReader(head.parsed, self._source) if head.is_chunked else None
        client.owes_body = True

    def read(self, size: int) -> bytes:
        """Gives `size` bytes, or fewer at the end."""
        if self._must_ask:
            self._must_ask = False
            self._client.ask_for_body()
        if self._chunks:
            data: bytes = self._chunks.read(size)
            self._client.owes_body = len(data) == size
        else:
            data = self._receive(min(size, self._left))
            self._left -= len(data)
            self._client.owes_body = self._left > 0
        return data

    def what_follows(self) -> bytes:
        return bytes(self._source.take_buffered())

    def _receive(self, size: int) -> bytes:
        early = self.what_follows()
        self._source.unread(early[size:])
        parts = [early[:size]] if early else []
        missing = size - len(early)
        while missing > 0 and (part := self._client.recv(missing, socket.MSG_WAITALL)):
            parts.append(part)
            missing -= len(part)
        return b"".join(parts)
