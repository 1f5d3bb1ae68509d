"""What happens to text around the model. Stored with each model, so a field's meaning and default never change."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from mergebook.errors import Invalid
from mergebook.tokenizer.steps import Inserted, Normalizer, Reading, Split, WordStep

Special = Literal["text", "parse", "reject"]
# With "ignore" no added token is looked for, special or not.
Matching = Literal[Special, "ignore"]

MAX_NORMALIZERS = MAX_WORD_STEPS = 32
MAX_TEMPLATE_IDS = 16  # Each text of a batch gets them, so a small request must not multiply a long template.
MAX_ADDED_TOKEN_BYTES = 256  # The search for added tokens may read this far ahead of every byte.
MAX_ADDED_BYTES = 2 << 20
_AS_STORED = Reading()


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
    # In place of `prefix_space` and `splits`, for what those cannot say. The words that these leave are the pieces.
    word_steps: tuple[WordStep, ...] = ()
    # The spelling of a token starts with the first if it continues a piece, and ends with the second if it ends one.
    continuing_prefix: Inserted = ""
    word_suffix: Inserted = ""
    # Stands for text that the vocabulary cannot spell. With none, such a text is refused.
    unknown_id: int | None = None
    # In BPE, unknown characters in a row are one unknown token.
    fuses_unknowns: bool = False
    # Whose rule leads offsets back through changed text. By ours, any part of a replacement spans all that it replaced.
    offsets_as: Literal["mergebook", "tokenizers", "sentencepiece"] = "mergebook"
    reading: Reading = _AS_STORED

    def __post_init__(self) -> None:
        if self.reading == _AS_STORED:  # Only this very object is left out, which keeps equal fingerprints equal.
            force_setattr(self, "reading", _AS_STORED)
        if len(self.normalizers) > MAX_NORMALIZERS:
            raise Invalid(f"A model has at most {MAX_NORMALIZERS} normalizers.", "invalid_model")
        if len(self.word_steps) > MAX_WORD_STEPS:
            raise Invalid(f"A model has at most {MAX_WORD_STEPS} steps that cut words.", "invalid_model")
        if self.word_steps and (self.splits or self.prefix_space != "never"):
            raise Invalid("`word_steps` cannot go with `splits` or `prefix_space`.", "invalid_model")
        on_bytes = [isinstance(step, Split) and step.on_bytes for step in self.word_steps]
        if on_bytes != sorted(on_bytes) or (any(on_bytes) and self.symbols != "bytes"):
            raise Invalid("A split on bytes may cut a character, so only such splits can follow it.", "invalid_model")
        if any(len(new.encode()) > len(old.encode()) for old, new in self.reading.replacements):
            raise Invalid("A decoder's replacement cannot be longer than what it replaces.", "invalid_model")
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
        only_cuts = all(isinstance(step, Split) and step.behavior != "removed" for step in self.word_steps)
        return bool(self.normalizers) or self.prefix_space != "never" or not only_cuts

    @property
    def marks_words(self) -> bool:
        return bool(self.continuing_prefix or self.word_suffix)

    @property
    def stores_spaces(self) -> bool:
        """Whether the tokens have a space where their file has U+2581."""
        return "metaspace" in (*self.normalizers, *self.word_steps)

    @property
    def patterns(self) -> tuple[str, ...]:
        """All that cut the text, in order."""
        return self.splits + tuple(step.pattern for step in self.word_steps if isinstance(step, Split))

    @property
    def lossless(self) -> bool:
        """Whether decode(encode(x)) = x for every text that encodes, when special tokens count as text."""
        swallows = any((added.lstrip or added.rstrip) and not added.special for added in self.added_tokens)
        reads_otherwise = self.decode_strips_space or self.reading != _AS_STORED or self.marks_words
        return not (self.rewrites or swallows or reads_otherwise or self.unknown_id is not None)
