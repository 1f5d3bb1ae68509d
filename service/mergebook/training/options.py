"""The options of a training, and which of them go together. They are stored with a job, so defaults never change."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from mergebook.errors import Invalid
from mergebook.kernels.layout import MAX_TOKEN_BYTES
from mergebook.tokenizer.pipeline import MAX_ADDED_TOKEN_BYTES
from mergebook.tokenizer.split.patterns import MAX_PATTERN_CHARS, PatternName
from mergebook.tokenizer.table import MAX_VOCAB_SIZE
from mergebook.training.sample import SAMPLE_BYTES

DEFAULT_PATTERN: PatternName = "gpt4"
DEFAULT_COVERAGE = 0.9995
MAX_SPECIAL_TOKENS = 10_000

Symbols = Literal["bytes", "characters"]
Normalization = Literal["NFC", "NFKC", "lowercase"]
Spelling = Annotated[str, Meta(min_length=1, max_length=MAX_ADDED_TOKEN_BYTES)]

_CHARACTERS, _NO_PATTERN = '`symbols` "characters"', '`pattern` "none"'
_KEEPS_PIPELINE = "An extended model cuts and rewrites text as its base does"
_OWN_WORDS = "Such a model finds its words by itself"
_CONFLICTS = [
    ("`pattern`", "`regex`", "Each is a whole split pattern"),
    *((name, "`base`", _KEEPS_PIPELINE) for name in ("`pattern`", "`regex`", "`normalize`", "`digits`")),
    ("`superwords`", "`base`", _KEEPS_PIPELINE),
    ("`pattern`", _CHARACTERS, _OWN_WORDS),
    ("`regex`", _CHARACTERS, _OWN_WORDS),
    ("`superwords`", _CHARACTERS, "Superwords are for byte-level models"),
    ("`superwords`", _NO_PATTERN, "Without a pattern, any token can span words"),
    ("`digits`", "`regex`", "A pattern of your own says how digits are split"),
    ("`digits`", _NO_PATTERN, "Without a pattern, nothing is split"),
]


class CountOptions(Struct, kw_only=True, forbid_unknown_fields=True):
    """The options that the count of a corpus depends on, which a tally and its training must share."""

    symbols: Annotated[
        Symbols | None,
        Meta(description="What merging starts from: `bytes` (the default), or `characters` as in SentencePiece."),
    ] = None
    pattern: Annotated[
        PatternName | None, Meta(description="A stock split pattern, `gpt4` unless `regex` or `base` is given.")
    ] = None
    regex: Annotated[
        Annotated[str, Meta(min_length=1, max_length=MAX_PATTERN_CHARS)] | None,
        Meta(description="A custom split pattern, instead of `pattern`."),
    ] = None
    digits: Annotated[
        Annotated[int, Meta(ge=1, le=16)] | None, Meta(description="The longest run of digits in a piece.")
    ] = None
    normalize: Annotated[
        Annotated[list[Normalization], Meta(max_length=3)] | Normalization,
        Meta(description="Applied in this order to all text, in training and in encoding."),
    ] = []
    special_tokens: Annotated[
        list[Spelling],
        Meta(max_length=MAX_SPECIAL_TOKENS, description="Cut out of the corpus, and given the last ids."),
    ] = []
    superwords: Annotated[
        float, Meta(ge=0, lt=1, description="The share of `vocab_size` for tokens that span words, such as 0.2.")
    ] = 0

    @property
    def normalizers(self) -> tuple[Normalization, ...]:
        return (self.normalize,) if isinstance(self.normalize, str) else tuple(self.normalize)

    @property
    def sample_bytes(self) -> int:
        """How much of the corpus a count must keep as it is."""
        return SAMPLE_BYTES if self.superwords else 0

    def refuse_conflicts(self, has_base: bool) -> None:
        given = {f"`{name}`" for name in CountOptions.__struct_fields__ if getattr(self, name)}
        states = {"`base`": has_base, _CHARACTERS: self.symbols == "characters", _NO_PATTERN: self.pattern == "none"}
        given |= {name for name, holds in states.items() if holds}
        for first, second, reason in _CONFLICTS:
            if {first, second} <= given:
                raise conflict(first, second, reason)
        if len(set(self.special_tokens)) < len(self.special_tokens):
            raise Invalid("`special_tokens` names a token twice; give each once.")


class TrainOptions(CountOptions, kw_only=True):
    vocab_size: Annotated[
        int, Meta(ge=256, le=MAX_VOCAB_SIZE, description="All ids: bytes, merges and special tokens.", examples=[1024])
    ]
    character_coverage: Annotated[
        Annotated[float, Meta(gt=0, le=1)] | None,
        Meta(description=f"With characters: how much of the text the alphabet covers, {DEFAULT_COVERAGE} by default."),
    ] = None
    reserved_tokens: Annotated[
        int, Meta(ge=0, le=MAX_SPECIAL_TOKENS, description="So many spare special tokens, from `<|reserved_0|>` on.")
    ] = 0
    roles: Annotated[
        dict[str, Spelling],
        Meta(max_length=64, description="The special token for each role, such as `bos`, `eos` and `pad`."),
    ] = {}
    add_bos: Annotated[bool | None, Meta(description="Whether the template puts the BOS before a text.")] = None
    add_eos: Annotated[bool | None, Meta(description="Whether the template puts the EOS after a text.")] = None
    pair_count: Annotated[
        Literal["non_overlapping", "overlapping"], Meta(description="Whether `aaaa` holds `aa` twice or three times.")
    ] = "non_overlapping"
    tie_break: Annotated[
        Literal["first_seen", "lowest_ids"],
        Meta(description="Among equal counts: the pair that stands first in the corpus, or the smallest ids."),
    ] = "first_seen"
    min_frequency: Annotated[int, Meta(ge=1, le=1 << 53, description="Stop below this count.")] = 1
    max_token_bytes: Annotated[
        int, Meta(ge=1, le=MAX_TOKEN_BYTES, description="A pair that would be longer is passed over.")
    ] = 256


def conflict(first: str, second: str, reason: str) -> Invalid:
    return Invalid(f"{first} cannot be combined with {second}. {reason}: leave one of them out.")
