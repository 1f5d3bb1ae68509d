"""Tokenizer files in and out."""

import os
from collections.abc import Sequence
from pathlib import Path

from mergebook import tokenizer_files
from mergebook.answers.models import Exports, ModelRecord
from mergebook.client import huggingface
from mergebook.client.form import Form
from mergebook.client.resource import Resource
from mergebook.errors import NotFound
from mergebook.files import STDIN

Source = str | os.PathLike[str]


class Transfer(Resource):
    def import_model(self, name: str, source: Source | Sequence[Source], **options: object) -> ModelRecord:
        """Stores a tokenizer as the next version of `name`, ids unchanged. `options` are those of /import.

        `source` is a file, several, a folder, or "hf:org/repo[@revision]". Only the tokenizer's files are sent.
        """
        sources = [source] if isinstance(source, str | os.PathLike) else source
        paths = [path for each in sources for path in _paths_of(each)]
        return self._upload("/import", ModelRecord, Form({"name": name, **options}, paths))

    def amend(self, model: str, **changes: object) -> ModelRecord:
        """Stores a version with another `chat_template`, `roles` or `max_length`, or with more `special_tokens`."""
        return self._call("POST", f"{self._path(model)}/amend", ModelRecord, changes)

    def export(self, model: str, format: str = "mergebook") -> bytes:
        """A model as a file. A format that would give other ids is refused, with the reason."""
        return self._send("GET", f"{self._path(model)}/export", {"format": format}).data

    def exports(self, model: str) -> Exports:
        """The formats that `export` gives for a model, and why it refuses the others."""
        return self._call("GET", f"{self._path(model)}/exports", Exports)


def _paths_of(source: Source) -> list[Path]:
    if isinstance(source, str) and source.startswith(huggingface.PREFIX):
        return huggingface.download(source)
    path = Path(source).expanduser()
    if path != STDIN and not path.exists():
        raise NotFound(f"{path}: no such file or folder. For a model on the Hugging Face Hub, write hf:org/repo.")
    return list(tokenizer_files.in_folder(path).values()) if path.is_dir() else [path]
