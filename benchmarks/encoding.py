"""Every family of tokenizer against its fastest rival, through the public library.

`python -m benchmarks encoding.qwen3` runs one family; the names are those of `FAMILIES`.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import sentencepiece
import tokenizers

import mergebook
from benchmarks import corpora
from benchmarks.families import FAMILIES, Calls, Family
from benchmarks.measure import Row, megabytes, require_equal, seconds, seconds_for_each

DOCUMENTS = 1500  # Of each corpus.
ROUNDS = 2
STRING_BYTES = 100
BATCH_TARGET = 1.2


def run() -> Iterator[Row]:
    for family in FAMILIES.values():
        yield from measure(family)


def __getattr__(name: str) -> Callable[[], Iterator[Row]]:
    if name not in FAMILIES:
        raise AttributeError(f"No family is called {name}. There are: {', '.join(FAMILIES)}.")
    return partial(measure, FAMILIES[name])


def measure(family: Family) -> Iterator[Row]:
    rival, checked = family.rival, (family.ours(), family.theirs())
    samples = {corpus: _agreed(family, checked, corpora.documents(corpus, DOCUMENTS)) for corpus in corpora.NAMES}
    for corpus, texts in samples.items():
        first, second = _rates(family, _two_passes, texts)
        yield Row("Encode, first pass", f"{family.title}, {corpus}", rival.name, *first, "MB/s", rival.targets[0])
        yield Row("Encode, second pass", f"{family.title}, {corpus}", rival.name, *second, "MB/s", rival.targets[1])

    mixed = [text for texts in samples.values() for text in texts[: DOCUMENTS // 3]]
    for case, texts in {"documents": mixed, f"{STRING_BYTES}-byte strings": _strings(mixed[::2])}.items():
        texts = _agreed(family, checked, texts)
        require_equal(*(calls.many(texts) for calls in checked), f"{family.title}, a batch of {case}")
        (rates,) = _rates(family, _one_batch, texts)
        yield Row("`encode_batch` on all cores", f"{family.title}, {case}", rival.name, *rates, "MB/s", BATCH_TARGET)


def _agreed(family: Family, checked: tuple[Calls, Calls], texts: list[str]) -> list[str]:
    """The texts that both give the same ids. On the others, the file's own library must give Mergebook's."""
    ours, theirs = checked
    agrees = [np.array_equal(ours.one(text), theirs.one(text)) for text in texts]
    if disputed := [text for text, same in zip(texts, agrees, strict=True) if not same]:
        require_equal(*_ours_and_the_oracles(family, disputed), f"{family.title} against its own library")
        print(f"{family.title}: {family.rival.name} differs on {len(disputed)} of {len(texts)}.", file=sys.stderr)
    return [text for text, same in zip(texts, agrees, strict=True) if same]


def _ours_and_the_oracles(family: Family, texts: list[str]) -> tuple[list[list[int]], list[list[int]]]:
    file, ours = family.file(), mergebook.load(family.file())
    if ".model" in file.suffixes:
        return ours.encode_batch(texts), sentencepiece.SentencePieceProcessor(model_file=str(file)).encode(texts)
    if file.name != "tokenizer.json":  # The rival parses special tokens, and that must explain it all.
        return ours.encode_batch(texts, special="parse"), family.theirs().many(texts)
    oracle = tokenizers.Tokenizer.from_file(str(file))
    oracle.no_truncation()
    oracle.no_padding()
    expected = [encoding.ids for encoding in oracle.encode_batch_fast(texts, add_special_tokens=False)]
    # Special tokens are parsed, since tokenizers lets Unigram give them even where they are to be text.
    return ours.encode_batch(texts, special="parse"), expected


def _rates(family: Family, trial: Callable[[Calls, list[str]], list[float]], texts: list[str]) -> list[list[float]]:
    """For each time that the trial takes, ours and the rival's in MB/s. They take turns, and each is loaded anew."""
    times = [[trial(_started(load()), texts) for load in (family.ours, family.theirs)] for _ in range(ROUNDS)]
    return (megabytes(texts) / np.min(times, axis=0)).T.tolist()


def _started(calls: Calls) -> Calls:
    calls.one("")  # Either may put off part of its loading until now.
    return calls


def _two_passes(calls: Calls, texts: list[str]) -> list[float]:
    return [seconds_for_each(calls.one, _copies(texts)) for _ in range(2)]


def _one_batch(calls: Calls, texts: list[str]) -> list[float]:
    kept = []  # Freeing the lists takes both the same time, which is not theirs.
    return [seconds(partial(lambda copies: kept.append(calls.many(copies)), _copies(texts)))]


def _copies(texts: list[str]) -> list[str]:
    """A string remembers its UTF-8 form once a library has asked for it."""
    return [text.encode().decode() for text in texts]


def _strings(texts: list[str]) -> list[str]:
    data = "".join(texts).encode()
    return [data[start : start + STRING_BYTES].decode(errors="ignore") for start in range(0, len(data), STRING_BYTES)]
