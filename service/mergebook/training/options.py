"""The options of a training, and what they mean for the way the corpus is cut into pieces."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from mergebook.errors import Invalid
from mergebook.kernels.layout import MAX_TOKEN_BYTES
from mergebook.tokenizer.pipeline import MAX_ADDED_TOKEN_BYTES, AddedToken, Pipeline
from mergebook.tokenizer.split.patterns import MAX_PATTERN_CHARS, STOCK_PATTERNS, PatternName
from mergebook.tokenizer.table import MAX_VOCAB_SIZE, Table

DEFAULT_PATTERN: PatternName = "gpt4"
MAX_SPECIAL_TOKENS = 10_000


class TrainOptions(Struct, kw_only=True, forbid_unknown_fields=True):
    vocab_size: Annotated[
        int, Meta(ge=256, le=MAX_VOCAB_SIZE, description="256 bytes + merges + special tokens.", examples=[1024])
    ]
    pattern: Annotated[
        PatternName | None, Meta(description="A stock split pattern, `gpt4` unless `regex` or `base` is given.")
    ] = None
    regex: (
        Annotated[
            str,
            Meta(
                min_length=1, max_length=MAX_PATTERN_CHARS, description="A custom split pattern, instead of `pattern`."
            ),
        ]
        | None
    ) = None
    special_tokens: Annotated[
        list[Annotated[str, Meta(min_length=1, max_length=MAX_ADDED_TOKEN_BYTES)]],
        Meta(max_length=MAX_SPECIAL_TOKENS, description="Cut out of the corpus, and given the last ids."),
    ] = []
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

    def new_special_tokens(self, base: Table | None) -> list[str]:
        known = {added.text for added in base.pipeline.added_tokens} if base else set()
        return [text for text in self.special_tokens if text not in known]

    def merges_wanted(self, base: Table | None) -> int:
        kept, special = base.vocab_size if base else 256, len(self.new_special_tokens(base))
        if self.vocab_size < kept + special:
            raise Invalid(
                f"`vocab_size` is {self.vocab_size}, but must be at least {kept + special}: "
                f"{kept} {'ids of the base' if base else 'bytes'} and {special} special tokens."
            )
        return self.vocab_size - kept - special


def corpus_pipeline(options: TrainOptions, base: Table | None = None) -> Pipeline:
    """Check the options, quickly, and say how the corpus must be counted."""
    options.merges_wanted(base)
    return counting_pipeline(options.pattern, options.regex, options.special_tokens, base)


def counting_pipeline(
    pattern: PatternName | None, regex: str | None, special_tokens: list[str], base: Table | None
) -> Pipeline:
    """Holds no real ids, so that one count serves every vocabulary size."""
    if len(set(special_tokens)) < len(special_tokens):
        raise Invalid("`special_tokens` names a token twice; give each once.")
    if "" in special_tokens:
        raise Invalid("`special_tokens` holds an empty token; remove it.")
    pipeline = inherited_pipeline(pattern, regex, base)
    tokens = {text: AddedToken(text, 0) for text in special_tokens}
    tokens |= {added.text: added for added in pipeline.added_tokens}
    numbered = tuple(replace(tokens[text], id=place) for place, text in enumerate(sorted(tokens)))
    return replace(pipeline, added_tokens=numbered, bos_ids=(), eos_ids=(), whole_pieces=False)


def inherited_pipeline(pattern: PatternName | None, regex: str | None, base: Table | None) -> Pipeline:
    """The new model's pipeline, before it gets its own special tokens."""
    if base:
        if pattern or regex:
            raise Invalid("A model keeps the split pattern of its `base`; leave out `pattern` and `regex`.")
        if base.pipeline.symbols != "bytes":
            raise Invalid("`base` merges characters, as SentencePiece does. Only a byte-level model can be extended.")
        return base.pipeline
    if regex is None:
        return Pipeline(splits=STOCK_PATTERNS[pattern or DEFAULT_PATTERN])
    if pattern:
        raise Invalid("Give `pattern` or `regex`, not both.")
    from mergebook.tokenizer.split.splitter import (
        Splitter,  # Loads numba, which the other users of this module do without.
    )

    Splitter((regex,))
    return Pipeline(splits=(regex,))
