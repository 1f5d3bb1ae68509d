"""Encodes one long text a stretch at a time, since preparing copies text and offsets note each change.

A stretch ends at a gap if the model parts at those. Most others can be shown to part between two words: "of| the".
Each stretch is encoded with the byte before it, whose tokens are then left out, so no step takes it for a text's start.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from string import ascii_lowercase

import numpy as np
import regex

from mergebook.cancellation import reserve
from mergebook.errors import Invalid, TooLarge
from mergebook.kernels.arrays import Ints, as_array
from mergebook.kernels.prepare.gaps import next_gap
from mergebook.tokenizer.batch import Batch, Joiner
from mergebook.tokenizer.pipeline import Matching, Pipeline
from mergebook.tokenizer.prepare.draft import MAX_TEXT_BYTES, MEMORY_PER_BYTE
from mergebook.tokenizer.prepare.preparer import MAX_INPUT_BYTES, Preparer, normalized_spellings
from mergebook.tokenizer.split.syntax import Node, Unsupported, parse
from mergebook.tokenizer.steps import METASPACE, Normalizer, Precompiled, Replace, Split, WordStep
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import BPE

STRETCH_BYTES = 1 << 20
_SPACES = " " + METASPACE
_ACROSS_A_CUT = regex.compile(f"[a-z](?: |{METASPACE})".encode())

Encode = Callable[[Sequence[bytes]], tuple[Batch, Ints | None]]


class NeedsWholeText(Exception):
    """Raised for a stretch that bears on the ones after it."""


class Stretches:
    def __init__(self, table: Table, parts_at_gaps: tuple[Matching, ...]) -> None:
        self._table, self._parts_at_gaps = table, parts_at_gaps

    @cached_property
    def parts_between_words(self) -> bool:
        """False too where there is no need, since nothing is copied."""
        pipeline = self._table.pipeline
        return bool(pipeline.rewrites or pipeline.word_steps) and _parts_between_words(self._table)

    def encode(self, texts: Sequence[bytes], special: Matching, encode: Encode) -> tuple[Batch, Ints] | None:
        """Joins the ids that `encode` gives for each stretch, and any spans. None if the texts must go whole.

        So must one that is to be refused, since the error names a place in the whole.
        """
        if len(texts) != 1 or not 2 * STRETCH_BYTES < len(text := texts[0]) <= MAX_INPUT_BYTES:
            return None
        at_gaps = special in self._parts_at_gaps
        if not (at_gaps or self.parts_between_words):
            return None
        try:
            return encode_in_stretches(text, encode, at_gaps)
        except (Invalid, NeedsWholeText):
            return None


def encode_in_stretches(text: bytes, encode: Encode, at_gaps: bool = True) -> tuple[Batch, Ints]:
    ids, all_spans, start = Joiner(), Joiner(), 0
    while start < len(text):
        lead, end = max(start - 1, 0), next_gap(as_array(text), start + STRETCH_BYTES, not at_gaps)
        left_out = len(encode([text[lead:start]])[0].ids)
        batch, spans = encode([text[lead:end]])
        ids.add(batch.ids[left_out:])
        if spans is not None:
            all_spans.add(spans[left_out:] + np.int32(lead))
        if ids.size > max(MAX_TEXT_BYTES, len(text)):
            raise TooLarge(f"Once normalized, the text is over {MAX_TEXT_BYTES} bytes. Send it in parts.")
        if ids.size > end:  # Only a normalizer that lengthens text gives so many.
            reserve(MEMORY_PER_BYTE * ids.size)
        start = end
    return Batch.of_one(ids.result()), all_spans.result().reshape(-1, 2)


def _parts_between_words(table: Table) -> bool:
    """Whether nothing reaches from a small ASCII letter into the next space, until a split or the model cuts there."""
    pipeline = table.pipeline
    spellings = [token.text.encode() for token in pipeline.added_tokens] + [*normalized_spellings(pipeline)]
    if any(_ACROSS_A_CUT.search(spelling + b" ") for spelling in spellings):
        return False
    spaces = " "  # What the space may be by now.
    for step in (*pipeline.normalizers, *map(Split, pipeline.splits), *pipeline.word_steps):
        if isinstance(step, Split) and _cuts_after_words(step, spaces):
            return True
        if not _leaves_words(step):
            return False
        if isinstance(step, Replace) and step.content == METASPACE:
            spaces = _SPACES
    return _no_token_lies_across(table, spaces)


def _no_token_lies_across(table: Table, spaces: str) -> bool:
    pipeline = table.pipeline
    if not isinstance(table.kind, BPE) or pipeline.marks_words or pipeline.whole_pieces:
        return False
    if pipeline.symbols == "bytes" and METASPACE in spaces:  # A token could end inside that character.
        return False
    # An unknown token could cover a letter that is no token, or wait past one that falls back to its byte.
    fallbacks = {*table.byte_ids.tolist()} if pipeline.symbols == "characters" else set()
    tokens = {token for id_, token in table.tokens().items() if id_ not in fallbacks}
    return tokens.issuperset(map(str.encode, ascii_lowercase)) and not _ACROSS_A_CUT.search(b"\0".join(tokens))


def _leaves_words(step: Normalizer | WordStep) -> bool:
    """Whether the step leaves such letters alone, and a space between them a space."""
    match step:
        case Precompiled(library=library):
            probe = f"{ascii_lowercase} a{METASPACE}a"
            result = Preparer(Pipeline(normalizers=(step,))).prepare([probe.encode()], "ignore").text.decode()
            # SentencePiece's own way takes rules of any length.
            return library == "tokenizers" and result in (probe, probe.replace(METASPACE, " "))
        case Replace(pattern) | Split(pattern):
            nodes = _nodes(pattern)
            if nodes is None or any(_read(node, ascii_lowercase) for node in nodes):
                return False
            if isinstance(step, Split):
                return step.behavior != "removed" and not step.on_bytes
            return step.content in (*_SPACES,) or not regex.search(pattern, f"a a{METASPACE}a")
        case _:
            return True


def _cuts_after_words(split: Split, spaces: str) -> bool:
    """Whether each such letter is part of a match, which cannot go on into a space or look at one."""
    nodes = _nodes(split.pattern)
    if nodes is None or split.on_bytes or split.behavior not in ("isolated", "removed"):
        return False
    after_letters = [target for node in nodes if _read(node, ascii_lowercase) for target in node.targets]
    matches_all = all(regex.fullmatch(split.pattern, letter) for letter in ascii_lowercase)
    return matches_all and not _reads_next(nodes, after_letters, spaces)


def _reads_next(nodes: list[Node], waiting: list[int], characters: str) -> bool:
    """Whether one of the characters can be read first from any of these nodes."""
    seen = set(waiting)
    while waiting:
        node = nodes[waiting.pop()]
        if _read(node, characters):
            return True
        if node.kind != "char":
            waiting += {*node.targets} - seen
            seen.update(node.targets)
    return False


def _nodes(pattern: str) -> list[Node] | None:
    """None for a pattern that can look behind, and the like."""
    try:
        return parse(pattern).nodes
    except (Unsupported, RecursionError):
        return None


def _read(node: Node, characters: str) -> bool:
    atom, flags = node.atom
    return node.kind == "char" and bool(regex.search(f"(?{flags}:{atom})", characters))
