"""What is read off at gaps equals what encoding the whole text, or the chunk alone, gives."""

import random
from itertools import islice

import pytest

from mergebook.tokenizer import gaps
from mergebook.tokenizer.chunks import chunk, cutter
from mergebook.tokenizer.options import Chunking
from mergebook.tokenizer.spans import encode_with_offsets
from tests.support.random_files import FRAGMENTS, random_file
from tests.support.vocabularies import hub_file, load

AT_GAPS = [" ", " ", "\n", "\r\n", "  ", "a", "b.", "\u0301", "\u0600", "\x85", "\x01", "▁", "¨", "<mask>", "[SEP]"]
AT_GAPS += "жé中\u02d8\u0385"


def assert_parts_at_gaps(core, rng, monkeypatch):
    texts = ["".join(rng.choices([*FRAGMENTS, *AT_GAPS * 4], k=300)) for _ in range(4)]
    for special in {"text", "parse"}.intersection(core.parts_at_gaps):
        for text in texts:
            whole, spans = encode_with_offsets(core, [text], "bytes", special, add_template=True)
            with monkeypatch.context() as patch:
                patch.setattr(gaps, "STRETCH_BYTES", 1)
                parted, parted_spans = encode_with_offsets(core, [text], "bytes", special, add_template=True)
                assert core.encode_utf8([text.encode()], special, True).ids.tolist() == whole.ids.tolist()
                assert (parted.ids.tolist(), parted_spans.tolist()) == (whole.ids.tolist(), spans.tolist())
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
