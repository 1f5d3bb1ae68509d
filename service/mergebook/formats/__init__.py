"""Vocabulary files: bytes to tables and back, with the same ids or not at all."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from msgspec.structs import replace

from mergebook import tokenizer_files
from mergebook.errors import Invalid
from mergebook.formats import mergebook, minbpe, sentencepiece, sentencepiece_writer, tiktoken
from mergebook.formats.huggingface import processor, reader, writer
from mergebook.formats.huggingface.repository import hub_files, tokenizer_config
from mergebook.formats.huggingface.writer import token_names
from mergebook.formats.parsing import damaged, text_of
from mergebook.kernels.arrays import Longs
from mergebook.tokenizer.configuration import Configuration
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.prepare.preparer import Preparer
from mergebook.tokenizer.split.patterns import PatternName
from mergebook.tokenizer.split.splitter import Splitter

__all__ = [
    "ExportFormat",
    "Exported",
    "ImportFormat",
    "Imported",
    "hub_files",
    "read",
    "read_files",
    "token_names",
    "tokenizer_config",
    "write",
]

ExportFormat = Literal["mergebook", "tiktoken", "huggingface", "sentencepiece", "minbpe"]
ImportFormat = Literal[ExportFormat]

_TEXT, _JSON = "text/plain; charset=utf-8", "application/json"


@dataclass(frozen=True, eq=False, kw_only=True)
class Imported(Definition):
    format: str
    merge_counts: Longs | None = None


class Exported(NamedTuple):
    data: bytes
    filename: str
    media_type: str


def read_files(
    files: Mapping[str, bytes],
    format: str | None = None,
    *,
    pattern: PatternName | None = None,
    regex: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> Imported:
    """Read a repository's files, which are known by their names, or one file of any name."""
    name = next(iter(files)) if len(files) == 1 else tokenizer_files.vocabulary_names(files)[0]
    return read(files[name], format, pattern=pattern, regex=regex, special_tokens=special_tokens)


def read(
    data: bytes,
    format: str | None,
    *,
    pattern: PatternName | None = None,
    regex: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> Imported:
    """Without a `format`, the content decides. The keyword arguments complete a rank file."""
    format = format or _recognize(data)
    if format not in get_args(ImportFormat):
        raise Invalid(f"`format` must be one of {', '.join(get_args(ImportFormat))}.")
    if format != "tiktoken" and (pattern or regex or special_tokens):
        raise Invalid(f"A {format} file is complete; `pattern`, `regex` and `special_tokens` are for rank files only.")
    merge_counts, configuration = None, Configuration()
    if format == "sentencepiece":
        definition = sentencepiece.read(data)
        table, configuration = definition.table, definition.configuration
    elif format == "tiktoken":
        table = tiktoken.read(text_of(data), pattern, regex, special_tokens)
    elif format == "huggingface":
        file = reader.parse(text_of(data))
        table, configuration = reader.read(file), processor.read_configuration(file.post_processor)
        configuration = replace(configuration, empty_id=file.model.vocab.get(""))
    elif format == "minbpe":
        table = minbpe.read(text_of(data))
    else:
        definition, merge_counts = mergebook.read(text_of(data))
        table, configuration = definition.table, definition.configuration
    # These raise now what would otherwise make a stored model unusable.
    Splitter(table.pipeline.splits)
    Preparer(table.pipeline)
    return Imported(table, configuration, format=format, merge_counts=merge_counts)


def write(definition: Definition, format: str, merge_counts: Longs | None = None) -> Exported:
    table = definition.table
    if format == "mergebook":
        return Exported(mergebook.write(definition, merge_counts), "tokenizer.mergebook.json", _JSON)
    if format == "tiktoken":
        return Exported(tiktoken.write(table), "tokenizer.tiktoken", _TEXT)
    if format == "huggingface":
        return Exported(writer.write(definition), "tokenizer.json", _JSON)
    if format == "sentencepiece":
        return Exported(sentencepiece_writer.write(definition), "tokenizer.model", "application/octet-stream")
    if format == "minbpe":
        return Exported(minbpe.write(table), "tokenizer.model", _TEXT)
    raise Invalid(f"`format` must be one of {', '.join(get_args(ExportFormat))}.")


def _recognize(data: bytes) -> ImportFormat:
    if sentencepiece.recognizes(data):
        return "sentencepiece"
    text = text_of(data).lstrip()
    if text.startswith("{"):
        return "mergebook" if mergebook.recognizes(text) else "huggingface"
    if text.startswith("minbpe "):
        return "minbpe"
    if text.startswith("version https://git-lfs"):
        raise damaged("The file is a Git LFS pointer, not the vocabulary. Run `git lfs pull`.")
    return "tiktoken"
