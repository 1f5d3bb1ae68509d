"""Models of characters: their rules, their exports, and their use as a base."""

import random
from collections import Counter

import pytest
import regex
import sentencepiece
import tokenizers

from mergebook import formats
from mergebook.errors import Invalid
from mergebook.tokenizer.core import TokenizerCore
from mergebook.training import lineage
from mergebook.training.options import TrainOptions
from tests.support import naive, published, vocabularies
from tests.support.texts import random_text
from tests.support.training import merges_of, trained

FIRST_CHARACTER = 3 + 256
AWKWARD = ["", " ", "  two  spaces  ", "a\n\n\tb\r\n", "<s>x</s><unk>", "<0x41>", "nul\0", "🦊 \U0010ffff", "12345.678"]


def characters(texts, **options):
    return trained(texts, symbols="characters", **options)


def naive_rows(texts, coverage):
    """The alphabet, and each word as ids. A rare character cuts its word, since nothing merges with its bytes."""
    spaced = [" " + text for text in texts if text]
    counts, alphabet, covered = Counter("".join(spaced)), [], 0
    for character in sorted(counts, key=lambda character: (-counts[character], character)):
        if covered < coverage * counts.total():
            alphabet.append(character)
        covered += counts[character]
    alphabet += [" "] * (" " not in alphabet)
    words = [word for text in spaced for word in regex.findall(r" *\p{L}+| *[^ \p{L}]+| +", text)]
    runs = [run for word in words for run in regex.split(f"[^{regex.escape(''.join(alphabet))}]", word)]
    return alphabet, [[FIRST_CHARACTER + alphabet.index(character) for character in run] for run in runs]


def assert_exports_agree(model, texts, with_sentencepiece=True):
    ours = [row.tolist() for row in TokenizerCore(model).encode_batch(texts).rows()]
    if with_sentencepiece:
        peer = sentencepiece.SentencePieceProcessor(model_proto=formats.write(model, "sentencepiece").data)
        assert peer.encode(texts) == ours
    peer = tokenizers.Tokenizer.from_str(formats.write(model, "huggingface").data.decode())
    peer.encode_special_tokens = True
    assert [row.ids for row in peer.encode_batch(texts, add_special_tokens=False)] == ours


@pytest.mark.parametrize("pair_count", ["non_overlapping", "overlapping"])
@pytest.mark.parametrize("tie_break", ["first_seen", "lowest_ids"])
def test_alphabet_merges_and_counts_equal_the_naive_trainer(pair_count, tie_break):
    rng = random.Random(1)
    for _ in range(40):
        letters = rng.choice(["aab ", "aaaaaéé語  .", "abc  1\n"])
        texts = ["".join(rng.choices(letters, k=rng.randint(1, 30))) for _ in range(rng.randint(1, 6))]
        coverage, wanted = rng.choice([1, 0.9995, 0.8, 0.3]), rng.choice([1, 4, 40])
        alphabet, rows = naive_rows(texts, coverage)
        options = {
            "vocab_size": FIRST_CHARACTER + len(alphabet) + wanted,
            "pair_count": pair_count,
            "tie_break": tie_break,
            "max_token_bytes": rng.choice([256, 4]),
        }
        result = characters(texts, character_coverage=coverage, **options)
        spelled = [result.table.token(FIRST_CHARACTER + place).decode() for place in range(len(alphabet))]
        assert spelled == alphabet
        lengths = [1] * FIRST_CHARACTER + [len(character.encode()) for character in alphabet]
        assert merges_of(result) == naive.train(rows, lengths, wanted, TrainOptions(**options)), (texts, options)
        assert result.summary["tokens"] == len(TokenizerCore(result).encode_batch(texts).ids)


def test_a_run_that_loses_a_letter_keeps_its_pair():
    result = characters(["bc a aaa"], vocab_size=FIRST_CHARACTER + 4 + 2, tie_break="lowest_ids")
    made = [(result.table.token(id_), count) for id_, count in zip((263, 264), result.merge_counts, strict=True)]
    assert made == [(b" a", 2), (b"aa", 1)]


