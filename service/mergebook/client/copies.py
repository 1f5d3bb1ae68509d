"""Promotion: a version goes from one server to another."""

from contextlib import suppress
from typing import Self

from mergebook.answers.models import ModelRecord
from mergebook.client.transfer import Transfer
from mergebook.errors import Gone, NotFound, Problem


class Copies(Transfer):
    def copy(self, model: str, to: Self, *, name: str | None = None) -> ModelRecord:
        """Copies a version whole to the server of another client, and gives its record there.

        It keeps its team and name unless `name` is given, and its number if that is free. A repeat changes nothing.
        """
        record = self.model(model)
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
