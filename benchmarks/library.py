"""The library as a program meets it: Python lists against tiktoken's, and how soon a new process has its first ids."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

import mergebook
from benchmarks import corpora, servers, vocabularies
from benchmarks.measure import Row, best, megabytes, require_equal, seconds, seconds_for_each

DOCUMENTS, STRINGS, STRING_BYTES = 1000, 100_000, 50
FIRST_IDS = "import sys, mergebook; assert mergebook.load(sys.argv[1]).encode('Hello world') == [9906, 1917]"


def run() -> Iterator[Row]:
    yield from lists()
    yield from starts()


def lists() -> Iterator[Row]:
    """Each round has a new tokenizer, whose cache has not seen the text."""
    load = partial(mergebook.load, vocabularies.path("cl100k"))
    rival = vocabularies.load_tiktoken("cl100k").encode_ordinary
    for corpus in corpora.NAMES:
        documents = corpora.documents(corpus, DOCUMENTS)
        for size, texts, target in (("documents", documents, 5), ("50-byte strings", _strings(documents), 1)):
            require_equal(list(map(load().encode, texts)), list(map(rival, texts)), corpus)
            times = best(
                lambda texts=texts: seconds_for_each(load().encode, texts), partial(seconds_for_each, rival, texts)
            )
            rates = (megabytes(texts) / time for time in times)
            yield Row("`Tokenizer.encode`, to a list", f"{corpus}, {size}", "tiktoken", *rates, "MB/s", target)


def _strings(documents: list[str]) -> list[str]:
    data = "".join(documents).encode()[: STRINGS * STRING_BYTES]
    return [data[start : start + STRING_BYTES].decode(errors="ignore") for start in range(0, len(data), STRING_BYTES)]


def starts() -> Iterator[Row]:
    """Whole processes, the interpreter's own start included."""
    yield Row("`import mergebook`", "new process", "limit", *best(partial(_processes, "import mergebook")), 0.1, "s", 1)
    with servers.mergebook(workers=1) as (server, key), tempfile.TemporaryDirectory() as folder:
        first_ids = partial(_processes, FIRST_IDS, MERGEBOOK_URL=server.url, MERGEBOOK_KEY=key)
        model, file, cache = f"{servers.MODEL}@1", str(vocabularies.path("cl100k")), f"{folder}/one"
        work = "cl100k's first ids"
        yield Row(work, "nothing compiled", "limit", first_ids(model, XDG_CACHE_HOME=cache), 25, "s", 1)
        eight = first_ids(model, count=8, XDG_CACHE_HOME=f"{folder}/eight")
        yield Row(work, "nothing compiled, eight processes", "limit", eight, 25, "s", 1)
        for case, source in (("a pinned id", model), ("a rank file", file)):
            yield Row(work, case, "limit", *best(partial(first_ids, source, XDG_CACHE_HOME=cache)), 1.5, "s", 1)


def _processes(script: str, *arguments: str, count: int = 1, **variables: str) -> float:
    def work() -> None:
        command = [sys.executable, "-c", script, *arguments]
        processes = [subprocess.Popen(command, env=os.environ | variables) for _ in range(count)]
        require_equal([process.wait() for process in processes], [0] * count, script)

    return seconds(work)
