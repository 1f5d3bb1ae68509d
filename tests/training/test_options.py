"""What people set before they train a model, and what cannot be set together."""

import json
import random
import unicodedata
from pathlib import Path

import msgspec
import pytest
import tokenizers

import mergebook
from mergebook import formats
from mergebook.errors import Invalid
from mergebook.jobs.runner import Order
from mergebook.tokenizer.configuration import Configuration
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.training.lineage import shrink
from mergebook.training.options import TrainOptions
from mergebook.training.trainer import corpus_pipeline
from mergebook.training.weights import weights_of
from tests.support import naive
from tests.support.texts import random_text
from tests.support.training import merges_of, trained

RELEASE_1 = Path(__file__).parent / "release_1"
FRAMED = {"special_tokens": ["[B]", "[E]"], "roles": {"bos": "[B]", "eos": "[E]"}, "add_bos": True, "add_eos": True}


@pytest.mark.parametrize("symbols", ["bytes", "characters"])
def test_normalizing_equals_training_on_normalized_text(symbols):
    texts = ["Ｃafe\u0301 CAFÉ ﬁne Fine ①"] * 2
    clean = [unicodedata.normalize("NFKC", text).lower() for text in texts]
    model = trained(texts, vocab_size=290, symbols=symbols, normalize=["NFKC", "lowercase"])
    assert merges_of(model) == merges_of(trained(clean, vocab_size=290, symbols=symbols))
    peer = tokenizers.Tokenizer.from_str(formats.write(model, "huggingface").data.decode())
    assert TokenizerCore(model).encode(texts[0]).tolist() == peer.encode(clean[0]).ids == peer.encode(texts[0]).ids


@pytest.mark.parametrize("pattern", ["gpt2", "gpt4", "cl100k", "o200k"])
@pytest.mark.parametrize("digits", [1, 4])
def test_digits_bound_the_run_in_a_piece(pattern, digits):
    text, options = "pi 3141592 or 3141592", {"vocab_size": 300}
    model = trained([text], pattern=pattern, digits=digits, **options)
    pieces = naive.split(text, model.table.pipeline.splits)
    assert max(sum(map(str.isdigit, piece)) for piece in pieces) == digits
    assert merges_of(model) == naive.train([list(p.encode()) for p in pieces], [1] * 256, 44, TrainOptions(**options))
    peer = tokenizers.Tokenizer.from_str(formats.write(model, "huggingface").data.decode())
    assert peer.encode(text).ids == TokenizerCore(model).encode(text).tolist()


def test_roles_and_the_template_reach_the_export():
    model = trained(["abab"], vocab_size=262, reserved_tokens=2, **FRAMED)
    assert model.table.special_tokens == {"[B]": 258, "[E]": 259, "<|reserved_0|>": 260, "<|reserved_1|>": 261}
    assert model.configuration.roles == FRAMED["roles"]
    assert TokenizerCore(model).encode("a", add_template=True).tolist() == [258, 97, 259]
    peer = tokenizers.Tokenizer.from_str(formats.write(model, "huggingface").data.decode())
    assert peer.encode("a", "b").ids == [258, 97, 259, 258, 98, 259]


def test_shrinking_moves_the_template_with_its_tokens():
    large, small = (trained(["abcdefg"], vocab_size=size, **FRAMED) for size in (263, 260))
    assert shrink(large, 260).fingerprint == small.fingerprint


def test_extending_keeps_the_configuration_unless_told_otherwise():
    table = trained(["abab"], vocab_size=262, reserved_tokens=1, **FRAMED).table
    base = Definition(table, Configuration(roles=FRAMED["roles"], max_length=99, chat_templates={"default": "hi"}))
    kept = trained(["cdcd"], base, vocab_size=270)
    assert (kept.configuration, kept.table.pipeline) == (base.configuration, table.pipeline)
    options = {"special_tokens": ["[Z]"], "roles": {"eos": "[Z]"}, "add_bos": False, "reserved_tokens": 1}
    changed = trained(["cdcd"], base, vocab_size=270, **options)
    assert changed.configuration.max_length == 99
    assert "<|reserved_1|>" in changed.table.special_tokens
    assert TokenizerCore(changed).encode("a", add_template=True).tolist() == [97, changed.table.special_tokens["[Z]"]]


