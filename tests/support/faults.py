"""Faults to plant in a real server or worker, and the requests that the process tests share."""

from contextlib import contextmanager

from tests.support.server import eventually

DEADLY_SIZE = 666

# While the file hold-<stage> exists, a trainer stays at that stage. One that is asked for DEADLY_SIZE dies.
_PRELUDE = """
import os, pathlib, time
from mergebook.jobs import runner
from mergebook.store import leases

def pause(stage, meanwhile=lambda: None):
    while pathlib.Path({folder!r}, "hold-" + stage).exists():
        pathlib.Path({folder!r}, "reached-" + stage).touch()
        meanwhile()
        time.sleep(0.01)

def train(tally, options, base, progress, real=runner.train):
    if options.vocab_size == {deadly}:
        os.kill(os.getpid(), 9)
    return real(tally, options, base, lambda done: (pause("merging", lambda: progress(0.5)), progress(done)))

def finish(connection, which, state, real=leases.finish, **outcome):
    ended = real(connection, which, state, **outcome)
    if state == "done":
        pause("publishing")
    return ended

runner.train, leases.finish = train, finish
"""


def prelude(folder):
    return _PRELUDE.format(folder=str(folder), deadly=DEADLY_SIZE)


@contextmanager
def held(folder, stage):
    """Gives a function that waits until a trainer is at the stage."""
    hold, reached = folder / f"hold-{stage}", folder / f"reached-{stage}"
    reached.unlink(missing_ok=True)
    hold.touch()
    try:
        yield lambda: eventually(reached.exists)
    finally:
        hold.unlink()


def train(server, name, text="aaabdaaabac", vocab_size=259, **fields):
    return server.request("POST", "/train", json={"name": name, "text": text, "vocab_size": vocab_size, **fields})


def submit(server, name, **fields):
    response = train(server, name, wait=False, **fields)
    assert response.status_code == 202, response.text
    return response.json()["job_id"]


def job(server, job_id):
    return server.request("GET", f"/jobs/{job_id}").json()


def ended(server, job_id):
    eventually(lambda: job(server, job_id).get("finished_at"))
    return job(server, job_id)


def encode(server, model_id, text="aaabdaaabac", **arguments):
    return server.request("POST", "/encode", json={"model_id": model_id, "text": text}, **arguments)


def versions(server, name):
    return [record["version"] for record in server.request("GET", f"/models/local/{name}").json()["versions"]]
