"""Imported models beside the libraries that they come from, on one thread, and the time to import and load one."""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import sentencepiece
import tiktoken
import tokenizers
from huggingface_hub import hf_hub_download

from benchmarks import corpora, vocabularies
from benchmarks.measure import Row, best, megabytes, require_equal, seconds, seconds_for_each
from benchmarks.servers import mergebook
from mergebook import formats
from mergebook.registry import Registry
from mergebook.settings import Settings
from mergebook.store.records import ADMIN, Draft
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.tokenizer.table import Table

HUB_MODELS = {
    "GPT-2": "openai-community/gpt2",
    "RoBERTa": "FacebookAI/roberta-base",
    "SmolLM2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "Pythia": "EleutherAI/pythia-70m",
    "ModernBERT": "answerdotai/ModernBERT-base",
    "Whisper": "openai/whisper-tiny",
}
DOCUMENTS_PER_CORPUS = 80

Encode = Callable[[str], list[int]]


def _package_file(package: str, path: str) -> Path:
    spec = find_spec(package)
    if not spec or not spec.origin:
        raise SystemExit("This needs two packages' data: pip install --no-deps mistral-common llama-models")
    return Path(spec.origin).parent / path


def _families() -> Iterator[tuple[str, Table, str, Encode]]:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    for name, repository in HUB_MODELS.items():
        file = hf_hub_download(repository, "tokenizer.json")
        peer = tokenizers.Tokenizer.from_file(file)
        peer.no_truncation()
        peer.no_padding()

        def encode(text: str, peer: tokenizers.Tokenizer = peer) -> list[int]:
            return peer.encode_batch_fast([text], add_special_tokens=False)[0].ids

        yield name, formats.read(Path(file).read_bytes(), None).table, "tokenizers", encode

    model = _package_file("mistral_common", "data/tokenizer.model.v1").read_bytes()
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    yield "Mistral 7B", formats.read(model, None).table, "sentencepiece", processor.encode

    ranks = _package_file("llama_models", "llama3/tokenizer.model")
    table = formats.read(ranks.read_bytes(), "tiktoken", pattern="gpt4").table
    mergeable = {token: id_ for id_, token in table.tokens().items()}
    llama = tiktoken.Encoding("llama3", pat_str=STOCK_PATTERNS["gpt4"][0], mergeable_ranks=mergeable, special_tokens={})
    yield "Llama 3", table, "tiktoken", llama.encode_ordinary


def families() -> Iterator[Row]:
    texts = [text for corpus in corpora.NAMES for text in corpora.documents(corpus, DOCUMENTS_PER_CORPUS)]
    for name, table, library, rival in _families():
        special = "parse" if library == "tokenizers" else "text"
        lacking = {byte for byte, id_ in enumerate(table.byte_ids.tolist()) if not table.has(id_)}
        usable = [text for text in texts if lacking.isdisjoint(text.encode())]
        encode = partial(TokenizerCore(Definition(table)).encode, special=special)
        rates = [megabytes(usable) / seconds_for_each(function, usable) for function in (encode, rival)]
        require_equal([encode(text).tolist() for text in usable], list(map(rival, usable)), name)
        yield Row("Encode an imported model, first pass", name, f"{library}, its own library", *rates, "MB/s", 4)


def loading() -> Iterator[Row]:
    table = vocabularies.table("o200k")
    files = {"file": vocabularies.path("o200k").read_bytes()}
    with mergebook() as (server, key), tempfile.TemporaryDirectory() as folder:
        registry = Registry(Settings(data_dir=Path(folder)))
        record, _ = registry.store.versions.publish(ADMIN, "o200k", Draft(Definition(table), source="imported"))
        names = iter(range(100))

        def upload() -> None:
            server.request("POST", "/import", key, files=files, data={"name": f"m{next(names)}"}).raise_for_status()

        works = (
            upload,
            lambda: TokenizerCore(registry.store.versions.definition(record)),
            partial(vocabularies.load_tiktoken, "o200k"),
        )
        imported, loaded, theirs = best(*(partial(seconds, work) for work in works))
    yield Row("`POST /import`", "o200k", "three loads of the file, plus 1 s", imported, 3 * theirs + 1, "s", 1)
    yield Row("Load from the database", "o200k", "tiktoken", loaded, theirs, "s", 1)


def run() -> Iterator[Row]:
    yield from families()
    yield from loading()
