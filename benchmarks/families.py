"""A published tokenizer of each family, loaded into Mergebook and into the fastest rival that reads it."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import gigatoken
import nanotoken
import tokie

import mergebook
from benchmarks import vocabularies
from tests.support import published


class Calls(NamedTuple):
    """Of a newly loaded tokenizer. Neither adds a template."""

    one: Callable[[str], Any]  # Gives an array.
    many: Callable[[list[str]], list[list[int]]]


class Rival(NamedTuple):
    name: str
    targets: tuple[float, float]  # For the first pass and the second.
    load: Callable[[Path], Calls]


class Family(NamedTuple):
    title: str
    file: Callable[[], Path]
    rival: Rival

    def ours(self) -> Calls:
        tokenizer = mergebook.Tokenizer(_loaded(self.file())._definition)
        return Calls(tokenizer.encode_to_numpy, tokenizer.encode_batch)

    def theirs(self) -> Calls:
        return self.rival.load(self.file())


@cache
def _loaded(file: Path) -> mergebook.Tokenizer:
    return mergebook.load(file)


def _gigatoken(load: Callable[[Path], gigatoken.Tokenizer]) -> Rival:
    def calls(file: Path) -> Calls:
        tokenizer = load(file)
        return Calls(tokenizer.encode, tokenizer.encode_batch_list)

    return Rival("gigatoken", (1.5, 1), calls)


def _tekken_in_gigatoken(file: Path) -> gigatoken.Tokenizer:
    """It does not read tekken.json."""
    with TemporaryDirectory() as folder:
        _loaded(file).save(exported := Path(folder, "tokenizer.json"), "huggingface")
        return gigatoken.Tokenizer(exported)


def _nanotoken(file: Path) -> Calls:
    tokenizer = nanotoken.Tokenizer(file)
    return Calls(*(partial(call, add_special_tokens=False) for call in (tokenizer.encode, tokenizer.encode_batch_list)))


def _tokie(file: Path) -> Calls:
    tokenizer = tokie.Tokenizer.from_json(str(file))
    return Calls(
        lambda text: tokenizer.encode_batch_flat([text], False)[0],  # Its one call that makes no list.
        lambda texts: [encoding.ids for encoding in tokenizer.encode_batch(texts, False)],
    )


def _json(repository: str) -> Callable[[], Path]:
    return lambda: published.repository(repository) / "tokenizer.json"


def _mistral(name: str) -> Callable[[], Path]:
    return partial(published.package_file, "mistral_common", f"data/{name}")


_FROM_RANKS, _FROM_JSON = _gigatoken(gigatoken.Tokenizer.from_tiktoken), _gigatoken(gigatoken.Tokenizer)

FAMILIES = {
    "gpt2": Family("GPT-2", partial(vocabularies.path, "GPT-2"), _FROM_RANKS),
    "cl100k": Family("cl100k", partial(vocabularies.path, "cl100k"), _FROM_RANKS),
    "gptoss": Family("gpt-oss", _json("gptoss"), _FROM_JSON),
    "llama3": Family("Llama 3", _json("llama3_1"), _FROM_JSON),
    "qwen3": Family("Qwen 3", _json("qwen3"), _FROM_JSON),
    "deepseek": Family("DeepSeek V3", _json("deepseek_v3"), _FROM_JSON),
    "gemma3": Family("Gemma 3", _json("gemma3"), _FROM_JSON),
    "mistral": Family("Mistral 7B", _mistral("tokenizer.model.v1"), _gigatoken(gigatoken.Tokenizer.from_sentencepiece)),
    "tekken": Family("tekken", _mistral("tekken_240911.json"), _gigatoken(_tekken_in_gigatoken)),
    "modernbert": Family("ModernBERT", _json("answerdotai/ModernBERT-base"), _FROM_JSON),
    "wordpiece": Family(
        "MiniLM (WordPiece)", _json("sentence-transformers/all-MiniLM-L6-v2"), Rival("nanotoken", (1.5, 1), _nanotoken)
    ),
    "unigram": Family("XLM-R (Unigram)", _json("FacebookAI/xlm-roberta-base"), Rival("tokie", (2, 2), _tokie)),
}
