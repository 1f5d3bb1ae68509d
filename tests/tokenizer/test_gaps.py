"""What is read off at gaps equals what encoding the whole text, or the chunk alone, gives."""

import os
import random
from itertools import islice

import pytest
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers

from mergebook.errors import Invalid
from mergebook.tokenizer import stretches
from mergebook.tokenizer.chunks import chunk, cutter
from mergebook.tokenizer.options import Chunking
from mergebook.tokenizer.pipeline import AddedToken
from mergebook.tokenizer.spans import encode_with_offsets
from tests.support import published
from tests.support.random_files import FRAGMENTS, KINDS, random_file
from tests.support.shapes import tokenizer_of
from tests.support.vocabularies import hub_file, load

FILES = int(os.environ.get("MERGEBOOK_TEST_FUZZ_RUNS", "200")) // 25
AT_GAPS = [" ", " ", "\n", "\r\n", "  ", "a", "b.", "\u0301", "\u0600", "\x85", "\x01", "▁", "¨", "<mask>", "[SEP]"]
AT_GAPS += "жé中\u02d8\u0385"


def assert_same_in_stretches(core, text, special, monkeypatch):
    whole, spans = encode_with_offsets(core, [text], "bytes", special, add_template=True)
    with monkeypatch.context() as patch:
        patch.setattr(stretches, "STRETCH_BYTES", 1)
        parted, parted_spans = encode_with_offsets(core, [text], "bytes", special, add_template=True)
        assert core.encode_utf8([text.encode()], special, True).ids.tolist() == whole.ids.tolist()
        assert (parted.ids.tolist(), parted_spans.tolist()) == (whole.ids.tolist(), spans.tolist())


def assert_parts_between_words(core, rng, monkeypatch):
    for special in ("text", "parse"):
        text = "".join(rng.choices([*FRAGMENTS, *AT_GAPS, *["ab ba", "aa bb"] * 6], k=300))
        assert_same_in_stretches(core, text, special, monkeypatch)


def assert_parts_at_gaps(core, rng, monkeypatch):
    texts = ["".join(rng.choices([*FRAGMENTS, *AT_GAPS * 4], k=300)) for _ in range(4)]
    for special in {"text", "parse"}.intersection(core.parts_at_gaps):
        for text in texts:
            assert_same_in_stretches(core, text, special, monkeypatch)
            monkeypatch.setattr(cutter, "WINDOW_BYTES", rng.choice([50, 5000]))
            options = Chunking(max_tokens=rng.randint(24, 40), overlap=rng.choice([0, 15]), special=special)
            for part in chunk(core, [text], options)[0]:
                assert part.count == len(core.encode(part.text, special, add_template=True))


@pytest.mark.parametrize("kind", ["WordPiece", "Unigram"])
def test_random_files(kind, monkeypatch):
    rng = random.Random(kind)
    cores = (load(random_file(rng, kind)) for _ in range(200))
    chosen = list(islice((core for core in cores if "text" in core.parts_at_gaps), 6))
    assert len(chosen) == 6
    for core in chosen:
        assert_parts_at_gaps(core, rng, monkeypatch)


@pytest.mark.parametrize("name", ["sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/xlm-roberta-base"])
def test_real_files(name, monkeypatch):
    core = load(hub_file(name))
    assert "text" in core.parts_at_gaps
    for seed in range(10):
        assert_parts_at_gaps(core, random.Random(seed), monkeypatch)


@pytest.mark.parametrize("kind", KINDS)
def test_random_files_between_words(kind, monkeypatch):
    rng = random.Random(kind)
    cores = (load(random_file(rng, kind)) for _ in range(20 * FILES))
    chosen = list(islice((core for core in cores if core.stretches.parts_between_words), FILES))
    assert len(chosen) == FILES
    for core in chosen:
        assert_parts_between_words(core, rng, monkeypatch)


@pytest.mark.parametrize("name", ["xlnet", "clip", "minicpm3", "llama2"])
def test_real_files_between_words(name, monkeypatch):
    core = load(published.vocab_file(f"{name}.tokenizer.json").read_bytes())
    assert core.stretches.parts_between_words
    for seed in range(5):
        assert_parts_between_words(core, random.Random(seed), monkeypatch)


def assert_as_tokenizers_in_stretches(theirs, text, monkeypatch):
    core = load(theirs.to_str().encode())
    monkeypatch.setattr(stretches, "STRETCH_BYTES", 1)
    assert core.encode_utf8([text.encode()]).ids.tolist() == theirs.encode(text).ids


def test_an_unknown_token_can_wait_past_letters_that_fall_back_to_bytes(monkeypatch):
    vocab = {f"<0x{byte:02X}>": byte for byte in range(0x80)} | {"<unk>": 0x80}
    theirs = Tokenizer(models.BPE(vocab, [], unk_token="<unk>", byte_fallback=True))
    theirs.normalizer, theirs.decoder = normalizers.NFC(), decoders.ByteFallback()
    assert_as_tokenizers_in_stretches(theirs, "éof the of the", monkeypatch)


def test_a_token_can_reach_into_the_bytes_that_stand_for_a_space(monkeypatch):
    vocab = {name: id_ for id_, name in enumerate([*pre_tokenizers.ByteLevel.alphabet(), "fâ"])}
    theirs = Tokenizer(models.BPE(vocab, [("f", "â")]))
    theirs.normalizer, theirs.decoder = normalizers.Replace(" ", "▁"), decoders.ByteLevel()
    theirs.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    assert_as_tokenizers_in_stretches(theirs, "of the of the", monkeypatch)


def test_a_refusal_names_its_place_in_the_whole_text(monkeypatch):
    core = tokenizer_of("normalizing", added_tokens=(AddedToken("<s>", 5000),))
    assert core.stretches.parts_between_words
    monkeypatch.setattr(stretches, "STRETCH_BYTES", 1)
    with pytest.raises(Invalid, match="at character 14"):
        core.encode_utf8([b"of the of the <s>"], "reject")
