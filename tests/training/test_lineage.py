import random

import pytest
import tokenizers

from mergebook import formats
from mergebook.errors import Invalid
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.table import Table
from mergebook.training.lineage import shrink
from mergebook.training.options import TrainOptions
from tests.support import naive, published, vocabularies
from tests.support.texts import random_text
from tests.support.training import merges_of, trained

BYTES = {byte: bytes([byte]) for byte in range(256)}
# As in RoBERTa, a byte has the highest id.
OUT_OF_ORDER = Table.from_tokens(
    BYTES | {0: b"ab", 256: b"bc", 257: b"\0"}, [(98, 99, 256, 0), (97, 98, 0, 1)], Pipeline()
)


@pytest.mark.parametrize("tie_break", ["first_seen", "lowest_ids"])
def test_new_merges_equal_the_naive_trainer_and_follow_the_base(tie_break):
    rng = random.Random(1)
    for _ in range(40):
        old, new = (["".join(rng.choices("aab c", k=40)) for _ in range(4)] for _ in range(2))
        base = trained(old, vocab_size=265, special_tokens=["<s>"]).table
        options = {"vocab_size": base.vocab_size + 12, "tie_break": tie_break}
        rows = [naive.encode(base, piece) for text in new for piece in naive.split(text, base.pipeline.splits)]
        result = trained(new, base, **options)
        assert merges_of(result)[len(base.merges) :] == naive.train(
            rows, base.token_lengths, 12, TrainOptions(**options)
        )
        assert result.table.tokens().items() >= base.tokens().items()
        assert result.table.special_tokens == base.special_tokens


def test_a_token_of_the_base_never_gets_a_second_id():
    base = Table.from_tokens(BYTES | {256: b"ab"}, [], Pipeline(whole_pieces=True))
    table = trained(["abc"] * 3, base, vocab_size=259).table
    assert [table.token(id_) for id_ in range(256, 259)] == [b"ab", b"bc", b"abc"]


def test_a_byte_that_the_base_lacks_gets_an_id():
    table = trained(["aq"], Table.from_tokens({0: b"a"}, [], Pipeline()), vocab_size=256).table
    assert table.tokens() == {0: b"a", 1: b"q", 2: b"aq"}


@pytest.mark.parametrize("name", ["cl100k", "roberta", "falcon"])
def test_an_extended_real_model_keeps_its_ids_and_exports(name):
    if name == "cl100k":
        data = (vocabularies.vocab_folder() / "cl100k_base.tiktoken").read_bytes()
    elif name == "falcon":  # Its words are cut in several steps.
        data = (vocabularies.vocab_folder() and published.vocab_file("falcon.tokenizer.json")).read_bytes()
    else:
        data = vocabularies.hub_file("FacebookAI/roberta-base")
    texts = vocabularies.corpus_texts()[200:] or pytest.skip("MERGEBOOK_TEST_CORPORA is not set")
    base, held_out = formats.read(data, None).table, texts[::4]
    table = trained([text for text in texts if text not in held_out], base, vocab_size=base.vocab_size + 3000).table
    old, new = (TokenizerCore(Definition(model)).encode_batch(held_out, "parse") for model in (base, table))
    assert TokenizerCore(Definition(table)).decode_batch(old) == TokenizerCore(Definition(base)).decode_batch(old)
    assert len(new.ids) < 0.95 * len(old.ids)
    peer = tokenizers.Tokenizer.from_str(formats.write(Definition(table), "huggingface").data.decode())
    assert [peer.encode(text, add_special_tokens=False).ids for text in held_out] == [
        row.tolist() for row in new.rows()
    ]


@pytest.mark.parametrize("special_tokens", [[], ["<s>", "</s>"]])
@pytest.mark.parametrize("vocab_size", [258, 259, 399])
def test_a_shrunk_model_equals_one_trained_to_that_size(vocab_size, special_tokens):
    texts = [random_text(random.Random(2), 2000)]
    large, small = (trained(texts, vocab_size=size, special_tokens=special_tokens).table for size in (400, vocab_size))
    assert shrink(Definition(large), vocab_size).fingerprint == small.fingerprint


def test_an_extended_model_shrinks_like_one_extended_less():
    rng = random.Random(3)
    base, texts = (
        trained([random_text(rng, 500)], vocab_size=280, special_tokens=["<s>"]).table,
        [random_text(rng, 900)],
    )
    large, small = (trained(texts, base, vocab_size=size, special_tokens=["<t>"]).table for size in (320, 300))
    assert shrink(Definition(large), 300).fingerprint == small.fingerprint


def test_what_cannot_be_shrunk_is_refused():
    table = trained(["abcdef"], vocab_size=260, special_tokens=["<s>"]).table
    for vocab_size, detail in [(256, "nearest size: 257"), (260, "below")]:
        with pytest.raises(Invalid, match=detail):
            shrink(Definition(table), vocab_size)
    with pytest.raises(Invalid, match="last merges"):
        shrink(Definition(OUT_OF_ORDER), 257)


def test_new_merges_can_go_even_if_those_of_the_base_cannot():
    large, small = (trained(["defgh"], OUT_OF_ORDER, vocab_size=size).table for size in (262, 260))
    assert shrink(Definition(large), 260).fingerprint == small.fingerprint
    assert shrink(Definition(large), 258).fingerprint == OUT_OF_ORDER.fingerprint
