"""What a file's name or media type says that it holds."""

import re
from pathlib import PurePath
from typing import Literal, get_args

Format = Literal["text", "jsonl", "csv", "tsv", "unquoted-tsv", "parquet", "tar", "tally"]
FORMATS: tuple[Format, ...] = get_args(Format)

# Each format's own media type. Clients label any file text/plain, so insisting on text takes another type.
MEDIA_TYPES: dict[Format, str] = {
    "text": "application/vnd.mergebook.text",
    "jsonl": "application/x-ndjson",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "unquoted-tsv": "application/vnd.mergebook.unquoted-tsv",
    "parquet": "application/vnd.apache.parquet",
    "tar": "application/x-tar",
    "tally": "application/vnd.mergebook.tally",
}
TYPE_SYNONYMS = dict.fromkeys(
    [f"application/{name}" for name in ("jsonl", "jsonlines", "json-lines", "ndjson", "x-jsonl", "x-jsonlines")],
    MEDIA_TYPES["jsonl"],
)

_FORMAT_OF_TYPE = {media_type: format for format, media_type in MEDIA_TYPES.items()}
_FORMAT_OF_TYPE["application/json"] = "jsonl"
_FORMAT_OF_SUFFIX: dict[str, Format] = {f".{name}": name for name in FORMATS if name != "text"}
_FORMAT_OF_SUFFIX[".json"] = "jsonl"  # C4's lines have this name. One reader takes both them and an array.
_JSONL_SUFFIXES = {".jsonl", ".jsonlines", ".ndjson", ".ldjson"}
_COMPRESSION_OF_SUFFIX = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd", ".xz": "xz", ".bz2": "bzip2"}
_SHORT_SUFFIXES = {".tgz": ".tar.gz", ".tzst": ".tar.zst", ".txz": ".tar.xz", ".tbz": ".tar.bz2", ".tbz2": ".tar.bz2"}
# What rotation and sharding put after a suffix, as in a.csv.1 and a.json-00001-of-00008.
_NUMBERING = re.compile(r"[._-](?:part|of)?[0-9]*(?![a-z0-9])")
# Spark and Hadoop mark their progress with such files, and macOS adds the last to archives.
BOOKKEEPING = re.compile(r"_SUCCESS|_(?:committed|started)_\w+|_(?:common_)?metadata|_temporary|_delta_log|__MACOSX")
# Entries of a folder or an archive that are no part of a corpus.
# The web page applies this too, so it keeps to what JavaScript's patterns share with Python's.
LEFT_OUT = re.compile(rf"\.(?!\.?$)[\s\S]*|{BOOKKEEPING.pattern}")


def format_of(name: str) -> Format:
    suffixes = [suffix for suffix in _suffixes(name) if suffix not in _COMPRESSION_OF_SUFFIX]
    if suffixes and suffixes[-1] in _FORMAT_OF_SUFFIX:
        return _FORMAT_OF_SUFFIX[suffixes[-1]]
    return "text" if _JSONL_SUFFIXES.isdisjoint(suffixes) else "jsonl"


def format_of_type(media_type: str | None) -> Format | None:
    """None for a type that says nothing, so that the name decides."""
    return _FORMAT_OF_TYPE.get(TYPE_SYNONYMS.get(media_type, media_type)) if media_type else None


def compression_of(name: str) -> str | None:
    suffixes = _suffixes(name)
    return _COMPRESSION_OF_SUFFIX.get(suffixes[-1]) if suffixes else None


def _suffixes(name: str) -> list[str]:
    _, dot, ending = PurePath(name).name.lower().partition(".")
    suffixes = re.findall(r"\.[^.]*", _NUMBERING.sub("", dot + ending))
    return [part for suffix in suffixes for part in re.findall(r"\.[^.]*", _SHORT_SUFFIXES.get(suffix, suffix))]
