"""Published repositories: transformers must make the same of what /hub serves as of the original files."""

import base64
import json

import pytest
import sentencepiece
import tiktoken
import tokenizers
from tiktoken_ext import openai_public

from mergebook import formats
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.pairs import encode_pairs
from mergebook.tokenizer.split.splitter import Splitter
from tests.support import published
from tests.support.parity import assert_like_tiktoken, assert_same_ids
from tests.support.repositories import as_in_transformers, read_folder, saved
from tests.support.vocabularies import load, mixed_texts, package_file, ranks_of, real_folder, unicode_texts

WORD_PIECE = [
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "sentence-transformers/all-mpnet-base-v2",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "intfloat/e5-small-v2",
]
REPOSITORIES = [
    "openai-community/gpt2",
    "FacebookAI/roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "answerdotai/ModernBERT-base",
    "openai/whisper-tiny",
    "EleutherAI/pythia-70m",
    "qwen3",
    "sentence-transformers/all-MiniLM-L6-v2",
    "google-t5/t5-small",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    *WORD_PIECE,
]
KIMI_PATTERN = "|".join(
    [
        r"[\p{Han}]+",
        r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+"
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
        r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*"
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
        r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    ]
)


def texts_for(definition):
    """Without control characters, which some of these models have no token for."""
    spellings = [token.text for token in definition.table.pipeline.added_tokens]
    texts = ["a b", "b", *mixed_texts(150, spellings)]
    return ["".join(c for c in text if c in "\t\n" or " " <= c < "\U00040000") for text in texts]


def assert_served_like_the_original(folder, scratch):
    imported = read_folder(folder)
    texts = texts_for(imported)
    expected = as_in_transformers(folder, texts)
    by_class = as_in_transformers(folder, ["a"], generic=False)
    expected |= {aspect: by_class[aspect] for aspect in ("inputs", "roles")}
    served = as_in_transformers(saved(formats.hub_files(imported), scratch), texts, generic=False)
    for aspect in expected:
        assert served[aspect] == expected[aspect], aspect
    pairs = encode_pairs(TokenizerCore(imported), texts, texts[::-1], "parse", add_template=True, unit="chars")
    assert pairs.batch.ids.tolist() == [id_ for row in expected["pairs"]["input_ids"] for id_ in row]
    assert pairs.type_ids.tolist() == [type_id for row in expected["pairs"]["token_type_ids"] for type_id in row]
    if imported.configuration.offset_rule != "whole" and not imported.table.pipeline.rewrites:
        assert pairs.spans.tolist() == [list(span) for row in expected["pairs"]["offset_mapping"] for span in row]


@pytest.mark.parametrize("name", REPOSITORIES)
def test_what_we_serve_equals_the_original(name, tmp_path):
    assert_served_like_the_original(real_folder(name), tmp_path)


@pytest.mark.parametrize("name", ["FacebookAI/roberta-base", "HuggingFaceTB/SmolLM2-135M-Instruct", *WORD_PIECE])
def test_the_older_files_alone_give_what_transformers_makes_of_them(name, tmp_path):
    files = {path.name: path.read_bytes() for path in real_folder(name).iterdir() if path.name != "tokenizer.json"}
    imported = read_folder(saved(files, tmp_path))
    texts = [text for text in texts_for(imported) if "<mask>" not in text]
    expected = as_in_transformers(tmp_path, texts, generic=False)
    assert_same_ids(TokenizerCore(imported), texts, expected["texts"]["input_ids"], "parse", add_template=True)
    assert {f"{role}_token": text for role, text in imported.roles.items()} == expected["roles"]
    served = as_in_transformers(saved(formats.hub_files(imported), tmp_path / "served"), texts, generic=False)
    assert (served["texts"], served["pairs"]) == (expected["texts"], expected["pairs"])


