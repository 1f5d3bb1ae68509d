"""Routes that train, and that follow a training."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from flask import Blueprint
from msgspec import convert

from mergebook.answers.jobs import JobAccepted, JobPage, JobRecord
from mergebook.api.http.call import Call
from mergebook.api.http.multipart import Form, Part
from mergebook.api.http.replies import JSONL, MULTIPART, TEXT, Reply, json_reply
from mergebook.api.http.routing import Access, route
from mergebook.api.http.texts import texts_of
from mergebook.api.routes.models import PUBLISHED, published
from mergebook.api.schemas.training import JobQuery, TrainQuery, TrainRequest
from mergebook.errors import Invalid
from mergebook.training.corpus.counting import count_sources, count_texts
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.source import TALLY_MEDIA_TYPE, Source
from mergebook.training.options import TrainOptions, corpus_pipeline

blueprint = Blueprint("training", __name__)


class Upload(NamedTuple):
    order: TrainQuery
    sources: Iterable[Source]  # Not read yet.


def _read_stream(call: Call) -> Upload:
    order = call.query(TrainQuery)
    call.body.refuse_over(call.settings.max_corpus_bytes)
    charset = call.media_parameters.get("charset", order.charset)
    return Upload(order, [Source.of(call.body, "", call.media_type, call.content_encoding, charset, order.text_field)])


def _read_form(call: Call) -> Upload:
    call.body.refuse_over(call.settings.max_corpus_bytes)
    form = call.form()
    files = form.files()
    first = next(files, None)
    if first is None:
        raise Invalid("The form has no part named `file`. Send each corpus file as one.", "missing_field")
    order = call.query(TrainQuery, form.fields)
    return Upload(order, _sources(form, chain([first], files), order))


def _sources(form: Form, files: Iterable[Part], order: TrainQuery) -> Iterator[Source]:
    early = len(form.fields)
    for file in files:
        if len(form.fields) > early:
            break
        media_type, charset = file.media_type_and_charset()
        encoding = file.headers.get("Content-Encoding")
        yield Source.of(file, file.filename, media_type, encoding, charset or order.charset, order.text_field)
    if len(form.fields) > early:
        raise Invalid(
            f"The field `{form.fields[early][0]}` came after a file, too late for the count. "
            "Options go in the query, or in form fields before the first file."
        )


@route(
    blueprint,
    "POST",
    "/train",
    access=Access.WRITE,
    returns=PUBLISHED | {202: JobAccepted},
    other_bodies={TEXT: _read_stream, JSONL: _read_stream, TALLY_MEDIA_TYPE: _read_stream, MULTIPART: _read_form},
    options=TrainQuery,
)
def train(call: Call, body: TrainRequest | Upload) -> Reply:
    """Train a model and store it as the next version of a name.

    The corpus is in the JSON, or is the body itself: text, JSONL or a tally, plain or with `Content-Encoding` gzip or
    zstd, or a form with a `file` part for each file. A result that equals the newest version answers 200.
    """
    order, jobs = body.order if isinstance(body, Upload) else body, call.services.jobs
    options = convert(order, TrainOptions, from_attributes=True)
    limits = Limits(max_bytes=call.settings.max_corpus_bytes, max_pieces=call.settings.max_distinct_pieces)
    with jobs.admit(call.caller, order.name):
        base = call.model(order.base) if order.base else None
        pipeline = corpus_pipeline(options, base.tokenizer.table if base else None)
        if isinstance(body, Upload):
            tally = count_sources(body.sources, pipeline, limits)
            call.body.require_whole()
        else:
            tally = count_texts(texts_of(body), pipeline, limits)
        job = jobs.submit(call.caller, order.name, tally, options, base.record if base else None, order.description)
    del tally  # It can be large, and the wait can be long.
    if not order.wait:
        return json_reply(JobAccepted(job.job_id), 202, [("Location", f"/jobs/{job.job_id}")])
    return published(call, *jobs.wait(call.caller, job.job_id))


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
