"""One small corpus, saved in every way that the reader takes."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import tarfile

import pyarrow
import zstandard
from pyarrow import parquet

TEXTS = ["red fox", 'naïve, "quoted";\r\nand\tbroken\n', "中文 😀 red hen"]
ROWS = [{"id": number, "text": text} for number, text in enumerate(TEXTS)]
JSONL = "".join(json.dumps(row) + "\n" for row in ROWS).encode()


def table(separator=",", ending="\r\n"):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator=ending).writerows([["id", "text"], *enumerate(TEXTS)])
    return file.getvalue()


def tar(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def parquet_of(texts, kind=None):
    data = io.BytesIO()
    parquet.write_table(pyarrow.table({"text": pyarrow.array(texts, kind)}), data, row_group_size=2)
    return data.getvalue()


def zstd_long(data):
    """As `zstd --long=31` writes from a pipe."""
    parameters = zstandard.ZstdCompressionParameters(window_log=31, write_content_size=False)
    frame = bytearray(zstandard.ZstdCompressor(compression_params=parameters).compress(data))
    frame[5] = (31 - 10) << 3  # The window's size, which the compressor lowers for so little data.
    return bytes(frame)


TAR = tar(
    {
        "./a.txt": TEXTS[0].encode("utf-8-sig"),
        "./._a.txt": b"\0\5",
        "./.git/HEAD": b"left out",
        "./part/_SUCCESS": b"left out",
        "./part/" + "long" * 40 + ".jsonl.gz": gzip.compress(JSONL.split(b"\n", 1)[1]),
    }
)
# Read with `text_field` set to "text".
FORMS = {
    "rows.jsonl": JSONL,
    "a.jsonlines": JSONL,
    "a.jsonl.1": JSONL,
    "A.JSON-00001-of-00002.gz": gzip.compress(JSONL),
    "windows.ndjson": b"\xef\xbb\xbf" + JSONL.replace(b"\n", b"\r\n\r\n").rstrip(),
    "joined.jsonl": b"".join(b"\xef\xbb\xbf" + line for line in JSONL.splitlines(keepends=True)),
    "python.jsonl": b"".join(json.dumps(row | {"n": float("nan"), "cut": "\ud83d"}).encode() + b"\n" for row in ROWS),
    "array.json": json.dumps(ROWS, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig"),
    "strings.json": json.dumps(TEXTS).encode(),
    "a.csv": table().encode(),
    "excel.csv": ("sep=;\r\n" + table(";") + ";\r\n\r\n").encode("utf-8-sig"),
    "typed.csv": table().replace("id,text", "Id,Text ").encode(),
    "spaced.csv": re.sub(r"(?m)^(id|\d),", r"\1, ", table()).encode(),
    "a.tsv.2.xz": lzma.compress(table("\t", "\n").encode()),
    "a.jsonl.bz2": bz2.compress(JSONL[:9]) + bz2.compress(JSONL[9:]),
    "a.jsonl.xz": lzma.compress(JSONL[:9]) + bytes(8) + lzma.compress(JSONL[9:]),
    "long.jsonl.zst": zstd_long(JSONL),
    "a.tar": TAR,
    "a.tgz": gzip.compress(TAR),
}
PARQUET_FORMS = {
    "a.snappy.parquet": parquet_of(TEXTS),
    "a.parquet.gzip": parquet_of(TEXTS, pyarrow.dictionary(pyarrow.int32(), pyarrow.string())),
}
