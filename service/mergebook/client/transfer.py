"""Tokenizer files in and out."""

import os
from pathlib import Path

from mergebook.answers.models import ModelRecord
from mergebook.client.form import Form
from mergebook.client.resource import Resource


class Transfer(Resource):
    def import_model(self, name: str, file: str | os.PathLike[str], **options: object) -> ModelRecord:
        """Stores a tokenizer as the next version of `name`, ids unchanged. `options` are those of /import."""
        return self._upload("/import", ModelRecord, Form({"name": name, **options}, [Path(file)]))

    def export(self, model: str, format: str = "mergebook") -> bytes:
        """A model as a file. A format that would give other ids is refused, with the reason."""
        return self._send("GET", f"{self._path(model)}/export", {"format": format}).data
