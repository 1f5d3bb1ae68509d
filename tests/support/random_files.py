"""Small tokenizer.json files of every kind, with steps drawn at random."""

import base64
import json
import re
from functools import cache

import tokenizers

from mergebook.formats import sentencepiece_proto as proto
from mergebook.formats.protobuf import Message
from tests.support.vocabularies import added, sentencepiece_model

FRAGMENTS = [
    *"aaabbbAB   \n\t▁_#.,!'1112é中가ﬁ½İ¨\u0301\u0323\u3000\u00a0\u200b\u200d\x01\U0001d165",
    *["##", "</w>", "  ", "ab", "\r\n", "<s>", "<t>", "A b", "<0x61>", "＜s＞", "###a", " \t"],
]
BEHAVIORS = ["Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
KINDS = ["BPE", "WordPiece", "Unigram"]


def random_texts(rng, count):
    return ["".join(rng.choices(FRAGMENTS, k=rng.choice([0, 1, 2, 3, 8, 30]))) for _ in range(count)]


@cache
def charsmap():
    model = Message(sentencepiece_model(normalization_rule_name="nmt_nfkc"), "", 1000)
    return base64.b64encode(Message(model.get(proto.NORMALIZER, b""), "", 10).get(proto.CHARSMAP, b"")).decode()


def random_file(rng, kind):
    """Its tokens are parts of the words that its steps give, so a wrong step shows in the ids."""
    steps = [_pre_tokenizer(rng) for _ in range(rng.randrange(4))]
    byte_level = rng.random() < 0.2
    if byte_level:
        steps = [step for step in steps if step["type"] != "Metaspace"]
        steps.insert(rng.randint(0, len(steps)), _step("ByteLevel", rng, "add_prefix_space", "use_regex"))
    elif rng.random() < 0.4:  # The usual ones, which have a faster path.
        steps = [{"type": rng.choice(["Whitespace", "WhitespaceSplit", "BertPreTokenizer"])}]
        steps = (
            steps if kind == "WordPiece" else [{"type": "WhitespaceSplit"}, {"type": "Metaspace", "replacement": "▁"}]
        )
    file = {
        "version": "1.0",
        "normalizer": {"type": "Sequence", "normalizers": [_normalizer(rng) for _ in range(rng.randrange(4))]},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "model": {"type": "BPE", "vocab": {}, "merges": []},
    }
    bare = tokenizers.Tokenizer.from_str(json.dumps(file))
    texts = map(bare.normalizer.normalize_str, random_texts(rng, 40))
    words = [word for text in texts for word, _ in bare.pre_tokenizer.pre_tokenize_str(text) if word] or ["a"]
    model, decoder = {"BPE": random_bpe, "WordPiece": _word_piece, "Unigram": _unigram}[kind](rng, words, byte_level)
    names = list(dict(model["vocab"]))
    tokens = [added("<unk>", 0, special=True), added("<s>", 1, special=True, lstrip=rng.random() < 0.3)]
    tokens += [added("<t>", len(names), normalized=rng.random() < 0.5, rstrip=rng.random() < 0.3)]
    if tokens[-1]["rstrip"] and " \t" not in names:
        tokens += [added(" \t", len(names) + 1)]
    decoder = {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": False} if byte_level else decoder
    return json.dumps(file | {"model": model, "decoder": decoder, "added_tokens": tokens}).encode()


def _step(name, rng, *flags):
    return {"type": name, "trim_offsets": False} | {flag: rng.random() < 0.5 for flag in flags}


def _pattern(rng):
    strings, expressions = [" ", "a", "▁", "ab", "."], [r"\s+", " {2,}", r"\p{L}+", r"\d", r"(?<=a)b", "a|1+", r"^ "]
    return rng.choice([{"String": rng.choice(strings)}, {"Regex": rng.choice(expressions)}])


def _metaspace(rng):
    scheme = rng.choice(["always", "always", "first", "never"])
    replacement = rng.choice("▁▁▁▁_")
    return {"type": "Metaspace", "replacement": replacement, "prepend_scheme": scheme, "split": rng.random() < 0.7}


def _normalizer(rng):
    return rng.choice(
        [
            {"type": rng.choice(["NFC", "NFD", "NFKC", "NFKD"])},
            {"type": rng.choice(["Lowercase", "StripAccents", "Nmt"])},
            _step("BertNormalizer", rng, "clean_text", "handle_chinese_chars", "strip_accents", "lowercase"),
            _step("Strip", rng, "strip_left", "strip_right"),
            {"type": "Prepend", "prepend": rng.choice(["▁", " ", "ab"])},
            {"type": "Replace", "pattern": _pattern(rng), "content": rng.choice(["", " ", "▁", "bb"])},
            {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
            {"type": "Precompiled", "precompiled_charsmap": charsmap()},
        ]
    )


def _pre_tokenizer(rng):
    return rng.choice(
        [
            {"type": rng.choice(["Whitespace", "WhitespaceSplit", "BertPreTokenizer"])},
            {"type": "Punctuation", "behavior": rng.choice(BEHAVIORS)},
            {"type": "CharDelimiterSplit", "delimiter": rng.choice(" _.")},
            _step("Digits", rng, "individual_digits"),
            _step("Split", rng, "invert") | {"pattern": _pattern(rng), "behavior": rng.choice(BEHAVIORS)},
            _metaspace(rng),
        ]
    )


def _parts(rng, words):
    """(start, text) of most characters, and of some longer parts."""
    parts = [(start, word[start]) for word in words for start in range(len(word)) if word[start] not in "中!¸"]
    for word in rng.choices(words, k=150):
        start = rng.choice([0, rng.randrange(len(word))])
        parts.append((start, word[start : start + rng.randint(2, 6)]))
    return [(start, text) for start, text in parts if not any(name in text for name in ("<s>", "<t>"))]


def _numbered(names):
    return {name: id_ for id_, name in enumerate(dict.fromkeys(["<unk>", "<s>", *names]))}


def _word_piece(rng, words, byte_level):
    prefix = rng.choice(["##", "##", "_", ""])
    vocab = _numbered(prefix * (start > 0) + text for start, text in _parts(rng, words))
    model = {"type": "WordPiece", "unk_token": "<unk>", "continuing_subword_prefix": prefix, "vocab": vocab}
    decoder = {"type": "WordPiece", "prefix": prefix, "cleanup": rng.random() < 0.5}
    return model | {"max_input_chars_per_word": rng.choice([5, 100])}, rng.choice([decoder, decoder, None])


def _unigram(rng, words, byte_level):
    byte_fallback = not byte_level and rng.random() < 0.3
    names = [text for _, text in _parts(rng, words)] + [f"<0x{byte:02X}>" for byte in range(256)] * byte_fallback
    scores = [-1.0, -2.0, *(-10 * rng.random() for _ in range(4))]  # Few, so that there are ties.
    vocab = [[name, rng.choice(scores) if name != "<s>" else 0.0] for name in _numbered(names)]
    decoder = _metaspace(rng)
    if byte_fallback:
        decoder = {"type": "Sequence", "decoders": [decoder, {"type": "ByteFallback"}, {"type": "Fuse"}]}
    return {"type": "Unigram", "unk_id": 0, "vocab": vocab, "byte_fallback": byte_fallback}, decoder


def random_bpe(rng, words, byte_level, marks=None):
    prefix, suffix = marks or (rng.choice(["", "", "##"]), rng.choice(["", "</w>"]))
    rows = [[prefix * (at > 0) + c + suffix * (at == len(word) - 1) for at, c in enumerate(word)] for word in words]
    names = [symbol for row in rows for symbol in row if not {*symbol} & {*"中!¸"}]
    merges = []
    for row in rng.choices(rows, k=150):
        at = rng.randrange(len(row))
        pair = row[at : at + 2]
        if len(pair) == 2 and {*pair} <= {*names} and not re.search("[st1]>", "".join(pair)):
            row[at : at + 2] = [pair[0] + pair[1].removeprefix(prefix)]
            names.append(row[at])
            merges.append(pair)
    model = {"type": "BPE", "unk_token": "<unk>", "fuse_unk": rng.random() < 0.5, "merges": merges}
    if not (byte_level or prefix or suffix) and rng.random() < 0.5:
        model["byte_fallback"] = True
        names += [f"<0x{byte:02X}>" for byte in range(256) if rng.random() < 0.7]
    model |= {"vocab": _numbered(names), "continuing_subword_prefix": prefix, "end_of_word_suffix": suffix}
    spaces = {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}
    last = {"type": "BPEDecoder", "suffix": suffix} if suffix else {"type": "ByteFallback"}
    return model, {"type": "Sequence", "decoders": [spaces, last]}
