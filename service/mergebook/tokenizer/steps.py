"""The steps that rewrite or cut text around the model. They are stored, so a meaning or a default never changes."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

METASPACE = "\u2581"
MAX_INSERTED_CHARS = 64
MAX_READING_REPLACEMENTS = 4

Inserted = Annotated[str, Meta(max_length=MAX_INSERTED_CHARS)]
NormalForm = Literal["NFC", "NFD", "NFKC", "NFKD"]
# Each of these changes a character in the same way wherever it stands.
CharacterMap = Literal[
    "lowercase",
    "metaspace",  # U+2581 becomes a space, which is how SentencePiece tokens are stored.
    "clean",  # BERT's: drops control characters, and makes all other whitespace a space.
    "space_ideographs",  # BERT's: puts a space on each side of a Chinese character.
    "drop_nonspacing_marks",  # BERT's way to strip accents.
    "drop_marks",
]
SpaceRule = Literal[
    "collapse_spaces",  # Drops each space that is first or follows another.
    "trim_end",  # Drops the spaces at the end.
    "strip_start",  # Drops all whitespace at the start.
    "strip_end",
    "prepend_space",  # tokenizer.json's Prepend, which also lands on the spelling of a normalized added token.
    "dummy_prefix",  # SentencePiece's leading space, which does not.
]
Behavior = Literal["isolated", "removed", "merged_with_previous", "merged_with_next", "contiguous"]


class _Step(Struct, frozen=True, tag=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Replace(_Step, frozen=True):
    pattern: str  # In the syntax of `regex`.
    content: Inserted


class Prepend(_Step, frozen=True):
    content: Inserted


class Precompiled(_Step, frozen=True):
    """SentencePiece's trie of replacements, which two libraries apply in two ways."""

    charsmap: bytes
    library: Literal["tokenizers", "sentencepiece"]
    # SentencePiece leaves its user-defined symbols as they are.
    protected: tuple[str, ...] = ()


class Split(_Step, frozen=True):
    """Cuts words into the matches of a pattern and the text between them."""

    pattern: str
    behavior: Behavior = "isolated"  # What becomes of the matches.
    invert: bool = False  # The behavior applies to the text between them instead.
    on_bytes: bool = False  # The pattern sees each byte as the character that a byte-level tokenizer.json has for it.


class Prefix(_Step, frozen=True):
    """Goes before each word that does not start with it."""

    content: Inserted
    only_first: bool = False  # Only before a word that starts where the text as sent does.


class Reading(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How tokens read once decoded, where that is not just their bytes. The fields apply to each token, in order."""

    replacements: Annotated[tuple[tuple[Inserted, Inserted], ...], Meta(max_length=MAX_READING_REPLACEMENTS)] = ()
    first_drops: Inserted = ""  # The first token of a text loses this, wherever in it.
    # Every token but the first follows a space, unless it starts with the prefix, which it then loses.
    joins_words: bool = False
    continuing_prefix: Inserted | None = None
    cleans_up: bool = False  # As WordPiece does, with no space before a full stop and the like.
    word_suffix: Inserted = ""  # It reads as a space, or as nothing at the end of the text.
    unknown: Inserted | None = None  # What the unknown token reads as, also where special tokens are skipped.


Normalizer = NormalForm | CharacterMap | SpaceRule | Replace | Prepend | Precompiled
WordStep = Literal["metaspace"] | Replace | Split | Prefix

SPACE_WORDS = Split("[^ ]+| [^ ]*")  # Each space starts a word.
