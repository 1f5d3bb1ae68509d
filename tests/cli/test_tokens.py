import gzip
import json
import random
from pathlib import Path

import numpy as np
import pytest
import zstandard

from tests.support import corpora

EOT = 269
TEXT = "\ufeffthe cat\r\n\x1b[31m sat\r on 你好\x00\n\n"


def ids_of(server, text):
    return server.request("POST", "/encode", json={"model_id": "base", "text": text}).json()["ids"]


def test_bytes_survive_a_pipe(run, server):
    encoded = run("encode", "base", input=TEXT.encode())
    assert encoded.stdout.split() == list(map(str, ids_of(server, TEXT)))
    assert "byte order mark" in encoded.stderr
    assert run("decode", "base", input=encoded.stdout).stdout_bytes == TEXT.encode()


@pytest.mark.parametrize("ids", ["104 255", "[104, 255]\n", "\ufeff104,\r\n255\r\n"])
def test_decode_reads_lists_and_writes_exact_bytes(run, ids):
    assert run("decode", "base", input=ids.encode()).stdout_bytes == b"h\xff"


def test_empty_input(run):
    assert [run(command, "base", input="").stdout for command in ("encode", "decode", "count")] == ["\n", "", "0\n"]


def test_bad_input_is_named(run):
    assert '"-2" at position 1' in run("decode", "base", input="1 -2", status=1).stderr
    assert "9999" in run("decode", "base", input="1 9999", status=1).stderr
    assert "--charset" in run("encode", "base", input=b"caf\xe9", status=1).stderr
    assert "nothing" in run("count", "nothing", input="x", status=1).stderr


def test_count_adds_files_up(run, server):
    Path("a").write_bytes("café".encode("cp1252"))
    Path("b").write_bytes(b"the rat")
    answer = json.loads(run("count", "base", "a", "b", "--charset", "cp1252", "--json").stdout)
    counts = [len(ids_of(server, "café")), len(ids_of(server, "the rat"))]
    assert [each["count"] for each in answer["files"]] == counts
    assert run("count", "base", "a", "b", "--charset", "cp1252").stdout.split()[-2:] == [str(sum(counts)), "total"]


def test_a_file_that_trains_is_also_counted_and_encoded(run, server):
    rows = [ids_of(server, text) for text in corpora.TEXTS]
    forms = corpora.FORMS | corpora.PARQUET_FORMS
    for name, data in forms.items():
        Path(name).write_bytes(data)
    files = [*forms, "--text-field", "text"]
    counted = json.loads(run("count", "base", *files, "--json").stdout)
    assert [each["count"] for each in counted["files"]] == [sum(map(len, rows))] * len(forms)
    ids = np.frombuffer(run("encode", "base", *files, "--flat", "-").stdout_bytes, "<u2")
    assert ids.tolist() == [id_ for row in rows for id_ in [*row, EOT]] * len(forms)
    run("tally", *files)
    trained = [
        run("train", "every", *given, "--vocab-size", 280, "--json").stdout for given in (files, ["corpus.tally"])
    ]
    assert trained[0] == trained[1]
    assert json.loads(trained[0])["training"]["documents"] == len(rows) * len(forms)


def test_a_named_field_finds_jsonl_under_any_name(run):
    Path("part-0000").write_text('{"body": "zz"}\n{"body": "z"}\n')
    assert run("count", "base", "part-0000", "--text-field", "body").stdout == "3\n"
    trained = run("train", "parts", "part-0000", "--text-field", "body", "--vocab-size", 257, "--json").stdout
    assert json.loads(trained)["training"]["documents"] == 2


def test_every_command_finds_rows_under_any_name(run):
    Path("part-0000").write_text('{"text": "zz"}\n{"text": null}\n{"text": "z"}\n')
    counted = run("count", "base", "part-0000")
    assert (counted.stdout, "--format text" in counted.stderr) == ("3\n", True)
    assert [
        json.loads(line)["row"] for line in run("chunk", "base", "part-0000", "--max-tokens", 9).stdout.splitlines()
    ] == [1, 3]
    assert json.loads(run("tally", "part-0000", "--json").stdout)["documents"] == 2
    trained = run("train", "unnamed", "part-0000", "--vocab-size", 257, "--json").stdout
    assert json.loads(trained)["training"]["documents"] == 2


def test_a_table_in_a_pipe_is_not_taken_for_one_text(run):
    for command in (["count", "base"], ["train", "piped", "--vocab-size", 257]):
        assert "not JSON" in run(*command, "--text-field", "text", input="id,text\n1,a\n", status=1).stderr


def test_format_text_counts_a_file_whole(run, server):
    Path("a.jsonl.gz").write_bytes(gzip.compress(b'{"text": "z"}'))
    assert int(run("count", "base", "a.jsonl.gz", "--format", "text").stdout) == len(ids_of(server, '{"text": "z"}'))
    assert "--flat" in run("encode", "base", "a.jsonl.gz").stderr


def test_a_long_text_is_counted_here(run, server, monkeypatch):
    monkeypatch.setattr("mergebook.training.corpus.source.BLOCK_BYTES", 100)
    text = "the cat sat on 你好\r\n" * 50
    assert int(run("count", "base", input=text.encode("utf-8-sig")).stdout) == len(ids_of(server, text))