@pytest.mark.parametrize(
    "name", ["mistral_instruct_tokenizer_240323.model.v3", "mistral_instruct_tokenizer_241114.model.v7"]
)
def test_user_defined_symbols_are_served_exactly(name):
    data = package_file("mistral_common", f"data/{name}")
    original = sentencepiece.SentencePieceProcessor(model_proto=data)
    file = formats.hub_files(formats.read(data, None))["tokenizer.json"]
    served = tokenizers.Tokenizer.from_str(file.decode())
    symbol = "[REFERENCE_DOC_1]"
    texts = [symbol, f" {symbol}", f"{symbol}<0x41>", f"{symbol}{symbol}x {symbol} y"]
    texts += mixed_texts(300, [symbol, "[REFERENCE_DOC_12]", "[REF]", "<0x0A>"])
    texts = [text for text in texts if "<s>" not in text and "</s>" not in text]
    assert [each.ids for each in served.encode_batch(texts)] == original.encode(texts, add_bos=True)
    assert_same_ids(load(file), texts, original.encode(texts, add_bos=True), "parse", add_template=True)


def test_a_unigram_model_file_is_served_with_its_ids(tmp_path):
    folder = real_folder("google-t5/t5-small")
    files = {name: (folder / name).read_bytes() for name in ("spiece.model", "tokenizer_config.json")}
    imported, texts = formats.read_files(files), mixed_texts(150, ["<extra_id_0>", "<extra_id_99>"])
    assert (imported.table.special_tokens["<extra_id_0>"], imported.table.vocab_size) == (32099, 32100)
    ours = [row.tolist() for row in TokenizerCore(imported).encode_batch(texts, "parse", add_template=True).rows()]
    served = as_in_transformers(saved(formats.hub_files(imported), tmp_path), texts, generic=False)
    assert served["texts"]["input_ids"] == ours
    model = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "spiece.model"))
    assert (model.encode("a 111", add_eos=True), model.piece_to_id("<extra_id_0>")) == (
        TokenizerCore(imported).encode("a 111", add_template=True).tolist(),
        32099,
    )


def test_tekken():
    data = package_file("mistral_common", "data/tekken_240911.json")
    file, ours = json.loads(data), load(data)
    ranks = {base64.b64decode(token["token_bytes"]): token["rank"] + 1000 for token in file["vocab"][: 131072 - 1000]}
    special = {"<s>": 1, "[INST]": 3, "<pad>": 11, "<SPECIAL_999>": 999}
    texts = [*mixed_texts(300, special), *unicode_texts()]
    assert_like_tiktoken(ours, ranks, file["config"]["pattern"], special | {"</s>": 2}, texts)
    assert (ours.table.vocab_size, ours.definition.role_ids) == (131072, {"bos": 1, "eos": 2, "pad": 11, "unk": 0})
    assert ours.encode("", add_template=True).tolist() == [1]


def test_kimi():
    data = published.vocab_file("kimi-k2.tiktoken").read_bytes()
    special = {"[BOS]": 163584}
    ours = load(data, special_tokens=special)
    assert Splitter(ours.table.pipeline.splits).compiled
    assert formats.read(data, None, regex=KIMI_PATTERN, special_tokens=special).fingerprint == ours.table.fingerprint
    texts = [*mixed_texts(300, ["[BOS]", "漢a々", "〇"]), *unicode_texts()]
    assert_like_tiktoken(ours, ranks_of(data), KIMI_PATTERN, special, texts)
    assert formats.write(ours.definition, "tiktoken").data == data


def test_harmony_has_two_spellings_of_one_id(monkeypatch):
    data = published.vocab_file("o200k_base.tiktoken").read_bytes()
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *_, **__: ranks_of(data))
    harmony = openai_public.o200k_harmony()
    ours, theirs = load(data, special_tokens=harmony["special_tokens"]), tiktoken.Encoding(**harmony)
    texts = mixed_texts(100, ["<|endofprompt|>", "<|reserved_200018|>", "<|start|>"])
    expected = theirs.encode_batch(texts, allowed_special="all")
    assert_same_ids(ours, texts, expected, "parse")
    assert ours.decode(ours.encode("<|reserved_200018|>", "parse")) == b"<|endofprompt|>"
    served = tokenizers.Tokenizer.from_str(formats.hub_files(ours.definition)["tokenizer.json"].decode())
    assert [each.ids for each in served.encode_batch(texts)] == expected