@pytest.mark.parametrize(
    "text, options",
    [("<|reserved_0|>", {"reserved_tokens": 1}), ("<S>", {"special_tokens": ["<s>"], "normalize": "lowercase"})],
)
def test_no_merge_spells_a_special_token(text, options):
    tokens = list(trained([text], vocab_size=300, pattern="none", **options).table.tokens().values())
    assert tokens.count(text.lower().encode()) == 1


@pytest.mark.parametrize("options", [{}, {"symbols": "characters", "character_coverage": 0.9}, {"superwords": 0.1}])
def test_a_weight_gives_the_model_that_copies_would(options, tmp_path):
    rng, options = random.Random(1), options | {"vocab_size": 600}
    english, korean, rows = (random_text(rng, 300).replace("\0", "").lstrip("\ufeff") for _ in range(3))
    for name, text in {"en/a.txt": english, "ko/a.txt": korean, "ko/x/b.jsonl": json.dumps({"text": rows})}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    copies, plain = (trained([english, *[korean, rows] * n], **options) for n in (3, 1))
    weighted = trained([english, korean, rows], weights=[1, 3, 3], **options)
    assert (weighted.summary, merges_of(weighted)) == (copies.summary, merges_of(copies))
    assert mergebook.train(tmp_path, weights={"ko/**": 3}, **options).fingerprint == copies.fingerprint
    assert copies.fingerprint != plain.fingerprint


def test_the_last_pattern_that_matches_gives_the_weight():
    names = ["./c/ko/a.txt", "c/ko/news/b.jsonl", "c/moko/a.txt", "ko.txt"]
    assert weights_of(names, {"ko/**": 3}) == weights_of(names, {"./c/ko/": 3}) == [3, 3, 1, 1]
    assert weights_of(names, {"**/*.txt": 2, "ko/*.txt": 5}) == [5, 1, 2, 2]
    with pytest.raises(Invalid, match=r"'kr/\*\*', which matches no file"):
        weights_of(names, {"kr/**": 3})


@pytest.mark.parametrize(
    "options, names",
    [
        ({"symbols": "characters", "pattern": "gpt2"}, "pattern symbols"),
        ({"symbols": "characters", "regex": "a"}, "regex symbols"),
        ({"symbols": "characters", "superwords": 0.2}, "superwords symbols"),
        ({"character_coverage": 0.9}, "character_coverage symbols"),
        ({"superwords": 0.2, "pattern": "none"}, "superwords pattern"),
        ({"digits": 1, "pattern": "none"}, "digits pattern"),
        ({"digits": 1, "regex": "a"}, "digits regex"),
        ({"pattern": "gpt2", "regex": "a"}, "pattern regex"),
        ({"add_bos": True}, "add_bos roles"),
        ({"add_eos": True, "special_tokens": ["[B]"], "roles": {"bos": "[B]"}}, "add_eos roles"),
        ({"roles": {"eos": "[E]"}}, "roles special_tokens"),
        ({"reserved_tokens": 45}, "vocab_size reserved_tokens"),
        ({"base": True, "symbols": "characters"}, "base symbols"),
        ({"base": True, "superwords": 0.2}, "base superwords"),
        ({"base": True, "normalize": ["NFC"]}, "base normalize"),
        ({"base": True, "digits": 2}, "base digits"),
    ],
)
def test_options_that_do_not_go_together_are_both_named(options, names):
    options = dict(options)
    base = trained(["abab"], vocab_size=257) if options.pop("base", None) else None
    with pytest.raises(Invalid) as refusal:
        corpus_pipeline(TrainOptions(vocab_size=300, **options), base)
    assert all(f"`{name}`" in refusal.value.detail for name in names.split())


def test_the_first_release_s_tally_and_export_give_its_model():
    expected = json.loads((RELEASE_1 / "expected.json").read_text())
    exported = mergebook.load(RELEASE_1 / "model.mergebook.json")
    from_tally = mergebook.train(RELEASE_1 / "corpus.tally", **expected["options"])
    from_text = mergebook.train(texts=expected["texts"], **expected["options"])
    assert {model.fingerprint for model in (exported, from_tally, from_text)} == {expected["fingerprint"]}
    assert exported.encode_batch(expected["texts"], special="parse") == expected["ids"]


def test_a_job_that_the_first_release_queued_is_still_read():
    expected = json.loads((RELEASE_1 / "expected.json").read_text())
    assert msgspec.json.decode(expected["order"], type=Order).options == TrainOptions(**expected["options"])
