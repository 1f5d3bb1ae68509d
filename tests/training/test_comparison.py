"""What texts cost with several models."""

import random

import pytest

import mergebook
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.table import Table
from mergebook.training.lineage import shrink
from tests.support.texts import random_text
from tests.support.training import trained

BYTES = {byte: bytes([byte]) for byte in range(256)}


@pytest.mark.parametrize("options", [{}, {"superwords": 0.1}, {"symbols": "characters", "character_coverage": 0.8}])
def test_each_point_of_the_curve_is_what_the_shrunk_model_gives(options):
    rng = random.Random(1)
    model = trained([random_text(rng, 1500)], vocab_size=450, special_tokens=["<x>"], **options)
    text = random_text(rng, 500)
    (costs,) = mergebook.compare(mergebook.Tokenizer(model), samples={"a": text}).models
    assert len(costs.curve) > 30
    assert (costs.curve[-1].vocab_size, costs.curve[-1].bytes_per_token) == (450, costs.total.bytes_per_token)
    for point in costs.curve[:-1:6]:
        tokens = mergebook.Tokenizer(shrink(model, point.vocab_size)).count(text)
        assert point.bytes_per_token == round(len(text.encode()) / tokens, 4)


def test_the_curve_stops_at_a_token_that_no_merge_makes():
    tokens = BYTES | {256: b"ab", 257: b"xyz", 258: b"cd"}
    table = Table.from_tokens(tokens, [(97, 98, 256, 0), (99, 100, 258, 1)], Pipeline(whole_pieces=True))
    (costs,) = mergebook.compare(mergebook.Tokenizer(Definition(table)), samples={"a": "xyz", "b": "abcd"}).models
    assert [(point.vocab_size, point.bytes_per_token) for point in costs.curve] == [(258, 1.75), (259, 2.3333)]


def test_a_folder_is_one_row_and_so_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "en").mkdir()
    for name, text in {"en/a.txt": "abab", "en/b.jsonl": '{"text": "ab"}\n{"text": "c"}', "d.txt": "dd"}.items():
        (tmp_path / name).write_text(text)
    model = mergebook.train(texts=["ab"], vocab_size=257)
    (costs,) = mergebook.compare([model], on=["./en/", "*.txt"]).models
    rows = {
        label: (cost.bytes, cost.tokens, round(257 * cost.vocabulary_used)) for label, cost in costs.samples.items()
    }
    assert rows == {"en": (7, 4, 2), "d.txt": (2, 2, 1)}
    assert (costs.total.tokens, costs.total.bytes_per_token, round(257 * costs.total.vocabulary_used)) == (6, 1.5, 3)
