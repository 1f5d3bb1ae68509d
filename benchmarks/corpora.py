"""Benchmark corpora, built from the text in Debian packages. Packages are downloaded and read, never installed."""

import gzip
import html
import json
import os
import random
import re
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

FOLDER = Path(os.environ.get("MERGEBOOK_TEST_CORPORA") or Path(__file__).parent / "data")
DOCUMENT_CHARS = 20_000

# A package, and a pattern for the paths to take from it.
SOURCES = {
    "prose": [
        ("linux-doc-6.1", r"/Documentation/(?!translations).*\.rst\.gz$"),
        ("python3.11-doc", r"/_sources/.*\.txt$"),
        ("dict-gcide", r"\.dict\.dz$"),
    ],
    "code": [("golang-1.19-src", r"(?<!_test)\.go$"), ("libpython3.11-stdlib", r"\.py$")],
    "multilingual": [
        ("debian-handbook", r"/html/(?!en-US).*\.html$"),
        ("manpages-ja", r"/man/.*\.gz$"),
        ("manpages-zh", r"/man/zh_CN/.*\.gz$"),
        ("manpages-ru", r"/man/.*\.gz$"),
        ("fortunes-zh", r"/fortunes/[a-z0-9]+$"),
    ],
    # Never used while tuning.
    "unseen": [
        ("perl-doc", r"\.pod$"),
        ("postgresql-doc-15", r"\.html$"),
        ("libstdc++-12-dev", r"/include/c\+\+/"),
        ("fortunes-de", r"/fortunes/de/[a-z]+$"),
        ("fortunes-pl", r"/fortunes/pl/[a-z-]+$"),
        ("manpages-uk", r"/man/.*\.gz$"),
        ("dict-wn", r"\.dict\.dz$"),
    ],
    "large": [("linux-source-6.1", r"\.tar\.xz$")],
}
NAMES = ["prose", "code", "multilingual", "unseen"]


def path(name: str) -> Path:
    """A JSONL file of shuffled documents, built on first use."""
    target = FOLDER / f"{name}.jsonl"
    if not target.exists():
        texts = [text for package, wanted in SOURCES[name] for text in _documents(package, wanted)]
        random.Random(0).shuffle(texts)
        FOLDER.mkdir(parents=True, exist_ok=True)
        partial = target.with_suffix(".partial")
        with partial.open("w", encoding="utf-8") as stream:
            stream.writelines(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts)
        partial.rename(target)
    return target


@cache
def plain_path(name: str) -> Path:
    """The same text as one plain file, for peers that read nothing else."""
    target = FOLDER / f"{name}.txt"
    if not target.exists():
        with path(name).open("rb") as lines, target.open("wb") as stream:
            stream.writelines(json.loads(line)["text"].encode() for line in lines)
    return target


def documents(name: str, limit: int | None = None) -> list[str]:
    """New strings on every call, since a string remembers its UTF-8 form once a library has asked for it."""
    with path(name).open("rb") as lines:
        return [json.loads(line)["text"] for line in islice(lines, limit)]


def with_held_out(name: str) -> tuple[list[str], list[str]]:
    """Nine tenths of the documents to train on, and the other tenth to measure on."""
    texts = documents(name)
    return [text for index, text in enumerate(texts) if index % 10], texts[::10]


def _documents(package: str, wanted: str) -> Iterator[str]:
    for name, data in _files(package, wanted):
        text = data.decode(errors="ignore")
        if name.endswith(".html"):
            text = html.unescape(re.sub(r"<[^>]*>", "", text))
        yield from (text[start : start + DOCUMENT_CHARS] for start in range(0, len(text), DOCUMENT_CHARS))


def _files(package: str, wanted: str) -> Iterator[tuple[str, bytes]]:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["apt-get", "-qq", "download", package], cwd=scratch, check=True, capture_output=True)
        root = Path(scratch, "root")
        subprocess.run(["dpkg-deb", "-x", next(Path(scratch).glob("*.deb")), root], check=True)
        for file in sorted(root.rglob("*")):
            if file.is_symlink() or not file.is_file() or not re.search(wanted, str(file)):
                continue
            if file.name.endswith(".tar.xz"):
                with tarfile.open(file, "r|xz") as archive:
                    for member in archive:
                        if member.isfile() and (content := archive.extractfile(member)):
                            yield member.name, content.read()
            elif file.suffix in (".gz", ".dz"):
                yield file.stem, gzip.decompress(file.read_bytes())
            else:
                yield file.name, file.read_bytes()
