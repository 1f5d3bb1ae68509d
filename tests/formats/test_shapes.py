"""Small files shaped like each family's, against their own libraries; then exported, and against those again."""

import json
import random

import pytest

from mergebook import formats
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.tokenizer.split.splitter import Splitter
from tests.support.parity import assert_like_sentencepiece, assert_like_tokenizers
from tests.support.vocabularies import (
    BYTE_LEVEL,
    added,
    load,
    mixed_texts,
    sentencepiece_model,
    sequence,
    split,
    tokenizer_json,
    trained_model,
)

GPT4 = STOCK_PATTERNS["gpt4"][0]
DEEPSEEK = (
    r"\p{N}{1,3}",
    "[一-龥぀-ゟ゠-ヿ]+",
    "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+"
    "| ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
)
TO_METASPACE = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
UNDO = [{"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"}, {"type": "Fuse"}]
STRIP = {"type": "Strip", "content": " ", "start": 1, "stop": 0}


def normalizers(*parts):
    return {"type": "Sequence", "normalizers": [{"type": part} if isinstance(part, str) else part for part in parts]}


def metaspace(scheme, split):
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split}


BYTE_SHAPES = {
    "llama3": {"pre_tokenizer": sequence(split(GPT4), BYTE_LEVEL), "ignore_merges": True},
    "qwen": {"normalizer": {"type": "NFC"}, "pre_tokenizer": sequence(split(GPT4.replace("{1,3}", "")), BYTE_LEVEL)},
    "deepseek": {"normalizer": normalizers(), "pre_tokenizer": sequence(*map(split, DEEPSEEK), BYTE_LEVEL)},
    "inverted": {"pre_tokenizer": sequence(split(GPT4, "Removed", invert=True), BYTE_LEVEL)},
    "prefix": {"pre_tokenizer": BYTE_LEVEL | {"add_prefix_space": True, "use_regex": True}},
    "digits": {"pre_tokenizer": sequence({"type": "Digits", "individual_digits": False}, BYTE_LEVEL)},
    "folded": {"normalizer": normalizers("NFKD", "Lowercase", "NFKC")},
}
CHARACTER_SHAPES = {
    "llama2": {"normalizer": normalizers({"type": "Prepend", "prepend": "▁"}, TO_METASPACE), "pre_tokenizer": None},
    "mistral": {"pre_tokenizer": metaspace("first", False)},
    "words": {"normalizer": {"type": "NFKC"}, "pre_tokenizer": metaspace("always", True)},
    "gemma": {
        "normalizer": TO_METASPACE,
        "pre_tokenizer": {
            "type": "Split",
            "pattern": {"String": " "},
            "behavior": "MergedWithPrevious",
            "invert": False,
        },
        "decoder": {"type": "Sequence", "decoders": UNDO},
    },
}


def shaped(name, tokens):
    """`tokens` maps each added token's text to its flags."""
    byte_level = name in BYTE_SHAPES
    parts = {"decoder": {"type": "Sequence", "decoders": [*UNDO, STRIP]}} if not byte_level else {}
    parts |= (BYTE_SHAPES | CHARACTER_SHAPES)[name]
    model = trained_model(byte_level) | {"ignore_merges": parts.pop("ignore_merges", False)}
    if model["ignore_merges"]:
        del model["merges"][-200:]
    ids = [model["vocab"].setdefault(text, len(model["vocab"])) for text in tokens]
    added_tokens = [added(text, id_, **flags) for (text, flags), id_ in zip(tokens.items(), ids, strict=True)]
    template = {"type": "RobertaProcessing", "cls": [next(iter(tokens)), ids[0]], "sep": [next(iter(tokens)), ids[0]]}
    return tokenizer_json(model=model, added_tokens=added_tokens, post_processor=template, **parts)


