import io

import pytest

from mergebook.api.http.body import Body
from mergebook.api.http.multipart import Form
from tests.support.api import multipart


@pytest.mark.parametrize("last", [b"", b"end", b"end\r", b"end\r\n", b"\n", b"\r\n--edg"])
def test_files_are_the_same_wherever_a_block_ends(monkeypatch, last):
    files = [b"first\r\n", b"", b"\r\nthird\r", last]
    data = multipart(*(("file", file, "name") for file in files))["data"]
    for block in range(len(b"edge-"), len(data) + 1):
        monkeypatch.setattr("mergebook.api.http.multipart._BLOCK", block)
        form = Form(Body({"CONTENT_LENGTH": str(len(data)), "wsgi.input": io.BytesIO(data)}, None), "edge")
        assert [part.read(100) for part in form.files()] == files, block
