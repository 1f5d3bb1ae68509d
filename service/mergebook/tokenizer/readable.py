"""Shows tokens, which need not be whole characters, as text."""

from collections.abc import Iterable

from mergebook.errors import Invalid
from mergebook.tokenizer.table import Table


def readable(token: bytes) -> str:
    r"""The token's characters, with `\xNN` for each byte that is not part of a whole one."""
    return token.decode(errors="backslashreplace")


def readable_forms(table: Table, ids: Iterable[int]) -> dict[int, str]:
    return {id_: readable(table.token(id_)) for id_ in ids}


def as_text(data: bytes, errors: str, row: int | None = None) -> tuple[str, bool]:
    """Decoded bytes as text, and whether any had to be replaced. `row` is their list's place in a batch."""
    try:
        return data.decode(), False
    except UnicodeDecodeError as error:
        if errors == "strict":
            raise Invalid(
                f"The bytes of {'`ids`' if row is None else f'list {row}'} are not UTF-8 at position {error.start}. "
                "Send the ids of whole characters, or set `errors` to `replace` or `base64`.",
                "invalid_utf8",
            ) from None
        return data.decode(errors="replace"), True
