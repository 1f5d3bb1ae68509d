"""As much of one end of a text as fits. Little more than that is encoded."""

from mergebook.answers.tokens import Chunk
from mergebook.kernels.arrays import as_array
from mergebook.kernels.finish.clusters import cluster_around
from mergebook.tokenizer.chunks.budget import Budget, more_slack
from mergebook.tokenizer.chunks.graphemes import cluster_classes, lone_characters
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.options import Truncating
from mergebook.tokenizer.texts import one_utf8

_FIRST_BYTES, _BYTES_PER_TOKEN = 1024, 6


def truncate(core: TokenizerCore, text: str, options: Truncating) -> Chunk:
    budget, data, keeps_start = Budget(core, options), one_utf8(text), options.keep == "start"
    budget.admit(data)
    kept, count = _fitting(budget, data, keeps_start)
    part = text if len(kept) == len(data) else kept.decode()
    start = 0 if keeps_start else len(text) - len(part)
    return Chunk(part, start, start + len(part), count)


def _fitting(budget: Budget, data: bytes, keeps_start: bool) -> tuple[bytes, int]:
    size = _FIRST_BYTES + _BYTES_PER_TOKEN * budget.for_text
    anchor, size = (0, size) if keeps_start else (len(data), -size)
    starts, _ = budget.token_starts(data, anchor, size, budget.for_text)
    if len(starts) <= budget.for_text:
        return data, len(starts) + budget.template
    for classes in (cluster_classes(), lone_characters()):
        # The first cluster or character is tried however many tokens it seems to have.
        outermost = cluster_around(as_array(data), classes, 0, 0 if keeps_start else len(data) - 1)
        cut, slack = None, 0
        while cut != (least := outermost[1] if keeps_start else outermost[0]):
            tokens = budget.for_text - slack
            if tokens < 1:
                cut = least
            elif keeps_start:
                cut = max(cluster_around(as_array(data), classes, 0, min(int(starts[tokens]), len(data) - 1))[0], least)
            else:
                cut = min(cluster_around(as_array(data), classes, 0, max(int(starts[-tokens]) - 1, 0))[1], least)
            kept = data[:cut] if keeps_start else data[cut:]
            (count,) = budget.counts([kept])
            if count <= budget.max_tokens:
                return kept, count
            slack = more_slack(slack, count - budget.max_tokens)
    raise budget.too_large(data, outermost[0], count)
