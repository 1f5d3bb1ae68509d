"""API keys, for the admin."""

from datetime import date

from mergebook.answers.keys import KeyList, KeyRecord, KeyRole, NewKey
from mergebook.client.resource import Resource, segment, time_text


class Keys(Resource):
    def keys(self) -> list[KeyRecord]:
        """Every key, revoked ones too, without its secret."""
        return self._get("/keys", KeyList).keys

    def create_key(
        self, team: str, role: KeyRole = "read", *, description: str = "", expires_at: date | str | None = None
    ) -> NewKey:
        """Makes a key for a team. Its secret, `key`, is given only this once."""
        fields = {"team": team, "role": role, "description": description, "expires_at": time_text(expires_at)}
        return self._call("POST", "/keys", NewKey, fields)

    def revoke_key(self, key_id: str) -> None:
        """The key fails from the next request on."""
        self._send("DELETE", f"/keys/{segment(key_id)}", {})