def test_text_round_trips_and_both_exports_give_its_ids():
    rng = random.Random(2)
    texts = [random_text(rng, 300).replace("▁", "") for _ in range(60)] + AWKWARD
    model = characters(texts[::2] + AWKWARD * 9, vocab_size=2000, character_coverage=0.98, reserved_tokens=2)
    core = TokenizerCore(model)
    assert [text.decode() for text in core.decode_batch(core.encode_batch(texts))] == texts
    assert_exports_agree(model, texts)
    exported = formats.write(model, "sentencepiece").data
    peer = sentencepiece.SentencePieceProcessor(model_proto=exported)
    assert peer.decode(peer.encode(texts)) == texts
    assert (peer.unk_id(), peer.bos_id(), peer.eos_id(), peer.pad_id()) == (0, 1, 2, -1)
    assert model.configuration.roles == {"unk": "<unk>", "bos": "<s>", "eos": "</s>"}
    assert formats.read(exported, None).table.merges[:, :3].tolist() == model.table.merges[:, :3].tolist()


def test_the_export_has_the_roles_that_were_asked_for():
    model = characters(["ab"], vocab_size=300, special_tokens=["[E]", "[P]"], roles={"eos": "[E]", "pad": "[P]"})
    peer = sentencepiece.SentencePieceProcessor(model_proto=formats.write(model, "sentencepiece").data)
    assert [peer.eos_id(), peer.pad_id()] == [model.role_ids["eos"], model.role_ids["pad"]]


@pytest.mark.parametrize(
    "options, reason", [({}, "not a BPE model of characters"), ({"symbols": "characters", "normalize": "NFC"}, "norm")]
)
def test_an_export_that_would_give_other_ids_is_refused(options, reason):
    with pytest.raises(Invalid, match=reason):
        formats.write(trained(["abab"], vocab_size=300, **options), "sentencepiece")


@pytest.mark.parametrize("special_tokens", [[], [" "]])
def test_the_alphabet_has_the_space_even_if_the_corpus_has_no_word(special_tokens):
    core = TokenizerCore(characters(["<s>"], vocab_size=300, special_tokens=special_tokens))
    assert core.decode(core.encode("x a")) == b"x a"


def test_an_alphabet_that_does_not_fit_is_refused():
    with pytest.raises(Invalid, match=r"at least 266.*character_coverage"):
        characters(["abcdef"], vocab_size=262)


def test_a_model_of_characters_shrinks_to_one_trained_to_that_size():
    texts = [random_text(random.Random(3), 800)]
    large, small = (characters(texts, vocab_size=size, character_coverage=0.9, add_bos=True) for size in (600, 500))
    assert lineage.shrink(large, 500).fingerprint == small.fingerprint


def test_extending_adds_characters_and_then_merges():
    base = characters(["the cat 12 sat"] * 2, vocab_size=275, digits=1)
    model = trained(["кот 2024 кот"], base, vocab_size=base.table.vocab_size + 20)
    new = lineage.new_tokens(model.table, TokenizerCore(base), lineage.new_ids(model.table, base.table))
    assert [token.token for token in new] == ["к", "о", "т", "0", "4", " к", " ко", " кот"]
    space = TokenizerCore(base).encode(" ")[-1]
    assert new[5].base_ids == [space, *(3 + byte for byte in "к".encode())]
    assert model.configuration == base.configuration
    assert_exports_agree(model, ["the кот 2024", *AWKWARD])


@pytest.mark.parametrize("name", ["llama2.model", "llama2.tokenizer.json", "minicpm3.tokenizer.json", "gemma3"])
def test_a_real_model_learns_more_of_a_language(name):
    if name == "gemma3":
        base = formats.read((vocabularies.real_folder(name) / "tokenizer.json").read_bytes(), None)
    else:
        vocabularies.vocab_folder()
        base = formats.read(published.vocab_file(name).read_bytes(), None)
    texts = vocabularies.corpus_texts()[200:] or pytest.skip("MERGEBOOK_TEST_CORPORA is not set")
    held_out = texts[::8]
    model = trained([text for text in texts if text not in held_out], base, vocab_size=base.table.vocab_size + 4000)
    old, new = TokenizerCore(base), TokenizerCore(model)
    before, after = old.encode_batch(held_out), new.encode_batch(held_out)
    assert new.decode_batch(before) == old.decode_batch(before) == new.decode_batch(after)
    assert any(model.table.token(id_).startswith((b" ", "▁".encode())) for id_ in model.table.merges[-99:, 2])
    assert len(after.ids) < 0.97 * len(before.ids)
    assert new.encode("2024\n").tolist() == old.encode("2024\n").tolist()
    assert_exports_agree(model, held_out + AWKWARD[:4], with_sentencepiece=name.startswith("llama"))
