import json

import pytest

import mergebook

DOCUMENTS = ["low lower lowest", "newer newest naïve", "wide wider 你好你好<s>"]
OPTIONS = {"vocab_size": 275, "pattern": "gpt2", "special_tokens": ("<s>",)}


def test_files_and_texts_give_the_servers_model(served, tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/rows.jsonl").write_text("".join(json.dumps({"body": text}) + "\n" for text in DOCUMENTS))
    record = served.train("twin", files=[tmp_path / "corpus"], text_field="body", **OPTIONS)
    trained = mergebook.train([tmp_path / "corpus"], text_field="body", **OPTIONS)
    assert trained.fingerprint == mergebook.train(texts=iter(DOCUMENTS), **OPTIONS).fingerprint == record.fingerprint
    trained.save(tmp_path / "twin.mergebook.json")
    assert (tmp_path / "twin.mergebook.json").read_bytes() == served.export(record.model_id)


def test_extending(served, tokenizer, model_file):
    record = served.train("extended", texts=DOCUMENTS, base="base@1", vocab_size=290)
    for base in (tokenizer, model_file):
        assert mergebook.train(texts=DOCUMENTS, base=base, vocab_size=290).fingerprint == record.fingerprint


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"texts": ["a"]}, "`vocab_size` is required"),
        ({"texts": ["a"], "vocab_size": 300, "patern": "gpt2"}, "Did you mean `pattern`"),
        ({"texts": ["a"], "vocab_size": 300, "special_tokens": "<s>"}, "special_tokens"),
        ({"texts": ["a", None], "vocab_size": 300}, "Text 1"),
        ({"texts": [], "vocab_size": 300}, "no text"),
        ({"files": "nowhere/", "vocab_size": 300}, "no such file"),
        ({"vocab_size": 300}, "either"),
    ],
)
def test_a_wrong_call_is_named(arguments, cause):
    with pytest.raises(mergebook.Invalid, match=cause):
        mergebook.train(**arguments)
