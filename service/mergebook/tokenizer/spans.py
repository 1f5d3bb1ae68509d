"""Token offsets: half-open spans into the text as it was sent."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mergebook.kernels.arrays import Ints, as_array, ends_of
from mergebook.kernels.finish.offsets import count_characters
from mergebook.tokenizer import trimming
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.core import TokenizerCore, by_document, utf8
from mergebook.tokenizer.pipeline import Special

Unit = Literal["bytes", "chars", "utf16"]


def encode_with_offsets(
    tokenizer: TokenizerCore, texts: Sequence[str], unit: Unit, special: Special = "text", add_template: bool = False
) -> tuple[Batch, Ints]:
    """The ids, and a (start, end) row for each. A template's tokens span (0, 0)."""
    documents = utf8(texts)
    batch, spans = encode_with_byte_spans(tokenizer, documents, special)
    rule = tokenizer.definition.configuration.offset_rule
    if rule != "whole":
        spaces = trimming.spaces_at_ends(tokenizer.table, batch.ids, b"".join(documents), spans, unit == "bytes")
    if len(documents) > 1:
        ends = ends_of(documents)
        # Each document's own span goes through the same conversion, to give its start in the unit.
        spans = np.concatenate([spans, np.column_stack([np.append(np.int32(0), ends[:-1]), ends])])
    if unit != "bytes" and not all(map(str.isascii, texts)):
        count_characters(as_array(b"".join(documents)), spans, 2 if unit == "utf16" else 1)
    if len(documents) > 1:
        spans = spans[: len(batch.ids)] - spans[len(batch.ids) :, :1].repeat(batch.counts(), axis=0)
    if rule != "whole":
        trimming.trim(spans, spaces, batch, rule)
    if not add_template:
        return batch, spans
    pipeline = tokenizer.table.pipeline
    places = batch.frame_places(len(pipeline.bos_ids), len(pipeline.eos_ids))
    return tokenizer.with_template(batch), np.insert(spans, places, 0, axis=0)


def encode_with_byte_spans(tokenizer: TokenizerCore, documents: list[bytes], special: Special) -> tuple[Batch, Ints]:
    """The spans count from the start of the joined documents."""
    segments, alignment = tokenizer.preparer.prepare_aligned(documents, special)
    batch, spans = tokenizer.encode_segments_with_spans(segments)
    if alignment is not None:
        spans[:, 0] = alignment.starts(spans[:, 0])
        spans[:, 1] = np.maximum(alignment.ends(spans[:, 1]), spans[:, 0])  # An inserted space spans nothing.
    return by_document(batch, segments), spans