@pytest.fixture
def corpus(server, monkeypatch):
    """JSONL that fills many blocks, and the ids that it must give."""
    monkeypatch.setattr("mergebook.training.corpus.source.BLOCK_BYTES", 500)
    rng = random.Random(1)
    texts = ["".join(rng.choices(["the ", "cat", "\n", "é", "\u2028"], k=rng.choice([0, 5, 200]))) for _ in range(40)]
    rows = server.request("POST", "/encode", json={"model_id": "base", "texts": texts}).json()["ids"]
    lines = "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts)
    return lines.encode(), [token for row in rows for token in [*row, EOT]]


FORMS = {
    "plain.jsonl": bytes,
    "part-0000": bytes,
    "windows.txt.gz": lambda data: gzip.compress(b"\xef\xbb\xbf\r\n" + data.replace(b"\n", b"\r\n")),
    "windows.jsonl": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n").rstrip(),
    "packed.jsonl.gz": gzip.compress,
    "packed.jsonl.zst": lambda data: zstandard.compress(data[:99]) + zstandard.compress(data[99:]),
}


@pytest.mark.parametrize("name", FORMS)
def test_flat_file(run, corpus, name):
    data, ids = corpus
    Path(name).write_bytes(FORMS[name](data))
    summary = json.loads(run("encode", "base", name, "--flat", "out.bin", "--json").stdout)
    assert np.fromfile("out.bin", "<u2").tolist() == ids
    assert summary == json.loads(Path("out.bin.json").read_text())
    assert (
        summary.items()
        >= {
            "model_id": "local/base@1",
            "documents": 40,
            "tokens": len(ids),
            "dtype": "uint16",
            "eot_id": EOT,
        }.items()
    )
    assert run("count", "base", name, "--jsonl").stdout == f"{len(ids) - 40}\n"


def test_flat_file_in_a_pipe_with_chosen_width_and_no_separator(run, corpus):
    data, ids = corpus
    output = run("encode", "base", "--flat", "-", "--dtype", "uint32", "--eot", "none", input=data).stdout_bytes
    assert np.frombuffer(output, "<u4").tolist() == [token for token in ids if token != EOT]


def test_a_pipe_among_files_is_jsonl_and_only_format_text_makes_rows_one_document(run):
    row = b'{"text": "z"}\n'
    Path("part-0000").write_bytes(row)
    Path("object.txt").write_bytes(b'{\n"z": 1}\n')

    def flat(*arguments):
        return np.frombuffer(run("encode", "base", *arguments, "--flat", "-", input=row).stdout_bytes, "<u2").tolist()

    assert flat("part-0000", "-", "object.txt") == [122, EOT, 122, EOT, *b'{\n"z": 1}\n', EOT]
    assert flat("part-0000", "-", "--format", "text") == [*row, EOT] * 2
    assert run("count", "base", "part-0000", "-", "--jsonl", input=row).stdout.split()[-2:] == ["2", "total"]


@pytest.mark.parametrize(
    ("name", "damage", "reason"),
    [
        ("bad", lambda data: b'{"body": "x"}\n' + data, "no field `text`"),
        ("bad.jsonl", lambda data: data + b'\n{"body": "x"}\n', "Line 42"),
        ("bad.jsonl.gz", lambda data: gzip.compress(data)[:-20], "bad.jsonl.gz"),
        ("bad.jsonl.zst", lambda data: zstandard.compress(data)[:-20], "bad.jsonl.zst"),
        ("bad.jsonl", lambda data: b"\n", "no documents"),
    ],
)
def test_a_failure_keeps_the_older_flat_file(run, corpus, name, damage, reason):
    Path(name).write_bytes(damage(corpus[0]))
    Path("out.bin").write_bytes(b"older")
    assert reason in run("encode", "base", name, "--flat", "out.bin", status=1).stderr
    assert Path("out.bin").read_bytes() == b"older"
    assert sorted(path.name for path in Path().iterdir()) == [name, "out.bin"]


def test_large_ids_take_uint32(run):
    ranks = run("export", "base", "--format", "tiktoken").stdout_bytes
    run("import", "wide", "-", "--pattern", "gpt4", "--special-token", "</s>", 65536, input=ranks)
    line = b'{"text": "z"}'
    assert np.frombuffer(run("encode", "wide", "--flat", "-", input=line).stdout_bytes, "<u4").tolist() == [122, 65536]
    assert "uint32" in run("encode", "wide", "--flat", "x", "--dtype", "uint16", input=line, status=1).stderr


@pytest.mark.parametrize("eot", ["<|nothing|>", "5000"])
def test_an_unknown_separator_is_refused(run, eot):
    assert eot in run("encode", "base", "--flat", "x", "--eot", eot, input=b'{"text": "z"}', status=1).stderr


def test_chunks_come_with_their_source_and_span(run):
    Path("a.md").write_text("the cat\n# the rat sat")
    Path("b.jsonl").write_text('{"text": null}\n\n{"text": "the hat"}\n')
    lines = run("chunk", "base", "a.md", "b.jsonl", "--max-tokens", 8, "--structure", "markdown").stdout.splitlines()
    assert [
        [found.get(name) for name in ("source", "row", "start", "end", "text")] for found in map(json.loads, lines)
    ] == [
        ["a.md", None, 0, 8, "the cat\n"],
        ["a.md", None, 8, 21, "# the rat sat"],
        ["b.jsonl", 3, 0, 7, "the hat"],
    ]
