"""From the files that someone sends to a definition."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from msgspec.structs import replace

from mergebook import tokenizer_files
from mergebook.cancellation import reserve
from mergebook.errors import Invalid
from mergebook.formats import mergebook, minbpe, recognition, sentencepiece, tekken, tiktoken
from mergebook.formats.huggingface import config, configured, plain_files, processor, reader, schema
from mergebook.formats.parsing import damaged, text_of
from mergebook.kernels.arrays import Longs
from mergebook.tokenizer.chat.template import check_templates
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.prepare.preparer import Preparer
from mergebook.tokenizer.split.patterns import PatternName
from mergebook.tokenizer.split.splitter import Splitter

ImportFormat = Literal["mergebook", "tiktoken", "huggingface", "minbpe", "sentencepiece", "tekken"]

# The vocabularies that are known by name alone, each with the file that it needs.
_PARTNERS = {"vocab.json": "merges.txt", "vocab.txt": "tokenizer_config.json"}
_MEMORY_PER_BYTE = 30  # Each token and merge becomes Python objects while it is read.


@dataclass(frozen=True, eq=False, kw_only=True)
class Imported(Definition):
    format: str  # An ImportFormat, "vocab.json" or "vocab.txt".
    merge_counts: Longs | None = None


def read(data: bytes, format: str | None, **options: Any) -> Imported:
    """`read_files` for one file that has no name."""
    return read_files({"": data}, format, **options)


def read_files(
    files: Mapping[str, bytes],
    format: str | None = None,
    *,
    pattern: PatternName | None = None,
    regex: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> Imported:
    """Read a repository's files, which are known by their names, or one file of any name.

    Without a `format`, the vocabulary's content decides. The keyword arguments complete a rank file.
    """
    if format not in (None, *get_args(ImportFormat)):
        raise Invalid(f"`format` must be one of {', '.join(get_args(ImportFormat))}.")
    name, files = _vocabulary_and_files(files)
    data = files[name]
    reserve(_MEMORY_PER_BYTE * len(data))
    stated = config.read(files)
    is_plain = _PARTNERS.get(name) in files
    format = name if is_plain else format or recognition.format_of(data)
    if format != "tiktoken" and (pattern or regex or special_tokens):
        raise Invalid(f"A {format} file is complete; `pattern`, `regex` and `special_tokens` are for rank files only.")
    merge_counts = None
    try:
        if is_plain:
            as_file = plain_files.word_piece if name == "vocab.txt" else plain_files.byte_level_bpe
            definition = _read_tokenizer_json(as_file(files, stated), stated)
        elif format == "huggingface":
            definition = _read_tokenizer_json(reader.parse(text_of(data)), stated)
        elif format == "mergebook":
            definition, merge_counts = mergebook.read(text_of(data))
        elif format == "sentencepiece":
            configured.require_own_ids(stated)
            definition = sentencepiece.read(data)
        elif format == "tekken":
            definition = tekken.read(text_of(data))
        elif format == "minbpe":
            definition = Definition(minbpe.read(text_of(data)))
        else:
            definition = tiktoken.read(text_of(data), pattern, regex, special_tokens)
    except Invalid:
        if not is_plain and (what := recognition.other_file(name, data)):
            raise damaged(f"The file is {what}") from None
        raise
    if len(files) > 1:
        definition = configured.apply(definition, stated, is_complete=format == "huggingface")
    require_usable(definition)
    return Imported(definition.table, definition.configuration, format=format, merge_counts=merge_counts)


def require_usable(definition: Definition) -> None:
    """Builds what could fail later, so that no stored model turns out to be unusable."""
    Splitter(definition.table.pipeline.splits)
    Preparer(definition.table.pipeline)
    check_templates(definition.configuration.chat_templates)


def _vocabulary_and_files(files: Mapping[str, bytes]) -> tuple[str, Mapping[str, bytes]]:
    """The name of the file to read, and the files that count."""
    if len(files) == 1:
        return next(iter(files)), files
    companions = tokenizer_files.companion_names(files)
    names = [name for name in files if name not in companions]
    if len(names) != 1:  # Then only the names can tell.
        names = tokenizer_files.vocabulary_names(names)
    return names[0], {name: files[name] for name in (*names, *companions)}


def _read_tokenizer_json(file: schema.File, stated: config.Config) -> Definition:
    table = reader.read(file)
    if (tokens := configured.added_tokens(table, stated)) != table.pipeline.added_tokens:
        # What an added token means depends on the file's other steps, so it is read as if it had been there.
        file.added_tokens = [*map(schema.Added.of, tokens)]
        table = reader.read(file)
    empty_id = file.model.vocab.get("")
    return Definition(table, replace(processor.read_configuration(file.post_processor), empty_id=empty_id))
