"""Logs as JSON lines on standard error, with no user text and no keys."""

import io
import logging
import os
import select
import sys
import time
import traceback
from collections.abc import Iterable
from contextlib import redirect_stderr, suppress
from datetime import UTC, datetime
from functools import partial

import orjson

_logger = logging.getLogger("mergebook")


def configure(level: str) -> None:
    logging.basicConfig(level=max(logging.WARNING, logging.getLevelNamesMapping()[level.upper()]), force=True)
    logging.root.handlers = [_Handler()]
    logging.captureWarnings(True)
    _logger.setLevel(level.upper())


def _log(level: int, event: str, /, **fields: object) -> None:
    _logger.log(level, event, extra={"fields": fields})


info, warning, error = partial(_log, logging.INFO), partial(_log, logging.WARNING), partial(_log, logging.ERROR)


def failure(event: str, exception: BaseException, **fields: object) -> None:
    error(event, **fields, **_without_message(exception))


def info_in_bulk(event: str, entries: Iterable[tuple[float, dict[str, object]]]) -> None:
    """For entries too frequent to afford the `logging` module. Each comes with its time."""
    if _logger.isEnabledFor(logging.INFO):
        _write(_line(moment, "info", event, fields) for moment, fields in entries)


def printed_as(event: str) -> redirect_stderr["_Printed"]:
    """Around code that prints to standard error, as the kernels do when they compile."""
    return redirect_stderr(_Printed(event))


class _Printed(io.StringIO):
    def __init__(self, event: str) -> None:
        super().__init__()
        self._event, self._descriptor = event, sys.stderr.fileno()

    def write(self, text: str) -> int:
        if text.strip():
            warning(self._event, message=text.strip())
        return len(text)

    def fileno(self) -> int:
        return self._descriptor


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        fields: dict[str, object] | None = getattr(record, "fields", None)
        event = record.msg
        if fields is None:
            event, fields = record.name, {"message": _without_text(record)}
        if record.exc_info and record.exc_info[1]:
            fields |= _without_message(record.exc_info[1])
        _write([_line(time.time(), record.levelname.lower(), event, {"pid": record.process, **fields})])


def _without_message(exception: BaseException) -> dict[str, object]:
    """An exception's message can quote a request, so only its type and its place are kept."""
    frames = traceback.extract_tb(exception.__traceback__)
    return {"exception": type(exception).__name__, "stack": [f"{f.filename}:{f.lineno} {f.name}" for f in frames]}


def _without_text(record: logging.LogRecord) -> str:
    """Libraries quote requests in a message's arguments, or after its first ': '. Numbers are safe."""
    arguments = tuple(value if isinstance(value, int | float) else "-" for value in record.args or ())
    message = str(record.msg)
    with suppress(TypeError, ValueError):
        message %= arguments
    return message.partition(": ")[0]


def _line(moment: float, level: str, event: str, fields: dict[str, object]) -> bytes:
    entry = {"time": datetime.fromtimestamp(moment, UTC), "level": level, "event": event, **fields}
    return orjson.dumps(entry, option=orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE)


def _write(lines: Iterable[bytes]) -> None:
    """Whole lines, in writes so small that a pipe does not mix them with those of another process."""
    block = bytearray()
    with suppress(OSError):  # A full disk under the log must not stop the service.
        for line in lines:
            if len(block) + len(line) > select.PIPE_BUF:
                os.write(sys.stderr.fileno(), block)
                block.clear()
            block += line
        if block:
            os.write(sys.stderr.fileno(), block)
