"""The steps around the model of a tokenizer.json, as a pipeline."""

from typing import Literal

import regex

from mergebook.formats.dialects import Untranslatable, covers_all_text, translate
from mergebook.formats.huggingface import processor, schema
from mergebook.formats.huggingface.spelling import DIGIT_SPLITS, METASPACE_SPLITS, NORMALIZERS, WORDS
from mergebook.formats.parsing import damaged, quoted, unsupported
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.tokenizer.steps import METASPACE, Normalizer
from mergebook.tokenizer.table import MAX_SPLITS


def read_pipeline(file: schema.File) -> Pipeline:
    steps = _Steps(file)
    bos_ids, eos_ids = processor.read_frame(file.post_processor)
    return Pipeline(
        added_tokens=steps.added_tokens,
        normalizers=tuple(steps.normalizers),
        prefix_space=steps.prefix_space,
        splits=tuple(steps.splits),
        symbols="bytes" if steps.byte_level else "characters",
        whole_pieces=file.model.ignore_merges,
        bos_ids=bos_ids,
        eos_ids=eos_ids,
        decode_strips_space=any(map(_strips_space, schema.flatten(file.decoder))),
    )


class _Steps:
    """Follows the text through the file's steps. Once spaces have become U+2581 there, they are still spaces here."""

    def __init__(self, file: schema.File) -> None:
        self.added_tokens = tuple(
            AddedToken(t.content, t.id, t.special, t.normalized, t.lstrip, t.rstrip, t.single_word)
            for t in sorted(file.added_tokens or (), key=lambda token: token.id)
        )
        self.normalizers: list[Normalizer] = []
        self.prefix_space: Literal["never", "always", "first"] = "never"
        self.splits: list[str] = []
        self.byte_level = False
        self._normalize(list(schema.flatten(file.normalizer)))
        for part in (*schema.flatten(file.piece_normalizer), *schema.flatten(file.pre_tokenizer)):
            self._pre_tokenize(part)
        self.byte_level |= file.model.byte_level
        if self._has_metaspace and self.byte_level:
            raise unsupported("both ByteLevel and U+2581 for spaces")
        if self._has_metaspace and any(t.normalized and (t.lstrip or t.rstrip) for t in self.added_tokens):
            raise unsupported("U+2581 for spaces with a normalized added token that strips whitespace")

    @property
    def _has_metaspace(self) -> bool:
        return "metaspace" in self.normalizers

    def _normalize(self, parts: list[schema.Part]) -> None:
        names: dict[schema.Part, Normalizer] = {part: name for name, part in NORMALIZERS.items()}
        for part in parts:
            space = METASPACE if NORMALIZERS["metaspace"] in parts else " "
            name: Normalizer | None = "prepend_space" if part == schema.Prepend(space) else names.get(part)
            # These would confuse spaces with U+2581 on the wrong side of the step that replaces them.
            misplaced = ("NFKC", "NFKD", "collapse_spaces") if self._has_metaspace else ("trim_end",)
            if name is None or name in misplaced or (name == "collapse_spaces" and "prepend_space" in self.normalizers):
                raise unsupported(f"this {type(part).__name__} at `$.normalizer`")
            self.normalizers.append(name)
        if {"collapse_spaces", "trim_end"} & {*self.normalizers} and any(t.normalized for t in self.added_tokens):
            raise unsupported("normalized added tokens with a normalizer that drops spaces")

    def _pre_tokenize(self, part: schema.Part) -> None:
        if self.byte_level:
            raise unsupported(f"{type(part).__name__} after ByteLevel at `$.pre_tokenizer`")
        if len(self.splits) > MAX_SPLITS:
            raise unsupported(f"more than {MAX_SPLITS} splits at `$.pre_tokenizer`")
        match part:
            case schema.ByteLevel():
                self.byte_level = True
                self._prefix("always" if part.add_prefix_space else "never")
                self.splits += STOCK_PATTERNS["gpt2"] * part.use_regex
            case schema.PrefixSpace():
                self._prefix("always")
            case schema.Metaspace():
                self._metaspace(part.replacement, _scheme(part))
                self.splits += [WORDS] * part.split
            case schema.PieceMetaspace():
                if part.whitespace_match != "only_space":
                    raise unsupported(f"{quoted(part.whitespace_match)} at `$.piece_normalizer.whitespace_match`")
                self._metaspace(part.replacement, part.prepend)
            case schema.Digits():
                self.splits += [pattern for pattern, digits in DIGIT_SPLITS.items() if digits == part]
            case schema.Split():
                self.splits += _metaspace_split(part) if self._has_metaspace else [_split(part)]

    def _prefix(self, scheme: schema.PrependScheme) -> None:
        if scheme != "never":
            if self.splits or self.prefix_space != "never":
                raise unsupported("a prefix space after another step at `$.pre_tokenizer`")
            if scheme == "first" and "collapse_spaces" in self.normalizers:
                raise unsupported("a prefix space for the first word only, after a normalizer that drops spaces")
            self.prefix_space = scheme

    def _metaspace(self, replacement: str, scheme: schema.PrependScheme) -> None:
        if replacement != METASPACE:
            raise unsupported(f"Metaspace with the replacement {quoted(replacement)}")
        if not self._has_metaspace:
            if any(pattern not in DIGIT_SPLITS for pattern in self.splits):
                raise unsupported("Metaspace after a Split at `$.pre_tokenizer`")
            # Such a token is matched before the replacement there, and after it here.
            spaced = "prepend_space" in self.normalizers
            if any(t.normalized and (spaced or {" ", METASPACE} & {*t.text}) for t in self.added_tokens):
                raise unsupported("Metaspace with a normalized added token that holds a space")
            self.normalizers.append("metaspace")
        self._prefix(scheme)


def _scheme(part: schema.Metaspace) -> schema.PrependScheme:
    return (part.prepend_scheme or "always") if part.add_prefix_space else "never"


def _split(part: schema.Split) -> str:
    literal, expression = part.pattern.string, part.pattern.regex
    if isinstance(expression, str):
        expression = schema.Expression(expression, "oniguruma")
    if literal:
        pattern = regex.sub(r"[\\^$.|?*+(){}\[\]]", r"\\\g<0>", literal)
    elif expression:
        try:
            pattern = translate(expression.pattern, expression.syntax, "regex")
        except Untranslatable as construct:
            raise unsupported(f"a pattern with {construct} at `$.pre_tokenizer`") from None
    else:
        raise damaged("A Split at `$.pre_tokenizer` has no pattern.")
    if part.behavior == "Isolated" or (part.behavior == "Removed" and part.invert and covers_all_text(pattern)):
        return pattern
    raise unsupported(f"a Split with the behavior {quoted(part.behavior)} at `$.pre_tokenizer`")


def _metaspace_split(part: schema.Split) -> list[str]:
    if part.pattern.string == " " and not part.invert:  # Gemma's, which finds no space left to split at.
        return []
    if patterns := [pattern for pattern, split in METASPACE_SPLITS.items() if split == part]:
        return patterns
    raise unsupported("this Split of text with U+2581 for spaces, at `$.pre_tokenizer`")


def _strips_space(decoder: schema.Part) -> bool:
    if isinstance(decoder, schema.Metaspace):
        return _scheme(decoder) != "never"
    strip, spaces = schema.Strip(" ", 1, 0), schema.Replace(schema.Pattern(string=METASPACE), " ")
    if isinstance(decoder, schema.Strip | schema.Replace) and decoder not in (strip, spaces):
        raise unsupported(f"this {type(decoder).__name__} at `$.decoder`")
    return decoder == strip
