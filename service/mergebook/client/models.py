"""The registry: versions, aliases and sharing."""

from collections.abc import Sequence

from mergebook.answers.models import (
    AliasRecord,
    ModelDetail,
    ModelPage,
    ModelRecord,
    ModelSummary,
    PurgedRecord,
    Sharing,
)
from mergebook.client.resource import PAGE_SIZE, Resource, every_page, segment
from mergebook.errors import Invalid


class Models(Resource):
    def models(self, search: str | None = None) -> list[ModelSummary]:
        """The newest version of each model that you can use, or of those whose name or description holds `search`."""
        pages = every_page(lambda at: self._get("/models", ModelPage, q=search, offset=at, limit=PAGE_SIZE).models)
        return list(pages)

    def versions(self, name: str) -> ModelDetail:
        """A name's versions, aliases and sharing, and the history of its aliases."""
        path = self._name_path(name)
        family = self._get(path, ModelDetail, limit=PAGE_SIZE)
        if family.total > len(family.versions):
            every = every_page(lambda at: self._get(path, ModelDetail, offset=at, limit=PAGE_SIZE).versions)
            found = {record.version: record for record in every}  # One that is published meanwhile shifts the pages.
            family.versions = [found[number] for number in sorted(found)]
        return family

    def delete(self, model: str, *, force: bool = False) -> ModelRecord:
        """Hides a version until it is restored. One that another team used in the last 7 days needs `force`."""
        return self._call("DELETE", self._path(model), ModelRecord, force=force or None)

    def restore(self, model: str) -> ModelRecord:
        """Brings a deleted version back."""
        return self._call("POST", f"{self._path(model)}/restore", ModelRecord)

    def purge(self, model: str) -> PurgedRecord:
        """Erases a deleted version for good; for the admin. Its number stays taken."""
        return self._call("POST", f"{self._path(model)}/purge", PurgedRecord)

    def note_load(self, model: str) -> ModelRecord:
        """As `model`, and counts as a use of the version. `mergebook.load` calls this."""
        return self._call("POST", f"{self._path(model)}/load", ModelRecord, safe=True)

    def shrink(self, model: str, *, vocab_size: int, name: str | None = None, description: str = "") -> ModelRecord:
        """Stores a smaller model, made of this one's first merges, as the next version of `name` or of its own."""
        fields = {"vocab_size": vocab_size, "name": name, "description": description}
        return self._call("POST", f"{self._path(model)}/shrink", ModelRecord, fields)

    def set_alias(self, name: str, alias: str, version: int, *, expect: int | None = None) -> AliasRecord:
        """Points an alias at a version; with `expect`, only if it points there now (0: nowhere)."""
        fields = {"version": version, "expect": expect}
        return self._call("PUT", f"{self._name_path(name)}/aliases/{segment(alias)}", AliasRecord, fields)

    def remove_alias(self, name: str, alias: str) -> None:
        """Removes an alias. Its version stays."""
        self._send("DELETE", f"{self._name_path(name)}/aliases/{segment(alias)}")

    def share(self, name: str, teams: Sequence[str]) -> Sharing:
        """Lets exactly these teams use a model: `["*"]` is every team, and `[]` none."""
        return self._call("PUT", f"{self._name_path(name)}/sharing", Sharing, {"teams": teams})

    def _name_path(self, name: str) -> str:
        if "@" in name:
            raise Invalid(f"Versions, aliases and sharing belong to a name. Leave the @version out of {name}.")
        return self._path(name)
