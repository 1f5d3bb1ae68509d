import json
import random
import re
import struct
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster
from msgspec.structs import replace

import mergebook
from mergebook.files import expand_paths
from mergebook.library.bulk import encoder
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.tokenizer.table import Table
from mergebook.training.corpus import source
from mergebook.training.corpus.limits import Limits
from tests.support import published, vocabularies
from tests.support.server import ROOT
from tests.support.texts import random_text

BOS, EOS = 257, 258
PIPELINE = Pipeline((AddedToken("<s>", BOS), AddedToken("</s>", EOS)), splits=STOCK_PATTERNS["gpt4"], bos_ids=(BOS,))
TEXTS = [random_text(random.Random(seed), seed % 5 * 20).replace("\0", " the<s>") for seed in range(60)]


def tokenizer_with(**changes):
    tokens = {byte: bytes([byte]) for byte in range(256)} | {256: b"th"}
    return mergebook.Tokenizer(
        Definition(Table.from_tokens(tokens, [(116, 104, 256, 0)], replace(PIPELINE, **changes)))
    )


@pytest.fixture(scope="module")
def tok():
    return tokenizer_with()


@pytest.fixture(autouse=True)
def small_blocks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(source, "BLOCK_BYTES", 300)


def write_jsonl(name, texts):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


def read_indexed(name):
    """The documents of a token file, found through its index."""
    data = Path(name).with_suffix(".idx").read_bytes()
    magic, version, code, sequences, bounds = struct.unpack_from("<9sQBQQ", data)
    assert (magic, version, len(data)) == (b"MMIDIDX\0\0", 1, 34 + 12 * sequences + 8 * bounds)
    lengths = np.frombuffer(data, "<i4", sequences, 34)
    starts, documents = np.split(np.frombuffer(data, "<i8", offset=34 + 4 * sequences), [sequences])
    assert documents.tolist() == list(range(sequences + 1))
    dtype = {8: "<u2", 4: "<i4"}[code]
    return [np.fromfile(name, dtype, size, offset=at).tolist() for size, at in zip(lengths, starts, strict=True)]


@pytest.mark.parametrize(
    "changes, options, dtype",
    [
        ({}, {}, None),
        ({}, {"special": "parse", "add_template": True}, "uint32"),
        ({"normalizers": ("NFKC",), "prefix_space": "first"}, {"add_template": True}, None),
    ],
)
def test_each_document_has_the_ids_that_it_has_alone(changes, options, dtype):
    tok, long_text = tokenizer_with(**changes), "x" + "".join(TEXTS)
    write_jsonl("corpus/a.jsonl", [None, *TEXTS, None])
    Path("corpus/b.txt").write_bytes(long_text.encode())
    Path("corpus/c.txt").write_text("the end")
    expected = [[*tok.encode(text, **options), EOS] for text in [*TEXTS, long_text, "the end"]]
    expected[: len(TEXTS)] = [[], *expected[: len(TEXTS)], []]  # Unlike a null, an empty text has its frame.
    for _ in range(2):  # The second run finds the first one's files in its folder.
        manifest = tok.encode_files("corpus", "corpus/train.bin", index=True, dtype=dtype, threads=3, **options)
        assert read_indexed("corpus/train.bin") == expected
    stated = {"documents": 64, "null_documents": 2, "tokens": sum(map(len, expected)), "dtype": dtype or "uint16"}
    stated |= {"fingerprint": tok.fingerprint, "eot_id": EOS}
    assert json.loads(Path("corpus/train.bin.json").read_text()).items() >= stated.items()
    assert manifest.tokens == len(np.fromfile("corpus/train.bin", manifest.dtype))


def test_a_fault_in_a_long_text_is_placed_in_the_whole(tok):
    Path("a.txt").write_text("the cat " * 200 + "<s>")
    with pytest.raises(mergebook.Invalid) as caught:
        tok.encode_files("a.txt", "a.bin", special="reject")
    place = re.search(r"a\.txt: From byte (\d+) on: .* at character (\d+)", caught.value.detail)
    assert sum(map(int, place.groups())) == 1600


def test_a_template_that_ends_the_text_is_not_followed_by_the_same_id():
    write_jsonl("a.jsonl", ["a"])
    tokenizer_with(eos_ids=(EOS,)).encode_files("a.jsonl", "a.bin", add_template=True)
    assert np.fromfile("a.bin", "<u2").tolist() == [BOS, 97, EOS]


def test_a_failure_changes_nothing_and_an_outdated_index_goes(tok):
    write_jsonl("a.jsonl", ["the cat"])
    tok.encode_files("a.jsonl", "a.bin", index=True)
    write_jsonl("a.jsonl", [*["the cat"] * 90, "a <s>"])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(mergebook.Invalid, match=r"a\.jsonl: Row 91: The text has the special token"):
        tok.encode_files("a.jsonl", "a.bin", index=True, special="reject")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    tok.encode_files("a.jsonl", "a.bin")
    assert not Path("a.idx").exists()


