"""How vocabulary files write bytes: as GPT-2's printable characters, or by SentencePiece's names."""

import codecs

_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_OTHERS = [byte for byte in range(256) if byte not in _PRINTABLE]

# Each byte is itself if printable, else the next character from U+0100.
BYTE_CHARACTERS = "".join(chr(byte if byte in _PRINTABLE else 0x100 + _OTHERS.index(byte)) for byte in range(256))
BYTE_PIECES = {f"<0x{byte:02X}>": byte for byte in range(256)}
_BYTE_OF = {ord(character): byte for byte, character in enumerate(BYTE_CHARACTERS)}


def spell_bytes(token: bytes) -> str:
    return token.decode("latin-1").translate(BYTE_CHARACTERS)


def spelled_bytes(name: str) -> bytes | None:
    """None if `name` has a character that stands for no byte."""
    try:
        return codecs.charmap_encode(name, "strict", _BYTE_OF)[0]
    except UnicodeEncodeError:
        return None
