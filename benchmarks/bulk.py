"""A large JSONL file to ids on disk, from the start of the process to its end."""

import filecmp
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from benchmarks import corpora, vocabularies
from benchmarks.measure import Row, best, require_equal

# It puts no id between documents, so neither do we. Both wait until the disk has the file.
GIGATOKEN = """
import os, sys, awkward, gigatoken
vocabulary, corpus, target = sys.argv[1:]
rows = gigatoken.Tokenizer.from_tiktoken(vocabulary).encode_files(gigatoken.JsonlFileSource([corpus]))
with open(target, "wb") as file:
    file.write(awkward.to_numpy(awkward.flatten(rows)).data)
    file.flush()
    os.fsync(file.fileno())
"""
# A child's peak starts at its parent's size, so a small process starts it.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def write_corpus(file: Path, size: int) -> None:
    """The corpora, again and again."""
    with file.open("wb") as output:
        for name in cycle(corpora.NAMES):
            with corpora.path(name).open("rb") as lines:
                for line in lines:
                    output.write(line)
                    if output.tell() >= size:
                        return


def seconds_and_megabytes(*arguments: object) -> tuple[float, float]:
    words = [sys.executable, "-c", MEASURE, sys.executable, *map(str, arguments)]
    seconds, megabytes = map(float, subprocess.check_output(words).split())
    return seconds, megabytes


def run(size: int = 10**9) -> Iterator[Row]:
    vocabulary, peaks = vocabularies.path("cl100k"), []
    with tempfile.TemporaryDirectory() as folder:
        corpus, ours, theirs = (Path(folder, name) for name in ("corpus.jsonl", "ours.bin", "theirs.bin"))
        write_corpus(corpus, size)

        def with_mergebook() -> float:
            ours.unlink(missing_ok=True)
            command = "-m", "mergebook.cli", "encode", vocabulary, corpus, "--flat", ours, "--eot", "none"
            seconds, megabytes = seconds_and_megabytes(*command)
            peaks.append(megabytes)
            return seconds

        def with_gigatoken() -> float:
            theirs.unlink(missing_ok=True)
            return seconds_and_megabytes("-c", GIGATOKEN, vocabulary, corpus, theirs)[0]

        best(with_mergebook, with_gigatoken, rounds=1)  # Also compiles.
        require_equal(filecmp.cmp(ours, theirs, shallow=False), True, "the token files")
        peaks.clear()
        times = best(with_mergebook, with_gigatoken, rounds=2)
    work, case = "`mergebook encode --flat`", f"{size / 1e9:g} GB of JSONL, cl100k"
    yield Row(work, case, "gigatoken `encode_files`", *times, "s", 1.5)
    yield Row(f"{work}, peak memory", case, "limit", max(peaks), 500, "MB", 1)
