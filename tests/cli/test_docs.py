"""Runs the console examples of docs/cli.md in order. In their output, `...` stands for anything."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PRELUDE = f"""
set -e -o pipefail
python() {{ {shlex.quote(sys.executable)} "$@"; }}
mergebook() {{ python -m service.cli "$@"; }}
exec 2>&1
"""


def test_examples(environment):
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/cli.md").read_text(), re.DOTALL)
    examples = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks), re.MULTILINE)
    assert len(examples) > 15
    for command, expected in examples:
        variables = os.environ | {"PYTHONPATH": str(ROOT)}
        result = subprocess.run(["bash", "-c", PRELUDE + command], env=variables, capture_output=True, text=True)
        pattern = ".*".join(map(re.escape, " ".join(expected.split()).split("...")))
        assert result.returncode == 0, result.stdout
        assert re.fullmatch(pattern, " ".join(result.stdout.split())), (command, result.stdout)
