"""One request, as a view sees it. Reads the WSGI environ directly, and only what is asked for."""

from collections.abc import Callable
from io import BytesIO
from typing import NamedTuple, TypeVar
from wsgiref.types import WSGIEnvironment

from msgspec import Struct
from werkzeug.datastructures import MIMEAccept
from werkzeug.http import parse_accept_header, parse_options_header

from mergebook.answers.models import ModelRecord
from mergebook.api import gateway
from mergebook.api.http.body import Body, read_within
from mergebook.api.http.decoding import from_pairs, query_pairs
from mergebook.api.http.multipart import Form
from mergebook.api.http.replies import BINARY, JSON
from mergebook.api.isolation.ticket import Ticket
from mergebook.api.monitor import Monitor, Note
from mergebook.errors import UnsupportedMedia
from mergebook.jobs import Jobs
from mergebook.registry import LoadedModel, Registry
from mergebook.store.records import Caller
from mergebook.training.corpus.compression import decompressed
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.naming import TYPE_SYNONYMS

S = TypeVar("S", bound=Struct)
R = TypeVar("R", bound=ModelRecord)

# A compressed body may expand to this many times its size, and this many bytes more. Real text gives 3 to 30 times.
MAX_EXPANSION = 100
FREE_EXPANDED_BYTES = 4 << 20
# Of a public route. It has no team, and a role that no model is open to.
_ANYONE = Caller("", "metrics", "")


class Services(NamedTuple):
    registry: Registry
    jobs: Jobs
    monitor: Monitor
    describe: Callable[[], dict[str, object]]  # The API, in OpenAPI.


class Call:
    def __init__(self, services: Services, environ: WSGIEnvironment, body: Body, note: Note, ticket: Ticket) -> None:
        self.services = services
        self.registry = services.registry
        self.settings = services.registry.settings
        self.store = services.registry.store
        self.environ = environ
        self.body = body
        self.note = note
        self.caller = note.caller or _ANYONE
        self.ticket = ticket
        self.tokens = 0  # How many the view encoded or decoded with the model that it took last.

    @property
    def media_type(self) -> str:
        media_type: str = self.environ.get("CONTENT_TYPE", "")
        if media_type == JSON:
            return media_type
        media_type = media_type.partition(";")[0].strip().lower()
        return TYPE_SYNONYMS.get(media_type, media_type)

    @property
    def media_parameters(self) -> dict[str, str]:
        return parse_options_header(self.environ.get("CONTENT_TYPE", ""))[1]

    @property
    def content_encoding(self) -> str | None:
        return self.environ.get("HTTP_CONTENT_ENCODING")

    @property
    def wants_binary(self) -> bool:
        accept = self.environ.get("HTTP_ACCEPT", "")
        if BINARY not in accept:
            return False
        return accept == BINARY or parse_accept_header(accept, MIMEAccept).best_match([JSON, BINARY]) == BINARY

    def holds(self, etag: str) -> bool:
        """Then any reply with this ETag becomes a 304, so its body need not be made."""
        return gateway.holds(self.environ, etag)

    def query(self, schema: type[S], fields: list[tuple[str, str]] | None = None) -> S:
        """A form's `fields` count as part of the query."""
        return from_pairs(query_pairs(self.environ.get("QUERY_STRING", "")) + (fields or []), schema)

    def read_body(self) -> bytes:
        data = self.body.read_all(self.settings.max_body_bytes)
        if encoding := self.content_encoding:
            subject = f"The body, expanded from {len(data)} bytes,"
            expanded = decompressed(BytesIO(data), encoding)
            return read_within(expanded.read, self._expansion_limit(len(data)), subject, self.ticket.charge_body)
        return data

    def _expansion_limit(self, compressed_size: int) -> int:
        return min(self.settings.max_body_bytes, FREE_EXPANDED_BYTES + MAX_EXPANSION * compressed_size)

    def limits_for(self, body: bytes) -> Limits:
        """For reading a corpus out of a body that was read whole."""
        return Limits(max_bytes=self._expansion_limit(len(body)), max_document_bytes=self.settings.max_body_bytes)

    def form(self) -> Form:
        if self.content_encoding:
            raise UnsupportedMedia("A form cannot have a Content-Encoding. Compress its files, as in corpus.jsonl.gz.")
        return Form(self.body, self.media_parameters.get("boundary"))

    def model(self, model_id: str) -> LoadedModel:
        """Counts as use of the model, with the call's `tokens`, if the request succeeds."""
        model = self.registry.load(self.caller, model_id)
        self._note_use(model.record)
        return model

    def use(self, model_id: str) -> ModelRecord:
        """As `model`, for a view that needs no tokenizer."""
        record = self.registry.resolve(self.caller, model_id)
        self._note_use(record)
        return record

    def record(self, model_id: str) -> ModelRecord:
        return self.shown(self.registry.resolve(self.caller, model_id))

    def shown(self, record: R) -> R:
        return self.store.catalog.without_hidden_parents(self.caller, [record])[0]

    def changed(self, target: str) -> None:
        """Names the target of a change in the request's log line."""
        self.note.target = target

    def _note_use(self, record: ModelRecord) -> None:
        self.note.model = record.model_id
        self.note.tokens_by_model.setdefault(record.model_id, 0)
