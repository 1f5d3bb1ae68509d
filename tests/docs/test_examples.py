"""Runs every page's `sh`, `console` and `python` blocks in order, in one shell, beside a new server.

In a console block's output, `…` stands for anything. `stages/PAGE.sh` first makes the files and models that a page
assumes. Comments in it may ask for more: `# needs: keys`, `postgres` (as $POSTGRES_URL), `vocabularies`
or `containers`. A stage may also put a function in the place of a command that cannot run here as it is.
"""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from itertools import groupby
from pathlib import Path

import pytest

from tests.support.api import ADMIN_KEY
from tests.support.database import fresh_database
from tests.support.published import vocab_folder
from tests.support.server import ROOT, START_SECONDS, Server

FOLDER = Path(__file__).parent
BLOCK = re.compile(r"^```(sh|console|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [page for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")] if BLOCK.search(page.read_text())]
BETWEEN = "--- next example ---\n"


def examples(page):
    """Each shell command, with the output that the page shows for it or None."""
    for language, group in groupby(BLOCK.findall(page.read_text()), key=lambda block: block[0]):
        blocks = [text for _, text in group]
        if language == "python":
            yield f"cat >example.py <<'PYTHON'\n{''.join(blocks)}PYTHON\npython example.py", None
        elif language == "sh":
            yield from ((text, None) for text in blocks)
        else:
            session = "".join(blocks)
            found = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:[^$].*\n)*)", session, re.MULTILINE)
            assert len(found) == session.count("\n$ ") + 1
            yield from found


def run_script(script, folder, variables):
    """Ends whatever the script leaves running."""
    output = folder.parent / "output"
    with output.open("w") as file:
        streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        shell = subprocess.Popen(["bash", "-c", script], cwd=folder, env=variables, process_group=0, **streams)
    try:
        return shell.wait(START_SECONDS), output.read_text()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.stem)
def test_examples_give_what_the_page_says(tmp_path, page):
    stage = "".join(file.read_text() for file in FOLDER.glob(f"stages/{page.stem}.sh"))
    needs = re.findall(r"^# needs: (\w+)", stage, re.MULTILINE)
    if "vocabularies" in needs:
        vocab_folder()
    if "containers" in needs and not os.environ.get("MERGEBOOK_TEST_CONTAINERS"):
        pytest.skip("MERGEBOOK_TEST_CONTAINERS is not set")
    commands, shown = zip(*examples(page), strict=True)
    key, folder = ADMIN_KEY if "keys" in needs else "", tmp_path / "examples"
    folder.mkdir()
    with ExitStack() as stack:
        database = stack.enter_context(fresh_database("postgres" if "postgres" in needs else "sqlite"))
        server = stack.enter_context(Server(tmp_path / "server", admin_key=key))
        variables = os.environ | {
            "MERGEBOOK_URL": server.url,
            "MERGEBOOK_KEY": key,
            "MERGEBOOK_DATA_DIR": str(server.settings["data_dir"]),
            "POSTGRES_URL": database.replace("+psycopg", ""),
            "ROOT": str(ROOT),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HF_HOME": str(tmp_path / "hub"),
            "no_proxy": "127.0.0.1,localhost",
        }
        script = f"\nprintf -- '{BETWEEN}'\n".join([(FOLDER / "prelude.sh").read_text() + stage, *commands])
        # The addresses that the pages show become those of the test's own servers.
        script = script.replace("localhost:8000", f"127.0.0.1:{server.port}")
        script = re.sub(r"postgresql://[^\s'\"]+", variables["POSTGRES_URL"], script)
        status, output = run_script(script, folder, variables)
    outputs = re.sub(r"Mergebook is compiling.*\n", "", output).split(BETWEEN)
    assert status == 0, (["(the stage)", *commands][len(outputs) - 1], outputs[-1])
    for command, expected, actual in zip(commands, shown, outputs[1:], strict=True):
        if expected is not None:
            pattern = ".*".join(map(re.escape, " ".join(expected.split()).split("…")))
            assert re.fullmatch(pattern, " ".join(actual.split())), (command, actual)
