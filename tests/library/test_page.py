import os
import re
import subprocess
import sys

import mergebook
from tests.support.api import ADMIN_KEY
from tests.support.server import ROOT

PAGE = (ROOT / "docs/library.md").read_text()


def test_the_examples_run(served, cache_with_kernels, tmp_path):
    program = "".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL))
    assert "mergebook.load" in program
    variables = {"MERGEBOOK_URL": served.url, "MERGEBOOK_KEY": ADMIN_KEY, "XDG_CACHE_HOME": cache_with_kernels}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=os.environ | variables, check=True)


def test_every_public_name_is_on_the_page():
    names = {*mergebook.__all__, *dir(mergebook.Client), *dir(mergebook.Tokenizer)}
    words = set(re.findall(r"\w+", PAGE))
    assert {name for name in names if not name.startswith("_")} - words == set()
