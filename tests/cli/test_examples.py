"""Runs each page's console examples in order, on a new server. In their output, `…` stands for anything."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support.api import ADMIN_KEY
from tests.support.server import ROOT, Server

PRELUDE = f"""
set -e -o pipefail
python() {{ {shlex.quote(sys.executable)} "$@"; }}
mergebook() {{ python -m mergebook.cli "$@"; }}
exec 2>&1
"""


@pytest.mark.parametrize(("page", "key"), [("README.md", ""), ("docs/api.md", ""), ("docs/cli.md", ADMIN_KEY)])
def test_examples_give_what_the_page_says(tmp_path, page, key):
    session = "".join(re.findall(r"```console\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))
    examples = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:[^$].*\n)*)", session, re.MULTILINE)
    assert len(examples) == session.count("\n$ ") + 1
    shutil.copy(ROOT / "README.md", tmp_path)  # The README trains on itself.
    with Server(tmp_path / "server", admin_key=key) as server:
        variables = {"MERGEBOOK_URL": server.url, "MERGEBOOK_KEY": key, "PYTHONPATH": str(ROOT), "no_proxy": "*"}
        for command, shown in examples:
            result = subprocess.run(
                ["bash", "-c", PRELUDE + command],
                cwd=tmp_path,
                env=os.environ | variables,
                capture_output=True,
                text=True,
            )
            pattern = ".*".join(map(re.escape, " ".join(shown.split()).split("…")))
            assert result.returncode == 0, result.stdout
            assert re.fullmatch(pattern, " ".join(result.stdout.split())), (command, result.stdout)
