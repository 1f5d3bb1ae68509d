"""OpenAI's published vocabularies, loaded into Mergebook and into each peer."""

import os
from functools import cache
from pathlib import Path
from urllib.request import urlretrieve

import gigatoken
import tiktoken
from tiktoken.load import load_tiktoken_bpe

from benchmarks import corpora
from mergebook import formats
from mergebook.tokenizer.table import Table

FOLDER = Path(os.environ.get("MERGEBOOK_TEST_VOCAB") or corpora.FOLDER)
NAMES = {"cl100k": "cl100k_base", "o200k": "o200k_base", "GPT-2": "r50k_base"}


def path(name: str) -> Path:
    file = FOLDER / f"{NAMES[name]}.tiktoken"
    if not file.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        urlretrieve(f"https://openaipublic.blob.core.windows.net/encodings/{file.name}", file)
    return file


@cache
def table(name: str) -> Table:
    return formats.read(path(name).read_bytes(), "tiktoken").table


def load_gigatoken(name: str) -> gigatoken.Tokenizer:
    return gigatoken.Tokenizer.from_tiktoken(path(name))


def load_tiktoken(name: str) -> tiktoken.Encoding:
    os.environ["TIKTOKEN_CACHE_DIR"] = ""
    ranks = load_tiktoken_bpe(str(path(name)))
    return tiktoken.Encoding(name, pat_str=table(name).pipeline.splits[0], mergeable_ranks=ranks, special_tokens={})
