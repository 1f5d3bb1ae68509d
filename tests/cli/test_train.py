import gzip
import json
from pathlib import Path

import pytest
import zstandard

from mergebook.files import expand_paths

DOCUMENTS = ["low lower lowest\r\nslow", "newer newest naïve naïve", "wide wider widest 你好你好"]
JSONL = "".join(json.dumps({"text": text}) + "\n" for text in DOCUMENTS).encode()


@pytest.fixture(scope="module")
def expected(server):
    request = {"name": "expected", "texts": DOCUMENTS, "vocab_size": 275}
    return server.request("POST", "/train", json=request).json()["fingerprint"]


def fingerprint(run, *arguments, **options):
    return json.loads(run("train", "forms", *arguments, "--vocab-size", 275, "--json", **options).stdout)["fingerprint"]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ('a "quoted"; naïve.jsonl', b"\xef\xbb\xbf" + JSONL.replace(b"\n", b"\r\n\r\n")),
        ("corpus.jsonl.gz", gzip.compress(JSONL)),
        ("corpus.jsonl.zst", zstandard.compress(JSONL)),
    ],
    ids=["windows", "gzip", "zstd"],
)
def test_a_file_gives_the_model_of_its_documents(run, expected, name, data):
    Path(name).write_bytes(data)
    assert fingerprint(run, name) == expected


@pytest.mark.parametrize("name", ["corpus.json", "corpus.jsonl", "corpus.tally", "corpus.jsonl.gz"])
def test_format_text_outweighs_the_name(run, server, name):
    Path(name).write_bytes(gzip.compress(JSONL) if name.endswith(".gz") else JSONL)
    as_text = server.request("POST", "/train", json={"name": "braces", "text": JSONL.decode(), "vocab_size": 275})
    assert fingerprint(run, name, "--format", "text") == as_text.json()["fingerprint"]


def test_more_special_tokens_than_a_url_holds(run):
    tokens = [f"<|reserved_special_token_{number}|>" for number in range(256)]
    options = [f"--special-token={token}" for token in tokens]
    record = json.loads(run("train", "reserved", "--vocab-size", 513, "--json", *options, input="abab").stdout)
    assert list(record["special_tokens"]) == tokens


def test_standard_input(run, expected):
    assert fingerprint(run, "--format", "jsonl", input=JSONL) == expected


def test_a_folder_of_more_files_than_a_form_usually_takes(run, expected):
    Path("corpus/inner").mkdir(parents=True)
    Path("corpus/.hidden").write_text("zzzzzzzzzzzz")
    for name, text in zip(["a.txt", "inner/b.md", "z"], DOCUMENTS, strict=True):
        Path("corpus", name).write_bytes(text.encode())
    for number in range(1100):
        Path(f"corpus/empty{number}").touch()
    assert fingerprint(run, "corpus") == expected


def test_a_tally_file(run, expected):
    Path("corpus.jsonl").write_bytes(JSONL)
    run("tally", "corpus.jsonl", "--output", "corpus.tally")
    assert fingerprint(run, "corpus.tally") == expected


def test_globs_are_sorted_and_give_each_file_once(tmp_path):
    (tmp_path / "b").mkdir()
    files = [tmp_path / name for name in ["a[1].txt", "b/c.txt", "d.txt"]]
    for file in reversed(files):
        file.touch()
    assert expand_paths([f"{tmp_path}/**"]) == files
    assert expand_paths([str(files[2]), str(files[0])]) == [files[2], files[0]]


def test_a_bad_line_is_named(run):
    Path("bad.jsonl").write_bytes(JSONL + b"{oops\n")
    error = run("train", "bad", "bad.jsonl", "--vocab-size", 260, status=1).stderr
    assert "bad.jsonl" in error
    assert "Line 4" in error


def test_a_missing_file_is_named(run):
    assert "nowhere/*.txt: no such file" in run("train", "bad", "nowhere/*.txt", "--vocab-size", 260, status=1).stderr


def test_a_refusal_during_a_long_upload_gives_its_reason(run):
    assert "vocab_size" in run("train", "bad", "--vocab-size", 3, input=b"text " * 20_000_000, status=1).stderr


def test_a_corpus_that_runs_out_is_remarked_on(run):
    assert "only 257 of the 300" in run("train", "short", "--vocab-size", 300, input="ab").stderr


def test_no_wait_prints_the_job(run, server):
    job_id = run("train", "later", "--vocab-size", 257, "--no-wait", input="abab").stdout.strip()
    assert server.request("GET", f"/jobs/{job_id}").json()["job_id"] == job_id


def test_a_result_that_equals_an_imported_version(run):
    """The answer is then that version's record, which has no `training`."""
    run("train", "origin", "--vocab-size", 300, input="abab")
    run("export", "origin", "-o", "origin.json")
    run("import", "twin", "origin.json")
    assert "local/twin@1" in run("train", "twin", "--vocab-size", 300, input="abab").stdout
