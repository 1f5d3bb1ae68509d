import random
from itertools import pairwise

import pytest

from mergebook.tokenizer.spans import encode_with_offsets
from tests.support.shapes import PIPELINES, sample_texts, tokenizer_of


@pytest.mark.parametrize("unit, codec, width", [("chars", "utf-32-le", 4), ("utf16", "utf-16-le", 2)])
def test_offsets_cover_the_characters_that_a_token_touches(unit, codec, width):
    tokenizer, texts = tokenizer_of("plain"), sample_texts(random.Random(2))
    batch, in_bytes = encode_with_offsets(tokenizer, texts, "bytes")
    in_units = encode_with_offsets(tokenizer, texts, unit)[1]
    for text, (first, last) in zip(texts, pairwise([0, *batch.ends]), strict=True):
        data = text.encode()
        assert encode_with_offsets(tokenizer, [text], unit)[1].tolist() == in_units[first:last].tolist()
        for id_, (start, end), span in zip(
            batch.ids[first:last], in_bytes[first:last], in_units[first:last], strict=True
        ):
            assert data[start:end] == tokenizer.table.token(id_)
            before, after = (len(part.decode(errors="ignore").encode(codec)) for part in (data[:start], data[end:]))
            assert span.tolist() == [before // width, (len(text.encode(codec)) - after) // width]


@pytest.mark.parametrize("name", PIPELINES)
def test_offsets_of_a_batch_equal_those_of_each_text(name):
    tokenizer, texts = tokenizer_of(name), [*sample_texts(random.Random(3)), "e\u0301  ", "  ", "Éof"]
    alone = [encode_with_offsets(tokenizer, [text], "chars")[1].tolist() for text in texts]
    assert encode_with_offsets(tokenizer, texts, "chars")[1].tolist() == [span for spans in alone for span in spans]
    for text, spans in zip(texts, alone, strict=True):
        assert all(0 <= start <= end <= len(text) for start, end in spans)


def test_a_template_spans_nothing():
    tokenizer = tokenizer_of("plain", bos_ids=(1,), eos_ids=(2,))
    batch, spans = encode_with_offsets(tokenizer, ["x", "y"], "chars", add_template=True)
    assert batch.ids.tolist() == [1, 120, 2, 1, 121, 2]
    assert spans.tolist() == [[0, 0], [0, 1], [0, 0]] * 2
