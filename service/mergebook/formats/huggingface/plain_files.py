"""vocab.json with merges.txt, and vocab.txt, as the tokenizer.json that transformers makes of them.

These files hold no pipeline. The config's `tokenizer_class` stands for one, so an unknown class is refused.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from mergebook.errors import at_place
from mergebook.formats.huggingface import schema
from mergebook.formats.huggingface.config import Config
from mergebook.formats.parsing import Id, damaged, lines_of, numbered_lines, parse_json, quoted, text_of, unsupported
from mergebook.tokenizer.byte_characters import spell_bytes
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS

_LIKE_GPT2 = ("", "GPT2", "CodeGen")
_LIKE_ROBERTA = ("Roberta", "Bart", "Longformer", "LED")
_LIKE_BERT = ("", "Bert", "DistilBert", "Electra", "MobileBert", "ConvBert", "SqueezeBert", "LayoutLM")

_ROBERTA_TOKENS = ("<s>", "<pad>", "</s>", "<unk>", "<mask>")
_MPNET_TOKENS = ("<s>", "<pad>", "</s>", "[UNK]", "<mask>")
_BERT_TOKENS = ("[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]")
_ROLES = ("cls", "pad", "sep", "unk", "mask")  # Of the tokens above.

_QWEN2_SPLIT = schema.Split(schema.Pattern(regex=STOCK_PATTERNS["gpt4"][0].replace(r"\p{N}{1,3}", r"\p{N}")))
_CLIP_PATTERN = r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
_CLIP_SPLIT = schema.Split(schema.Pattern(regex=_CLIP_PATTERN), "Removed", invert=True)


def byte_level_bpe(files: Mapping[str, bytes], config: Config) -> schema.File:
    with at_place("vocab.json"):
        vocab = parse_json(text_of(files["vocab.json"]), dict[str, Id])
    with at_place("merges.txt"):
        model = schema.Model(type="BPE", entries=vocab, merges=_merges(text_of(files["merges.txt"]), vocab))
    family, settings = _family(config), config.settings
    if not family and "tokenizer_config.json" in files and all(token in vocab for token in _ROBERTA_TOKENS):
        family = "Roberta"  # Its own config names no class.
    if not family and (spell_bytes(b" ") not in vocab or any(token.endswith("</w>") for token in vocab)):
        raise damaged("vocab.json is not like GPT-2's. Send tokenizer.json, or the config that names its class.")
    byte_level = schema.ByteLevel(bool(settings.add_prefix_space))
    file = schema.File(pre_tokenizer=byte_level, decoder=byte_level, model=model)
    special = ["<|endoftext|>"]
    if family in _LIKE_ROBERTA:
        roles = _roles(config, _ROBERTA_TOKENS)
        special = list(roles.values())
        frame = _frame(vocab, roles["cls"], roles["sep"])
        file.post_processor = schema.RobertaProcessing(*frame, settings.trim_offsets, byte_level.add_prefix_space)
    elif family == "Qwen2":
        file.normalizer = schema.NFC()
        file.pre_tokenizer = schema.PreTokenizers((_QWEN2_SPLIT, replace(byte_level, use_regex=False)))
    elif family == "CLIP":
        special = ["<|startoftext|>", "<|endoftext|>"]
        one_space = schema.Replace(schema.Pattern(regex=r"\s+"), " ")
        file.normalizer = schema.Normalizers((schema.NFC(), one_space, schema.Lowercase()))
        file.pre_tokenizer = schema.PreTokenizers((_CLIP_SPLIT, schema.ByteLevel(add_prefix_space=False)))
        file.post_processor = schema.RobertaProcessing(*_frame(vocab, *special), trim_offsets=False)
        model.end_of_word_suffix, model.unk_token = "</w>", "<|endoftext|>"
    elif family not in _LIKE_GPT2:
        raise _unknown_class(config, "vocab.json and merges.txt")
    return replace(file, added_tokens=_added(special, vocab))


def word_piece(files: Mapping[str, bytes], config: Config) -> schema.File:
    family, settings = _family(config), config.settings
    if family not in (*_LIKE_BERT, "MPNet"):
        raise _unknown_class(config, "vocab.txt")
    with at_place("vocab.txt"):
        vocab = _lines_as_vocab(text_of(files["vocab.txt"]))
    roles = _roles(config, _MPNET_TOKENS if family == "MPNet" else _BERT_TOKENS)
    frame = _frame(vocab, roles["cls"], roles["sep"])
    return schema.File(
        added_tokens=_added(list(roles.values()), vocab),
        normalizer=schema.BertNormalizer(
            True, settings.tokenize_chinese_chars, settings.do_lower_case, settings.strip_accents
        ),
        pre_tokenizer=schema.BertPreTokenizer(),
        post_processor=(
            schema.RobertaProcessing(*frame, add_prefix_space=False)
            if family == "MPNet"
            else schema.BertProcessing(*frame)
        ),
        decoder=schema.WordPiece("##", cleanup=True),
        model=schema.Model(
            type="WordPiece",
            entries=vocab,
            unk_token=roles["unk"],
            continuing_subword_prefix="##",
            max_input_chars_per_word=100,
        ),
    )


def _family(config: Config) -> str:
    return config.class_name.removesuffix("Tokenizer")


def _unknown_class(config: Config, files: str) -> Exception:
    return unsupported(f"the class {quoted(config.class_name)} with {files} and no tokenizer.json")


def _merges(text: str, vocab: Mapping[str, int]) -> list[str | tuple[str, str]]:
    if not text.strip():
        raise damaged("The file is empty.")
    merges: list[str | tuple[str, str]] = []
    for number, line in numbered_lines(text):
        if line and not line.startswith("#version"):
            pair = line.split(" ")
            if len(pair) != 2:
                raise damaged(f"Line {number} must be two tokens with one space between, not {quoted(line)}.")
            for token in (*pair, "".join(pair)):
                if token not in vocab:
                    raise damaged(f"Line {number} needs {quoted(token)}, which vocab.json lacks.")
            merges.append((pair[0], pair[1]))
    return merges


def _lines_as_vocab(text: str) -> dict[str, int]:
    lines = [line.rstrip(" \t") for line in lines_of(text.rstrip(" \t\r\n"))]
    if "" in lines:
        raise damaged(f"Line {lines.index('') + 1} is blank, which would move the id of every token after it.")
    return {line: id_ for id_, line in enumerate(lines)}


def _roles(config: Config, defaults: tuple[str, ...]) -> dict[str, str]:
    stated = {role: token.content for role, token in config.roles.items() if token}
    return {role: stated.get(role, default) for role, default in zip(_ROLES, defaults, strict=True)}


def _frame(vocab: Mapping[str, int], cls: str, sep: str) -> tuple[tuple[str, int], tuple[str, int]]:
    for token in (cls, sep):
        if token not in vocab:
            raise damaged(f"The vocabulary lacks {quoted(token)}, which its class puts around each text.")
    return (cls, vocab[cls]), (sep, vocab[sep])


def _added(special: list[str], vocab: Mapping[str, int]) -> list[schema.Added]:
    present = (token for token in dict.fromkeys(special) if token in vocab)
    return [schema.Added(vocab[token], token, special=True, lstrip=token == "<mask>") for token in present]
