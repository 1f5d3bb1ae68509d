"""Decoding against each file's own library: whole, after earlier ids, and as a stream."""

import json
import random

import numpy as np
import pytest
import sentencepiece
import tokenizers

from mergebook import formats
from mergebook.errors import Invalid
from mergebook.tokenizer.batch import Batch
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.decoder import DecodeStream
from mergebook.tokenizer.definition import Definition
from tests.support import published
from tests.support.vocabularies import BYTES, added, hub_file, load, rank_file, sentencepiece_model, tokenizer_json


def ints(*ids):
    return np.array(ids, np.int32)


def as_stored_by_release_1(tokenizer):
    return TokenizerCore(Definition(tokenizer.table))


def assert_streams(ours, ids, skip_special):
    whole = ours.decode(ints(*ids), skip_special).decode(errors="replace")
    stream = DecodeStream(ours.decoder, skip_special)
    pieces = [stream.step(id_) for id_ in ids]
    assert "".join(pieces) + stream.flush() == whole
    for place, piece in enumerate(pieces):
        previous, new = Batch.of_one(ints(*ids[:place])), Batch.of_one(ints(ids[place]))
        assert ours.decoder.decode_after(previous, new, skip_special, 1 << 20)[0].decode(errors="replace") == piece


@pytest.mark.parametrize("add_dummy_prefix", [False, True])
@pytest.mark.parametrize("remove_extra_whitespaces", [False, True])
def test_any_ids_decode_as_in_sentencepiece(add_dummy_prefix, remove_extra_whitespaces):
    data = sentencepiece_model(add_dummy_prefix=add_dummy_prefix, remove_extra_whitespaces=remove_extra_whitespaces)
    ours, theirs, rng = load(data), sentencepiece.SentencePieceProcessor(model_proto=data), random.Random(0)
    likely = [theirs.piece_to_id(piece) for piece in ("▁", "<0x20>", "<0x41>", "<s>")]
    for _ in range(200):
        ids = rng.choices(likely * 60 + list(range(259, 500)), k=rng.randrange(5))
        assert ours.decode(ints(*ids), skip_special=True).decode() == theirs.decode(ids), ids
        assert_streams(ours, ids, skip_special=rng.random() < 0.5)


def test_a_stream_of_any_bytes_joins_to_the_whole():
    ours, rng = load(tokenizer_json()), random.Random(0)
    for _ in range(200):
        assert_streams(ours, rng.choices("a🦊é€\ud7ff".encode() + b"\xa0\xff", k=8), skip_special=False)


def test_a_stream_refuses_what_is_no_id():
    stream = DecodeStream(load(tokenizer_json()).decoder, skip_special=False)
    for wrong in (-1, 256, 1.0, [97]):
        with pytest.raises(Invalid):
            stream.step(wrong)


def test_an_added_token_that_is_also_a_byte_is_not_lossless():
    assert not load(tokenizer_json(added_tokens=[added("é", 0xE9)])).definition.lossless
    assert load(tokenizer_json(added_tokens=[added("a", 97), added("café", 256)])).definition.lossless


@pytest.mark.parametrize("is_json", [True, False])
def test_an_empty_token_is_no_gap(is_json):
    if is_json:
        ours = load(tokenizer_json(BYTES | {b"": 256, b"ab": 258}, [(b"a", b"b")]))
    else:
        ours = load(rank_file(BYTES | {b"ab": 258}) + b"= 256\n", pattern="gpt2")
    assert ours.decode(ints(256, 258, 256)) == b"ab"
    with pytest.raises(Invalid, match="no id 257"):
        ours.decode(ints(257))


def test_whisper_keeps_its_empty_token():
    assert as_stored_by_release_1(load(hub_file("openai/whisper-tiny"))).decode(ints(50256)) == b""


def test_llama_2():
    theirs = tokenizers.Tokenizer.from_file(str(published.vocab_file("llama2.tokenizer.json")))
    theirs.add_tokens(["Tromsø"])
    ours = as_stored_by_release_1(load(theirs.to_str().encode()))
    for ids in ([17251, 297, 32000], [32000, 32000], [35, 29874]):
        assert ours.decode(ints(*ids)).decode() == theirs.decode(ids)
        assert_streams(ours, ids, skip_special=False)
    assert ours.decode(ints(17251, 297, 32000)).decode() == "rain in Tromsø"
    model = as_stored_by_release_1(load(published.vocab_file("llama2.model").read_bytes()))
    for stored in (ours, model):
        assert json.loads(formats.write(stored.definition, "huggingface").data)["model"]["unk_token"] == "<unk>"
    assert model.decode(ints(35, 29874)) == b" a"
    stream = DecodeStream(model.decoder, skip_special=False)
    assert [stream.step(697), stream.step(1023)] == ["one", " two"]
