"""A repository's files, read as transformers reads them and served so that it makes the same of them."""

import json

import pytest
import tokenizers
from msgspec.structs import replace

from mergebook import formats, tokenizer_files
from mergebook.errors import Invalid
from mergebook.formats.amending import Amendment, amend
from mergebook.tokenizer.byte_characters import spell_bytes
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from tests.support.parity import assert_same_ids
from tests.support.repositories import TEMPLATE, TOKENIZER, as_in_transformers, repository, saved
from tests.support.vocabularies import BYTES, mixed_texts, rank_file, sentencepiece_model, trained_model

TEXTS = mixed_texts(40, ["<s>", "<new>", " <mask> ", "<img>", "word"])
GENERIC = {"tokenizer_class": "PreTrainedTokenizerFast"}

REPOSITORIES = {
    "roles as strings and objects": repository(
        tokenizer_config=GENERIC
        | {"bos_token": "<s>", "eos_token": {"__type": "AddedToken", "content": "<pad>"}, "unk_token": None}
        | {"model_max_length": 64, "padding_side": "left", "chat_template": TEMPLATE}
    ),
    "tokens that only the config names": repository(
        tokenizer_config=GENERIC
        | {
            "added_tokens_decoder": {
                "261": {"content": "<new>", "special": True},
                "262": {"content": "word", "special": False},
                "263": {"content": "<mask>", "special": True, "lstrip": True},
            },
            "eos_token": "</s>",
            "image_token": "<img>",
            "additional_special_tokens": ["<new>", "<more>"],
            "model_max_length": int(1e30),
        }
    ),
    "roles whose tokens the vocabulary lacks": repository(
        tokenizer_config=GENERIC
        | {"image_token": "<img>", "pad_token": "word", "eos_token": "<new>", "unk_token": "ab"}
    ),
    "the older files": repository(
        tokenizer_config=GENERIC | {"eos_token": "</s>", "max_len": 32},
        special_tokens_map={"eos_token": {"content": "<new>"}, "additional_special_tokens": ["<s>"]},
        added_tokens={"<new>": 261, "word": 262},
    ),
    "named templates": repository(
        tokenizer_config=GENERIC
        | {"bos_token": "<s>", "extra_special_tokens": {"image_token": "<pad>"}}
        | {"chat_template": [{"name": "default", "template": TEMPLATE}, {"name": "tool_use", "template": "T"}]}
    ),
    "template files": repository(tokenizer_config=GENERIC | {"eos_token": "</s>", "chat_template": "old"})
    | {"chat_template.jinja": TEMPLATE.encode() + b"\r\n.", "additional_chat_templates/rag.jinja": b"R"},
}


@pytest.mark.parametrize("name", REPOSITORIES)
def test_transformers_makes_the_same_of_what_we_serve(name, tmp_path):
    imported = formats.read_files(REPOSITORIES[name])
    expected = as_in_transformers(saved(REPOSITORIES[name], tmp_path / "original"), TEXTS)
    assert as_in_transformers(saved(formats.hub_files(imported), tmp_path / "served"), TEXTS) == expected
    assert_same_ids(TokenizerCore(imported), TEXTS, expected["texts"]["input_ids"], "parse", add_template=True)
    assert formats.read(formats.write(imported, "mergebook").data, None).fingerprint == imported.fingerprint


def test_an_equal_configuration_has_the_same_fingerprint():
    short, long = (formats.read_files(repository(tokenizer_config={"model_max_length": n})) for n in (64, 128))
    assert amend(long, Amendment(max_length=64)).fingerprint == short.fingerprint
    plain, spelled_out = (replace(short.configuration, offset_rule=rule) for rule in ("whole", "WHOLE".lower()))
    assert Definition(short.table, spelled_out).fingerprint == Definition(short.table, plain).fingerprint


def test_roles_are_assumed_only_where_the_files_are_silent():
    alone = formats.read(TOKENIZER, None)
    assert alone.roles == alone.assumed_roles == {"bos": "<s>", "eos": "</s>", "pad": "<pad>"}
    partly = formats.read_files(repository(tokenizer_config={"eos_token": "<pad>", "bos_token": None}))
    assert (partly.roles, partly.assumed_roles) == ({"eos": "<pad>", "pad": "<pad>"}, {"pad": "<pad>"})


def test_a_sentencepiece_model_states_its_own_roles():
    data = sentencepiece_model(eos_piece="<stop>", bos_id=-1, pad_id=1, pad_piece="<fill>")
    imported = formats.read(data, None)
    assert (imported.role_ids, imported.assumed_roles) == ({"unk": 0, "pad": 1, "eos": 2}, {})


def test_a_config_completes_a_sentencepiece_model():
    config = {"added_tokens_decoder": {"500": {"content": "<new>", "special": True}}, "add_eos_token": True}
    imported = formats.read_files(repository({"any name": sentencepiece_model()}, tokenizer_config=config))
    assert TokenizerCore(imported).encode("<new>", "parse", add_template=True).tolist() == [1, 500, 2]


def test_a_config_completes_a_rank_file():
    config = {"added_tokens_decoder": {"300": {"content": "[EOS]", "special": True}}, "eos_token": "[EOS]"}
    files = repository({"tiktoken.model": rank_file(BYTES)}, tokenizer_config=config)
    assert formats.read_files(files, pattern="gpt2").role_ids == {"eos": 300}


def test_an_embedding_model_has_the_length_that_it_was_trained_on():
    files = repository(tokenizer_config={"model_max_length": 512}, sentence_bert_config={"max_seq_length": 256})
    imported = formats.read_files(files)
    served = formats.hub_files(imported)
    assert imported.configuration.max_length == 256
    assert json.loads(served["tokenizer_config.json"])["model_max_length"] == 512
    assert formats.read_files(served).configuration.max_length == 256


