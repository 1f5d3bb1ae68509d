"""Versions from a server. Each is kept on disk, so that it is fetched once and a pinned id loads without the server."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

import msgspec

from mergebook.answers.models import ModelRecord
from mergebook.client import Client
from mergebook.errors import Forbidden, Gone, Invalid, NotFound, Problem, Unauthorized, Unavailable
from mergebook.files import write_atomically
from mergebook.kernels.machine_code import cache_root
from mergebook.tokenizer.definition import Definition

# How long to wait for a server that is not needed.
BRIEF_SECONDS = 2
_PINNED = re.compile(r"(.+)@v?0*([0-9]+)")


class Pin(msgspec.Struct):
    """What a server said that an id means."""

    model_id: str
    fingerprint: str


def fetch(model: str, url: str | None, key: str | None) -> tuple[Definition, str]:
    """A version and its pinned id. The server is always asked, and only its failure lets the disk answer."""
    with Client(url, key) as client:
        pin = _read_pin(client, model)
        kept = _read_definition(pin.fingerprint) if pin else None
        try:
            record = _ask(client, model, briefly=kept is not None)
        except Problem as problem:
            if pin and _is_refusal(problem):  # It must not come back when the server is down.
                _forget(client, pin)
            elif pin and kept:
                return kept, pin.model_id
            raise
        current = Pin(record.model_id, record.fingerprint)
        if kept is None or pin != current:
            kept = _read_definition(current.fingerprint) or _download(client, current)
    _keep(_pin_path(client, current.model_id), msgspec.json.encode(current))
    if "/" not in model:
        _keep(_team_path(client), record.team.encode())
    return kept, current.model_id


def _ask(client: Client, model: str, briefly: bool) -> ModelRecord:
    if not briefly:
        return client.note_load(model)
    with Client(client.url, client._key, timeout=BRIEF_SECONDS, retries=0) as impatient:
        return impatient.note_load(model)


def _is_refusal(problem: Problem) -> bool:
    """A gateway's own 404 is none: that is how some say that the server is away."""
    return isinstance(problem, Unauthorized | Forbidden | NotFound | Gone) and problem.code != "bad_answer"


def _forget(client: Client, pin: Pin) -> None:
    """Its tokens go too, as a purge intends, unless another id has the same model."""
    with suppress(OSError):
        path = _pin_path(client, pin.model_id)
        path.unlink()
        if not any(pin.fingerprint.encode() in other.read_bytes() for other in path.parent.glob("*.pin")):
            _definition_path(pin.fingerprint).unlink()


def _download(client: Client, pin: Pin) -> Definition:
    from mergebook import formats  # Slow to import, and needed only the first time.

    definition = formats.read(client.export(pin.model_id), "mergebook")
    if definition.fingerprint != pin.fingerprint:
        raise Unavailable(f"The download of {pin.model_id} does not match its fingerprint.", "bad_answer")
    _keep(_definition_path(pin.fingerprint), definition.to_bytes())
    return definition


def _read_pin(client: Client, model: str) -> Pin | None:
    """None for an alias, which only the server can resolve."""
    if pinned := _PINNED.fullmatch(model):
        with suppress(OSError, ValueError, msgspec.DecodeError):
            team = "" if "/" in model else f"{_team_path(client).read_text()}/"
            return msgspec.json.decode(_pin_path(client, f"{team}{pinned[1]}@{pinned[2]}").read_bytes(), type=Pin)
    return None


def _read_definition(fingerprint: str) -> Definition | None:
    """None if it is missing or damaged."""
    with suppress(OSError, Invalid):
        definition = Definition.from_bytes(_definition_path(fingerprint).read_bytes())
        if definition.fingerprint == fingerprint:
            return definition
    return None


def _pin_path(client: Client, model_id: str) -> Path:
    return _path_of("pin", client.url, model_id)


def _team_path(client: Client) -> Path:
    """Holds the team of a key, for the ids that leave it out."""
    return _path_of("team", client.url, client._key)


def _definition_path(fingerprint: str) -> Path:
    return _path_of("model", fingerprint)


def _path_of(kind: str, *identity: str) -> Path:
    return cache_root().with_name("models") / f"{hashlib.sha256(repr(identity).encode()).hexdigest()}.{kind}"


def _keep(path: Path, data: bytes) -> None:
    with suppress(OSError):  # With a full or read-only disk, every load needs the server.
        if path.exists() and path.read_bytes() == data:
            return
        path.parent.mkdir(0o700, parents=True, exist_ok=True)  # A vocabulary can hold private strings.
        with write_atomically(path) as stream:
            stream.write(data)
