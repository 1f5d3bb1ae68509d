"""Routes that train, and that follow a training."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from flask import Blueprint
from msgspec import convert

from mergebook.answers.jobs import JobAccepted, JobPage, JobRecord
from mergebook.api.http.call import Call
from mergebook.api.http.replies import MULTIPART, TEXT, Later, Reply, json_reply
from mergebook.api.http.routing import Access, route
from mergebook.api.http.texts import texts_of
from mergebook.api.http.uploads import DOCUMENT_TYPES, body_source, form_sources
from mergebook.api.routes.models import PUBLISHED, published
from mergebook.api.schemas.training import JobQuery, TrainQuery, TrainRequest
from mergebook.training.corpus.counting import count_sources, count_texts
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.naming import MEDIA_TYPES
from mergebook.training.corpus.source import Source
from mergebook.training.options import TrainOptions
from mergebook.training.trainer import corpus_pipeline
from mergebook.training.weights import weighted

blueprint = Blueprint("training", __name__)


class Upload(NamedTuple):
    order: TrainQuery
    sources: Iterable[Source]  # Not read yet.


def _read_stream(call: Call) -> Upload:
    order = call.query(TrainQuery)
    call.body.refuse_over(call.settings.max_corpus_bytes)
    if not call.body.is_short or call.content_encoding or call.media_type == MEDIA_TYPES["tally"]:
        call.ticket.require_helper()  # Its memory follows its distinct pieces and its compression, not its size.
    return Upload(order, [body_source(call, order, call.body, call.content_encoding)])


def _read_form(call: Call) -> Upload:
    call.body.refuse_over(call.settings.max_corpus_bytes)
    return Upload(*form_sources(call, call.form(), TrainQuery))


@route(
    blueprint,
    "POST",
    "/train",
    access=Access.WRITE,
    returns=PUBLISHED | {202: JobAccepted},
    other_bodies=dict.fromkeys([TEXT, *DOCUMENT_TYPES, MEDIA_TYPES["tally"]], _read_stream) | {MULTIPART: _read_form},
    options=TrainQuery,
    is_upload=True,
)
def train(call: Call, body: TrainRequest | Upload) -> Reply | Later:
    """Train a model and store it as the next version of a name.

    The corpus is in the JSON, or is the body itself: text, JSONL, CSV, TSV, a tar archive or a tally, plain or with a
    `Content-Encoding`, or a form with a `file` part for each file. A result that equals the newest version answers 200.
    """
    order, jobs = body.order if isinstance(body, Upload) else body, call.services.jobs
    options = convert(order, TrainOptions, from_attributes=True)
    limits = Limits(
        max_bytes=call.settings.max_corpus_bytes,
        max_pieces=call.settings.max_distinct_pieces,
        sample_bytes=options.sample_bytes,
    )
    jobs.admit(call.caller, order.name)
    base = call.model(order.base) if order.base else None
    pipeline = corpus_pipeline(options, base.tokenizer.definition if base else None)
    if isinstance(body, Upload):
        tally = count_sources(weighted(body.sources, body.order.weights), pipeline, limits)
        call.body.require_whole()
    else:
        tally = count_texts(texts_of(body), pipeline, limits, body.weights)
    job = jobs.submit(call.caller, order.name, tally, options, base.record if base else None, order.description)
    if not order.wait:
        return json_reply(JobAccepted(job.job_id), 202, [("Location", f"/jobs/{job.job_id}")])
    return Later(partial(_wait_for_model, job_id=job.job_id))


def _wait_for_model(call: Call, job_id: str) -> Reply:
    return published(call, *call.services.jobs.wait(call.caller, job_id))


@route(blueprint, "GET", "/jobs", access=Access.READ, returns=JobPage)
def list_jobs(call: Call, query: JobQuery) -> JobPage:
    """List your team's trainings, newest first."""
    return call.store.jobs.page(call.caller, query.offset, query.limit, query.state)


@route(blueprint, "GET", "/jobs/<job_id>", access=Access.READ, returns=JobRecord)
def show_job(call: Call, job_id: str) -> JobRecord:
    """Show a training's state and progress."""
    return call.store.jobs.get(call.caller, job_id)


@route(blueprint, "DELETE", "/jobs/<job_id>", access=Access.WRITE, returns=JobRecord)
def cancel_job(call: Call, job_id: str) -> JobRecord:
    """Cancel a training that has not ended."""
    return call.store.jobs.cancel(call.caller, job_id)
