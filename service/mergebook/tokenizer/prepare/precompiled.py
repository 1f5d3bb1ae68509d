"""SentencePiece's precompiled normalization: a trie of byte strings, and what each becomes."""

from collections import defaultdict
from functools import cache, lru_cache, partial

import numpy as np

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Bytes, Ints, as_array
from mergebook.kernels.prepare import graphemes
from mergebook.kernels.prepare.characters import JOINS, LEADS, STOPS
from mergebook.kernels.prepare.charsmap import Charsmap, replace_graphemes, replace_longest
from mergebook.kernels.prepare.one_text import map_text
from mergebook.kernels.prepare.output import EDIT, PADDING
from mergebook.kernels.prepare.slips import slip
from mergebook.tokenizer.prepare import pinned
from mergebook.tokenizer.prepare.character_table import Replacements, character_table, codes_of
from mergebook.tokenizer.prepare.draft import Draft, QuickStep, Step, text_step
from mergebook.tokenizer.steps import Precompiled
from mergebook.tokenizer.trie import trie_of
from mergebook.tokenizer.unicode import CODE_POINTS

MAX_CHARSMAP_BYTES = 4 << 20
MAX_REPLACEMENT_BYTES = 256
_MAX_VISITS = 1 << 21  # Nodes can be shared, so a small trie may spell any number of keys.


@lru_cache(maxsize=8)
def precompiled_step(step: Precompiled) -> Step:
    charsmap = read_charsmap(step.charsmap)
    keys = Keys(charsmap)
    firsts = keys.after(0)
    replacements = Replacements.of({first: keys.replacement(node) for first, node in firsts if keys.ends_at(node)})
    if step.library == "tokenizers":
        classes, leading = _grapheme_classes(), codes_of(first for first, _ in firsts)
        # These start a grapheme of several characters although the next one need not join, or they may start none.
        doubtful = (leading == ord("\r")) | (classes[leading] == graphemes.PREPENDING)
        doubtful |= classes[leading] >= graphemes.SPACING
        joining = np.flatnonzero(classes >= graphemes.SPACING).astype(np.int32)
        joinable = leading[classes[leading] != graphemes.BREAKING]
        table = character_table(replacements, (LEADS, joinable), (JOINS, joining), (STOPS, leading[doubtful]))
        tables = table, charsmap, classes
        return QuickStep(partial(_replace_graphemes, tables), text_step(map_text, table, (charsmap, classes)))
    leading = codes_of(first for first, node in firsts if keys.after(node))
    joining = codes_of({second for _, node in firsts for second, _ in keys.after(node)})
    stopping = codes_of(symbol[:1] for symbol in step.protected)
    table = character_table(replacements, (LEADS, leading), (JOINS, joining), (STOPS, stopping))
    protected = trie_of(dict.fromkeys(map(str.encode, step.protected), 0))
    return QuickStep(
        lambda draft: draft.map(replace_longest, table, charsmap, protected), text_step(map_text, table, None)
    )


def _replace_graphemes(tables: tuple[object, ...], draft: Draft) -> None:
    if not draft.slips:
        draft.map(replace_graphemes, *tables)
        return
    text, ends = as_array(draft.segments.text), draft.segments.ends
    draft.map(replace_graphemes, *tables)
    edits, lags = draft.told.pop().copy(), np.empty(EDIT * len(text), np.int32)
    used = slip(text, ends, as_array(draft.segments.text), edits, lags)
    draft.told += lags[:used], edits
    draft.lags |= used > 0


