"""How the options rewrite and cut text: in the new model, and while its corpus is counted."""

import re

import numpy as np
from msgspec.structs import replace

from mergebook.errors import Invalid
from mergebook.kernels.arrays import as_array
from mergebook.kernels.layout import RESULT
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.tokenizer.split.splitter import Splitter
from mergebook.tokenizer.steps import METASPACE, Replace
from mergebook.tokenizer.table import Table
from mergebook.training.options import DEFAULT_PATTERN, CountOptions, conflict

SENTENCEPIECE_ROLES = {"unk": "<unk>", "bos": "<s>", "eos": "</s>"}  # In the order of their ids.

_DIGITS_IN_STOCK_PATTERN = re.compile(r"(?<=\\p\{N\})(\{1,3\}|\+)")
_LETTER = r"\p{L}\p{M}"


def model_pipeline(options: CountOptions, base: Table | None) -> Pipeline:
    """The new model's pipeline, before it gets its own special tokens."""
    options.refuse_conflicts(has_base=base is not None)
    if base:
        return _inherited(base, options)
    if options.symbols == "characters":
        return Pipeline(
            added_tokens=tuple(AddedToken(text, id_) for id_, text in enumerate(SENTENCEPIECE_ROLES.values())),
            normalizers=(*options.normalizers, "dummy_prefix", "metaspace"),
            symbols="characters",
            decode_strips_space=True,
        )
    splits = (options.regex,) if options.regex else STOCK_PATTERNS[options.pattern or DEFAULT_PATTERN]
    if options.digits:
        splits = tuple(_DIGITS_IN_STOCK_PATTERN.sub(f"{{1,{options.digits}}}", pattern) for pattern in splits)
    Splitter(splits)  # Refuses a bad pattern.
    return Pipeline(normalizers=options.normalizers, splits=splits)


def counting_pipeline(options: CountOptions, base: Table | None) -> Pipeline:
    """How the corpus is cut into pieces. It holds no real ids, so that one count serves every vocabulary size."""
    pipeline = model_pipeline(options, base)
    splits = pipeline.splits
    if pipeline.symbols == "characters":
        splits += (_words_pattern(space_of(pipeline), _digits_of(base) if base else options.digits),)
    tokens = {text: AddedToken(text, 0) for text in options.special_tokens}
    tokens |= {added.text: added for added in pipeline.added_tokens}
    numbered = tuple(replace(tokens[text], id=place) for place, text in enumerate(sorted(tokens)))
    return replace(
        pipeline, added_tokens=numbered, splits=splits, bos_ids=(), eos_ids=(), unknown_id=None, whole_pieces=False
    )


def space_of(pipeline: Pipeline) -> str:
    """What a space is once text is normalized. Most models keep it, even those whose files spell it U+2581."""
    return METASPACE if Replace(" ", METASPACE) in pipeline.normalizers else " "


def _words_pattern(space: str, digits: int | None) -> str:
    """The words of a model of characters: spaces, and then either letters or other signs.

    The model itself has no pattern, as in SentencePiece. It needs none: two neighbouring characters alone decide
    whether a word ends between them, so no token can lie across that place.
    """
    if digits:
        return rf"{space}*[{_LETTER}]+|\p{{N}}{{1,{digits}}}|{space}*[^{space}{_LETTER}\p{{N}}]+|{space}+"
    return rf"{space}*[{_LETTER}]+|{space}*[^{space}{_LETTER}]+|{space}+"


def _digits_of(base: Table) -> int | None:
    """The longest run of digits in a token, if the base never merges a digit with anything else. Llama's is 1."""
    text = as_array(base.token_bytes)
    digits_before = np.concatenate(([0], ((text >= ord("0")) & (text <= ord("9"))).cumsum()))
    made = base.merges[:, RESULT]
    ends, lengths = base.token_ends[made], base.token_lengths[made]
    digits = digits_before[ends] - digits_before[ends - lengths]
    return None if ((digits > 0) & (digits < lengths)).any() else int(digits.max(initial=1))


def _inherited(base: Table, options: CountOptions) -> Pipeline:
    pipeline = base.pipeline
    base.require_bpe("to continue, so it cannot be a `base`")
    if pipeline.continuing_prefix or pipeline.word_suffix or (pipeline.word_steps and pipeline.symbols != "bytes"):
        raise Invalid("`base` marks or rewrites each word on its own. Such a model cannot be extended.", "wrong_kind")
    if options.symbols not in (None, pipeline.symbols):
        raise conflict(f'`symbols` "{options.symbols}"', "this `base`", f"The base merges {pipeline.symbols}")
    return pipeline
