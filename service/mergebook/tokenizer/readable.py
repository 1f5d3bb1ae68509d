"""Shows a token, which need not be whole characters, as text."""


def readable(token: bytes) -> str:
    r"""The token's characters, with `\xNN` for each byte that is not part of a whole one."""
    return token.decode(errors="backslashreplace")
