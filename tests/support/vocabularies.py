"""Vocabulary files for tests: real ones, where $MERGEBOOK_TEST_VOCAB allows, and small ones of the same shapes."""

import base64
import io
import json
import os
import random
from functools import cache
from itertools import islice
from pathlib import Path

import sentencepiece
import tokenizers
from tokenizers import pre_tokenizers

from mergebook import formats
from mergebook.tokenizer.byte_characters import spell_bytes
from mergebook.tokenizer.core import TokenizerCore
from tests.support import published
from tests.support.published import vocab_folder
from tests.support.texts import FRAGMENTS

BYTES = {bytes([byte]): byte for byte in range(256)}
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
_EXTRA_FRAGMENTS = [*"▁İΣßﬁ²Å\u0323\u0345\u1100\u1161\u11a8\ufdfa\ufeff\U00011de0", " ", " ", "    "]


def real_folder(name):
    """A published tokenizer's folder, by its name on the Hub or in `published.NPM_NAMES`."""
    vocab_folder()
    return published.repository(name)


def hub_file(repository):
    return (real_folder(repository) / "tokenizer.json").read_bytes()


def package_file(package, path):
    vocab_folder()
    return published.package_file(package, path).read_bytes()


def load(data, format=None, **options):
    return TokenizerCore(formats.read(data, format, **options))


def rank_file(ranks):
    return b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in ranks.items())


def ranks_of(data):
    return {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, data.splitlines())}


def added(content, id_, **flags):
    off = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    return {"id": id_, "content": content, **off, **flags}


def split(pattern, behavior="Isolated", invert=False):
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": invert}


def sequence(*parts):
    return {"type": "Sequence", "pretokenizers": list(parts)}


def tokenizer_json(tokens=BYTES, merges=(), pattern=None, model=None, **parts):
    """A byte-level file. `tokens` and `merges` are in bytes."""
    vocab = {spell_bytes(token): id_ for token, id_ in tokens.items()}
    file = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": sequence(split(pattern), BYTE_LEVEL) if pattern else BYTE_LEVEL,
        "decoder": BYTE_LEVEL,
        "model": {"type": "BPE", "vocab": vocab, "merges": [list(map(spell_bytes, pair)) for pair in merges]}
        | (model or {}),
    }
    return json.dumps(file | parts).encode()


def mixed_texts(count, extra=(), seed=0):
    rng = random.Random(seed)
    fragments = [*FRAGMENTS, *_EXTRA_FRAGMENTS, *(rng.choices(list(extra), k=20) if extra else ())]
    return ["".join(rng.choices(fragments, k=rng.choice([0, 1, 2, 4, 12, 40]))) for _ in range(count)]


def all_characters():
    return [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]


@cache
def unicode_texts():
    """Every code point of the planes in use and a sample of the rest, among neighbours that tell classes apart."""
    rng = random.Random(1)
    characters = [c for c in all_characters() if c < "\U00020000" or rng.random() < 0.01]
    words = [character + rng.choice(["", "", "", "'s", " ", "1", "a", "A"]) for character in characters]
    return ["".join(words[start : start + 200]) for start in range(0, len(words), 200)]


@cache
def corpus_texts():
    folder = os.environ.get("MERGEBOOK_TEST_CORPORA")
    texts = []
    for name in ("prose", "code", "multilingual") if folder else ():
        with Path(folder, f"{name}.jsonl").open(encoding="utf-8") as lines:
            texts += [json.loads(line)["text"][:2000] for line in islice(lines, 0, 3000, 30)]
    return texts


@cache
def _trained(byte_level):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    texts = mixed_texts(400, seed=2)
    if byte_level:
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    else:
        texts = [text.replace(" ", "▁").replace("中", "").replace("\x00", "") for text in texts]
    alphabet = pre_tokenizers.ByteLevel.alphabet() if byte_level else []
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=1200, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer.to_str()


def trained_model(byte_level):
    """The `model` of a tokenizer.json. Its merges cross word ends, so that a wrong split shows in the ids."""
    model = json.loads(_trained(byte_level))["model"]
    if not byte_level:
        model["byte_fallback"] = True
        model["vocab"] |= {f"<0x{byte:02X}>": len(model["vocab"]) + byte for byte in range(256)}
    return model


def sentencepiece_model(**options):
    file = io.BytesIO()
    defaults = {"model_type": "bpe", "normalization_rule_name": "identity", "byte_fallback": True, "vocab_size": 500}
    texts = (text.replace("\x00", "") for text in mixed_texts(400, seed=2))
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=texts, model_writer=file, minloglevel=2, num_threads=1, **defaults | options
    )
    return file.getvalue()
