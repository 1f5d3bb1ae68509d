"""What texts cost with several models: the evidence for choosing a vocabulary and its size."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from pathlib import PurePosixPath

import numpy as np

from mergebook.answers.comparison import Comparison, ModelCosts, ModelPair, SampleCost
from mergebook.answers.vocabulary import CurvePoint
from mergebook.errors import TooLarge, at_place
from mergebook.kernels.arrays import Bytes, Longs
from mergebook.kernels.layout import RANK, RESULT
from mergebook.tokenizer.compare import Vocabulary, curve_steps, overlap
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.table import Table
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.local import name_before_upload
from mergebook.training.corpus.reader import Reader
from mergebook.training.corpus.source import Source
from mergebook.training.lineage import SmallerSizes, smaller_sizes

MAX_LABELS = 256

# Some documents, in UTF-8, under the label of the row that they count for.
Labelled = tuple[str, Sequence[bytes]]


def compare(models: Sequence[tuple[str, TokenizerCore]], samples: Iterable[Labelled], with_curve: bool) -> Comparison:
    """Reads the samples once, so they may be a stream of any length."""
    meters = [_Meter(core) for _, core in models]
    sizes: dict[str, int] = {}
    for label, documents in samples:
        sizes[label] = sizes.get(label, 0) + sum(map(len, documents))
        if len(sizes) > MAX_LABELS:
            raise TooLarge(f"A comparison has at most {MAX_LABELS} rows. Name folders instead of their files.")
        with at_place(label):
            for meter in meters:
                meter.add(label, documents)
    costs = [meter.costs(name, sizes, with_curve) for (name, _), meter in zip(models, meters, strict=True)]
    return Comparison(costs, _overlaps(models))


def labelled_files(sources: Iterable[Source], folders: Sequence[str], limits: Limits) -> Iterator[Labelled]:
    """Each file counts for the first of `folders` that it lies in, or else for itself."""
    reader, places = Reader(limits), {folder: PurePosixPath(folder) for folder in folders}
    for source in sources:
        name = name_before_upload(source.name)
        parents = PurePosixPath(name).parents
        label = next((folder for folder, place in places.items() if place in parents), name)
        yield from ((label, documents.texts) for _, documents in reader.documents(source))


class _Meter:
    """One model's counts."""

    def __init__(self, core: TokenizerCore) -> None:
        self._core = core
        self._frequencies = np.zeros(core.table.vocab_size, np.int64)  # Of each id, in all samples.
        self._tokens: dict[str, int] = {}
        self._unknown = Counter[str]()
        self._used: dict[str, Bytes] = {}  # A bit for each id.

    def add(self, label: str, documents: Sequence[bytes]) -> None:
        ids = self._core.encode_utf8(documents).ids if len(documents) else np.empty(0, np.int32)
        frequencies = np.bincount(ids, minlength=len(self._frequencies))
        self._frequencies += frequencies
        self._tokens[label] = self._tokens.get(label, 0) + len(ids)
        self._unknown[label] += self._core.count_unknown(ids) or 0
        self._used[label] = np.packbits(frequencies > 0) | self._used.get(label, np.uint8(0))

    def costs(self, name: str, sizes: dict[str, int], with_curve: bool) -> ModelCosts:
        table, size = self._core.table, sum(sizes.values())
        vocabulary = int(np.count_nonzero(table.token_lengths))

        def cost(size: int, tokens: int, used: Bytes | Longs, unknown: int) -> SampleCost:
            share = round(int(np.count_nonzero(used)) / vocabulary, 6)
            return SampleCost(tokens, _ratio(size, tokens), size, share, unknown)

        samples = {
            label: cost(sizes[label], self._tokens[label], np.unpackbits(self._used[label]), self._unknown[label])
            for label in sizes
        }
        total = cost(size, sum(self._tokens.values()), self._frequencies, self._unknown.total())
        curve = _curve(table, self._frequencies, size) if with_curve and size else []
        return ModelCosts(name, table.vocab_size, samples, total, curve)


def _curve(table: Table, frequencies: Longs, size: int) -> list[CurvePoint]:
    """Bytes per token at a range of the sizes to which the model can be shrunk, and at its own.

    Nothing is encoded again. Undoing the last merge turns each of its tokens into the two parts, and so on backwards.
    """
    tokens = int(frequencies.sum())
    whole = CurvePoint(table.vocab_size, _ratio(size, tokens))
    kept, _, sizes = _exact_sizes(table)
    if not len(kept):
        return [whole]
    remaining, tokens_with = frequencies.tolist(), [tokens]
    for left, right, result in zip(*table.merges[kept[0] :, :RANK][::-1].T.tolist(), strict=True):
        remaining[left] += remaining[result]
        remaining[right] += remaining[result]
        tokens_with.append(tokens_with[-1] + remaining[result])
    undone = len(table.merges) - kept
    points = (CurvePoint(int(sizes[at]), _ratio(size, tokens_with[undone[at]])) for at in curve_steps(len(kept)))
    return [*points, whole]


def _exact_sizes(table: Table) -> SmallerSizes:
    """Those at which each id that goes is made by one merge. Otherwise undoing merges would not equal encoding."""
    smaller = smaller_sizes(table)
    ordinary = table.token_lengths > 0
    ordinary[[added.id for added in table.pipeline.added_tokens]] = False
    ids_from = ordinary[::-1].cumsum()[::-1]
    made = np.zeros(table.vocab_size, np.bool_)
    made[table.merges[:, RESULT] if table.merge_count else []] = True
    made_from = made[::-1].cumsum()[::-1]
    dropped = table.merge_count - smaller.merges_kept
    exact = (ids_from[smaller.cuts] == dropped) & (made_from[smaller.cuts] == dropped)
    return SmallerSizes(*(column[exact] for column in smaller))


def _overlaps(models: Sequence[tuple[str, TokenizerCore]]) -> list[ModelPair]:
    vocabularies = [(name, Vocabulary(core.table)) for name, core in models if len(models) > 1]
    return [
        ModelPair([first_name, second_name], *overlap(first, second))
        for (first_name, first), (second_name, second) in combinations(vocabularies, 2)
    ]


def _ratio(size: int, tokens: int) -> float:
    return round(size / max(tokens, 1), 4)
