"""WordPiece, Unigram and BPE with less usual steps, beside their own libraries on one thread."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import sentencepiece
import tokenizers

import mergebook
from benchmarks import corpora
from benchmarks.measure import Row, best, megabytes, require_equal, seconds, seconds_for_each
from tests.support import published

DOCUMENTS_PER_CORPUS = 60
WORD_BYTES = 10_000_000


def _hub(repository: str, name: str = "tokenizer.json") -> Callable[[], Path]:
    return lambda: published.repository(repository) / name


FILES = {
    "MiniLM (WordPiece)": _hub("sentence-transformers/all-MiniLM-L6-v2"),
    "T5 (Unigram)": _hub("google-t5/t5-small"),
    "XLM-R (Unigram)": _hub("FacebookAI/xlm-roberta-base"),
    "T5's .model (Unigram)": _hub("google-t5/t5-small", "spiece.model"),
    "XLNet (Unigram)": partial(published.vocab_file, "xlnet.tokenizer.json"),
    "CLIP (BPE)": partial(published.vocab_file, "clip.tokenizer.json"),
    "Falcon (BPE)": partial(published.vocab_file, "falcon.tokenizer.json"),
    "MiniCPM3 (BPE)": partial(published.vocab_file, "minicpm3.tokenizer.json"),
}


def _library(file: Path) -> tuple[str, Callable[[str], list[int]], float | None]:
    """Its name, its way to encode, and our target."""
    if file.suffix == ".model":
        return "sentencepiece", sentencepiece.SentencePieceProcessor(model_file=str(file)).encode, None
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    peer = tokenizers.Tokenizer.from_file(str(file))
    peer.no_truncation()
    peer.no_padding()
    return "tokenizers", lambda text: peer.encode_batch_fast([text], add_special_tokens=False)[0].ids, 10


def _can_encode(tokenizer: mergebook.Tokenizer, text: str) -> bool:
    try:
        tokenizer.count(text)
    except mergebook.Invalid:  # Falcon lacks some bytes.
        return False
    return True


def libraries() -> Iterator[Row]:
    texts = [text for corpus in corpora.NAMES for text in corpora.documents(corpus, DOCUMENTS_PER_CORPUS)]
    for title, file in FILES.items():
        (library, theirs, target), checked = _library(file()), mergebook.load(file())
        special = "parse" if library == "tokenizers" else "text"
        usable = [text for text in texts if _can_encode(checked, text)]
        require_equal(checked.encode_batch(usable, special=special), list(map(theirs, usable)), title)
        ours = partial(mergebook.load(file()).encode, special=special)
        ours("")
        rates = [megabytes(usable) / seconds_for_each(encode, usable) for encode in (ours, theirs)]
        yield Row("Encode to lists, first pass", title, library, *rates, "MB/s", target)


def long_words() -> Iterator[Row]:
    """If time is linear, a word of 10 MB goes at the rate of one of 1 MB."""
    words = ["ab" * (size // 2) for size in (WORD_BYTES, WORD_BYTES // 10)]
    for title, file in FILES.items():
        encode = mergebook.load(file()).encode_to_numpy
        times = best(*(partial(seconds, partial(encode, word)) for word in words), rounds=1)
        rates = [len(word) / 1e6 / time for word, time in zip(words, times, strict=True)]
        yield Row("Encode one word of 10 MB", title, "ours, on 1 MB", *rates, "MB/s", 0.5)


def run() -> Iterator[Row]:
    yield from libraries()
    yield from long_words()
