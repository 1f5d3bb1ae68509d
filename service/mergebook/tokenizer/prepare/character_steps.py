"""The normalizers that go character by character, fused into as few passes as can be.

BERT's five, for one, become a single table: each character is put through all five once, when the model loads.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TypeGuard, get_args

import numpy as np

from mergebook.kernels.arrays import Ints, ends_of
from mergebook.kernels.prepare.characters import STOPS, CharacterTable, map_characters
from mergebook.kernels.prepare.normal_forms import normalize
from mergebook.kernels.prepare.one_text import bound, is_normal, map_text
from mergebook.tokenizer.prepare.character_rules import form_rules, replacements_of
from mergebook.tokenizer.prepare.character_table import Replacements, character_table, codes_of
from mergebook.tokenizer.prepare.draft import Draft, QuickStep, Step, text_step
from mergebook.tokenizer.segments import plain_segments
from mergebook.tokenizer.steps import METASPACE, CharacterMap, NormalForm

Name = CharacterMap | NormalForm
NAMES: tuple[Name, ...] = (*get_args(CharacterMap), *get_args(NormalForm))
_METASPACE = METASPACE.encode()


def character_steps(names: Sequence[Name]) -> Iterator[Step]:
    run: list[Name] = []
    for index, name in enumerate(names):
        # A decomposition puts marks in order, which a table cannot. That hardly shows if they are then dropped.
        drops_marks = {"drop_marks", "drop_nonspacing_marks"} & {*names[index:]}
        if not _is_form(name) or (name.endswith("D") and drops_marks):
            run.append(name)
            continue
        if run:
            yield _fused(tuple(run))
        run = []
        yield _single(name)
    if run:
        yield _fused(tuple(run))


def _lacks_metaspace(text: bytes) -> bool:
    return _METASPACE[1] not in text or _METASPACE not in text  # One byte is found many times faster.


def _is_form(name: Name) -> TypeGuard[NormalForm]:
    return name.startswith("NF")


@lru_cache(maxsize=len(NAMES))
def _single(name: Name) -> Step:
    """For one text alone, a normal form or "metaspace" copies nothing, and gives up on a text that would change.

    If a text passes, so does each part of it.
    """
    if _is_form(name):
        _, table, form = form_rules(name)
        is_unchanged = bound(is_normal, table, form)
        return QuickStep(
            lambda draft: draft.segments.text.isascii() or draft.map(normalize, table, form, draft.by_character),
            lambda text: text if text.isascii() or is_unchanged(text) else None,
        )
    table = character_table(replacements_of(name))  # type: ignore[arg-type]
    if name == "metaspace":
        return QuickStep(
            lambda draft: _lacks_metaspace(draft.segments.text) or draft.map(map_characters, table),
            lambda text: text if _lacks_metaspace(text) else None,
        )
    return QuickStep(lambda draft: draft.map(map_characters, table), text_step(map_text, table, None))


@lru_cache(maxsize=16)
def _fused(names: tuple[Name, ...]) -> Step:
    steps = list(map(_single, names))
    if len(steps) == 1:
        return steps[0]
    table = _table_of_all(names, steps)

    def run(draft: Draft) -> None:
        if not draft.map(map_characters, table):
            for step in steps:
                step(draft)

    return QuickStep(run, text_step(map_text, table, None))


def _table_of_all(names: tuple[Name, ...], steps: list[Step]) -> CharacterTable:
    """It stops at a character that leaves a mark which might be out of order. The steps must then run one by one."""
    forms = [form_rules(name) for name in names if _is_form(name)]
    changing = [replacements_of(name).codes for name in names if not _is_form(name)]  # type: ignore[arg-type]
    marks = np.flatnonzero(forms[0].form.classes) if forms else np.empty(0, np.int64)
    codes = np.unique(np.concatenate([marks, *changing, *(form.changing for form in forms)])).astype(np.int32)
    characters = [chr(code).encode() for code in codes.tolist()]
    draft = Draft(plain_segments(b"".join(characters), ends_of(characters)), aligned=False)
    for step in steps:
        step(draft)
    results = Replacements(codes, draft.segments.text, draft.segments.ends)
    return character_table(results, (STOPS, _leaving(results, marks)))


def _leaving(results: Replacements, marks: np.typing.NDArray[np.integer]) -> Ints:
    """The characters whose results hold one of the marks."""
    starts = np.flatnonzero(np.frombuffer(results.text, np.uint8) & 0xC0 != 0x80)
    is_mark = np.isin(codes_of(results.text.decode()), marks)
    return results.codes[results.ends.searchsorted(starts[is_mark], "right")]
