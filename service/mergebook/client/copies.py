"""Promotion: a version goes from one server to another."""

import os
from contextlib import suppress
from typing import Self

from mergebook.answers.models import ModelRecord
from mergebook.client.transfer import Transfer
from mergebook.errors import Gone, Invalid, NotFound, Problem, Unauthorized


class Copies(Transfer):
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
