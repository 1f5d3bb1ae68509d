import json
import logging
import sys

import pytest

from mergebook.telemetry import logs


@pytest.fixture
def entries(capfd, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    logs.configure("warning")
    return lambda: [json.loads(line) for line in capfd.readouterr().err.splitlines()]


def test_an_exception_is_logged_by_type_and_place_only(entries):
    try:
        int("Ses" + "ame")
    except ValueError as error:
        logs.failure("request_failed", error, request_id="1")
        logging.getLogger("library").exception("Failed on %s after %d tries: Sesame", "Sesame", 3)
    ours, theirs = entries()
    assert (ours["exception"], theirs["message"]) == ("ValueError", "Failed on - after 3 tries")
    assert "test_logs.py" in ours["stack"][0]
    assert "Sesame" not in str([ours, theirs])


def test_what_is_printed_while_starting_becomes_a_line_of_the_log(entries):
    with logs.printed_as("starting"):
        print("Compiling.", file=sys.stderr)
    assert [(entry["event"], entry["message"]) for entry in entries()] == [("starting", "Compiling.")]
