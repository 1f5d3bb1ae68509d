import random

import pytest

from mergebook.errors import Invalid
from mergebook.kernels.strings import str_to_utf8
from mergebook.tokenizer.texts import one_utf8


@pytest.mark.parametrize("limit", [0x80, 0x100, 0x10000, 0x110000])
def test_every_character_is_spelled_as_python_spells_it(limit):
    characters = [chr(code) for code in range(limit) if not 0xD800 <= code < 0xE000]
    for text in ("".join(characters), "".join(random.Random(limit).choices(characters[:3000], k=2049)), ""):
        assert str_to_utf8(text).tobytes() == one_utf8(text) == text.encode()


@pytest.mark.parametrize("surrogate", ["\ud800", "\udfff"])
@pytest.mark.parametrize("before", ["é", "😀"])
def test_a_surrogate_in_a_long_text_is_refused(before, surrogate):
    with pytest.raises(Invalid, match="position 3000"):
        one_utf8(before * 3000 + surrogate)
