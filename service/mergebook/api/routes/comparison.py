"""The route that compares models."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import NamedTuple

from flask import Blueprint

from mergebook.answers.comparison import Comparison
from mergebook.api.http.call import Call
from mergebook.api.http.multipart import Form
from mergebook.api.http.replies import MULTIPART
from mergebook.api.http.routing import Access, route
from mergebook.api.http.uploads import form_sources
from mergebook.api.schemas import comparison as schemas
from mergebook.cancellation import reserve
from mergebook.errors import TooLarge
from mergebook.tokenizer.texts import utf8
from mergebook.training import comparison
from mergebook.training.comparison import Labelled

_BYTES_PER_ID = 256  # The models stay loaded meanwhile, whatever their own budget says.

blueprint = Blueprint("comparison", __name__)


class Upload(NamedTuple):
    order: schemas.CompareQuery
    samples: Iterable[Labelled]  # Not read yet.


def _read_form(call: Call) -> Upload:
    call.ticket.require_helper()  # Its files may be compressed.
    data = call.read_body()
    form = Form(BytesIO(data), call.media_parameters.get("boundary"))
    order, sources = form_sources(call, form, schemas.CompareQuery)
    return Upload(order, comparison.labelled_files(sources, order.folders, call.limits_for(data)))


@route(
    blueprint,
    "POST",
    "/compare",
    access=Access.READ,
    returns=Comparison,
    other_bodies={MULTIPART: _read_form},
    options=schemas.CompareQuery,
)
def compare(call: Call, body: schemas.CompareRequest | Upload) -> Comparison:
    """Compare models: what sample texts cost with each, and how their vocabularies overlap.

    The samples are in the JSON, or are the `file` parts of a form, in any format that training reads.
    """
    order: schemas.CompareOrder
    if isinstance(body, Upload):
        order, samples = body
    else:
        order, samples = body, [(label, utf8([text])) for label, text in body.samples.items()]
    ids = sum(call.record(model_id).vocab_size for model_id in order.model_ids)
    if ids > schemas.MAX_COMPARED_IDS:
        raise TooLarge(f"The models have more than {schemas.MAX_COMPARED_IDS} ids together. Compare fewer at a time.")
    reserve(_BYTES_PER_ID * ids)
    models = [(model.record.model_id, model.tokenizer) for model in map(call.model, order.model_ids)]
    answer = comparison.compare(models, _limited(call, samples, len(models)), order.curve)
    for model in answer.models:
        call.note.tokens_by_model[model.model_id] += model.total.tokens
    return answer


def _limited(call: Call, samples: Iterable[Labelled], models: int) -> Iterator[Labelled]:
    """A comparison may take as much work as the largest text that one model could be sent."""
    size, most = 0, call.settings.max_body_bytes // models
    for label, documents in samples:
        size += sum(map(len, documents))
        if size > most:
            raise TooLarge(f"For {models} models the samples may total {most} bytes. Send shorter ones.")
        yield label, documents
