"""The stage before splitting: normalizers against tokenizers, and the way back to the input."""

import random
import unicodedata

import numpy as np
import pytest
import tokenizers

from mergebook.errors import Invalid
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.prepare.preparer import Preparer
from tests.support.vocabularies import all_characters

MAPPINGS = ["NFC", "NFD", "NFKC", "NFKD", "Lowercase"]


def both(name):
    preparer = Preparer(Pipeline(normalizers=(name.replace("Lower", "lower"),)))
    theirs = getattr(tokenizers.normalizers, name)()
    return lambda text: preparer.prepare([text.encode()], "text").text.decode(), theirs.normalize_str


@pytest.mark.parametrize("name", MAPPINGS)
def test_every_character_normalizes_as_in_tokenizers(name):
    ours, theirs = both(name)
    text = "".join(all_characters())
    planes_in_use = text[:0x30000]
    marks = [character for character in planes_in_use if unicodedata.category(character) in ("Mn", "Mc", "Cn")]
    for sample in (text, unicodedata.normalize("NFD", planes_in_use), "\u0334a\u0345".join(marks)):
        assert ours(sample).split("a") == theirs(sample).split("a")


@pytest.mark.parametrize("name", MAPPINGS)
def test_random_sequences_normalize_as_in_tokenizers(name):
    ours, theirs = both(name)
    rng = random.Random(0)
    changing = [c for c in all_characters()[:0x20000] if unicodedata.decomposition(c) or c in "가각"]
    for _ in range(3000):
        chosen = "".join(rng.choices(changing, k=2))
        parts = chosen + unicodedata.normalize("NFKD", chosen) + "\u0301\u0323\u0334\u0345\u0f73\u1161\u11a8Σ"
        text = "".join(rng.choices(parts, k=8))
        assert ours(text) == theirs(text), ascii(text)


def test_a_huge_run_of_marks_is_sorted():
    ours, _ = both("NFC")
    assert ours("q" + "\u0301\u0323" * 500_000) == "q" + "\u0323" * 500_000 + "\u0301" * 500_000


def test_alignment_leads_each_byte_back_to_its_source():
    pipeline = Pipeline(added_tokens=(AddedToken("<s>", 9),), normalizers=("NFKC", "lowercase"), prefix_space="always")
    segments, alignment = Preparer(pipeline).prepare_aligned(["Aﬁ<s>e\u0301".encode(), b"", b" z"], "parse")
    assert segments.text.decode() == " afi<s> é z"
    assert (segments.ends.tolist(), segments.document_ends.tolist()) == ([4, 7, 10, 10, 12], [3, 4, 5])
    positions = np.arange(12, dtype=np.int32)
    assert alignment.starts(positions).tolist() == [0, 0, 1, 1, 4, 5, 6, 7, 7, 7, 10, 11]
    assert alignment.ends(positions + 1).tolist() == [0, 1, 4, 4, 5, 6, 7, 7, 10, 10, 11, 12]


def test_text_that_does_not_change_needs_no_alignment():
    assert Preparer(Pipeline(normalizers=("NFC",))).prepare_aligned(["é\u0345".encode()], "text")[1] is None


def test_reject_names_the_token_and_its_place_in_the_input():
    tokens = (AddedToken("<s>", 9, normalized=True), AddedToken("x", 8, special=False))
    preparer = Preparer(Pipeline(added_tokens=tokens, normalizers=("NFKC",)))
    with pytest.raises(Invalid, match=r"texts\[1\] has the special token '<s>' at character 3"):
        preparer.prepare(["ﬁx".encode(), "ﬁéx<s>".encode()], "reject")
