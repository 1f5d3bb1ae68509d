"""A chat's ids: those of its prompt, in which the caller's spellings of control tokens stay text."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from mergebook.errors import Invalid
from mergebook.kernels.arrays import Ints
from mergebook.tokenizer.chat.control import ControlTokens, Stretch, forged
from mergebook.tokenizer.chat.prompt import Prompter
from mergebook.tokenizer.chat.request import Chat
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.options import Unit
from mergebook.tokenizer.pipeline import Matching, Special
from mergebook.tokenizer.spans import encode_with_offsets

_CODECS: dict[Unit, tuple[str, int]] = {"bytes": ("utf-8", 1), "utf16": ("utf-16-le", 2), "chars": ("utf-32-le", 4)}


class EncodedChat(NamedTuple):
    rendered: str
    ids: Ints
    spans: Ints | None = None  # Into `rendered`.


class _Row(NamedTuple):
    ids: Ints
    spans: Ints


def encode_chat(core: TokenizerCore, chat: Chat, special: Special, unit: Unit | None = None) -> EncodedChat:
    prompter = Prompter(core.definition, chat, special)
    stretches = prompter.prompt(chat.messages or [])
    rendered = "".join(stretch.text for stretch in stretches)
    if len(stretches) == 1 and not unit:
        encoded = EncodedChat(rendered, core.encode(rendered, "parse"))
    else:
        if special == "reject":
            _reject_spellings(stretches)
        encoded = EncodedChat(rendered, *_encode_stretches(core, stretches, unit or "bytes"))
    if prompter.control and prompter.control.can_be_normalized_into:
        _require_no_more_than_written(prompter.control, stretches, encoded.ids)
    return encoded


def _encode_stretches(core: TokenizerCore, stretches: list[Stretch], unit: Unit) -> _Row:
    """Each is encoded alone, as transformers does."""
    first, *others = stretches
    batch, spans = encode_with_offsets(core, [first.text], unit, "parse")
    plain = iter(_rows_within_text(core, [text for text, is_spelling in others if not is_spelling], "parse", unit))
    spelled = {text: _spelled(core, text, unit) for text in {text for text, is_spelling in others if is_spelling}}
    rows = [_Row(batch.ids, spans), *(spelled[text] if is_spelling else next(plain) for text, is_spelling in others)]
    return _joined(rows, [stretch.text for stretch in stretches], unit)


def _spelled(core: TokenizerCore, spelling: str, unit: Unit) -> _Row:
    """Some vocabularies also reach an added token by merging. Its first character is then encoded apart."""
    (row,) = _rows_within_text(core, [spelling], "ignore", unit)
    if core.encode(spelling, "parse")[-1] not in row.ids:
        return row
    if len(spelling) == 1:
        raise forged()
    parts = [spelling[0], spelling[1:]]
    return _joined(_rows_within_text(core, parts, "ignore", unit), parts, unit)


def _rows_within_text(core: TokenizerCore, texts: list[str], matching: Matching, unit: Unit) -> list[_Row]:
    """Without the space that a model may put before a text: each is encoded after a newline, which is then dropped."""
    newline = core.encode("\n")
    rows = _rows(core, ["\n" + text for text in texts], matching, unit)
    merged = [index for index, row in enumerate(rows) if not np.array_equal(row.ids[: len(newline)], newline)]
    rows = [_Row(row.ids[len(newline) :], np.maximum(row.spans[len(newline) :] - 1, 0)) for row in rows]
    # Where the newline merged with the text, it cannot be dropped.
    for index, alone in zip(merged, _rows(core, [texts[index] for index in merged], matching, unit), strict=True):
        rows[index] = alone
    return rows


def _rows(core: TokenizerCore, texts: list[str], matching: Matching, unit: Unit) -> list[_Row]:
    if not texts:
        return []
    batch, spans = encode_with_offsets(core, texts, unit, matching)
    return list(map(_Row, batch.rows(), np.split(spans, batch.ends[:-1])))


def _joined(rows: list[_Row], texts: list[str], unit: Unit) -> _Row:
    codec, size = _CODECS[unit]
    starts = accumulate((len(text.encode(codec)) // size for text in texts[:-1]), initial=0)
    spans = [row.spans + start for row, start in zip(rows, starts, strict=True)]
    return _Row(np.concatenate([row.ids for row in rows]), np.concatenate(spans))


def _reject_spellings(stretches: list[Stretch]) -> None:
    for text, is_spelling in stretches:
        if is_spelling:
            detail = f'The chat spells the control token {text!r}. Remove it, or set `special` to "text" or "parse".'
            raise Invalid(detail, "special_token")


def _require_no_more_than_written(control: ControlTokens, stretches: list[Stretch], ids: Ints) -> None:
    """A normalizer can turn other text into a control token, as NFKC does with full-width brackets."""
    written = sum(control.count(text) for text, is_spelling in stretches if not is_spelling)
    if np.isin(ids, control.ids).sum() > written:
        raise forged()
