"""From a definition to one file."""

from typing import Literal, NamedTuple, get_args

from mergebook.cancellation import reserve
from mergebook.errors import Invalid
from mergebook.formats import mergebook, minbpe, sentencepiece_writer, tiktoken
from mergebook.formats.huggingface import writer
from mergebook.kernels.arrays import Longs
from mergebook.tokenizer.definition import Definition

ExportFormat = Literal["mergebook", "tiktoken", "huggingface", "sentencepiece", "minbpe"]

_TEXT, _JSON = "text/plain; charset=utf-8", "application/json"


class Exported(NamedTuple):
    data: bytes
    filename: str
    media_type: str


def write(definition: Definition, format: str, merge_counts: Longs | None = None) -> Exported:
    table = definition.table
    reserve(memory_to_write(table.vocab_size, table.merge_count) + 8 * len(table.token_bytes))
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


def refusals(definition: Definition) -> dict[str, str | None]:
    """For each format, why it cannot hold the model, if it cannot. Only writing tells for sure."""
    reasons: dict[str, str | None] = dict.fromkeys(get_args(ExportFormat))
    for format in reasons.keys() - {"mergebook"}:
        try:
            write(definition, format)
        except Invalid as refusal:
            reasons[format] = refusal.detail
    return reasons


def memory_to_write(vocab_size: int, merge_count: int) -> int:
    """Each token and merge becomes Python objects while it is written."""
    return 600 * (vocab_size + merge_count)
