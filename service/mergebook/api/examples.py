"""An example of each operation. All are about the model `example`, which the example of POST /train makes."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from mergebook import formats

_NOTHING: Mapping[str, object] = MappingProxyType({})
_MODEL = "/models/{team}/{name}"
_HELLO = {"model_id": "example", "text": "the cat sat on the mat"}
_CORPUS = "the cat sat on the mat, and the rat ate the hat that the cat had"
_SECOND = {"name": "example@2"}
# A minbpe file: no split pattern, no special tokens, and one merge.
_SMALL_FILE = "minbpe v1\n\n0\n97 116\n"

# An example's path has these, unless it gives others. An id has none: it comes from the answer of `after`.
VARIABLES = {
    "team": "local",
    "name": "example",
    "alias": "prod",
    "revision": "main",
    "file": "tokenizer.json",
    "folder": "additional_chat_templates",
}


class Example(NamedTuple):
    body: Mapping[str, object] | None = None
    parameters: Mapping[str, object] = _NOTHING
    after: str | None = None  # The operation whose example must be sent just before.


def examples() -> dict[str, Example]:
    """By method and path. An operation that is not here needs no more than VARIABLES."""
    small = formats.read(_SMALL_FILE.encode(), "minbpe")
    copy = {"export": formats.write(small, "mergebook").data.decode(), "version": 1, "fingerprint": small.fingerprint}
    chat_template = "{% for m in messages %}{{ m.role }}: {{ m.content }}<|end|>{% endfor %}"
    return {
        "POST /train": Example({"name": "example", "text": _CORPUS, "vocab_size": 270, "special_tokens": ["<|end|>"]}),
        "POST /encode": Example(_HELLO | {"tokens": True}),
        "POST /count": Example(_HELLO),
        "POST /decode": Example({"model_id": "example", "ids": [72, 105]}),
        "POST /truncate": Example(_HELLO | {"max_tokens": 4}),
        "POST /chunk": Example(_HELLO | {"max_tokens": 4}),
        "POST /compare": Example({"model_ids": ["example"], "samples": {"English": _CORPUS}}),
        "GET /jobs/{job_id}": Example(after="GET /jobs"),
        "DELETE /jobs/{job_id}": Example(after="GET /jobs"),
        f"POST {_MODEL}/shrink": Example({"vocab_size": 260}, {"name": "example@1"}),
        f"DELETE {_MODEL}": Example(None, _SECOND, after=f"POST {_MODEL}/shrink"),
        f"POST {_MODEL}/restore": Example(None, _SECOND, after=f"DELETE {_MODEL}"),
        f"POST {_MODEL}/purge": Example(None, _SECOND, after=f"DELETE {_MODEL}"),
        f"PUT {_MODEL}/aliases/{{alias}}": Example({"version": 1}),
        f"DELETE {_MODEL}/aliases/{{alias}}": Example(after=f"PUT {_MODEL}/aliases/{{alias}}"),
        f"PUT {_MODEL}/sharing": Example({"teams": ["ads"]}),
        f"POST {_MODEL}/amend": Example({"name": "example-chat", "chat_template": chat_template, "max_length": 4096}),
        f"POST {_MODEL}/copy": Example(copy, {"name": "example-copy"}),
        "POST /import": Example({"name": "example-import"}, after=f"GET {_MODEL}/export"),
        "POST /tokenize": Example({"model": "example", "prompt": "the cat"}),
        f"POST {_MODEL}/tokenize": Example({"content": "the cat", "with_pieces": True}),
        "POST /detokenize": Example({"model": "example", "tokens": [72, 105]}),
        f"POST {_MODEL}/detokenize": Example({"tokens": [72, 105]}),
        "GET /tokenizer_info": Example(None, {"model": "example"}),
        "POST /keys": Example({"team": "example", "role": "read"}),
        "DELETE /keys/{key_id}": Example(after="POST /keys"),
        "GET /static/{file}": Example(None, {"file": "icon.svg"}),
    }
