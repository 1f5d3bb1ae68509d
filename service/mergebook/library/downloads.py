"""Versions from a server. Each is kept on disk, so that it is fetched once and a pinned id loads without the server."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

import msgspec

from mergebook.client import Client
from mergebook.errors import Busy, Forbidden, Gone, Invalid, NotFound, Unauthorized, Unavailable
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
    """A version and its pinned id. The server is always asked, and only its silence lets the disk answer."""
    with Client(url, key) as client:
        pin = _read_pin(client, model)
        kept = pin and _read_definition(pin.fingerprint)
        if kept:
            client.timeout, client.retries = BRIEF_SECONDS, 0
        try:
            record = client.note_load(model)
        except (Unavailable, Busy):
            if pin and kept:
                return kept, pin.model_id
            raise
        except (Forbidden, Gone, NotFound, Unauthorized):
            if pin:  # What the server has refused must not come back when it is down.
                with suppress(OSError):
                    _pin_path(client, model).unlink()
            raise
    current = Pin(record.model_id, record.fingerprint)
    if kept and pin == current:
        return kept, current.model_id
    definition = _read_definition(current.fingerprint) or _download(current, url, key)
    for spelling in (record.model_id, f"{model.partition('@')[0]}@{record.version}"):
        _keep(_pin_path(client, spelling), msgspec.json.encode(current))
    return definition, current.model_id


def _download(pin: Pin, url: str | None, key: str | None) -> Definition:
    from mergebook import formats  # Slow to import, and needed only the first time.

    with Client(url, key) as client:
        definition = formats.read(client.export(pin.model_id), "mergebook")
    if definition.fingerprint != pin.fingerprint:
        raise Unavailable(f"The download of {pin.model_id} does not match its fingerprint.", "bad_answer")
    _keep(_definition_path(pin.fingerprint), definition.to_bytes())
    return definition


def _read_pin(client: Client, model: str) -> Pin | None:
    """None for an alias, which only the server can resolve."""
    if _PINNED.fullmatch(model):
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(_pin_path(client, model).read_bytes(), type=Pin)
    return None


def _read_definition(fingerprint: str) -> Definition | None:
    """None if it is missing or damaged."""
    with suppress(OSError, Invalid):
        definition = Definition.from_bytes(_definition_path(fingerprint).read_bytes())
        if definition.fingerprint == fingerprint:
            return definition
    return None


def _pin_path(client: Client, pinned_id: str) -> Path:
    """An id means something only on one server, and without its team only to one key."""
    reader = "" if "/" in pinned_id else client._key
    return _path_of("pin", client.url, reader, _PINNED.sub(r"\1@\2", pinned_id))


def _definition_path(fingerprint: str) -> Path:
    return _path_of("model", fingerprint)


def _path_of(kind: str, *identity: str) -> Path:
    return cache_root().with_name("models") / f"{hashlib.sha256(repr(identity).encode()).hexdigest()}.{kind}"


def _keep(path: Path, data: bytes) -> None:
    with suppress(OSError):  # With a full or read-only disk, every load asks the server.
        path.parent.mkdir(0o700, parents=True, exist_ok=True)  # A vocabulary can hold private strings.
        with write_atomically(path) as stream:
            stream.write(data)
