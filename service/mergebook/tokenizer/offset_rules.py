"""Leads tokens' spans in the prepared text back to the text as it was sent, as the model's own library does."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from mergebook.kernels.arrays import Ints, as_array
from mergebook.kernels.layout import MISSING
from mergebook.kernels.prepare.output import EDIT
from mergebook.kernels.prepare.whitespace import WHITESPACE
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.prepare.draft import Alignment, Draft
from mergebook.tokenizer.segments import starts_of
from mergebook.tokenizer.steps import Precompiled
from mergebook.tokenizer.table_kinds import Unigram

_SPANS_AT_ONCE = 1 << 20
_BLANKS = re.compile(b"(?:%s)++" % b"|".join(chr(code).encode() for code in WHITESPACE))


def lead_spans_back(tokenizer: TokenizerCore, draft: Draft, by_segment: Batch, spans: Ints) -> None:
    """In place."""
    table, alignment = tokenizer.table, Alignment(draft.told)
    if table.pipeline.offsets_as == "sentencepiece":
        _tile(table.pipeline, draft, spans)
        return
    if isinstance(table.kind, Unigram) and table.byte_ids.min() < MISSING:
        _share_unknown_runs(tokenizer, draft, by_segment.ids, spans)
    for starts, ends in _blocks(spans) if any(map(len, draft.told)) else ():
        starts[:] = alignment.starts(starts)
        ends[:] = np.maximum(alignment.ends(ends), starts)  # By our own rule, an inserted space spans nothing.


def _blocks(spans: Ints) -> Iterator[Ints]:
    """The starts and the ends of so many at a time that copies of them stay small."""
    return (spans[first : first + _SPANS_AT_ONCE].T for first in range(0, len(spans), _SPANS_AT_ONCE))


def _share_unknown_runs(tokenizer: TokenizerCore, draft: Draft, ids: Ints, spans: Ints) -> None:
    """In tokenizers' Unigram, each byte token spans all the unknown characters around it in its piece."""
    starts, ends = spans.T
    is_byte = np.isin(ids, tokenizer.table.byte_ids) & (ends - starts == 1)  # Not one that the text spells by name.
    if not is_byte.any():
        return
    continues = np.append(False, is_byte[:-1]) & is_byte
    continues[continues] = ~np.isin(starts[continues], tokenizer.splitter.split(draft.segments).ends)
    firsts = np.flatnonzero(~continues)
    sizes = np.diff(firsts, append=len(ids))
    starts[:], ends[:] = starts[firsts].repeat(sizes), ends[firsts + sizes - 1].repeat(sizes)


def _tile(pipeline: Pipeline, draft: Draft, spans: Ints) -> None:
    """In SentencePiece, a token ends where the next one starts. So of a character's bytes, only the last spans it."""
    alignment, text, sent_ends = Alignment(draft.told), as_array(draft.segments.text), draft.sent.ends
    totals = np.zeros_like(sent_ends)
    for starts, _ in _blocks(spans):
        while (is_inside := text[starts] & 0xC0 == 0x80).any():
            starts -= is_inside
        starts[:] = alignment.starts(starts)
        totals += starts.searchsorted(sent_ends)

    starts, ends = spans.T
    has_tokens = totals > starts_of(totals)
    firsts, lasts, closings = starts_of(totals)[has_tokens], totals[has_tokens] - 1, sent_ends[has_tokens]
    if "collapse_spaces" in pipeline.normalizers:
        # The spaces around a text are left out, but not from a character on that the rules drop.
        drop_starts, drop_ends = _dropped_runs(pipeline, draft)
        if "dummy_prefix" in pipeline.normalizers:
            openings = starts_of(sent_ends)[has_tokens]
            drops = np.maximum(drop_starts[drop_ends.searchsorted(openings, "right")], openings)
            starts[firsts] = np.minimum(starts[firsts], drops)
        last_ends = alignment.ends(ends[lasts])
        runs = drop_starts.searchsorted(last_ends)
        closings = np.minimum(closings, np.where(drop_starts[runs] == last_ends, drop_ends[runs], last_ends))
    for (_, earlier_ends), (next_starts, _) in zip(_blocks(spans[:-1]), _blocks(spans[1:]), strict=True):
        earlier_ends[:] = next_starts
    ends[lasts] = np.maximum(closings, starts[lasts])


def _dropped_runs(pipeline: Pipeline, draft: Draft) -> tuple[Ints, Ints]:
    """Where the rules, which are the first step, drop text. A last run beyond any text gives each search a result."""
    edits = draft.rounds[0] if isinstance(pipeline.normalizers[0], Precompiled) else np.empty(0, np.int32)
    starts, ends, sizes = edits.reshape(-1, EDIT).T
    starts, ends = (np.append(edges[sizes == 0], np.int32(2**31 - 1)) for edges in (starts, ends))
    is_apart = starts[1:] != ends[:-1]
    return starts[np.append(True, is_apart)], ends[np.append(is_apart, True)]


def overlap_stripping_tokens(
    pipeline: Pipeline, draft: Draft, texts: Sequence[bytes], by_segment: Batch, spans: Ints
) -> None:
    """In tokenizers, a token spans all the whitespace that it swallows, even if the next added token starts in it."""
    segments = draft.segments
    for normalized in {token.normalized for token in pipeline.added_tokens if token.rstrip}:
        tokens = [token for token in pipeline.added_tokens if token.normalized == normalized]
        text, text_ends = b"".join(texts), draft.sent.ends[draft.sent.document_ends - 1]
        stripping = np.isin(segments.added_ids[:-1], [token.id for token in tokens if token.rstrip])
        blank = [token.id for token in tokens if ord(token.text[0]) in WHITESPACE and not token.lstrip]
        chosen = np.flatnonzero(stripping & np.isin(segments.added_ids[1:], blank))
        limits = text_ends[segments.document_ends.searchsorted(chosen, "right")]
        reach = 0  # So that a run of whitespace is read once, however many tokens lie in it.
        for index, limit in zip((by_segment.ends[chosen] - 1).tolist(), limits.tolist(), strict=True):
            if spans[index, 1] > reach and (blanks := _BLANKS.match(text, spans[index, 1], limit)):
                reach = blanks.end()
            spans[index, 1] = max(spans[index, 1], reach)
