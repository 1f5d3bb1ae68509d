"""Exports that other libraries load, files as people save them, and what is refused."""

import gzip
import json
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import regex

from mergebook import formats
from mergebook.errors import Invalid
from mergebook.tokenizer import unicode
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.training.corpus.counting import count_texts
from mergebook.training.corpus.limits import Limits
from mergebook.training.options import TrainOptions
from mergebook.training.trainer import corpus_pipeline, train
from tests.support.parity import assert_like_tiktoken, assert_like_tokenizers, assert_same_ids
from tests.support.vocabularies import (
    BYTE_LEVEL,
    BYTES,
    added,
    load,
    mixed_texts,
    rank_file,
    ranks_of,
    sentencepiece_model,
    sequence,
    split,
    tokenizer_json,
)

TEXT_FORMATS = ["mergebook", "tiktoken", "huggingface", "minbpe"]
TEXTS = mixed_texts(500, ["<|end|>"])


@cache
def trained(**options):
    options = TrainOptions(vocab_size=500, special_tokens=["<|end|>"], **options)
    return train(count_texts(TEXTS, corpus_pipeline(options), Limits()), options)


def minbpe_encode(data, text):
    """minbpe's algorithm for ordinary text. It is not published as a package."""
    _, pattern, count, *lines = data.decode().split("\n")[:-1]
    merges = {tuple(map(int, line.split())): id_ for id_, line in enumerate(lines[int(count) :], 256)}
    result = []
    for piece in regex.findall(pattern, text) if pattern else [text]:
        ids = list(piece.encode())
        while found := [(merges[pair], index) for index, pair in enumerate(pairwise(ids)) if pair in merges]:
            id_, index = min(found)
            ids[index : index + 2] = [id_]
        result += ids
    return result


@pytest.mark.parametrize("options", [*({"pattern": name} for name in STOCK_PATTERNS), {"regex": r"\w+|\W"}], ids=str)
def test_exports_of_a_trained_model_give_its_ids(options):
    table = trained(**options).table
    ours, pattern = TokenizerCore(Definition(table)), "".join(table.pipeline.splits) or r"[\s\S]+"
    ranks, hugging_face, minbpe = (formats.write(Definition(table), name).data for name in TEXT_FORMATS[1:])
    assert_like_tiktoken(ours, ranks_of(ranks), pattern, table.special_tokens, TEXTS)
    assert_like_tokenizers(ours, hugging_face, TEXTS)
    settled = [text for text in TEXTS if unicode.pin(text) == text]  # minbpe follows the Unicode version of `regex`.
    assert_same_ids(ours, settled, [minbpe_encode(minbpe, text) for text in settled])
    assert load(minbpe).table.fingerprint == table.fingerprint


def test_our_format_keeps_everything():
    result = trained()
    table, counts = result.table, result.merge_counts
    imported = formats.read(formats.write(Definition(table), "mergebook", counts).data, None)
    assert (imported.format, imported.table.fingerprint) == ("mergebook", table.fingerprint)
    assert np.array_equal(imported.merge_counts, counts)


@pytest.mark.parametrize("format", TEXT_FORMATS)
def test_a_file_reads_the_same_however_it_was_saved(format):
    data = formats.write(trained(), format).data
    options = {"pattern": "gpt4"} if format == "tiktoken" else {}
    forms = [data, b"\xef\xbb\xbf" + data.replace(b"\n", b" \r\n"), b"\n\n" + data + b"\n\n", data.rstrip()]
    results = [formats.read(form, None, **options) for form in forms]
    assert {(result.format, result.table.fingerprint) for result in results} == {(format, results[0].table.fingerprint)}


def own_format(**changes):
    file = json.loads(
        formats.write(load(tokenizer_json(BYTES | {b"ab": 256}, [(b"a", b"b")])).definition, "mergebook").data
    )
    return json.dumps(file | changes).encode()


