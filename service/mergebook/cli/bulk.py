"""JSONL corpora of any size. Blocks of whole lines go to the server unparsed, several at a time."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

from urllib3 import BaseHTTPResponse as Answer

from mergebook.answers.models import ModelRecord
from mergebook.answers.tokens import Counted
from mergebook.cli.terminal import progress_bars
from mergebook.client import Client
from mergebook.errors import Invalid
from mergebook.files import label, open_input, total_size
from mergebook.training.corpus.source import Source, naming

BLOCK_BYTES = 2 << 20
MAX_LINE_BYTES = 1 << 30
# Enough to keep the server's workers busy while answers are written.
IN_FLIGHT = 4
END_OF_TEXT = ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>")


def end_of_text_id(client: Client, record: ModelRecord, choice: str | None) -> int | None:
    specials = record.special_tokens
    if choice in specials:
        return specials[choice]
    if choice == "none":
        return None
    if choice and choice.isascii() and choice.isdigit() and len(choice) <= 10:
        client.decode(record.model_id, [int(choice)])  # Refuses a stray id.
        return int(choice)
    if choice is None and (known := [specials[name] for name in END_OF_TEXT if name in specials]):
        return known[0]
    missing = f"special token {choice}" if choice else "end-of-text token that is known by name"
    raise Invalid(f"{record.model_id} has no {missing}. Give --eot one of its special tokens, an id, or `none`.")


def write_tokens(
    client: Client, paths: Sequence[Path], query: Mapping[str, object], output: BinaryIO, dtype: str, eot: int | None
) -> tuple[int, int]:
    """Returns the numbers of documents and of ids written."""
    import numpy as np

    documents = tokens = 0
    for answer in _answers(client, "/encode", "application/octet-stream", paths, query):
        counts, ids = np.split(np.frombuffer(answer.data, "<u4"), [int(answer.headers["X-Text-Count"])])
        if eot is not None:
            ids = np.insert(ids, np.cumsum(counts, dtype=np.int64), eot)
        if ids.max(initial=0) > np.iinfo(dtype).max:
            raise Invalid(f"Id {ids.max()} does not fit {dtype}. Give --dtype uint32.")
        output.write(ids.astype(np.dtype(dtype).newbyteorder("<"), copy=False).data)
        documents += len(counts)
        tokens += len(ids)
    if not documents:
        raise Invalid("The input holds no documents, so nothing was written.")
    return documents, tokens


def count_tokens(client: Client, path: Path, query: Mapping[str, object]) -> int:
    answers = _answers(client, "/count", "application/json", [path], query)
    return sum(sum(client._read(answer, Counted).counts or ()) for answer in answers)


def _answers(
    client: Client, route: str, accept: str, paths: Sequence[Path], query: Mapping[str, object]
) -> Iterator[Answer]:
    """The server's answer for each block, in the order of the input."""
    headers = {"Content-Type": "application/x-ndjson", "Accept": accept}

    def send(path: Path, first_line: int, block: bytes) -> Answer:
        with naming(label(path)):
            return client._send("POST", route, {**query, "first_line": first_line}, block, headers, safe=True)

    pending: deque[Future[Answer]] = deque()
    with ThreadPoolExecutor(IN_FLIGHT) as pool, progress_bars() as bars:
        bar = bars.add_task("Encoding", total=total_size(paths))
        done = 0
        for path in paths:
            with open_input(path) as stream:
                for first_line, block in _blocks(path, stream):
                    pending.append(pool.submit(send, path, first_line, block))
                    if len(pending) > IN_FLIGHT:
                        yield pending.popleft().result()
                    if stream.seekable():
                        bars.update(bar, completed=done + stream.tell())
                done += stream.tell() if stream.seekable() else 0
        while pending:
            yield pending.popleft().result()


def _blocks(path: Path, stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Runs of whole lines, each with the number of its first line."""
    from mergebook.training.corpus.lines import whole_lines

    with naming(label(path)):
        yield from whole_lines(Source.of(stream, path.name).blocks(), MAX_LINE_BYTES)
