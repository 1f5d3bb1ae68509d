"""Comparisons of our ids and decoding with those of the libraries that the files were made for."""

import sentencepiece
import tiktoken
import tokenizers

from mergebook import formats
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.spans import encode_with_offsets


def assert_same_ids(ours, texts, expected, special="text", add_template=False):
    rows = ours.encode_batch(texts, special, add_template).rows()
    for text, row, wanted in zip(texts, rows, expected, strict=True):
        assert row.tolist() == wanted, repr(text)
    return rows


def assert_like_tokenizers(ours, data, texts, decodes=True):
    theirs = tokenizers.Tokenizer.from_str(data.decode())
    for special, add_template in (("text", False), ("parse", True)):
        theirs.encode_special_tokens = special == "text"
        expected = [encoding.ids for encoding in theirs.encode_batch_fast(texts, add_special_tokens=add_template)]
        rows = assert_same_ids(ours, texts, expected, special, add_template)
    if decodes:
        assert [ours.decode(row, skip_special=True).decode() for row in rows] == theirs.decode_batch(expected)


def oracle(data):
    """A stored `truncation` or `padding` is no part of a model."""
    theirs = tokenizers.Tokenizer.from_str(data.decode())
    theirs.no_truncation()
    theirs.no_padding()
    return theirs


def assert_same_encodings(ours, theirs, texts, offsets=True, decodes=True):
    """Ids, offsets and decoding, with special tokens parsed, against a `tokenizers.Tokenizer`."""
    encodings = theirs.encode_batch(texts, add_special_tokens=False)
    expected = [encoding.ids for encoding in encodings]
    rows = assert_same_ids(ours, texts, expected, "parse")
    assert [ours.encode(text, "parse").tolist() for text in texts] == expected  # One text takes another path.
    if offsets:
        assert_same_offsets(ours, texts, [encoding.offsets for encoding in encodings], "parse")
    for row, text in zip(rows, theirs.decode_batch(expected, skip_special_tokens=False), strict=True):
        assert not decodes or ours.decode(row).decode(errors="replace") == text, row


def assert_same_offsets(ours, texts, expected, special="text"):
    batch, spans = encode_with_offsets(ours, texts, "chars", special)
    for text, end, count, wanted in zip(texts, batch.ends, batch.counts(), expected, strict=True):
        assert list(map(tuple, spans[end - count : end].tolist())) == wanted, ascii(text)


def assert_offsets_like_sentencepiece(ours, data, texts):
    theirs = sentencepiece.SentencePieceProcessor(model_proto=data)
    found = (theirs.encode(text, return_type="offset_mapping")["offsets"] for text in texts)
    assert_same_offsets(ours, texts, [list(map(tuple, spans)) for spans in found])


def assert_like_tiktoken(ours, ranks, pattern, special, texts):
    theirs = tiktoken.Encoding("test", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special)
    assert_same_ids(ours, texts, map(theirs.encode_ordinary, texts))
    expected = [theirs.encode(text, allowed_special="all") for text in texts]
    rows = assert_same_ids(ours, texts, expected, "parse")
    assert [ours.decode(row) for row in rows] == [theirs.decode_bytes(ids) for ids in expected]


def assert_exports_alike(ours, texts):
    """For what a .model gave: as a .model again, as tokenizer.json, and as that once it is imported."""
    expected = [row.tolist() for row in ours.encode_batch(texts, "text", False).rows()]
    again = sentencepiece.SentencePieceProcessor(model_proto=formats.write(ours.definition, "sentencepiece").data)
    assert again.encode(texts) == expected
    data = formats.write(ours.definition, "huggingface").data
    theirs = oracle(data)
    theirs.encode_special_tokens = True
    rows = [encoding.ids for encoding in theirs.encode_batch_fast(texts, add_special_tokens=False)]
    assert_same_ids(TokenizerCore(formats.read(data, None)), texts, rows)
    for text, row, wanted in zip(texts, rows, expected, strict=True):
        assert row == wanted or _is_close_call(ours, again, row, wanted), ascii(text)


def _is_close_call(ours, model, row, wanted):
    """Whether two Unigram paths spell one text, and only SentencePiece's rounding to 32 bits can have parted them."""
    score, wanted_score = (sum(map(model.get_score, ids)) for ids in (row, wanted))
    rounding = len(wanted) * min(abs(wanted_score), 1e5) * 2**-23
    is_unigram = ours.table.kind_name == "Unigram"
    return is_unigram and model.decode(row) == model.decode(wanted) and abs(score - wanted_score) <= rounding


def assert_like_sentencepiece(ours, data, texts):
    theirs = sentencepiece.SentencePieceProcessor(model_proto=data)
    expected = theirs.encode(texts, add_bos=theirs.bos_id() >= 0)
    rows = assert_same_ids(ours, texts, expected, add_template=True)
    assert [ours.decode(row, skip_special=True).decode() for row in rows] == theirs.decode(expected)
