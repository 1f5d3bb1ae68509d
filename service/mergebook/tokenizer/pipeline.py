"""What happens to text around the merges. Stored with each model, so a field's meaning and default never change."""

from typing import Literal

from msgspec import Struct

from mergebook.errors import Invalid

Special = Literal["text", "parse", "reject"]

Normalizer = Literal[
    "NFC",
    "NFD",
    "NFKC",
    "NFKD",
    "lowercase",
    "metaspace",  # U+2581 becomes a space, which is how SentencePiece tokens are stored.
    "collapse_spaces",  # Drops each space that is first or follows another.
    "trim_end",  # Drops the spaces at the end.
    "prepend_space",  # tokenizer.json's Prepend, which also lands on the spelling of a normalized added token.
    "dummy_prefix",  # SentencePiece's leading space, which does not.
]

MAX_NORMALIZERS = 8
MAX_TEMPLATE_IDS = 16  # Each text of a batch gets them, so a small request must not multiply a long template.
MAX_ADDED_TOKEN_BYTES = 256  # The search for added tokens may read this far ahead of every byte.
MAX_ADDED_BYTES = 2 << 20


class AddedToken(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A token that is matched by its spelling, before the text is split."""

    text: str
    id: int
    special: bool = True
    # Looked for after normalization, in what the other added tokens leave.
    normalized: bool = False
    # Swallows the whitespace before it, or after it.
    lstrip: bool = False
    rstrip: bool = False
    # Matches only where no word character touches it.
    single_word: bool = False


class Pipeline(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    added_tokens: tuple[AddedToken, ...] = ()
    # Applied in order to each stretch between added tokens.
    normalizers: tuple[Normalizer, ...] = ()
    # Which stretches between added tokens get a leading space if they lack one: all, or the one that opens a text.
    prefix_space: Literal["never", "always", "first"] = "never"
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

    def __post_init__(self) -> None:
        if len(self.normalizers) > MAX_NORMALIZERS:
            raise Invalid(f"A model has at most {MAX_NORMALIZERS} normalizers.", "invalid_model")
        if len(self.bos_ids) + len(self.eos_ids) > MAX_TEMPLATE_IDS:
            raise Invalid(f"A model's template adds at most {MAX_TEMPLATE_IDS} ids.", "invalid_model")
        sizes = [len(added.text.encode()) for added in self.added_tokens]
        if max(sizes, default=0) > MAX_ADDED_TOKEN_BYTES or sum(sizes) > MAX_ADDED_BYTES:
            raise Invalid(
                f"Special and added tokens may have {MAX_ADDED_TOKEN_BYTES} bytes each and {MAX_ADDED_BYTES} in all.",
                "invalid_model",
            )

    @property
    def rewrites(self) -> bool:
        """Whether the text that is split can differ from the input."""
        return bool(self.normalizers) or self.prefix_space != "never"

    @property
    def lossless(self) -> bool:
        """Whether decode(encode(x)) = x for every text that encodes, when special tokens count as text."""
        swallows = any((added.lstrip or added.rstrip) and not added.special for added in self.added_tokens)
        return not (self.rewrites or swallows or self.decode_strips_space)
