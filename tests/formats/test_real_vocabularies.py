"""Published vocabularies against their own libraries, and their exports against the libraries that load them."""

import pytest
import tokenizers
from tiktoken_ext import openai_public

from mergebook import formats
from mergebook.kernels.layout import MISSING
from mergebook.tokenizer.spans import encode_with_offsets
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.tokenizer.split.splitter import Splitter
from tests.support import vocabularies
from tests.support.parity import assert_like_sentencepiece, assert_like_tiktoken, assert_like_tokenizers
from tests.support.vocabularies import hub_file, load, package_file, ranks_of, vocab_folder


def texts_for(ours):
    """Without the ASCII characters that the model lacks, which tokenizers drops and we refuse."""
    table = ours.table
    assert Splitter(table.pipeline.splits).compiled
    spellings = [token.text for token in table.pipeline.added_tokens]
    texts = [*vocabularies.mixed_texts(500, spellings), *vocabularies.unicode_texts(), *vocabularies.corpus_texts()]
    missing = {byte for byte in range(256) if table.byte_ids[byte] == MISSING}
    return ["".join(c for c in text if missing.isdisjoint(c.encode())) for text in texts] if missing else texts


def assert_export_agrees(ours, texts):
    assert_like_tokenizers(ours, formats.write(ours.definition, "huggingface").data, texts[:700] + texts[-100:])


@pytest.mark.parametrize("name", ["r50k_base", "p50k_base", "cl100k_base", "o200k_base"])
def test_openai(name, monkeypatch):
    data = (vocab_folder() / f"{name}.tiktoken").read_bytes()
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *_, **__: ranks_of(data))
    published, ours = getattr(openai_public, name)(), load(data)
    texts = texts_for(ours)
    assert ours.table.special_tokens == published["special_tokens"]
    assert_like_tiktoken(ours, published["mergeable_ranks"], published["pat_str"], published["special_tokens"], texts)
    assert formats.write(ours.definition, "tiktoken").data == data
    assert_export_agrees(ours, texts)


def test_a_published_file_is_known_however_it_was_saved():
    data = (vocab_folder() / "r50k_base.tiktoken").read_bytes()
    resaved = b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") + b"\r\n"
    assert formats.read(resaved, None).table.fingerprint == formats.read(data, None).table.fingerprint


@pytest.mark.parametrize(("model", "pattern"), [("llama3", "gpt4"), ("llama4", "o200k")])
def test_llama(model, pattern):
    data = package_file("llama_models", f"{model}/tokenizer.model")
    ranks = ranks_of(data)
    special = {"<|begin_of_text|>": len(ranks), "<|eot_id|>": len(ranks) + 9}
    ours = load(data, pattern=pattern, special_tokens=special)
    assert STOCK_PATTERNS[pattern][0].encode() in package_file("llama_models", f"{model}/tokenizer.py")
    assert_like_tiktoken(ours, ranks, STOCK_PATTERNS[pattern][0], special, texts_for(ours))


@pytest.mark.parametrize(
    "repository",
    [
        "openai-community/gpt2",
        "FacebookAI/roberta-base",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "EleutherAI/pythia-70m",
        "answerdotai/ModernBERT-base",
        "openai/whisper-tiny",
    ],
)
def test_hugging_face(repository):
    data = hub_file(repository)
    ours = load(data)
    assert_like_tokenizers(ours, data, texts_for(ours))
    assert load(formats.write(ours.definition, "huggingface").data).table.fingerprint == ours.table.fingerprint


def test_character_offsets_equal_those_of_tokenizers():
    data = hub_file("openai-community/gpt2")
    ours = load(data)
    texts = texts_for(ours)
    batch, spans = encode_with_offsets(ours, texts, "chars", "parse")
    encodings = tokenizers.Tokenizer.from_str(data.decode()).encode_batch(texts)
    for text, end, encoding in zip(texts, batch.ends, encodings, strict=True):
        assert list(map(tuple, spans[end - len(encoding) : end].tolist())) == encoding.offsets, repr(text)


@pytest.mark.parametrize("name", ["tokenizer.model.v1", "mistral_instruct_tokenizer_241114.model.v7"])
def test_mistral(name):
    data = package_file("mistral_common", f"data/{name}")
    ours = load(data)
    texts = [*(f"a{' ' * size}b{' ' * size}" for size in range(70)), *texts_for(ours)]
    assert_like_sentencepiece(ours, data, texts)
    if name.endswith("v1"):
        assert_export_agrees(ours, texts)
