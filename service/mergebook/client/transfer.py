"""Tokenizer files in and out, and versions from one server to another."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Self

from mergebook import tokenizer_files
from mergebook.answers.models import Exports, ModelRecord
from mergebook.client import huggingface
from mergebook.client.bodies import Form
from mergebook.client.resource import Resource
from mergebook.errors import Gone, Invalid, NotFound, Problem, Unauthorized
from mergebook.files import STDIN, FileName, Files, listed


class Transfer(Resource):
    def import_model(self, name: str, source: Files, **options: object) -> ModelRecord:
        """Stores a tokenizer as the next version of `name`, ids unchanged. `options` are those of /import.

        `source` is a file, several, a folder, or "hf:org/repo[@revision]". Only the tokenizer's files are sent.
        """
        paths = [path for each in listed(source) for path in _paths_of(each)]
        return self._call("POST", "/import", ModelRecord, Form({"name": name, **options}, paths))

    def amend(self, model: str, **changes: object) -> ModelRecord:
        """Stores a version with another `chat_template`, `roles` or `max_length`, or with more `special_tokens`."""
        return self._call("POST", f"{self._path(model)}/amend", ModelRecord, changes)

    def export(self, model: str, format: str = "mergebook") -> bytes:
        """A model as a file. A format that would give other ids is refused, with the reason."""
        return self._send("GET", f"{self._path(model)}/export", format=format).data

    def exports(self, model: str) -> Exports:
        """The formats that `export` gives for a model, and why it refuses the others."""
        return self._get(f"{self._path(model)}/exports", Exports)

    def copy(self, model: str, to: Self | str, *, name: str | None = None) -> ModelRecord:
        """Copies a version whole to another server, and gives its record there.

        `to` is a client, or a URL whose key is in MERGEBOOK_TO_KEY. The copy keeps its team and name unless `name` is
        given, and its number if that is free. A repeat changes nothing.
        """
        record = self.model(model)
        if not isinstance(to, str):
            return self._copy(record, to, name)
        if not to:  # A client with no address would take this server's.
            raise Invalid("The address to copy to is empty.")
        with type(self)(to, os.environ.get("MERGEBOOK_TO_KEY", "")) as target:
            try:
                return self._copy(record, target, name)
            except Unauthorized as problem:
                detail = f"{target.url} needs a valid key of its own in MERGEBOOK_TO_KEY."
                raise Unauthorized(detail, problem.code) from None

    def _copy(self, record: ModelRecord, to: Self, name: str | None) -> ModelRecord:
        kept = ("version", "fingerprint", "description", "source", "format", "training")
        fields = {field: getattr(record, field) for field in kept}
        fields["export"] = self.export(record.model_id).decode()
        if record.parent:
            with suppress(NotFound, Gone):
                fields["parent"] = {"model_id": record.parent, "fingerprint": self.model(record.parent).fingerprint}
        path = to._path(name or f"{record.team}/{record.name}")
        copy = to._call("POST", f"{path}/copy", ModelRecord, fields, safe=True)
        if copy.fingerprint != record.fingerprint:
            raise Problem(f"{copy.model_id} at {to.url} differs from {record.model_id}.", "fingerprint_mismatch")
        return copy


def _paths_of(source: FileName) -> list[Path]:
    if isinstance(source, str) and source.startswith(huggingface.PREFIX):
        return huggingface.download(source)
    path = Path(source).expanduser()
    if path != STDIN and not path.exists():
        raise NotFound(f"{path}: no such file or folder. For a model on the Hugging Face Hub, write hf:org/repo.")
    return list(tokenizer_files.in_folder(path).values()) if path.is_dir() else [path]
