"""The time to import a model, and to load it from the database."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import vocabularies
from benchmarks.measure import Row, best, seconds
from benchmarks.servers import mergebook
from mergebook.registry import Registry
from mergebook.settings import Settings
from mergebook.store.records import ADMIN, Draft
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition


def run() -> Iterator[Row]:
    table = vocabularies.table("o200k")
    files = {"file": vocabularies.path("o200k").read_bytes()}
    with mergebook() as (server, key), tempfile.TemporaryDirectory() as folder:
        registry = Registry(Settings(data_dir=Path(folder)))
        record, _ = registry.store.versions.publish(ADMIN, "o200k", Draft(Definition(table), source="imported"))
        names = iter(range(100))

        def upload() -> None:
            server.request("POST", "/import", key, files=files, data={"name": f"m{next(names)}"}).raise_for_status()

        works = (
            upload,
            lambda: TokenizerCore(registry.store.versions.definition(record)),
            partial(vocabularies.load_tiktoken, "o200k"),
        )
        imported, loaded, theirs = best(*(partial(seconds, work) for work in works))
    yield Row("`POST /import`", "o200k", "three loads of the file, plus 1 s", imported, 3 * theirs + 1, "s", 1)
    yield Row("Load from the database", "o200k", "tiktoken", loaded, theirs, "s", 1)
