"""The stage before splitting: added tokens are cut out, the rest is normalized and given its prefix space."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from mergebook.errors import Invalid
from mergebook.kernels.layout import PLAIN
from mergebook.tokenizer.joined import Joined
from mergebook.tokenizer.pipeline import (
    MAX_ADDED_BYTES,
    MAX_ADDED_TOKEN_BYTES,
    AddedToken,
    Pipeline,
    Special,
)
from mergebook.tokenizer.prepare.added import AddedTokens
from mergebook.tokenizer.prepare.edits import Alignment, Edits
from mergebook.tokenizer.prepare.normalize import normalizer_edits, prefix_space_edits
from mergebook.tokenizer.segments import Segments, plain_segments
from mergebook.tokenizer.steps import Normalizer

# Shared by all requests for one text. Nothing writes to the arrays of a Segments.
_ONE_PLAIN, _ONE_DOCUMENT = np.array([PLAIN], np.int32), np.array([1], np.int32)


class Preparer:
    """Safe to share between threads."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.rewrites = pipeline.rewrites
        # Whether it leaves a text as it is, as long as special tokens count as text.
        self.is_idle = not self.rewrites and all(token.special for token in pipeline.added_tokens)
        self._pipeline = pipeline
        self._verbatim = AddedTokens({t.text.encode(): t for t in pipeline.added_tokens if not t.normalized})
        self._normalized = AddedTokens(normalized_spellings(pipeline))
        self._special = {token.id: token.text for token in pipeline.added_tokens if token.special}

    def prepare(self, texts: Sequence[bytes], special: Special) -> Segments:
        """Each text must be valid UTF-8."""
        return self.prepare_aligned(texts, special)[0]

    def prepare_aligned(self, texts: Sequence[bytes], special: Special) -> tuple[Segments, Alignment | None]:
        """The alignment leads back to the joined texts. It is None where the segments hold just those."""
        pipeline = self._pipeline
        segments = self._verbatim.cut(_documents(texts), special)
        segments, rounds = _normalize(segments, pipeline.normalizers)
        segments = self._normalized.cut(segments, special)
        if special == "reject":
            self._reject_special(texts, segments, Alignment(rounds))
        if pipeline.prefix_space != "never":
            rounds.append(prefix_space_edits(segments, only_first=pipeline.prefix_space == "first"))
            segments = rounds[-1].apply(segments)
        return segments, Alignment(rounds) if rounds else None

    def _reject_special(self, texts: Sequence[bytes], segments: Segments, alignment: Alignment) -> None:
        for segment in np.flatnonzero(segments.added_ids != PLAIN).tolist():
            if spelling := self._special.get(int(segments.added_ids[segment])):
                document = int(segments.document_ends.searchsorted(segment, "right"))
                start = alignment.starts(np.append(np.int32(0), segments.ends))[segment]
                position = len(texts[document][: start - sum(map(len, texts[:document]))].decode())
                where = f"texts[{document}]" if len(texts) > 1 else "The text"
                raise Invalid(
                    f"{where} has the special token {spelling!r} at character {position}. "
                    'Remove it, or set `special` to "text" or "parse".',
                    "special_token",
                )


def normalized_spellings(pipeline: Pipeline) -> dict[bytes, AddedToken]:
    """What the added tokens that are looked for after normalization look like by then."""
    tokens = [token for token in pipeline.added_tokens if token.normalized]
    steps = [step for step in pipeline.normalizers if step not in ("dummy_prefix", "collapse_spaces", "trim_end")]
    segments, _ = _normalize(_documents([token.text.encode() for token in tokens]), steps)
    spellings: dict[bytes, AddedToken] = {}
    for token, (start, end) in zip(tokens, pairwise([0, *segments.ends.tolist()]), strict=True):
        if end - start > MAX_ADDED_TOKEN_BYTES or end > MAX_ADDED_BYTES:
            raise Invalid(f"Once normalized, the added token {token.id} is over the size limits.", "invalid_model")
        other = spellings.setdefault(segments.text[start:end], token)
        if other is not token:
            raise Invalid(f"The added tokens {other.id} and {token.id} are the same once normalized.", "invalid_model")
    return spellings


def _documents(texts: Sequence[bytes]) -> Segments:
    if len(texts) == 1:
        return Segments(texts[0], np.array([len(texts[0])], np.int32), _ONE_PLAIN, _ONE_DOCUMENT)
    joined = Joined.of(texts)
    return plain_segments(joined.text, joined.ends)


def _normalize(segments: Segments, normalizers: Iterable[Normalizer]) -> tuple[Segments, list[Edits]]:
    rounds = []
    for normalizer in normalizers:
        edits = normalizer_edits(normalizer, segments)
        if len(edits.starts):
            rounds.append(edits)
            segments = edits.apply(segments)
    return segments, rounds
