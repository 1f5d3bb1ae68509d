"""A chat's ids: those of its prompt, in which the caller's spellings of control tokens stay text."""

from itertools import accumulate, repeat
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
from mergebook.tokenizer.texts import character_end

_CODECS: dict[Unit, tuple[str, int]] = {"bytes": ("utf-8", 1), "utf16": ("utf-16-le", 2), "chars": ("utf-32-le", 4)}
_NO_SPANS: Ints = np.empty((0, 2), np.int32)


class EncodedChat(NamedTuple):
    prompt: bytes
    ids: Ints
    spans: Ints  # Into the prompt, if a unit was given.

    @property
    def rendered(self) -> str:
        return self.prompt.decode()


def encode_chat(core: TokenizerCore, chat: Chat, special: Special, unit: Unit | None = None) -> EncodedChat:
    prompter = Prompter(core.definition, chat, special)
    stretches = prompter.prompt(chat.messages or [])
    spellings = [text for text, is_spelling in stretches if is_spelling]
    if spellings and special == "reject":
        cure = 'Remove it, or set `special` to "text" or "parse".'
        raise Invalid(f"The chat spells the control token {spellings[0].decode()!r}. {cure}", "special_token")
    if prompter.control and prompter.control.can_be_normalized_into:
        _refuse_normalized_tokens(core, prompter.control, stretches)

    # Each stretch is encoded alone, as transformers does.
    first, *others = stretches
    (encoded,) = _rows(core, [first.text], "parse", unit)
    if others := [stretch for stretch in others if stretch.text]:
        plain = iter(_rows_within_text(core, [text for text, is_spelling in others if not is_spelling], "parse", unit))
        spelled = {text: _spelled(core, text, unit) for text in set(spellings)}
        encoded = _joined(
            [encoded, *(spelled[text] if is_spelling else next(plain) for text, is_spelling in others)], unit
        )
    return encoded


def _refuse_normalized_tokens(core: TokenizerCore, control: ControlTokens, stretches: list[Stretch]) -> None:
    """A normalizer can turn other text into a control token, as NFKC does with full-width brackets.

    Counting the prompt's tokens would not show it, since an accent can also take one of the template's away.
    """
    if np.isin(core.encode_batch(control.between_tokens(stretches), "parse").ids, control.ids).any():
        raise forged()


def _spelled(core: TokenizerCore, spelling: bytes, unit: Unit | None) -> EncodedChat:
    """Some vocabularies also reach an added token by merging. Its first character is then encoded apart."""
    (row,) = _rows_within_text(core, [spelling], "ignore", unit)
    if core.encode(spelling, "parse")[-1] not in row.ids:
        return row
    cut = character_end(spelling, 1)
    if cut == len(spelling):
        raise forged()
    return _joined(_rows_within_text(core, [spelling[:cut], spelling[cut:]], "ignore", unit), unit)


def _rows_within_text(
    core: TokenizerCore, texts: list[bytes], matching: Matching, unit: Unit | None
) -> list[EncodedChat]:
    """Without the space that a model may put before a text: each is encoded after a newline, which is then dropped."""
    newline = core.encode("\n")
    rows = _rows(core, [b"\n" + text for text in texts], matching, unit)
    merged = [index for index, row in enumerate(rows) if not np.array_equal(row.ids[: len(newline)], newline)]
    rows = [
        EncodedChat(text, ids[len(newline) :], np.maximum(spans[len(newline) :] - 1, 0))
        for text, (_, ids, spans) in zip(texts, rows, strict=True)
    ]
    # Where the newline merged with the text, it cannot be dropped.
    for index, alone in zip(merged, _rows(core, [texts[index] for index in merged], matching, unit), strict=True):
        rows[index] = alone
    return rows


def _rows(core: TokenizerCore, texts: list[bytes], matching: Matching, unit: Unit | None) -> list[EncodedChat]:
    if not texts:
        return []
    if not unit:
        return list(map(EncodedChat, texts, core.encode_batch(texts, matching).rows(), repeat(_NO_SPANS)))
    batch, spans = encode_with_offsets(core, texts, unit, matching)
    return list(map(EncodedChat, texts, batch.rows(), np.split(spans, batch.ends[:-1])))


def _joined(rows: list[EncodedChat], unit: Unit | None) -> EncodedChat:
    texts, spans = [row.prompt for row in rows], _NO_SPANS
    if unit:
        codec, size = _CODECS[unit]
        starts = accumulate((len(text.decode().encode(codec)) // size for text in texts[:-1]), initial=0)
        spans = np.concatenate([row.spans + start for row, start in zip(rows, starts, strict=True)])
    return EncodedChat(b"".join(texts), np.concatenate([row.ids for row in rows]), spans)
