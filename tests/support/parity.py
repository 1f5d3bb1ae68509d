"""Comparisons of our ids and decoding with those of the libraries that the files were made for."""

import sentencepiece
import tiktoken
import tokenizers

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


def assert_like_tiktoken(ours, ranks, pattern, special, texts):
    theirs = tiktoken.Encoding("test", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special)
    assert_same_ids(ours, texts, map(theirs.encode_ordinary, texts))
    expected = [theirs.encode(text, allowed_special="all") for text in texts]
    rows = assert_same_ids(ours, texts, expected, "parse")
    assert [ours.decode(row) for row in rows] == [theirs.decode_bytes(ids) for ids in expected]


def assert_like_sentencepiece(ours, data, texts):
    theirs = sentencepiece.SentencePieceProcessor(model_proto=data)
    expected = theirs.encode(texts, add_bos=theirs.bos_id() >= 0)
    rows = assert_same_ids(ours, texts, expected, add_template=True)
    assert [ours.decode(row, skip_special=True).decode() for row in rows] == theirs.decode(expected)
