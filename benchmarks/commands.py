"""The command line, from the start of the process to its end, and the server's start."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tiktoken

from benchmarks import corpora, training, vocabularies
from benchmarks.measure import Row, best, require_equal, seconds
from benchmarks.servers import MODEL, mergebook
from tests.support.server import ROOT, Server


def command(server: Server, key: str, *arguments: object) -> None:
    environment = os.environ | {"MERGEBOOK_URL": server.url, "MERGEBOOK_KEY": key}
    words = [sys.executable, "-m", "mergebook.cli", *map(str, arguments)]
    subprocess.run(words, cwd=ROOT, env=environment, input=b"Hello, world", capture_output=True, check=True)


def tiktoken_loop(encoding: tiktoken.Encoding, corpus: Path, target: Path, end_of_text: int) -> None:
    with corpus.open("rb") as lines, target.open("wb") as output:
        for line in lines:
            output.write(np.array([*encoding.encode_ordinary(json.loads(line)["text"]), end_of_text], "<u4").data)


def run() -> Iterator[Row]:
    encoding = vocabularies.load_tiktoken("cl100k")
    end_of_text = vocabularies.table("cl100k").special_tokens["<|endoftext|>"]
    with mergebook(workers=2) as (server, key), tempfile.TemporaryDirectory() as folder:
        client = partial(command, server, key)
        ours, theirs = Path(folder, "ours.bin"), Path(folder, "theirs.bin")
        for corpus in corpora.NAMES:
            file = corpora.path(corpus)
            works = (
                partial(client, "encode", MODEL, file, "--flat", ours),
                partial(tiktoken_loop, encoding, file, theirs, end_of_text),
            )
            times = list(map(seconds, works))
            require_equal(ours.read_bytes(), theirs.read_bytes(), corpus)
            yield Row("`mergebook encode --flat`", corpus, "tiktoken loop", *times, "s", 4)

        train = partial(
            client, "train", "m", corpora.path("prose"), "--vocab-size", training.VOCAB_SIZE, "--pattern", "gpt2"
        )
        times = best(
            partial(seconds, train), partial(seconds, partial(training.with_gigabpe, corpora.plain_path("prose")))
        )
        yield Row("`mergebook train`", "prose", "gigabpe in process", *times, "s")
        for arguments in (["count", MODEL], ["models"]):
            (time,) = best(partial(seconds, partial(client, *arguments)))
            yield Row(f"`mergebook {arguments[0]}`", "small", "limit", time, 0.3, "s", 1)

        server.stop()
        yield Row("`mergebook serve`, until ready", "kernels cached", "limit", seconds(server.start), 3, "s", 1)
