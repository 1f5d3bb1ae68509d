import re

import mergebook
from tests.support.server import ROOT

PAGE = (ROOT / "docs/library.md").read_text()


def test_every_public_name_is_on_the_page():
    names = {*mergebook.__all__, *dir(mergebook.Client), *dir(mergebook.Tokenizer)}
    words = set(re.findall(r"\w+", PAGE))
    assert {name for name in names if not name.startswith("_")} - words == set()
