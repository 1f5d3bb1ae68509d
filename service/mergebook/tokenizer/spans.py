"""Token offsets: half-open spans into the text as it was sent."""

from collections.abc import Sequence

import numpy as np

from mergebook.kernels.arrays import Ints, as_array, ends_of
from mergebook.kernels.finish.offsets import count_characters
from mergebook.tokenizer import trimming
from mergebook.tokenizer.batch import Batch, Joiner
from mergebook.tokenizer.core import TokenizerCore, by_document
from mergebook.tokenizer.gaps import encode_in_stretches
from mergebook.tokenizer.options import Unit
from mergebook.tokenizer.pipeline import Matching
from mergebook.tokenizer.prepare.draft import Alignment
from mergebook.tokenizer.texts import Text, groups, on_group

_SPANS_AT_ONCE = 1 << 20


def encode_with_offsets(
    tokenizer: TokenizerCore, texts: Sequence[Text], unit: Unit, special: Matching = "text", add_template: bool = False
) -> tuple[Batch, Ints]:
    """The ids, and a (start, end) row for each. A template's tokens span (0, 0)."""
    all_spans = Joiner()

    def encode(documents: list[bytes]) -> Batch:
        batch, spans = _encode_group(tokenizer, documents, unit, special, add_template)
        all_spans.add(spans)
        return batch

    batch = Batch.joined(on_group(encode, texts, group) for group in groups(texts))
    return batch, all_spans.result().reshape(-1, 2)


def _encode_group(
    tokenizer: TokenizerCore, documents: list[bytes], unit: Unit, special: Matching, add_template: bool
) -> tuple[Batch, Ints]:
    batch, spans = encode_with_byte_spans(tokenizer, documents, special)
    rule = tokenizer.definition.configuration.offset_rule
    if rule != "whole":
        spaces = trimming.spaces_at_ends(tokenizer.table, batch.ids, b"".join(documents), spans, unit == "bytes")
    if len(documents) > 1:
        ends = ends_of(documents)
        # Each document's own span goes through the same conversion, to give its start in the unit.
        spans = np.concatenate([spans, np.column_stack([np.append(np.int32(0), ends[:-1]), ends])])
    if unit != "bytes" and not all(map(bytes.isascii, documents)):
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


def encode_with_byte_spans(tokenizer: TokenizerCore, documents: list[bytes], special: Matching) -> tuple[Batch, Ints]:
    """The spans count from the start of the joined documents."""
    if tokenizer.goes_in_stretches(documents, special):
        return encode_in_stretches(documents[0], lambda text: _whole_with_byte_spans(tokenizer, [text], special))
    return _whole_with_byte_spans(tokenizer, documents, special)


def _whole_with_byte_spans(tokenizer: TokenizerCore, documents: list[bytes], special: Matching) -> tuple[Batch, Ints]:
    segments, alignment = tokenizer.preparer.prepare_aligned(documents, special)
    batch, spans = tokenizer.encode_segments_with_spans(segments)
    if alignment is not None and tokenizer.table.pipeline.offsets_as == "sentencepiece":
        _tile(spans, batch, alignment)
    elif alignment is not None:
        for first in range(0, len(spans), _SPANS_AT_ONCE):
            starts, ends = spans[first : first + _SPANS_AT_ONCE].T
            starts[:] = alignment.starts(starts)
            ends[:] = np.maximum(alignment.ends(ends), starts)  # An inserted space spans nothing.
    return by_document(batch, segments), spans


def token_starts(tokenizer: TokenizerCore, text: bytes, special: Matching) -> Ints:
    """In bytes."""
    segments, alignment = tokenizer.preparer.prepare_aligned([text], special)
    starts = tokenizer.spans_of(segments)[:, 0]
    return starts.copy() if alignment is None else alignment.starts(starts)


def _tile(spans: Ints, by_segment: Batch, alignment: Alignment) -> None:
    """In SentencePiece, a token ends where the next one starts."""
    lasts = by_segment.ends[by_segment.counts() > 0] - 1
    last_ends = alignment.ends(spans[lasts, 1])
    spans[:, 0] = alignment.starts(spans[:, 0])
    spans[:-1, 1] = spans[1:, 0]
    spans[lasts, 1] = np.maximum(last_ends, spans[lasts, 0])
