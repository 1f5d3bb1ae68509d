import bz2
import csv
import gzip
import io
import json
import lzma
import random
from collections import Counter

import numpy as np
import pyarrow
import pytest

from mergebook.errors import Problem
from mergebook.files import expand_paths
from mergebook.kernels.arrays import as_array
from mergebook.kernels.corpus.jsonl import DECLINED, PADDING, read_lines
from mergebook.training.corpus import source
from mergebook.training.corpus.limits import Limits
from mergebook.training.corpus.naming import format_of
from mergebook.training.corpus.reader import read_documents
from mergebook.training.corpus.source import Source
from tests.support.corpora import FORMS, JSONL, PARQUET_FORMS, TAR, TEXTS, parquet_of, table, tar
from tests.support.texts import random_text


def texts_of(data, name, limits=None, **options):
    """None stands for a null."""
    blocks = read_documents([Source.of(io.BytesIO(data), name, **options)], limits or Limits())
    return [None if at in block.nulls else text.decode() for _, block in blocks for at, text in enumerate(block.texts)]


@pytest.mark.parametrize("block_bytes", [1, 7, 1 << 20])
@pytest.mark.parametrize("name", FORMS | PARQUET_FORMS)
def test_every_form_gives_the_same_documents(name, block_bytes, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    assert texts_of((FORMS | PARQUET_FORMS)[name], name, text_field="text") == TEXTS


@pytest.mark.parametrize("name", ["a.tsv", "a.json"])
def test_a_named_charset_is_read(name):
    text = table("\t") if name == "a.tsv" else json.dumps(TEXTS, ensure_ascii=False)
    assert texts_of(text.encode("utf-16"), name, text_field="text", charset="utf-16") == TEXTS


@pytest.mark.parametrize(
    "data, name, rows",
    [
        (b'{"text":"a"}\n\n{"text":null}\n{"text":"b"}', "a.jsonl", [1, 3, 4]),
        (b'{"text":"a"}\n\n{"text":NaN}\n{"text":"b"}', "a.jsonl", [1, 3, 4]),
        (b'[{"text":"a"}, {"text":null}, {"text":"b"}]', "a.json", [1, 2, 3]),
        (b'id,text\n"1\n",a\n2,\n3,b', "a.csv", [2, 4, 5]),
        (parquet_of(["a", None, "b"]), "a.parquet", [1, 2, 3]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_null_keeps_its_place(data, name, rows):
    blocks = [block for _, block in read_documents([Source.of(io.BytesIO(data), name, text_field="text")], Limits())]
    assert [row for block in blocks for row in block.rows] == rows
    assert texts_of(data, name, text_field="text") == ["a", None, "b"]


def test_an_empty_text_is_no_null():
    assert texts_of(b'{"text":null}\n{"text":""}\n{"text":null}', "a.jsonl") == [None, "", None]


@pytest.mark.parametrize(
    "data, name, options, texts",
    [
        (JSONL, "part-0000", {}, TEXTS),
        (JSONL, "part-0000", {"media_type": "text/plain"}, TEXTS),
        (JSONL.decode().encode("utf-16"), "part-0000", {"charset": "utf-16"}, TEXTS),
        (b'{"text": "a"}', "part-0000", {}, ["a"]),
        (b'{"answer": {"text": "a"}}\n', "standard input", {}, None),
        (b'{"answer": "cut sh', "standard input", {}, None),
        pytest.param(b'{"text": "%s"}' % (b"a" * (1 << 20)), "part-0000", {}, ["a" * (1 << 20)], id="long"),
        (JSONL, "", {"media_type": "text/plain"}, None),
        (JSONL, "part-0000", {"media_type": "application/vnd.mergebook.text"}, None),
    ],
)
def test_rows_are_known_under_any_name_unless_text_is_stated(data, name, options, texts):
    assert texts_of(data, name, **options) == (texts or [data.decode()])


@pytest.mark.parametrize(
    "data, media_type, texts",
    [
        (
            'id\ttext\n1\t"Red"\n2\t"Red" fox\n3\t"a',
            "application/vnd.mergebook.unquoted-tsv",
            ['"Red"', '"Red" fox', '"a'],
        ),
        ('id\ttext\n1\t"red, fox"', "text/csv", ["red, fox"]),
        ('id\ttext\n1\ta "red" fox', None, ['a "red" fox']),
        ('"id"\t"text"\n1\t"red"', None, ["red"]),
        ('id\ttext\n1\t"red, fox"\n2\t"""Red"""', None, ["red, fox", '"Red"']),
        ('id\ttext\n1\t"red\nfox"\n2\t"hen"', None, ["red\nfox", "hen"]),
    ],
)
def test_quotes_in_tsv_go_only_where_the_file_or_the_user_says_so(data, media_type, texts):
    assert texts_of(data.encode(), "a.tsv", media_type=media_type, text_field="text") == texts


def test_a_long_cell_is_read_and_the_limit_of_csv_stays():
    limit = csv.field_size_limit()
    assert texts_of(b"text\n" + b"a" * 200_000, "a.csv", text_field="text") == ["a" * 200_000]
    assert csv.field_size_limit() == limit < 200_000


def test_a_stated_type_applies_to_the_files_of_an_archive():
    assert texts_of(tar({"a.csv": b"x,y"}), "a.tar", media_type="application/vnd.mergebook.text") == ["x,y"]


FIELD = {"text_field": "text"}


@pytest.mark.parametrize(
    "data, name, options, detail",
    [
        (b"id,text\n1,a", "a.csv", {}, "a.csv: It is a table.*`text_field`.*`id`, `text`"),
        (b"id;body\n1;a", "a.csv", FIELD, "no column `text`.*`id`, `body`"),
        (b"text,text\na,b", "a.csv", FIELD, "Several columns"),
        (b"text\nred, fox", "a.csv", FIELD, "line 2 .* 2 cells"),
        (b"text,id\nred\nfox,1", "a.csv", FIELD, "line 2 .* 1 cells"),
        (b'id\ttext\n1\t"Red" fox', "a.tsv", FIELD, "line 2"),
        (b'id\ttext\n1\ta\n2\t"Red"\t\n\n3\tb', "a.tsv", FIELD, "line 3 .*unquoted-tsv"),
        (b'id\ttext\n1\t"Red\n2\tfox"', "a.tsv", FIELD, "line 2 .*unquoted-tsv"),
        (b'{"body": "a"}\n{"body": "b"}', "part-0000", {}, "no field `text`.*--format text"),
        (b'id,text\n1,"red fox\n2,red hen', "a.csv", FIELD, "line 2"),
        *[(JSONL.decode().encode("utf-16-le"), name, FIELD, "`charset`") for name in ("a.txt", "a.jsonl", "a.csv")],
        (JSONL + b'{"text": "caf\xe9"}', "a.jsonl", {}, "Line 4 is not utf-8"),
        (b'{"body": "a", "id": 1}', "a.jsonl", {}, "Line 1 has no field `text`.*`body`, `id`"),
        (b'{"text": 5}', "a.jsonl", {}, "no string"),
        (b'{"text": "a", "n": ' + b"[" * 100_000, "a.jsonl", {}, "nested too deeply"),
        (b'[{"text": "a"}, {"text": "b"}', "a.json", {}, "After item 2.*cut short"),
        (b'[{"text": "a"}, {"text": "b', "a.json", {}, "Item 2 is not JSON"),
        (b'["a", "b"]\n["c"]', "a.jsonl", {}, "More follows"),
        (b'["' + b"a" * 99, "a.json", {"limits": Limits(max_document_bytes=50)}, "Item 1 is over"),
        (bz2.compress(b"a") + b"x" + bz2.compress(b"b")[1:], "a.bz2", {}, "damaged"),
        (lzma.compress(b"some text")[:-1], "a.xz", {}, "cut short"),
        (gzip.compress(TAR)[:-4], "a.tar.gz", {}, "cut short"),
        (TAR[:1024], "a.tar", {}, "cut short"),
        (TAR[:515], "a.tar", {}, "cut short"),
        (TAR[:1024] + b"x" + TAR[1025:], "a.tar", {}, "damaged"),
        (TAR + TAR, "a.tar", {}, "More follows"),
        (tar({"a.txt": b"a", "b.txt": "a.txt"}), "a.tar", {}, "a.tar: b.txt is a link"),
        (tar({"in/b.jsonl": b"oops"}), "a.tar", {}, "^a.tar/in/b.jsonl: Line 1"),
        (tar({"a.gz": gzip.compress(b"a" * 10**6)}), "a.tar", {"limits": Limits(max_bytes=10**5)}, "expands"),
        (tar({"a.parquet": parquet_of(["a"])}), "a.tar", {}, "a.parquet: Parquet is read from its end"),
        (parquet_of([b"caf\xe9"], pyarrow.binary()), "a.parquet", {}, "UTF8"),
        (parquet_of(["a"])[:-9], "a.parquet", {}, "cannot be read as Parquet"),
        (b"", "a.tally", {}, "only for training"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_right_is_refused(data, name, options, detail):
    with pytest.raises(Problem, match=detail):
        texts_of(data, name, **options)


def test_a_damaged_file_is_read_or_refused():
    rng, outcomes = random.Random(1), Counter()
    for name, original in FORMS.items():
        for _ in range(30):
            data = bytearray(original)
            data[rng.randrange(min(len(data), 6000))] = rng.randrange(256)
            try:
                outcomes[bool(texts_of(bytes(data), name, **FIELD))] += 1
            except Problem:
                outcomes["refused"] += 1
    assert outcomes.keys() == {True, "refused"}


@pytest.mark.parametrize("name", ["notes", "a.txt", "csv", "json.py", "a.csv.py", "ls.1", "v1.2.md.gz", "a.tar/b"])
def test_other_names_are_plain_text(name):
    assert format_of(name) == "text"


def test_bookkeeping_is_left_out_of_folders_and_globs(tmp_path):
    for name in ["_SUCCESS", "_committed_123", "_started_123", ".part-0.crc", "__init__.py", "_index.md", "part-0"]:
        (tmp_path / name).touch()
    for argument in (f"{tmp_path}", f"{tmp_path}/*"):
        assert [path.name for path in expand_paths([argument])] == ["__init__.py", "_index.md", "part-0"]


def by_kernel(line):
    lines = line + PADDING
    texts, (ends, *notes) = np.empty(len(lines) + len(PADDING), np.uint8), np.empty((3, len(lines)), np.int32)
    found, nulls = read_lines(as_array(lines), as_array(b"text"), texts, ends, *notes)
    return DECLINED if found == DECLINED else None if nulls else texts[: ends[0]].tobytes()


def random_value(rng, depth=0):
    kind = rng.randrange(5 if depth < 3 else 3)
    if kind < 3:
        return [rng.choice([None, True, False, 0, -17, 1.5e-30, 2e40]), random_text(rng, 4), '\b\f/\\"\x01'][kind]
    values = [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    return values if kind == 3 else dict(zip(["text", "b"], values, strict=False))


def test_the_kernel_reads_what_json_reads_or_declines():
    rng, outcomes = random.Random(2), Counter()
    damage = b'"\\{}[],:u0dDe.- \t\x00\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xed\xf0\xf4\xf5'
    for _ in range(1500):
        text = None if rng.random() < 0.05 else random_text(rng, rng.choice([0, 3, 40]))
        fields = [("text", text), ("tex", random_value(rng)), ("texts", random_value(rng))]
        separators = rng.choice([(",", ":"), (" ,\t", " : ")])
        line = json.dumps(dict(rng.sample(fields, 3)), ensure_ascii=rng.random() < 0.5, separators=separators).encode()
        assert by_kernel(line) == (text and text.encode() if text != "" else b"")
        for _ in range(10):
            at = rng.randrange(len(line))
            damaged = line[:at] + bytes(rng.choices(damage, k=rng.randrange(3))) + line[at + rng.randrange(2) :]
            found = by_kernel(damaged)
            outcomes[found == DECLINED] += 1
            if found != DECLINED:
                assert json.loads(damaged.decode())["text"] == (None if found is None else found.decode())
    assert min(outcomes[True], outcomes[False]) > 1000


def test_the_kernel_takes_exactly_the_valid_sequences():
    edges = [0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0]
    for lead in range(0x80, 0x100):
        for second in edges:
            for more in range(3):
                text = b"a" * (43 + (lead + second) % 16) + bytes([lead, second, *[0x80] * more])
                valid = text.decode(errors="ignore").encode() == text
                assert by_kernel(b'{"text":"%s"}' % text) == (text if valid else DECLINED)
