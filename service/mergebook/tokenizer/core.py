"""A loaded model. Text passes four stages: prepare, split, encode the pieces, finish."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import cache, cached_property, partial
from typing import get_args

import numpy as np

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Ints, as_array
from mergebook.kernels.finish.offsets import byte_spans
from mergebook.kernels.layout import MAX_TOKEN_BYTES, MISSING, PLAIN
from mergebook.kernels.models.kind import ID_MASK, WIDENED
from mergebook.kernels.pieces.encode import BYTES_PER_TURN
from mergebook.kernels.pieces.short_text import KEEP_MARKS, NO_MATCH, Stages, count_short, encode_short
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.decoder import Decoder
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.footprint import footprint
from mergebook.tokenizer.gaps import matchings_that_part
from mergebook.tokenizer.models.bpe import BytePairModel
from mergebook.tokenizer.models.kinds import model_of
from mergebook.tokenizer.models.ranked import without_idle_merges
from mergebook.tokenizer.piece_cache import SPARE_IDS, PieceCache, Seeds
from mergebook.tokenizer.pipeline import Matching
from mergebook.tokenizer.prepare.preparer import Preparer
from mergebook.tokenizer.segments import Segments, plain_segments, starts_of
from mergebook.tokenizer.spelled_specials import SpelledSpecials
from mergebook.tokenizer.split.seams import needs_seams, seams_of
from mergebook.tokenizer.split.splitter import Splitter
from mergebook.tokenizer.steps import NormalForm
from mergebook.tokenizer.stretches import Stretches
from mergebook.tokenizer.texts import Text, groups, on_group, one_utf8
from mergebook.tokenizer.word_patterns import with_whitespace_kept

MAX_DECODED_BYTES = 1 << 30
SHORT_TEXT_BYTES = BYTES_PER_TURN // 2


class TokenizerCore:
    """Safe under threads, and after a fork."""

    def __init__(self, definition: Definition, small_cache: bool = False) -> None:
        """A small piece cache grows as text comes. Otherwise it starts at full size, with the vocabulary in it."""
        self.definition = definition
        self.table = table = definition.table
        spaced = with_whitespace_kept(table)
        pipeline = spaced or table.pipeline
        self.preparer = Preparer(pipeline)
        lean = without_idle_merges(table)
        self.model = model_of(lean, skips_whitespace=spaced is not None)
        self._seeds = Seeds(table, self.model)
        # A cut could leave a part that is taken whole, or two unknown tokens for one.
        may_cut = not self._seeds.required and not self.model.has_unknowns
        seams = seams_of(lean) if may_cut and needs_seams(table) else None
        self.splitter = Splitter(pipeline.splits, seams)
        # One call cannot finish a piece that is longer than any token.
        self._short_bytes = SHORT_TEXT_BYTES if pipeline.splits or seams else MAX_TOKEN_BYTES
        self.parts_at_gaps = matchings_that_part(table, self.preparer) if spaced else ()
        self.stretches = Stretches(table, self.parts_at_gaps)
        self._spelled = spelled = SpelledSpecials.of(table)
        self._spelling_core = spelled and cache(lambda: TokenizerCore(Definition(spelled.as_ordinary()), True))
        self.decoder = Decoder(definition)
        self._shortcut = self.preparer.shortcut() if self.splitter.scanner else None
        is_plain = isinstance(self.model, BytePairModel) and pipeline.prefix_space == "never"
        self._can_be_verbatim = is_plain and all(step in get_args(NormalForm) for step in pipeline.normalizers)
        self._stages = self._stages_of_one_call()
        self._cache = PieceCache(self.model, self._seeds, self._stages, small_cache)
        self._helpers: list[TokenizerCore] = []

    def with_own_cache(self, threads: int = 1) -> "TokenizerCore":
        """A core that shares all tables with this one, but nothing that text leaves a trace in. It is quick to make.

        Its cache stays smaller if it is for one of many `threads`.
        """
        other = copy(self)
        other._cache, other._helpers = PieceCache(self.model, self._seeds, self._stages, True, threads), []
        return other

    @property
    def nbytes(self) -> int:
        return self._shared_nbytes + self.cache_nbytes

    @property
    def cache_nbytes(self) -> int:
        """The part of `nbytes` that is this core's alone."""
        return sum(core._cache.nbytes for core in (self, *self._helpers))

    def limit_cache(self, nbytes: float) -> None:
        """A piece cache that would grow past this starts afresh instead."""
        self._cache.max_bytes = nbytes

    def take_cache_counts(self) -> tuple[int, int]:
        """The pieces that the cache knew, and those that it did not, since the last call."""
        return self._cache.take_counts()

    def encode(self, text: Text, special: Matching = "text", add_template: bool = False) -> Ints:
        data = one_utf8(text)
        shortcut = self._shortcut
        if shortcut and len(data) < self._short_bytes and (prepared := shortcut.prepare(data, special)) is not None:
            ids = self._cache.in_one_call(encode_short, prepared, shortcut.searches[special], add_template)
            if ids is not None and not (special == "parse" and self._spelled and self._spelled.occur_in_text(prepared)):
                return ids
        return self.encode_utf8([data], special, add_template).ids

    def encode_verbatim(self, text: bytes, special: Matching) -> Ints | None:
        """The ids of a short text, if they lie end to end in it and no part of it would need preparing."""
        shortcut = self._shortcut if self._can_be_verbatim and len(text) < self._short_bytes else None
        if shortcut is None or shortcut.prepare(text, special) is not text:
            return None
        return self._cache.in_one_call(encode_short, text, shortcut.searches[special] | NO_MATCH, False)

    def count_verbatim(self, joined: bytes, spans: Ints) -> Ints | None:
        """How many ids each of these parts of such a text gives alone, if one call can tell."""
        return self._cache.in_one_call(count_short, joined, spans) if len(joined) < self._short_bytes else None

    def encode_batch(self, texts: Sequence[Text], special: Matching = "text", add_template: bool = False) -> Batch:
        if len(texts) == 1:
            return Batch.of_one(self.encode(texts[0], special, add_template))
        return Batch.joined(self.encode_groups(texts, special, add_template))

    def encode_groups(
        self, texts: Sequence[Text], special: Matching = "text", add_template: bool = False, threads: int = 1
    ) -> Iterator[Batch]:
        """The rows of any number of texts, a group at a time and in order. No thread outlives the iterator."""

        def encode(core: TokenizerCore, group: slice) -> Batch:
            return on_group(partial(core.encode_utf8, special=special, add_template=add_template), texts, group)

        def encode_beside_others(group: slice) -> Batch:
            core = idle.pop()
            try:
                return encode(core, group)
            finally:
                idle.append(core)

        all_groups = list(groups(texts))
        threads = min(threads, len(all_groups))
        if threads == 1:
            yield from (encode(self, group) for group in all_groups)
            return
        # Threads that shared a cache would take turns.
        self._helpers += [self.with_own_cache(threads) for _ in range(threads - 1 - len(self._helpers))]
        idle = [*self._helpers[: threads - 1], self]
        with ThreadPoolExecutor(threads) as pool:
            yield from pool.map(encode_beside_others, all_groups)

    def encode_utf8(self, documents: Sequence[bytes], special: Matching = "text", add_template: bool = False) -> Batch:
        """All of them at once."""
        parted = self.stretches.encode(documents, special, lambda texts: (self._encode_whole(texts, special), None))
        batch = parted[0] if parted else self._encode_whole(documents, special)
        return self.with_template(batch) if add_template else batch

    def encode_segments_with_spans(self, segments: Segments) -> tuple[Batch, Ints]:
        """A row for each segment, and where each token starts and ends in their text."""
        core = self._core_for(segments)
        batch = core._with_marks(segments)
        spans = core._spans(batch, segments)
        return self._without_marks(batch, segments), spans

    def spans_of(self, segments: Segments) -> Ints:
        """The spans alone."""
        if self.model.unknown_id is None:  # A mark may mean that the text is refused.
            return self.encode_segments_with_spans(segments)[1]
        core = self._core_for(segments)
        return core._spans(core._with_marks(segments), segments)

    def encode_pieces(self, text: bytes, ends: Ints) -> Batch:
        """A row for each piece of a text that is already split."""
        segments = plain_segments(text, ends)
        return self._without_marks(self._split_and_encode(segments, Splitter(())), segments)

    def count_unknown(self, ids: Ints) -> int | None:
        """How many are the unknown token. None if the model has none."""
        unknown_id = self.table.pipeline.unknown_id
        return None if unknown_id is None else int(np.count_nonzero(ids == unknown_id))

    def with_template(self, batch: Batch) -> Batch:
        pipeline = self.table.pipeline
        return batch.framed(pipeline.bos_ids, pipeline.eos_ids) if pipeline.bos_ids or pipeline.eos_ids else batch

    def decode(self, ids: Ints, skip_special: bool = False, max_bytes: int = MAX_DECODED_BYTES) -> bytes:
        return self.decoder.decode(Batch.of_one(ids), skip_special, max_bytes)[0]

    def decode_batch(self, batch: Batch, skip_special: bool = False, max_bytes: int = MAX_DECODED_BYTES) -> list[bytes]:
        return self.decoder.decode(batch, skip_special, max_bytes)

    @cached_property
    def _shared_nbytes(self) -> int:
        return footprint(*(part for name, part in vars(self).items() if name not in ("_cache", "_helpers")))

    def _stages_of_one_call(self) -> Stages | None:
        if not (self.splitter.scanner and self._shortcut):
            return None
        pipeline, unknown_id = self.table.pipeline, self.model.unknown_id
        template = np.array(pipeline.bos_ids, np.int32), np.array(pipeline.eos_ids, np.int32)
        return Stages(
            self._shortcut.tries, self.splitter.scanner, MISSING if unknown_id is None else unknown_id, *template
        )

    def _encode_whole(self, documents: Sequence[bytes], special: Matching) -> Batch:
        segments = self.preparer.prepare(documents, special)
        batch = self._core_for(segments)._split_and_encode(segments, self.splitter)
        return by_document(self._without_marks(batch, segments), segments)

    def _core_for(self, segments: Segments) -> "TokenizerCore":
        if segments.parsed and self._spelled and self._spelling_core and self._spelled.occur_in(segments):
            return self._spelling_core().with_own_cache()
        return self

    def _with_marks(self, segments: Segments) -> Batch:
        text, ends, added_ids, *_ = segments
        is_simple = self._stages and len(ends) == 1 and added_ids[0] == PLAIN and len(text) < self._short_bytes
        ids = self._cache.in_one_call(encode_short, text, KEEP_MARKS, False) if is_simple else None
        return self._split_and_encode(segments, self.splitter) if ids is None else Batch.of_one(ids)

    def _split_and_encode(self, segments: Segments, splitter: Splitter) -> Batch:
        """A row for each segment. Text that the vocabulary cannot spell has a mark in place of an id."""
        # Of the room for the worst case, only the pages that are written take memory.
        ids, id_ends = np.empty(len(segments.text) + SPARE_IDS, np.int32), np.empty_like(segments.ends)
        count = 0
        for text, pieces, rows in splitter.slices(segments):
            count = self._cache.encode(text, pieces, segments.added_ids[rows], ids, id_ends[rows], count)
        ids.resize(count, refcheck=False)  # In place. No view of it is left.
        return Batch(ids, id_ends)

    def _spans(self, batch: Batch, segments: Segments) -> Ints:
        spans, model = np.empty((len(batch.ids), 2), np.int32), self.model
        text = as_array(segments.text)
        byte_spans(text, segments.ends, segments.added_ids, *batch, model.widths, model.skips_whitespace, spans)
        return spans

    def _without_marks(self, batch: Batch, segments: Segments) -> Batch:
        """A mark becomes the unknown token or, if the model has none, an error."""
        if not self.model.has_unknowns or batch.ids.max(initial=0) < MISSING:
            return batch
        places = np.flatnonzero(batch.ids >= MISSING)
        marks, unknown_id = batch.ids[places], self.model.unknown_id
        if unknown_id is None and marks.min() < WIDENED:
            first = int(places[(marks < WIDENED).argmax()])
            raise self._unencodable(segments, batch.row_of(first)[0], self._spans(batch, segments)[first, 0])
        batch.ids[places] = np.where(marks < WIDENED, unknown_id or 0, marks & ID_MASK)
        return batch

    def _unencodable(self, segments: Segments, segment: int, position: int) -> Invalid:
        document = segments.document_ends.searchsorted(segment, "right")
        offset = position - starts_of(segments.ends)[starts_of(segments.document_ends)[document]]
        text = "the text" if len(segments.document_ends) == 1 else f"text {document}"
        return Invalid(
            f"The model has no token for byte 0x{segments.text[position]:02X}, at position {offset} of {text}"
            f"{' as normalized' if self.preparer.rewrites else ''}. Remove that character or use another model.",
            "unencodable_byte",
        )


def by_document(by_segment: Batch, segments: Segments) -> Batch:
    if len(segments.ends) == len(segments.document_ends):
        return by_segment
    return Batch(by_segment.ids, by_segment.ends[segments.document_ends - 1])