def test_neither_code_nor_a_secret_in_the_config_is_kept():
    config = {"auto_map": {"AutoTokenizer": ["evil.Evil", None]}, "use_auth_token": "hf_secret", "x": float("inf")}
    served = b"".join(formats.hub_files(formats.read_files(repository(tokenizer_config=config))).values())
    assert b"evil" not in served and b"hf_secret" not in served


def vocab_and_merges():
    model = trained_model(byte_level=True)
    merges = "".join(f"{left} {right}\n" for left, right in model["merges"])
    return {"vocab.json": json.dumps(model["vocab"]).encode(), "merges.txt": f"#version: 0.2\n{merges}".encode()}


def test_vocab_json_with_merges_txt(tmp_path):
    files = vocab_and_merges()
    theirs = tokenizers.ByteLevelBPETokenizer(*(str(saved(files, tmp_path) / name) for name in files))
    imported = formats.read_files(files)
    assert_same_ids(TokenizerCore(imported), TEXTS, [encoding.ids for encoding in theirs.encode_batch(TEXTS)])
    resaved = {name: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n") for name, data in files.items()}
    assert formats.read_files(resaved).fingerprint == imported.fingerprint


SMALL_VOCAB = {"vocab.json": json.dumps({spell_bytes(token): id_ for token, id_ in BYTES.items()}).encode()}
REFUSED = {
    "tokenizer_config.json: The file is damaged": repository() | {"tokenizer_config.json": b"{"},
    "tokenizer_config.json: Expected `object`": repository(tokenizer_config=[]),
    r"`\$.padding_side`": repository(tokenizer_config={"padding_side": "up"}),
    "in `eos_token`": repository(tokenizer_config={"eos_token": {"text": "</s>"}}),
    "damaged.*surrogate": repository(tokenizer_config={"eos_token": "\ud800"}),
    "'<new>' the id 97, but the vocabulary gives another": repository(added_tokens={"<new>": 97}),
    "'<s>' the id 300, but the vocabulary gives it the id 258": repository(added_tokens={"<s>": 300}),
    "chat_template.jinja: Line 1 is not UTF-8": repository() | {"chat_template.jinja": b"\xff"},
    "no vocabulary among the files": {"tokenizer_config.json": b"{}", "special_tokens_map.json": b"{}"},
    "several vocabularies: a.model, b.model": {"a.model": b"", "b.model": b""},
    "merges.txt: Line 2 needs 'ab'": SMALL_VOCAB | {"merges.txt": b"#version\na b"},
    "merges.txt: Line 1 must be two": SMALL_VOCAB | {"merges.txt": b"a b 7"},
    "merges.txt: The file is empty": SMALL_VOCAB | {"merges.txt": b""},
    "chat_template.jinja: The file is empty": repository() | {"chat_template.jinja": b""},
    "not like GPT-2's": {"vocab.json": b'{"a</w>": 0}', "merges.txt": b"#version"},
    "the class 'XLMTokenizer'": repository(
        SMALL_VOCAB | {"merges.txt": b"#version"}, tokenizer_config={"tokenizer_class": "XLMTokenizer"}
    ),
    "vocab.txt: Line 2 is blank": repository({"vocab.txt": b"[UNK]\r \r[CLS]\n"}, tokenizer_config={}),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_is_refused_is_named(reason):
    with pytest.raises(Invalid, match=reason):
        formats.read_files(REFUSED[reason])


@pytest.mark.parametrize(
    ("data", "what"),
    [
        (SMALL_VOCAB["vocab.json"], "vocab.json.*merges.txt"),
        (b'{"format": 1, "model": 2, "config": 3, "vocab": 4}', "vocab.json.*merges.txt"),
        (b"#version: 0.2\na b\n", "merges.txt.*vocab.json"),
        (b'{"architectures": ["GPT2"], "bos_token_id": 1}', "config.json.*tokenizer.json"),
        (b'{"model_max_length": 1024}', "tokenizer_config.json.*tokenizer.json"),
        (b'\xef\xbb\xbf{"eos_token": "</s>"}', "special_tokens_map.json"),
        (b"GGUF\3\0\0\0\xff\xfe", "GGUF.*tokenizer.json"),
        (b"[PAD]\r\n[UNK]\r\n", "vocab.txt.*tokenizer_config.json"),
        (TEMPLATE.encode(), "chat template"),
        (b"\n<!DOCTYPE html>", "web page"),
        (b'\x10\1\0\0\0\0\0\0{"a":\xff', "safetensors"),
    ],
)
@pytest.mark.parametrize("format", [None, "huggingface"])
def test_a_wrong_file_is_told_what_it_is(data, what, format):
    with pytest.raises(Invalid, match=what):
        formats.read(data, format)


def test_only_the_tokenizers_files_are_picked():
    wanted = ["tokenizer.json", "tokenizer_config.json", "additional_chat_templates/rag.jinja"]
    others = ["spiece.model", "vocab.txt", "model.safetensors", "config.json", "code.py", "onnx/tokenizer.json"]
    assert tokenizer_files.pick(others + wanted) == wanted
    assert tokenizer_files.pick(["._spiece.model", "spiece.model", "vocab.json"]) == ["spiece.model"]


def test_a_class_that_renumbers_its_sentencepiece_model_is_refused():
    config = {"tokenizer_class": "XLMRobertaTokenizerFast"}
    with pytest.raises(Invalid, match="renumbers"):
        formats.read_files(repository({"a.model": sentencepiece_model()}, tokenizer_config=config))