@pytest.mark.parametrize("name", BYTE_SHAPES | CHARACTER_SHAPES)
def test_tokenizer_json(name):
    tokens = {"<s>": {"special": True}, "<｜end▁of｜>": {"special": True, "lstrip": True}, "<tool>": {}}
    tokens |= {"▁▁▁": {}, "\n\n": {}} if name == "gemma" else {"<Pad>": {"special": True, "normalized": True}}
    data = shaped(name, tokens)
    ours, texts = load(data), mixed_texts(1500, tokens)
    assert Splitter(ours.table.pipeline.splits).compiled
    assert_like_tokenizers(ours, data, texts, decodes=name not in ("llama2", "folded"))
    exported = formats.write(ours.definition, "huggingface").data
    assert_like_tokenizers(ours, exported, texts, decodes=name not in ("llama2", "folded"))
    assert load(exported).table.fingerprint == ours.table.fingerprint
    assert load(formats.write(ours.definition, "mergebook").data).table.fingerprint == ours.table.fingerprint
    assert ours.table.pipeline.lossless == (name in ("llama3", "deepseek", "inverted", "digits"))


@pytest.mark.parametrize("seed", range(30))
def test_added_token_flags(seed):
    rng = random.Random(seed)
    spellings = rng.sample(["<a>", "<a", "a><", "<a><a>", "xy", "xyz", "yz", " <b>", "<b> ", "Xe\u0301x"], 5)
    flags = ["special", "normalized", "lstrip", "rstrip", "single_word"]
    tokens = {text: {flag: rng.random() < 0.35 for flag in flags} for text in spellings}
    data = shaped(rng.choice(["qwen", "prefix", "folded"]), tokens)
    fragments = [*spellings, *"  \n\u3000xyz_é<>", "Xéx"]
    texts = ["".join(rng.choices(fragments, k=rng.randrange(9))) for _ in range(300)]
    assert_like_tokenizers(load(data), data, texts, decodes=False)


@pytest.mark.parametrize("lstrip", [False, True])
def test_a_whitespace_token_inside_swallowed_whitespace(lstrip):
    data = shaped("qwen", {"<a>": {"rstrip": True}, "\n": {"lstrip": lstrip, "rstrip": True}})
    assert_like_tokenizers(load(data), data, ["<a> \n x", "\n\n \nx", "<a>\n<a>"], decodes=False)


@pytest.mark.parametrize("name", ["prefix", "mistral", "words"])
def test_version_2_means_the_same_as_version_1(name):
    data = shaped(name, {"<s>": {"special": True}})
    file = json.loads(data)
    id_ = file["added_tokens"][0]["id"]
    gpt2 = {"Regex": {"pattern": STOCK_PATTERNS["gpt2"][0], "syntax": "fancy_regex"}}
    words = {"type": "Split", "pattern": {"String": "▁"}, "behavior": "MergedWithNext", "invert": False}
    spaces = {"type": "Metaspace", "replacement": "▁", "whitespace_match": "only_space"}
    file["piece_normalizer"], file["pre_tokenizer"] = {
        "prefix": ({"type": "PrefixSpace"}, {"type": "Split", "pattern": gpt2}),
        "mistral": (spaces | {"prepend": "first"}, None),
        "words": (spaces | {"prepend": "always"}, words),
    }[name]
    file["post_processor"] = {"type": "TemplateProcessing", "single": [{"ids": [id_]}, {"seq": "A"}, {"ids": [id_]}]}
    file["version"], file["model"]["byte_level"] = "2.0", name == "prefix"
    assert load(json.dumps(file).encode()).table.fingerprint == load(data).table.fingerprint


@pytest.mark.parametrize("symbols", [[], ["<x>", "▁▁▁", "the", "he▁o", "\n"]])
@pytest.mark.parametrize("trims", [False, True])
@pytest.mark.parametrize("prefixes", [False, True])
def test_sentencepiece(prefixes, trims, symbols):
    data = sentencepiece_model(
        add_dummy_prefix=prefixes,
        remove_extra_whitespaces=trims,
        user_defined_symbols=symbols,
        control_symbols=["<ctl>"],
        split_by_whitespace=trims,
    )
    ours, texts = load(data), mixed_texts(1000, ["<x>", "<ctl>", "<s>", "<unk>", "<0x41>"])
    # With `trims`, SentencePiece's decoder drops more than one leading space.
    assert_like_sentencepiece(ours, data, [text for text in texts if not (trims and text.lstrip(" ").startswith("▁"))])
    exported = formats.write(ours.definition, "huggingface").data
    assert_like_tokenizers(ours, exported, texts, decodes=not (symbols or trims))
    assert_like_tokenizers(load(exported), exported, texts, decodes=not (symbols or trims))
