import json
import random
import re

import numpy as np
import pytest

from mergebook.api.http import id_json
from mergebook.api.http.id_json import ids_from_json
from mergebook.api.http.replies import reply_of_parts
from mergebook.errors import Invalid, TooLarge
from mergebook.tokenizer.batch import Batch


def random_rows(rng, digits):
    edges = [10**power - less for power in range(digits) for less in (0, 1)]
    sizes = rng.choices([0, 0, 2, 4, 300], k=rng.randint(1, 5))
    return [
        [rng.choice([*edges, *[rng.randrange(10 ** rng.randint(1, digits))] * 30]) for _ in range(n)] for n in sizes
    ]


def to_json(values, ends, nested):
    reply = reply_of_parts([id_json.to_json(values, ends, nested)])
    data = b"".join(reply.blocks())
    assert len(data) == reply.size
    return data


@pytest.mark.parametrize("at_once", [2, 6, 300, 10_000])
def test_written_lists_equal_those_of_the_json_module(monkeypatch, at_once):
    monkeypatch.setattr(id_json, "_VALUES_AT_ONCE", at_once)
    rng = random.Random(1)
    for rows in [[], *(random_rows(rng, 9) for _ in range(30))]:
        values = np.array([value for row in rows for value in row], np.int32)
        ends = np.cumsum([len(row) for row in rows], dtype=np.int32)
        pairs = [[row[at : at + 2] for at in range(0, len(row), 2)] for row in rows]
        assert to_json(values, ends, nested=True).decode() == json.dumps(rows, separators=",:")
        assert json.loads(to_json(values.reshape(-1, 2), ends // 2, nested=True)) == pairs
        assert json.loads(to_json(values, np.array([len(values)], np.int32), nested=False)) == values.tolist()


@pytest.mark.parametrize("style", [{}, {"separators": ",:"}, {"indent": "\t"}, {"separators": (" \r\n, ", ":")}])
def test_lists_are_read_back(style):
    rng = random.Random(2)
    for rows in (random_rows(rng, 7) for _ in range(50)):
        assert ids_from_json(json.dumps(rows[0], **style).encode()).tolist() == rows[0]
        batch = ids_from_json(json.dumps(rows, **style).encode())
        assert isinstance(batch, Batch)
        assert [row.tolist() for row in batch.rows()] == rows


@pytest.mark.parametrize(
    "text, detail",
    [
        ("7", "`ids` has"),
        ('"[1]"', "`ids` has"),
        ('{"a": [1]}', "`ids` has"),
        ("[1, 2.0]", "`ids[1]` has"),
        ("[1e3]", "`ids[0]` has"),
        ("[1, null]", "`ids[1]` has"),
        ("[1, [2]]", "`ids[1]` has"),
        ("[[1], 2]", "`ids[1]` has"),
        ("[[1], [2, [3]]]", "`ids[1][1]` has"),
        ('[[1], ["]"]]', "`ids[1][0]` has"),
        ("[1, -3]", "no id -3 (at position 1)"),
        ("[12345678]", "no id 12345678 (at position 0)"),
        (f"[[], [1, {2**70}]]", f"no id {2**70} (at position 1 of list 1)"),
    ],
)
def test_anything_else_is_refused_with_its_place(text, detail):
    with pytest.raises(Invalid, match=re.escape(detail)):
        ids_from_json(text.encode())


def test_too_many_lists_are_refused(monkeypatch):
    monkeypatch.setattr(id_json, "MAX_BATCH", 2)
    with pytest.raises(TooLarge):
        ids_from_json(b"[[],[],[]]")
