"""As much of one end of a text as fits. Little more than that is encoded."""

from mergebook.answers.tokens import Chunk
from mergebook.kernels.arrays import Bytes, as_array
from mergebook.kernels.finish.clusters import cluster_around
from mergebook.tokenizer.chunks.budget import Budget, more_slack
from mergebook.tokenizer.chunks.graphemes import cluster_classes, lone_characters
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.options import Truncating
from mergebook.tokenizer.texts import Text, as_str, one_utf8

_FIRST_BYTES, _BYTES_PER_TOKEN = 1024, 6


def truncate(core: TokenizerCore, text: Text, options: Truncating) -> Chunk:
    """`start` and `end` index the text as given, whether str or bytes."""
    budget, data, keeps_start = Budget(core, options), one_utf8(text), options.keep == "start"
    budget.admit(data)
    kept, count = _fitting(budget, data, keeps_start)
    part = as_str(text if len(kept) == len(data) else kept)
    size = len(kept if isinstance(text, bytes) else part)
    start = 0 if keeps_start else len(text) - size
    return Chunk(part, start, start + size, count)


def _fitting(budget: Budget, data: bytes, keeps_start: bool) -> tuple[bytes, int]:
    size = _FIRST_BYTES + _BYTES_PER_TOKEN * budget.for_text
    anchor, size = (0, size) if keeps_start else (len(data), -size)
    starts, _ = budget.token_starts(data, anchor, size, budget.for_text)
    if len(starts) <= budget.for_text:
        return data, len(starts) + budget.template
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
            cut = cut_for(budget.for_text - slack, classes)
            kept = data[:cut] if keeps_start else data[cut:]
            (count,) = budget.counts([kept])
            if count <= budget.max_tokens:
                return kept, count
            slack = more_slack(slack, count - budget.max_tokens)
    raise budget.too_large(data, 0 if keeps_start else last_resort, count)