REFUSED = {
    "`continuing_subword_prefix`": lambda: b'{"model": {"vocab": {}, "max_input_chars_per_word": 100}}',
    "WordLevel model at": lambda: b'{"model": {"type": "WordLevel", "vocab": {"a": 0}}}',
    "$.model.vocab[1][1]": lambda: b'{"model": {"vocab": [["a", 0.0], ["b", "1"]]}}',
    "$.model.unk_id": lambda: b'{"model": {"vocab": [["a", 0.0]], "unk_id": 1}}',
    "$.model.dropout": lambda: tokenizer_json(model={"dropout": 0.1}),
    "`precompiled_charsmap` is cut short": lambda: tokenizer_json(
        normalizer={"type": "Precompiled", "precompiled_charsmap": "AAQAAA=="}
    ),
    "'UnicodeScripts' at `$.pre_tokenizer.pretokenizers[0]`": lambda: tokenizer_json(
        pre_tokenizer=sequence({"type": "UnicodeScripts"})
    ),
    "$.pre_tokenizer.behavior": lambda: tokenizer_json(pre_tokenizer=split("a+", "Doubled")),
    "ByteLevel after ByteLevel": lambda: tokenizer_json(pre_tokenizer=sequence(BYTE_LEVEL, BYTE_LEVEL)),
    "split pattern is not valid": lambda: tokenizer_json(pattern="(a"),
    "$.model.merges[0]": lambda: tokenizer_json(merges=[(b"a", b"b")]),
    "$.added_tokens[0]": lambda: tokenizer_json(added_tokens=[added("<s>", 5)]),
    "256 bytes each": lambda: tokenizer_json(added_tokens=[added("x" * 257, 256)]),
    "over the size limits": lambda: tokenizer_json(
        added_tokens=[added("\ufdfa" * 9, 256, normalized=True)], normalizer={"type": "NFKC"}
    ),
    "at most 16 ids": lambda: own_format(pipeline={"bos_ids": [0] * 17}),
    "also a character": lambda: tokenizer_json(pre_tokenizer=None, added_tokens=[added("a", 97, special=True)]),
    "cut short": lambda: tokenizer_json()[:-9],
    "truncated (byte 60)": lambda: tokenizer_json()[:60],
    "nested too deeply": lambda: b'{"a":' + b"[" * 100_000,
    "Line 1 is not UTF-8": lambda: gzip.compress(tokenizer_json()),
    "Git LFS": lambda: b"version https://git-lfs.github.com/spec/v1\n",
    "is empty": lambda: b"",
    "line 2 must be a token in base64": lambda: b"YQ== 0\nY!== 1\n",
    "line 1, '9999999'": lambda: b"YQ== 9999999\n",
    "holds no split pattern": lambda: rank_file(BYTES),
    "line 4, id 256 is used before": lambda: b"minbpe v1\n\n0\n256 0\n",
    "line 16, the vocabulary outgrows": lambda: (
        b"minbpe v1\n\n0\n" + b"".join(b"%d %d\n" % (n, n) for n in range(255, 300))
    ),
    "$.merges[0]": lambda: own_format(merges=[[98, 97, 256, 0]]),
    "Upgrade Mergebook": lambda: own_format(format_version=3),
    "single characters, not BPE": lambda: sentencepiece_model(model_type="char", hard_vocab_limit=False),
    "treat_whitespace_as_suffix": lambda: sentencepiece_model(treat_whitespace_as_suffix=True),
    "the file is damaged or cut short": lambda: sentencepiece_model()[:-3],
    "cut short at byte 16": lambda: sentencepiece_model()[:20],
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_refusal_names_the_part(reason):
    with pytest.raises(Invalid) as refusal:
        formats.read(REFUSED[reason](), None)
    assert reason in refusal.value.detail


@pytest.mark.parametrize(
    ("data", "format", "reason"),
    [
        (tokenizer_json(normalizer={"type": "NFC"}), "tiktoken", "normalizes"),
        (tokenizer_json(pattern=r"\w+"), "tiktoken", "unmatched"),
        (tokenizer_json(pre_tokenizer=sequence(split("a"), split("b"), BYTE_LEVEL)), "minbpe", "chains"),
        (tokenizer_json(added_tokens=[added("<s>", 256)]), "tiktoken", "plain special token"),
        (tokenizer_json(added_tokens=[added("< s>", 256, special=True)]), "minbpe", "holds whitespace"),
        (tokenizer_json({token: 255 - id_ for token, id_ in BYTES.items()}), "minbpe", "256 byte values"),
        (b"minbpe v1\n\\bx\n0\n", "huggingface", r"\\b"),
        (b"minbpe v1\n\n1\nab 257\n97 98\n", "huggingface", "two of its ids are spelled 'ab'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "file",
)
def test_an_export_that_would_give_other_ids_is_refused(data, format, reason):
    with pytest.raises(Invalid, match=reason):
        formats.write(load(data).definition, format)
