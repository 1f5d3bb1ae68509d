"""vocab.json with merges.txt, and vocab.txt, as the tokenizer.json that transformers makes of them.

These files hold no pipeline. The config's `tokenizer_class` stands for one, so an unknown class is refused.
"""

from collections.abc import Mapping
from typing import Any

import msgspec

from mergebook.errors import at_place
from mergebook.formats.huggingface import reader, schema
from mergebook.formats.huggingface.config import Config
from mergebook.formats.parsing import damaged, lines_of, numbered_lines, parse_json, quoted, text_of, unsupported
from mergebook.tokenizer.byte_characters import spell_bytes
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS

_Part = dict[str, Any]

_LIKE_GPT2 = ("", "GPT2", "CodeGen")
_LIKE_ROBERTA = ("Roberta", "Bart", "Longformer", "LED")
_LIKE_BERT = ("", "Bert", "DistilBert", "Electra", "MobileBert", "ConvBert", "SqueezeBert", "LayoutLM")

_ROBERTA_TOKENS = ("<s>", "<pad>", "</s>", "<unk>", "<mask>")
_MPNET_TOKENS = ("<s>", "<pad>", "</s>", "[UNK]", "<mask>")
_BERT_TOKENS = ("[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]")
_ROLES = ("cls", "pad", "sep", "unk", "mask")  # Of the tokens above.

_QWEN2_PATTERN = STOCK_PATTERNS["gpt4"][0].replace(r"\p{N}{1,3}", r"\p{N}")
_CLIP_PATTERN = r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"


def byte_level_bpe(files: Mapping[str, bytes], config: Config) -> schema.File:
    with at_place("vocab.json"):
        vocab = parse_json(text_of(files["vocab.json"]), dict[str, schema.Id])
    with at_place("merges.txt"):
        model: _Part = {"type": "BPE", "vocab": vocab, "merges": _merges(text_of(files["merges.txt"]), vocab)}
    family, settings = _family(config), config.settings
    if not family and "tokenizer_config.json" in files and all(token in vocab for token in _ROBERTA_TOKENS):
        family = "Roberta"  # Its own config names no class.
    if not family and (spell_bytes(b" ") not in vocab or any(token.endswith("</w>") for token in vocab)):
        raise damaged("vocab.json is not like GPT-2's. Send tokenizer.json, or the config that names its class.")
    byte_level = {"type": "ByteLevel", "add_prefix_space": bool(settings.add_prefix_space)}
    parts: _Part = {"pre_tokenizer": byte_level, "decoder": byte_level}
    special = ["<|endoftext|>"]
    if family in _LIKE_ROBERTA:
        roles = _roles(config, _ROBERTA_TOKENS)
        special = list(roles.values())
        offsets = {"trim_offsets": settings.trim_offsets, "add_prefix_space": bool(settings.add_prefix_space)}
        parts["post_processor"] = _processor("RobertaProcessing", roles["cls"], roles["sep"], vocab) | offsets
    elif family == "Qwen2":
        split = {"type": "Split", "pattern": {"Regex": _QWEN2_PATTERN}}
        parts |= {"normalizer": {"type": "NFC"}, "pre_tokenizer": _steps(split, byte_level | {"use_regex": False})}
    elif family == "CLIP":
        special = ["<|startoftext|>", "<|endoftext|>"]
        parts |= _clip_parts(byte_level, _processor("RobertaProcessing", special[0], special[1], vocab))
        model |= {"end_of_word_suffix": "</w>", "unk_token": "<|endoftext|>"}
    elif family not in _LIKE_GPT2:
        raise _unknown_class(config, "vocab.json and merges.txt")
    return _file(model, special, parts)


def word_piece(files: Mapping[str, bytes], config: Config) -> schema.File:
    family, settings = _family(config), config.settings
    if family not in (*_LIKE_BERT, "MPNet"):
        raise _unknown_class(config, "vocab.txt")
    with at_place("vocab.txt"):
        vocab = _lines_as_vocab(text_of(files["vocab.txt"]))
    roles = _roles(config, _MPNET_TOKENS if family == "MPNet" else _BERT_TOKENS)
    processor = _processor("BertProcessing", roles["cls"], roles["sep"], vocab)
    if family == "MPNet":
        processor |= {"type": "RobertaProcessing", "add_prefix_space": False}
    parts = {
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": settings.tokenize_chinese_chars,
            "strip_accents": settings.strip_accents,
            "lowercase": settings.do_lower_case,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": processor,
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
    }
    model: _Part = {"type": "WordPiece", "vocab": vocab, "unk_token": roles["unk"]}
    model |= {"continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    return _file(model, list(roles.values()), parts)


def _family(config: Config) -> str:
    return config.class_name.removesuffix("Tokenizer")


def _unknown_class(config: Config, files: str) -> Exception:
    return unsupported(f"the class {quoted(config.class_name)} with {files} and no tokenizer.json")


def _merges(text: str, vocab: Mapping[str, int]) -> list[list[str]]:
    if not text.strip():
        raise damaged("The file is empty.")
    merges = []
    for number, line in numbered_lines(text):
        if line and not line.startswith("#version"):
            pair = line.split(" ")
            if len(pair) != 2:
                raise damaged(f"Line {number} must be two tokens with one space between, not {quoted(line)}.")
            for token in (*pair, "".join(pair)):
                if token not in vocab:
                    raise damaged(f"Line {number} needs {quoted(token)}, which vocab.json lacks.")
            merges.append(pair)
    return merges


def _lines_as_vocab(text: str) -> dict[str, int]:
    lines = [line.rstrip(" \t") for line in lines_of(text.rstrip(" \t\r\n"))]
    if "" in lines:
        raise damaged(f"Line {lines.index('') + 1} is blank, which would move the id of every token after it.")
    return {line: id_ for id_, line in enumerate(lines)}


def _roles(config: Config, defaults: tuple[str, ...]) -> dict[str, str]:
    stated = {role: token.content for role, token in config.roles.items() if token}
    return {role: stated.get(role, default) for role, default in zip(_ROLES, defaults, strict=True)}


def _processor(type: str, cls: str, sep: str, vocab: Mapping[str, int]) -> _Part:
    for token in (cls, sep):
        if token not in vocab:
            raise damaged(f"The vocabulary lacks {quoted(token)}, which its class puts around each text.")
    return {"type": type, "cls": [cls, vocab[cls]], "sep": [sep, vocab[sep]]}


def _steps(*steps: _Part) -> _Part:
    return {"type": "Sequence", "pretokenizers": steps}


def _clip_parts(byte_level: _Part, processor: _Part) -> _Part:
    spaces = {"type": "Replace", "pattern": {"Regex": r"\s+"}, "content": " "}
    words = {"type": "Split", "pattern": {"Regex": _CLIP_PATTERN}, "behavior": "Removed", "invert": True}
    return {
        "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"}, spaces, {"type": "Lowercase"}]},
        "pre_tokenizer": _steps(words, byte_level | {"add_prefix_space": False}),
        "post_processor": processor | {"trim_offsets": False},
    }


def _file(model: _Part, special: list[str], parts: _Part) -> schema.File:
    ids = {token: model["vocab"][token] for token in special if token in model["vocab"]}
    added = [{"id": id_, "content": token, "special": True, "lstrip": token == "<mask>"} for token, id_ in ids.items()]
    return reader.parse(msgspec.json.encode({"added_tokens": added, "model": model, **parts}).decode())
