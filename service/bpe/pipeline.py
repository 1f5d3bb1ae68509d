"""What happens to text around the merges. Stored with each model, so a field's meaning and default never change."""

from typing import Literal

from msgspec import Struct

Special = Literal["text", "parse", "reject"]


class AddedToken(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A token that is matched by its spelling, before the text is split."""

    text: str
    id: int
    special: bool = True


class Pipeline(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    added_tokens: tuple[AddedToken, ...] = ()
    # Patterns in the syntax of `regex`. Each one splits the pieces of the one before.
    splits: tuple[str, ...] = ()
    # What merging starts from. A character that is no token falls back to its bytes.
    symbols: Literal["bytes", "characters"] = "bytes"
    # A piece that is itself a token is taken whole, even if no merges lead to it.
    whole_pieces: bool = False
    # Put around the ids by `add_template`.
    bos_ids: tuple[int, ...] = ()
    eos_ids: tuple[int, ...] = ()
    # Decoding drops one leading space, as SentencePiece does.
    decode_strips_space: bool = False
