"""Training on the server, and its jobs."""

import json
import time
from collections.abc import Iterator, Sequence
from typing import Any

from mergebook.answers.jobs import JobAccepted, JobPage, JobRecord, JobState
from mergebook.answers.models import ModelRecord
from mergebook.client.bodies import Form
from mergebook.client.resource import PAGE_SIZE, Resource, every_page, segment
from mergebook.client.tokens import text_field
from mergebook.errors import Conflict, Invalid, Unavailable, problem_of
from mergebook.files import Files, Progress, expand_paths, label
from mergebook.training.corpus.local import Reading
from mergebook.training.corpus.naming import Format
from mergebook.training.weights import weights_of

FIRST_POLL_SECONDS, MAX_POLL_SECONDS = 0.02, 0.5


class Training(Resource):
    def train(
        self, name: str, files: Files | None = None, *, progress: Progress | None = None, **options: Any
    ) -> ModelRecord:
        """Trains the next version of `name`, as `start_training` does, and waits for it. Ctrl-C cancels the job."""
        job_id = self.start_training(name, files, progress=progress, **options).job_id
        try:
            return self.wait(job_id, progress=progress)
        except KeyboardInterrupt:
            self.cancel(job_id)
            raise

    def start_training(
        self,
        name: str,
        files: Files | None = None,
        *,
        texts: Sequence[str] | None = None,
        format: Format | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> JobAccepted:
        """Sends files, folders and globs, or else `texts`. `options`, such as `vocab_size`, are those of /train.

        `format` says what the files hold, where their names do not.
        """
        options |= {"name": name, "wait": False}
        if files is None and texts is not None:
            return self._call("POST", "/train", JobAccepted, options | text_field(texts))
        if files is None or texts is not None:
            raise Invalid("Give either `files` or `texts`.")
        paths = expand_paths(files)
        reading = Reading(format, options.get("text_field"))
        if weights := options.get("weights"):  # The server could refuse a mistyped pattern only after the upload.
            weights_of(map(label, paths), weights)
        if tokens := options.get("special_tokens"):
            options["special_tokens"] = json.dumps(list(tokens))  # Alone in a field, `[]` would be read as a list.
        return self._call("POST", "/train", JobAccepted, Form(options, paths, reading, progress))

    def wait(self, job_id: str, *, progress: Progress | None = None) -> ModelRecord:
        """The model that a job makes, once it has ended. Raises what made it fail."""
        pause = FIRST_POLL_SECONDS
        try:
            while (job := self.job(job_id)).state in ("queued", "running"):
                if progress:
                    progress("Merging" if job.state == "running" else "Queued", job.progress, 1)
                time.sleep(pause)
                pause = min(pause * 1.3, MAX_POLL_SECONDS)
        except Unavailable as problem:
            detail = f"{problem.detail} The upload is stored, and job {job_id} goes on after a restart."
            raise Unavailable(detail, problem.code) from None
        if job.state == "failed":
            raise problem_of(job.error_status or 500, f"Training failed: {job.error}", job.error_code)
        if job.model_id is None:
            raise Conflict("The training was cancelled.", "cancelled")
        return self.model(job.model_id)

    def jobs(self, state: JobState | None = None) -> Iterator[JobRecord]:
        """Your team's trainings, newest first, fetched as you read on."""
        return every_page(lambda at: self._get("/jobs", JobPage, state=state, offset=at, limit=PAGE_SIZE).jobs)

    def job(self, job_id: str) -> JobRecord:
        """A training's state and progress."""
        return self._get(f"/jobs/{segment(job_id)}", JobRecord)

    def cancel(self, job_id: str) -> JobRecord:
        """Cancels a training that has not ended."""
        return self._call("DELETE", f"/jobs/{segment(job_id)}", JobRecord)
