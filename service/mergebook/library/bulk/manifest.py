"""What lies beside a token file and says what it is. It is written last, so it also says that the file is whole."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from mergebook.files import is_pipe, label
from mergebook.tokenizer.pipeline import Special
from mergebook.training.corpus.naming import Format


class Input(Struct):
    path: str
    bytes: int | None = None  # A pipe has neither this nor a time.
    modified_ns: int | None = None

    @classmethod
    def of(cls, path: Path) -> "Input":
        if is_pipe(path):
            return cls(label(path))
        status = path.stat()
        return cls(str(path.absolute()).encode(errors="replace").decode(), status.st_size, status.st_mtime_ns)


class Manifest(Struct, kw_only=True):
    """With the counts at zero, it is the order for the file."""

    model_id: str | None
    fingerprint: str
    vocab_size: int
    dtype: Literal["uint16", "uint32"]
    documents: int = 0
    null_documents: int = 0  # Among the documents. They have no ids.
    tokens: int = 0  # All ids in the file, the end-of-text ids too.
    eot_id: int | None
    special: Special
    add_template: bool
    index: bool
    format: Format | None
    text_field: str | None
    charset: str | None
    inputs: list[Input] = []
    shards: list[str] = []  # The files' names, if each input has one.

    def to_bytes(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"

    def order(self) -> "Manifest":
        return msgspec.structs.replace(self, documents=0, null_documents=0, tokens=0)


def manifest_path(token_file: Path) -> Path:
    return token_file.with_name(f"{token_file.name}.json")


def read_manifest(token_file: Path) -> Manifest | None:
    try:
        return msgspec.json.decode(manifest_path(token_file).read_bytes(), type=Manifest)
    except (OSError, ValueError):
        return None
