"""Hands out the parts of a multipart body as streams, one after another, so that no upload is spooled."""

from collections.abc import Iterator

from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.sansio.multipart import Data, Epilogue, Event, Field, File, MultipartDecoder, NeedData

from mergebook.api.http.body import read_within
from mergebook.errors import Invalid, Malformed, TooLarge
from mergebook.training.corpus.compression import Readable

MAX_PARTS = 1_000_000
MAX_FIELDS_BYTES = 8 << 20
# The decoder copies what is left of a block for each part, so many small files need small blocks.
_BLOCK = 1 << 18
_MAX_HEADER_BYTES = 1 << 20


class Form:
    """Gathers the fields as `files` passes them."""

    def __init__(self, body: Readable, boundary: str | None) -> None:
        if not boundary or not boundary.isascii():
            raise Malformed("The Content-Type has no valid boundary. Let your HTTP client write that header.")
        self.fields: list[tuple[str, str]] = []
        self._field_bytes = 0
        self._body = body
        self._decoder = MultipartDecoder(boundary.encode(), _BLOCK + _MAX_HEADER_BYTES, max_parts=MAX_PARTS)

    def files(self) -> Iterator["Part"]:
        while not isinstance(event := self.next_event(), Epilogue):
            if isinstance(event, Field | File):
                part = Part(self, event)
                if event.name == "file":
                    yield part
                else:
                    self._add_field(event.name or "", part)

    def next_event(self) -> Event:
        try:
            while isinstance(event := self._decoder.next_event(), NeedData):
                self._decoder.receive_data(self._body.read(_BLOCK) or None)
                # Stopping between the two closing dashes makes the decoder add a "\r" to the last file.
                if self._decoder.buffer.endswith(self._decoder.boundary + b"-"):
                    self._decoder.receive_data(self._body.read(1) or None)
        except RequestEntityTooLarge:
            raise TooLarge(
                f"A form has at most {MAX_PARTS} parts, each with up to {_MAX_HEADER_BYTES} bytes of headers."
            ) from None
        except (ValueError, LookupError):
            raise Malformed(
                "The multipart body is malformed, or ends before its closing boundary. Nothing was stored.",
                "incomplete_body",
            ) from None
        return event

    def _add_field(self, name: str, part: "Part") -> None:
        try:
            value = read_within(part.read, MAX_FIELDS_BYTES, f"The form field {name!r}").decode("utf-8-sig")
        except UnicodeDecodeError:
            raise Invalid(f"The form field {name!r} is not UTF-8. A file belongs in a part named `file`.") from None
        self._field_bytes += len(name) + len(value)
        if self._field_bytes > MAX_FIELDS_BYTES:
            raise TooLarge(f"The form's fields total more than {MAX_FIELDS_BYTES} bytes.")
        self.fields.append((name, value))


class Part:
    def __init__(self, form: Form, start: Field | File) -> None:
        self.filename = start.filename if isinstance(start, File) else ""
        self.headers = start.headers
        self._form = form
        self._pending = bytearray()
        self._more = True

    def read(self, size: int) -> bytes:
        while self._more and len(self._pending) < size:
            event = self._form.next_event()
            assert isinstance(event, Data)
            self._pending += event.data
            self._more = event.more_data
        data = bytes(memoryview(self._pending)[:size])
        del self._pending[:size]
        return data
