"""Token offsets: half-open spans into the text as it was sent."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mergebook.kernels.arrays import Ints, as_array
from mergebook.kernels.finish.offsets import count_characters
from mergebook.tokenizer import trimming
from mergebook.tokenizer.batch import Batch, Joiner
from mergebook.tokenizer.core import TokenizerCore, by_document
from mergebook.tokenizer.joined import Joined
from mergebook.tokenizer.offset_rules import lead_spans_back, overlap_stripping_tokens
from mergebook.tokenizer.options import Unit
from mergebook.tokenizer.pipeline import Matching
from mergebook.tokenizer.stretches import NeedsWholeText
from mergebook.tokenizer.texts import Text, groups, on_group


def encode_with_offsets(
    tokenizer: TokenizerCore, texts: Sequence[Text], unit: Unit, special: Matching = "text", add_template: bool = False
) -> tuple[Batch, Ints]:
    """The ids, and a (start, end) row for each. A template's tokens span (0, 0)."""
    all_spans = Joiner()

    def encode(documents: Sequence[bytes]) -> Batch:
        batch, spans = _encode_group(tokenizer, documents, unit, special, add_template)
        all_spans.add(spans)
        return batch

    batch = Batch.joined(on_group(encode, texts, group) for group in groups(texts))
    return batch, all_spans.result().reshape(-1, 2)


def _encode_group(
    tokenizer: TokenizerCore, documents: Sequence[bytes], unit: Unit, special: Matching, add_template: bool
) -> tuple[Batch, Ints]:
    batch, spans = encode_with_byte_spans(tokenizer, documents, special)
    rule = tokenizer.definition.configuration.offset_rule
    if rule != "whole":
        spaces = trimming.spaces_at_ends(tokenizer.table, batch.ids, b"".join(documents), spans, unit == "bytes")
    if len(documents) > 1:
        ends = Joined.of(documents).ends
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


def encode_with_byte_spans(
    tokenizer: TokenizerCore, documents: Sequence[bytes], special: Matching
) -> tuple[Batch, Ints]:
    """The spans count from the start of the joined documents."""
    pipeline = tokenizer.table.pipeline

    def encode(texts: Sequence[bytes], is_stretch: bool = False) -> tuple[Batch, Ints]:
        draft = tokenizer.preparer.prepare_for_offsets(texts, special)
        if is_stretch and draft.lags:
            raise NeedsWholeText
        batch, spans = tokenizer.encode_segments_with_spans(draft.segments)
        lead_spans_back(tokenizer, draft, batch, spans)
        if pipeline.offsets_as == "tokenizers" and len(draft.segments.ends) > len(texts):
            overlap_stripping_tokens(pipeline, draft, texts, batch, spans)
        return by_document(batch, draft.segments), spans

    return tokenizer.stretches.encode(documents, special, partial(encode, is_stretch=True)) or encode(documents)


def token_starts(tokenizer: TokenizerCore, text: bytes, special: Matching) -> Ints:
    """In bytes."""
    segments, alignment = tokenizer.preparer.prepare_aligned([text], special)
    starts = tokenizer.spans_of(segments)[:, 0]
    return starts.copy() if alignment is None else alignment.starts(starts)
