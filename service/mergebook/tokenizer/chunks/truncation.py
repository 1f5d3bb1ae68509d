"""As much of one end of a text as fits. Little more than that is encoded."""

from mergebook.kernels.arrays import Bytes, Ints, as_array
from mergebook.kernels.finish.clusters import cluster_around
from mergebook.kernels.finish.cuts import UNSURE_TOKENS
from mergebook.tokenizer.chunks.budget import Budget, more_slack
from mergebook.tokenizer.chunks.graphemes import cluster_classes, lone_characters
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.options import Truncating
from mergebook.tokenizer.texts import Text, character_end, one_utf8

_FIRST_BYTES, _BYTES_PER_TOKEN = 1024, 6
STRIDE_BYTES, STRIDES_PER_WINDOW = 1 << 18, 16


def truncate(core: TokenizerCore, text: Text, options: Truncating) -> tuple[Text, int]:
    """What is kept, as str or bytes like the text, and its count."""
    budget, data = Budget(core, options), one_utf8(text)
    budget.admit(data)
    kept, count = _fitting(budget, data, options.keep == "start")
    if len(kept) == len(data):
        return text, count
    return kept if isinstance(text, bytes) else kept.decode(), count


def _last_window(budget: Budget, data: bytes, keeps_start: bool) -> tuple[Ints, int, bool]:
    """The tokens around the cut, about how many of them fit, and whether the text ends among them.

    A large budget is walked in strides, so that only the tokens of its last part are held.
    """
    (anchor, direction), room = (0, 1) if keeps_start else (len(data), -1), budget.for_text
    while True:
        size = _FIRST_BYTES + _BYTES_PER_TOKEN * room
        is_last = size <= STRIDES_PER_WINDOW * STRIDE_BYTES
        size, wanted = (size, room) if is_last else (STRIDE_BYTES, UNSURE_TOKENS)
        starts, has_all, *_ = budget.tokens_from(data, anchor, direction * size, wanted)
        if is_last or has_all or len(starts) > room + UNSURE_TOKENS:
            return starts, room, has_all
        passed = min(len(starts) - UNSURE_TOKENS, room // 2)
        anchor, room = character_end(data, int(starts[direction * passed])), room - passed


def _fitting(budget: Budget, data: bytes, keeps_start: bool) -> tuple[bytes, int]:
    starts, room, has_all = _last_window(budget, data, keeps_start)
    if has_all:
        count = len(starts) if room == budget.for_text else budget.counts([data])[0]
        if count <= budget.for_text:
            return data, count + budget.template
    room = min(room, len(starts) - 1)
    outermost = 0 if keeps_start else len(data) - 1

    def cut_for(tokens: int, classes: Bytes) -> int:
        """Keeps whole clusters, and the outermost however many tokens it seems to have."""

        def cluster_at(byte: int) -> tuple[int, int]:
            return cluster_around(as_array(data), classes, 0, min(max(byte, 0), len(data) - 1))

        start, end = cluster_at(outermost)
        if tokens < 1:
            return end if keeps_start else start
        if keeps_start:
            return max(cluster_at(int(starts[tokens]))[0], end)
        return min(cluster_at(int(starts[-tokens]) - 1)[1], start)

    for classes in (cluster_classes(), lone_characters()):
        cut, last_resort, slack = None, cut_for(0, classes), 0
        while cut != last_resort:
            cut = cut_for(room - slack, classes)
            kept = data[:cut] if keeps_start else data[cut:]
            count = budget.counts([kept])[0] + budget.template
            if count <= budget.max_tokens:
                return kept, count
            slack = more_slack(slack, count - budget.max_tokens)
    raise budget.too_large(data, 0 if keeps_start else last_resort, count)