@pytest.mark.parametrize(
    "output, options, detail",
    [
        ("a.jsonl", {}, "would be overwritten"),
        ("a.ids", {"index": True}, r"ends in \.bin"),
        ("a.bin", {"dtype": "int8"}, "dtype"),
        ("a.bin", {"eot": 5000}, "5000"),
        ("a.bin", {"indx": True}, "index"),
    ],
)
def test_a_wrong_order_is_refused(tok, output, options, detail):
    write_jsonl("a.jsonl", ["a"])
    with pytest.raises(mergebook.Invalid, match=detail):
        tok.encode_files("a.jsonl", output, **options)
    assert list(Path().iterdir()) == [Path("a.jsonl")]


def test_a_cluster_writes_only_the_shards_that_are_missing_or_outdated(tok):
    parts = {f"in/{number}.jsonl": TEXTS[10 * number : 10 * number + 10] for number in range(4)}
    for name, texts in parts.items():
        write_jsonl(name, texts)
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:

        def run(eot=EOS):
            """The numbers of the shards that were written."""
            known = {path: path.stat().st_mtime_ns for path in Path().glob("out/*.bin")}
            manifest = tok.encode_files("in", "out", scheduler=cluster.scheduler_address, index=True, eot=eot)
            shards = sorted(Path("out").glob("*.bin"))
            assert json.loads(Path("out/tokens.shards.json").read_text())["shards"] == [path.name for path in shards]
            expected = [[[*tok.encode(text), eot] for text in texts] for texts in parts.values()]
            assert list(map(read_indexed, shards)) == expected
            assert manifest.documents == sum(map(len, expected))
            return [number for number, path in enumerate(shards) if known.get(path) != path.stat().st_mtime_ns]

        assert run() == [0, 1, 2, 3]
        assert run() == []
        Path("out/tokens-00000.bin").write_bytes(b"cut")
        parts["in/2.jsonl"] = ["changed"]
        write_jsonl("in/2.jsonl", ["changed"])
        assert run() == [0, 2]
        del parts["in/3.jsonl"]
        Path("in/3.jsonl").unlink()
        assert run(BOS) == [0, 1, 2]
        Path("in/1.jsonl").write_text("oops")
        with pytest.raises(mergebook.Invalid, match=r"1\.jsonl: Line 1"):
            run()
        assert not Path("out/tokens.shards.json").exists()


@pytest.mark.parametrize(
    "name", ["llama2.model", "clip.tokenizer.json", "google-bert/bert-base-uncased", "google-t5/t5-small"]
)
def test_a_long_text_streams_through_every_kind_of_model(name, monkeypatch):
    vocabularies.vocab_folder()
    tok = mergebook.load(published.repository(name) if "/" in name else published.vocab_file(name))
    text = (ROOT / "CONTRIBUTING.md").read_text() + "".join(TEXTS).replace("<s>", " </s> [SEP]")
    text *= 1 + 60_000 // len(text)  # CLIP's `Replace` makes the reader hold 16 kB back.
    Path("long.txt").write_bytes(text.encode())
    monkeypatch.setattr(encoder, "Limits", partial(Limits, max_document_bytes=len(text) // 2))
    for special in ("text", "parse"):
        manifest = tok.encode_files("long.txt", "long.bin", eot="none", special=special, add_template=True)
        assert np.fromfile("long.bin", manifest.dtype).tolist() == tok.encode(text, special=special, add_template=True)


def test_a_file_that_a_link_has_lost_is_not_left_out_in_silence(tok):
    write_jsonl("corpus/a.jsonl", ["a"])
    Path("corpus/b.jsonl").symlink_to("unmounted/b.jsonl")
    with pytest.raises(mergebook.Invalid, match=r"b\.jsonl is a link"):
        tok.encode_files("corpus", "a.bin")


def test_a_link_into_a_hidden_folder_is_followed():
    """As in a Kubernetes volume."""
    write_jsonl("corpus/..data/news/a.jsonl", ["a"])
    Path("corpus/news").symlink_to("..data/news")
    assert expand_paths("corpus") == [Path("corpus/news/a.jsonl")]


def test_a_linked_folder_is_read_once():
    write_jsonl("corpus/a.jsonl", ["a"])
    write_jsonl("elsewhere/b.jsonl", ["b"])
    for name, target in {"data": "../elsewhere", "data-again": "../elsewhere", "itself": ".", "parent": ".."}.items():
        Path("corpus", name).symlink_to(target)
    assert expand_paths("corpus") == [Path("corpus/a.jsonl"), Path("corpus/data/b.jsonl")]
