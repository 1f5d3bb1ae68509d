"""tokenizer.json's `decoder`, which says how tokens read."""

from msgspec.structs import replace

from mergebook.formats.huggingface import schema
from mergebook.formats.parsing import unsupported
from mergebook.kernels.layout import MISSING
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.steps import MAX_INSERTED_CHARS, MAX_READING_REPLACEMENTS, METASPACE, Reading
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import BPE

_STRIP = schema.Strip(" ", 1, 0)


def read_decoder(file: schema.File, pipeline: Pipeline) -> Pipeline:
    if not file.decoder and file.model.type != "BPE":
        return replace(pipeline, reading=Reading(joins_words=True))
    reading, strips_space = Reading(), False
    for part in schema.flatten(file.decoder):
        match part:
            case schema.Metaspace(replacement):
                reading = _replacing(reading, pipeline, replacement, " ")
                if part.scheme != "never":
                    is_stored = pipeline.stores_spaces and replacement == METASPACE
                    reading = replace(reading, first_drops=" " if is_stored else replacement)
            case schema.Replace(schema.Pattern(string=str(old)), new):
                reading = _replacing(reading, pipeline, old, new)
            case schema.WordPiece(prefix, cleanup):
                reading = replace(reading, joins_words=True, continuing_prefix=prefix, cleans_up=cleanup)
            case schema.BPEDecoder(suffix):
                reading = replace(reading, word_suffix=suffix)
            case schema.Strip() | schema.Replace():
                if part != _STRIP:
                    raise unsupported(f"this {type(part).__name__} at `$.decoder`")
                strips_space = True
    return replace(pipeline, reading=reading, decode_strips_space=strips_space)


def restores_spaces(decoder: schema.Decoder | None) -> bool:
    """Whether it turns U+2581 into spaces."""
    spaces = schema.Replace(schema.Pattern(string=METASPACE), " ")
    parts = schema.flatten(decoder)
    return any(
        part == spaces or (isinstance(part, schema.Metaspace) and part.replacement == METASPACE) for part in parts
    )


def _replacing(reading: Reading, pipeline: Pipeline, old: str, new: str) -> Reading:
    if pipeline.stores_spaces and (old, new) == (METASPACE, " "):
        return reading
    if len(old) > MAX_INSERTED_CHARS or len(reading.replacements) == MAX_READING_REPLACEMENTS:
        raise unsupported("these replacements at `$.decoder`")
    return replace(reading, replacements=(*reading.replacements, (old, new)))


def write_decoder(table: Table) -> schema.Decoder | None:
    pipeline, reading = table.pipeline, table.pipeline.reading
    if reading.joins_words and reading.continuing_prefix is None:
        return None
    replacements = [(METASPACE, " ")] * pipeline.stores_spaces + list(reading.replacements)
    marker = METASPACE if reading.first_drops == " " else reading.first_drops
    parts: list[schema.Decoder] = [
        schema.Metaspace(old, "always") if old == marker else schema.Replace(schema.Pattern(string=old), new)
        for old, new in replacements
    ]
    if reading.continuing_prefix is not None:
        parts.append(schema.WordPiece(reading.continuing_prefix, reading.cleans_up))
    if reading.word_suffix:
        parts.append(schema.BPEDecoder(reading.word_suffix))
    if pipeline.symbols == "bytes":
        parts.append(schema.ByteLevel())
    elif isinstance(table.kind, BPE) or (table.byte_ids != MISSING).any():
        parts += [schema.ByteFallback(), schema.Fuse()]
    elif pipeline.decode_strips_space or not parts:
        parts.append(schema.Fuse())
    parts += [_STRIP] * pipeline.decode_strips_space
    return schema.chained(schema.Decoders, parts)
