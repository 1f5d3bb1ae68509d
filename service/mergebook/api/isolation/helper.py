"""Runs one large request in a process of its own.

There it can hold the GIL as long as it likes, its memory is measured rather than guessed and all returns at the end,
and it can be stopped at any moment. The worker keeps the client: it passes the body in and the answer out.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BufferedReader, BytesIO, RawIOBase
from multiprocessing.connection import Connection as Channel
from typing import Any, cast
from wsgiref.types import WSGIEnvironment

import psutil

from mergebook.api.http.body import Body
from mergebook.api.http.replies import BLOCK_BYTES, Later, Reply, Stream
from mergebook.api.isolation.forks import Forks
from mergebook.api.isolation.ticket import Ticket
from mergebook.api.monitor import Note
from mergebook.errors import Unavailable
from mergebook.settings import MIB
from mergebook.telemetry import logs

_MEASURE_SECONDS = 0.005
# For what a helper takes between two measurements, and the shared pages that it writes to, which its size hides.
_MARGIN_BYTES = 32 * MIB
_STEP_BYTES = 32 * MIB
_MORE = "more of the body"
_OF_THE_CONNECTION = {"wsgi.input", "mergebook.client"}


class Helper:
    """The worker's side."""

    def __init__(self, forks: Forks, ticket: Ticket) -> None:
        self._forks, self._ticket = forks, ticket

    def run(self, environ: WSGIEnvironment, body: Body, note: Note) -> Reply | Later:
        self._ticket.hold_for_helper()
        try:
            self._process, self._channel = self._forks.fork()
            self._ticket.end_helper = self._end
            self._inherited = self._process.memory_info().rss
            return self._converse(self._channel, environ, body, note)
        except (EOFError, OSError, psutil.Error) as error:
            logs.failure("helper_died", error, request_id=note.request_id)
            raise Unavailable(
                "The process that ran this request died, most likely for lack of memory. Retry, or send less.",
                "out_of_memory",
            ) from None

    def _end(self) -> None:
        with suppress(psutil.Error):
            self._process.kill()
        self._channel.close()

    def _converse(self, channel: Channel, environ: WSGIEnvironment, body: Body, note: Note) -> Reply | Later:
        channel.send(({name: value for name, value in environ.items() if name not in _OF_THE_CONNECTION}, note))
        blocks = body.blocks()
        while (message := self._next_message(channel)) == _MORE:
            channel.send_bytes(next(blocks, b""))
        answer, size, noted = cast(tuple[Reply | Later, int, Note], message)
        note.model, note.tokens_by_model, note.target = noted.model, noted.tokens_by_model, noted.target
        if isinstance(answer, Later):
            return answer
        if size <= BLOCK_BYTES:
            answer = answer._replace(body=b"".join(_blocks(channel, size)))
            self._ticket.stop_helper()
            return answer
        self._ticket.keep_only(self._used())
        return answer._replace(rest=[Stream(size, _blocks(channel, size))])

    def _next_message(self, channel: Channel) -> Any:
        while True:
            self._ticket.watch()
            self._pay_for_memory()
            if channel.poll(_MEASURE_SECONDS):
                return channel.recv()

    def _used(self) -> int:
        return self._process.memory_info().rss - self._inherited + _MARGIN_BYTES

    def _pay_for_memory(self) -> None:
        used = self._used()
        if used > self._ticket.held:
            self._process.suspend()
            self._ticket.hold(used, spare=_STEP_BYTES)
            self._process.resume()


def _blocks(channel: Channel, size: int) -> Iterator[bytes]:
    while size:
        block = channel.recv_bytes()
        size -= len(block)
        yield block


def help_with_request(channel: Channel, answer_of: Callable[[WSGIEnvironment, Note], Reply | Later]) -> None:
    """The helper's side."""
    environ, note = channel.recv()
    answer = answer_of(environ | {"wsgi.input": BufferedReader(_RelayedBody(channel))}, note)
    if isinstance(answer, Later):
        channel.send((answer, 0, note))
    else:
        channel.send((answer._replace(body=b"", rest=()), answer.size, note))
        for block in answer.blocks():
            for start in range(0, len(block), BLOCK_BYTES):
                channel.send_bytes(memoryview(block)[start : start + BLOCK_BYTES])
    channel.recv()  # Stays until the worker ends it, so that the process id is not reused before that.


class _RelayedBody(RawIOBase):
    """The worker checks the body as it reads, and ends the helper rather than pass a cut-off one as whole."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._block = channel, BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._block.readinto(buffer):
            return size
        self._channel.send(_MORE)
        self._block = BytesIO(self._channel.recv_bytes())
        return self._block.readinto(buffer)
