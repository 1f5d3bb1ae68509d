"""Takes the texts of a long JSON body out as UTF-8.

As a `str`, a single emoji would make each character take four bytes, and the GIL would be held to make it.
"""

import re
from typing import NamedTuple

import numpy as np

from mergebook.kernels.arrays import Bytes, Ints, as_array
from mergebook.kernels.corpus.jsonl import DECLINED, PADDING
from mergebook.kernels.request_json import after_member, read_strings
from mergebook.tokenizer.joined import Joined

# In every request, these names mean a text or a list of texts.
TEXT_FIELDS = {"text", "texts", "text_pair", "prompt", "content"}

# Each repeat is bounded, since `re` keeps the GIL.
_MEMBER = re.compile(rb'\s{0,99}[{,]\s{0,99}"(\w{1,99})"\s{0,99}:\s{0,99}')
_END = re.compile(rb"\s{0,99}}")
_MAX_MEMBERS = 64
_SHORTEST_ITEM = len('"",')


class Lifted(NamedTuple):
    joined: Bytes
    ends: Ints
    is_list: bool

    def value(self) -> bytes | Joined:
        text = self.joined.tobytes()
        return Joined(text, self.ends) if self.is_list else text


def padded(json: bytes) -> bytes:
    return b"".join((json, PADDING))  # Unlike `+`, it lets other threads run.


def lift_texts(json: bytes, fields: tuple[str, ...]) -> tuple[bytes, dict[str, Lifted]]:
    """The padded JSON with its texts left empty, and the texts. What is odd stays, for the usual parser to judge."""
    array, view, stop = as_array(json), memoryview(json), len(json) - len(PADDING)
    texts = np.empty(len(json), np.uint8)
    lifted: dict[str, Lifted] = {}
    rest: list[bytes | memoryview] = []
    at = copied = 0
    for _ in range(_MAX_MEMBERS):
        member = at != DECLINED and _MEMBER.match(json, at, stop)
        if not member or (name := member[1].decode()) in lifted:
            break
        start = member.end()
        if name in TEXT_FIELDS and name in fields:
            ends = np.empty((len(json) - start) // _SHORTEST_ITEM, np.int32)
            at, count = read_strings(array, start, texts, ends)
            if count:
                size, is_list = ends[count - 1], json[start] == ord("[")
                lifted[name], texts = Lifted(texts[:size], ends[:count].copy(), is_list), texts[size:]
                rest += view[copied:start], b"[]" if is_list else b'""'
                copied = at
                continue
        at = after_member(array, start, texts)
    # Short of the object's end, a later member could replace a text.
    if not lifted or at == DECLINED or not _END.match(json, at):
        return json, {}
    return b"".join((*rest, view[copied:])), lifted
