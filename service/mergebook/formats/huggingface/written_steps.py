"""A pipeline's steps as the normalizer and the pre-tokenizer of a tokenizer.json."""

from itertools import product

from msgspec.structs import replace

from mergebook.formats.dialects import Untranslatable, translate
from mergebook.formats.huggingface import schema, spelling
from mergebook.formats.huggingface.rules import write_rules
from mergebook.formats.parsing import inexact_json
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.steps import (
    METASPACE,
    SPACE_WORDS,
    Normalizer,
    Precompiled,
    Prefix,
    Prepend,
    Replace,
    Split,
    WordStep,
)

_BERT_ONLY = ("clean", "space_ideographs", "drop_nonspacing_marks")
_BERTS = [schema.BertNormalizer(*flags) for flags in product((True, False), repeat=4)]
# The runs of steps that only BertNormalizer has a name for, the longest first.
_BERT_RUNS = sorted(((spelling.bert_steps(part), part) for part in _BERTS), key=lambda run: -len(run[0]))


def write_normalizer(pipeline: Pipeline) -> schema.Normalizer | None:
    steps = list(pipeline.normalizers)
    if {"dummy_prefix", "collapse_spaces", "trim_end"} & {*steps} and any(t.normalized for t in pipeline.added_tokens):
        raise inexact_json("tokenizers would apply its rules for spaces to its user-defined symbols too")
    if pipeline.symbols == "bytes" and (pipeline.stores_spaces or "trim_end" in steps):
        raise inexact_json("it merges bytes, but treats spaces as SentencePiece does")
    parts: list[schema.Normalizer] = []
    while steps:
        runs = (run for run in _BERT_RUNS if steps[: len(run[0])] == run[0] and {*run[0]} & {*_BERT_ONLY})
        taken, part = next(runs, None) or (steps[:1], _normalizer(steps[0], pipeline))
        parts.append(part)
        del steps[: len(taken)]
    return schema.chained(schema.Normalizers, parts)


def _normalizer(step: Normalizer, pipeline: Pipeline) -> schema.Normalizer:
    match step:
        case "prepend_space" | "dummy_prefix":
            # Converters write U+2581, which is the same unless a later step sees it before the spaces are swapped.
            later = pipeline.normalizers[pipeline.normalizers.index(step) :]
            has_rules = any(isinstance(each, Precompiled) for each in later)
            return schema.Prepend(METASPACE if "metaspace" in pipeline.normalizers and not has_rules else " ")
        case "strip_start" | "strip_end":
            return schema.StripWhitespace(step == "strip_start", step == "strip_end")
        case Prepend(content):
            return schema.Prepend(content)
        case Replace(pattern, content):
            return schema.Replace(_pattern(pattern), content)
        case Precompiled(charsmap, "tokenizers"):
            return schema.Precompiled(charsmap)
        case Precompiled():
            return schema.Normalizers(write_rules(step))
        case "drop_nonspacing_marks":
            raise inexact_json("it drops marks without decomposing first")
    return (spelling.NORMALIZERS | spelling.SPACE_NORMALIZERS)[step]


def write_pre_tokenizer(pipeline: Pipeline, last: list[schema.Split]) -> schema.PreTokenizer | None:
    if pipeline.prefix_space == "first" and "collapse_spaces" in pipeline.normalizers:
        raise inexact_json("tokenizers would leave out its prefix space where spaces were dropped")
    prefix = [Prefix(" ", pipeline.prefix_space == "first")] * (pipeline.prefix_space != "never")
    steps: list[WordStep] = [*prefix, *map(Split, pipeline.splits), *pipeline.word_steps]
    if pipeline.symbols == "bytes":
        parts = _byte_level_parts(steps)
    else:
        parts = _parts(steps, swapped="metaspace" in pipeline.normalizers)
    parts += last
    return schema.chained(schema.PreTokenizers, parts)


def _byte_level_parts(steps: list[WordStep]) -> list[schema.PreTokenizer]:
    after = [_split(replace(step, on_bytes=False)) for step in steps if isinstance(step, Split) and step.on_bytes]
    before = steps[: len(steps) - len(after)]
    use_regex = before[-1:] == [spelling.GPT2_SPLIT]
    before = before[: len(before) - use_regex]
    add_prefix_space = before[-1:] == [Prefix(" ")]
    before = before[: len(before) - add_prefix_space]
    return [*_parts(before, swapped=False), schema.ByteLevel(add_prefix_space, use_regex=use_regex), *after]


def _parts(steps: list[WordStep], swapped: bool) -> list[schema.PreTokenizer]:
    """Once `swapped`, their text has U+2581 where ours has spaces."""
    parts: list[schema.PreTokenizer] = []
    while steps:
        step = steps[0]
        if isinstance(step, Split):
            parts.append(_swapped_split(step) if swapped else _split(step))
            del steps[0]
        elif step == "metaspace" or (swapped and isinstance(step, Prefix) and step.content == " "):
            del steps[: step == "metaspace"]
            parts.append(_metaspace(METASPACE, " ", SPACE_WORDS, steps))
            swapped = True
        elif isinstance(step, Replace) and step.pattern == " " and len(step.content) == 1 and not swapped:
            del steps[0]
            split = Split(spelling.escaped(step.content), "merged_with_next")
            parts.append(_metaspace(step.content, step.content, split, steps))
        else:
            raise inexact_json("no pre-tokenizer adds its prefix space in that place")
    return parts


def _metaspace(replacement: str, space: str, split: Split, following: list[WordStep]) -> schema.Metaspace:
    """Takes from `following` the prefix and the split that are part of it."""
    scheme: schema.PrependScheme = "never"
    if following and following[0] in (Prefix(space), Prefix(space, only_first=True)):
        scheme = "always" if following.pop(0) == Prefix(space) else "first"
    splits = following[:1] == [split]
    del following[:splits]
    return schema.Metaspace(replacement, scheme, splits)


def _swapped_split(split: Split) -> schema.PreTokenizer:
    for part, known in (spelling.CLASS_SPLITS | spelling.METASPACE_SPLITS).items():
        if split == known:
            return part
    raise inexact_json("its pattern would see U+2581 in place of spaces")


def _split(split: Split) -> schema.PreTokenizer:
    named = (part for part, known in spelling.NAMED_SPLITS.items() if split == known)
    behavior = next(name for name, known in spelling.BEHAVIORS.items() if split.behavior == known)
    return next(named, None) or schema.Split(_pattern(split.pattern), behavior, split.invert)


def _pattern(pattern: str) -> schema.Pattern:
    try:
        return schema.Pattern(regex=translate(pattern, "regex", "oniguruma"))
    except Untranslatable as part:
        raise inexact_json(f"its pattern has {part}, which tokenizers reads differently") from None