def read_charsmap(data: bytes) -> Charsmap:
    """The size of the trie, its 32-bit units, and then the replacements."""
    size = int.from_bytes(data[:4], "little")
    replacements = data[4 + size :]
    if len(data) > MAX_CHARSMAP_BYTES:
        raise _damaged(f"has over {MAX_CHARSMAP_BYTES} bytes")
    if not size or size % 4 or not replacements.endswith(b"\0"):
        raise _damaged("is cut short")
    if replacements.decode(errors="ignore").encode() != replacements:
        raise _damaged("has a replacement that is not UTF-8")
    if max(map(len, replacements.split(b"\0"))) > MAX_REPLACEMENT_BYTES:
        raise _damaged(f"has a replacement of over {MAX_REPLACEMENT_BYTES} bytes")
    units = np.frombuffer(data, "<u4", size // 4, 4).astype(np.int64)
    is_node = units >> 31 == 0
    children = np.arange(len(units)) ^ units >> 10 << (units >> 6 & 8)
    ends_key = is_node & (units >> 8 & 1 == 1)
    values = np.where(ends_key, units.take(children, mode="clip") & 0x7FFFFFFF, -1)
    text = as_array(replacements + bytes(PADDING))
    if values.max() >= len(replacements) or (text[values] & 0xC0 == 0x80).any():
        raise _damaged("points to no replacement")
    labels = np.where(is_node, units & 0xFF, -1)
    return Charsmap(labels.astype(np.int32), children.astype(np.int32), values.astype(np.int32), text)


class Keys:
    """Walks the trie by whole characters."""

    def __init__(self, charsmap: Charsmap) -> None:
        self._children, self._values = charsmap.children.tolist(), charsmap.values.tolist()
        self._replacements = charsmap.replacements.tobytes()
        self._edges = defaultdict[int, list[tuple[bytes, int]]](list)
        for node, label in enumerate(charsmap.labels.tolist()):
            if label > 0:
                self._edges[node ^ label].append((bytes([label]), node))
        self._known: dict[int, list[tuple[str, int]]] = {}
        self._visits = 0

    def after(self, node: int) -> list[tuple[str, int]]:
        """The characters that lead on from a node, and where to."""
        base = self._children[node]
        if base not in self._known:
            self._known[base] = self._characters(base, b"")
        self._count_visits(len(self._known[base]))
        return self._known[base]

    def ends_at(self, node: int) -> bool:
        return bool(self._values[node] >= 0)

    def replacement(self, node: int) -> str:
        start = self._values[node]
        return self._replacements[start : self._replacements.index(0, start)].decode()

    def _characters(self, base: int, begun: bytes) -> list[tuple[str, int]]:
        found = []
        edges = self._edges.get(base, ())
        self._count_visits(len(edges))
        for byte, node in edges:
            spelled = begun + byte
            if len(spelled) < 1 + sum(spelled[0] >= lead for lead in (0xC0, 0xE0, 0xF0)):
                found += self._characters(self._children[node], spelled)
            elif (character := spelled.decode(errors="ignore")).encode() == spelled and len(character) == 1:
                found.append((character, node))
        return found

    def _count_visits(self, count: int) -> None:
        self._visits += count
        if self._visits > _MAX_VISITS:
            raise _damaged("has too many rules")


def _damaged(fault: str) -> Invalid:
    return Invalid(f"The `precompiled_charsmap` {fault}.", "invalid_model")


@cache
def _grapheme_classes() -> Bytes:
    classes = np.zeros(CODE_POINTS, np.uint8)
    members: dict[int, Ints | slice | list[int]] = {
        graphemes.BREAKING: pinned.members("breaking"),
        graphemes.PREPENDING: pinned.members("prepending"),
        graphemes.PICTURE: pinned.members("pictures"),
        graphemes.CONSONANT: pinned.members("consonants"),
        graphemes.SPACING: pinned.members("spacing"),
        graphemes.EXTENDING: pinned.members("extending"),
        graphemes.LINKING: pinned.members("linking"),
        graphemes.NON_JOINER: [0x200C],
        graphemes.JOINER: [0x200D],
        graphemes.LEADING_JAMO: [*range(0x1100, 0x1160), *range(0xA960, 0xA97D)],
        graphemes.VOWEL_JAMO: [*range(0x1160, 0x11A8), *range(0xD7B0, 0xD7C7), 0x16D63, *range(0x16D67, 0x16D6B)],
        graphemes.TRAILING_JAMO: [*range(0x11A8, 0x1200), *range(0xD7CB, 0xD7FC)],
        graphemes.CLOSED_SYLLABLE: slice(0xAC00, 0xD7A4),
        graphemes.OPEN_SYLLABLE: slice(0xAC00, 0xD7A4, 28),
    }
    for class_, codes in members.items():
        classes[codes] = class_
    return classes
