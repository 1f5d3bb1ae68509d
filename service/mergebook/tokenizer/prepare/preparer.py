"""The stage before splitting: added tokens are cut out, the rest is normalized and given its prefix space."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mergebook.errors import Invalid, TooLarge
from mergebook.kernels.layout import PLAIN
from mergebook.tokenizer.joined import Joined
from mergebook.tokenizer.pipeline import MAX_ADDED_BYTES, MAX_ADDED_TOKEN_BYTES, AddedToken, Matching, Pipeline
from mergebook.tokenizer.prepare.added import AddedTokens
from mergebook.tokenizer.prepare.draft import Alignment, Draft
from mergebook.tokenizer.prepare.normalize import normalizing_steps, unprefixed
from mergebook.tokenizer.prepare.shortcut import Shortcut
from mergebook.tokenizer.prepare.words import Words
from mergebook.tokenizer.segments import Segments, one_segment, plain_segments, starts_of

MAX_INPUT_BYTES = 1 << 30  # Positions have 32 bits.


class Preparer:
    """Safe to share between threads. Each text must be valid UTF-8."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.rewrites = pipeline.rewrites
        self._pipeline = pipeline
        self._verbatim = AddedTokens({t.text.encode(): t for t in pipeline.added_tokens if not t.normalized})
        self._steps = normalizing_steps(pipeline.normalizers)
        self._normalized = AddedTokens(normalized_spellings(pipeline))
        self._words = Words(pipeline.word_steps)
        self._special = {token.id: token.text for token in pipeline.added_tokens if token.special}

    def shortcut(self) -> Shortcut | None:
        """A new one, if the pipeline can have one."""
        added = self._verbatim, self._normalized
        return None if self._pipeline.word_steps else Shortcut(self._pipeline, self._steps, added)

    def prepare(self, texts: Sequence[bytes], special: Matching) -> Segments:
        return self._draft(_documents(texts), special, aligned=False).segments

    def prepare_aligned(self, texts: Sequence[bytes], special: Matching) -> tuple[Segments, Alignment | None]:
        """The alignment leads back to the joined texts. It is None where no position has moved."""
        draft = self._draft(_documents(texts), special, aligned=True)
        return draft.segments, Alignment(draft.rounds) if any(map(len, draft.rounds)) else None

    def prepare_for_offsets(self, texts: Sequence[bytes], special: Matching) -> Draft:
        return self._draft(_documents(texts), special, aligned=True, slips=True)

    def _draft(self, documents: Segments, special: Matching, aligned: bool, slips: bool = False) -> Draft:
        pipeline, traces = self._pipeline, self._words.needs_openings
        by_character = pipeline.offsets_as == "tokenizers"
        draft = Draft(self._verbatim.cut(documents, special), aligned or traces, by_character, slips or traces)
        for step in self._steps:
            step(draft)
        draft.segments = self._normalized.cut(draft.segments, special)
        if special == "reject":
            self._reject_special(documents, draft)
        if pipeline.prefix_space != "never":
            _add_prefix_space(draft, only_first=pipeline.prefix_space == "first")
        if pipeline.word_steps:
            self._words.cut(draft)
        if special == "parse":
            draft.segments = draft.segments._replace(parsed=True)
        return draft

    def _reject_special(self, documents: Segments, draft: Draft) -> None:
        segments = draft.segments
        for segment in np.flatnonzero(segments.added_ids != PLAIN).tolist():
            if spelling := self._special.get(int(segments.added_ids[segment])):
                if not draft.aligned:
                    self._draft(documents, "reject", aligned=True)  # Raises, with the place.
                document = int(segments.document_ends.searchsorted(segment, "right"))
                start = Alignment(draft.rounds).starts(starts_of(segments.ends))[segment]
                position = len(documents.text[starts_of(documents.ends)[document] : start].decode())
                where = f"texts[{document}]" if len(documents.ends) > 1 else "The text"
                raise Invalid(
                    f"{where} has the special token {spelling!r} at character {position}. "
                    'Remove it, or set `special` to "text" or "parse".',
                    "special_token",
                )


def normalized_spellings(pipeline: Pipeline) -> dict[bytes, AddedToken]:
    """What the added tokens that are looked for after normalization look like by then."""
    tokens = [token for token in pipeline.added_tokens if token.normalized]
    if not tokens:
        return {}
    draft = Draft(_documents([token.text.encode() for token in tokens]), aligned=False)
    sentencepiece_only = ("dummy_prefix", "collapse_spaces", "trim_end")
    for step in normalizing_steps(step for step in pipeline.normalizers if step not in sentencepiece_only):
        step(draft)
    spellings: dict[bytes, AddedToken] = {}
    for token, (start, end) in zip(tokens, pairwise([0, *draft.segments.ends.tolist()]), strict=True):
        if not 0 < end - start <= MAX_ADDED_TOKEN_BYTES or end > MAX_ADDED_BYTES:
            fault = "over the size limits" if end > start else "empty"
            raise Invalid(f"Once normalized, the added token {token.id} is {fault}.", "invalid_model")
        other = spellings.setdefault(draft.segments.text[start:end], token)
        if other is not token:
            raise Invalid(f"The added tokens {other.id} and {token.id} are the same once normalized.", "invalid_model")
    return spellings


def _documents(texts: Sequence[bytes]) -> Segments:
    if len(texts) == 1:
        if len(texts[0]) > MAX_INPUT_BYTES:
            raise TooLarge(f"A text has at most {MAX_INPUT_BYTES} bytes. Encode it in parts.")
        return one_segment(texts[0])
    joined = Joined.of(texts)
    return plain_segments(joined.text, joined.ends)


def _add_prefix_space(draft: Draft, only_first: bool) -> None:
    parts = unprefixed(draft.segments, b" ")
    if only_first:
        opens_document = np.zeros_like(parts.chosen)
        opens_document[starts_of(draft.segments.document_ends)] = True
        parts.chosen[~opens_document] = False
    draft.rewrite(parts, b" ", keeps=True)
