"""The steps around the model of a tokenizer.json, as a pipeline.

Where a file turns spaces into U+2581, we turn U+2581 into spaces, and store its tokens so. That is less work, and
tokens read as text. It gives the same ids only if no step or token tells the two apart afterwards. For a file that has
one, the steps are taken literally instead.
"""

from typing import Literal, TypeVar

from msgspec.structs import replace

from mergebook.formats.dialects import Untranslatable, covers_all_text, translate
from mergebook.formats.huggingface import processor, schema, spelling
from mergebook.formats.huggingface.decoders import read_decoder, restores_spaces
from mergebook.formats.huggingface.rules import read_rules
from mergebook.formats.parsing import damaged, quoted, unsupported
from mergebook.tokenizer.pipeline import MAX_NORMALIZERS, AddedToken, Pipeline
from mergebook.tokenizer.prepare.preparer import normalized_spellings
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
from mergebook.tokenizer.table import MAX_SPLITS

_Part = TypeVar("_Part")

_PLAIN_NORMALIZERS = {"NFC", "NFD", "NFKC", "NFKD", "lowercase", "prepend_space", *spelling.SPACE_NORMALIZERS}
_NAMES: dict[object, Normalizer] = {part: name for name, part in spelling.NORMALIZERS.items()}
_SPACE_NAMES: dict[object, Normalizer] = {part: name for name, part in spelling.SPACE_NORMALIZERS.items()}


class _TellsSpacesApart(Exception):
    pass


def read_pipeline(file: schema.File) -> Pipeline:
    try:
        steps = _Steps(file, literal=False)
    except _TellsSpacesApart:
        steps = _Steps(file, literal=True)
    model = file.model
    bos_ids, eos_ids = processor.read_frame(file.post_processor)
    pipeline = Pipeline(
        added_tokens=steps.added_tokens,
        normalizers=tuple(steps.normalizers),
        word_steps=tuple(steps.words),
        symbols="bytes" if steps.byte_level else "characters",
        whole_pieces=model.ignore_merges,
        bos_ids=bos_ids,
        eos_ids=eos_ids,
        continuing_prefix=model.continuing_subword_prefix or "",
        word_suffix=model.end_of_word_suffix or "",
    )
    pipeline = _without_word_steps(pipeline) or pipeline
    # Where no rule for offsets can show, the default stands, which keeps the fingerprints of such files.
    is_plain = model.type == "BPE" and not (pipeline.word_steps or pipeline.marks_words)
    if pipeline.rewrites or not is_plain or any(token.rstrip for token in pipeline.added_tokens):
        pipeline = replace(pipeline, offsets_as="tokenizers")
    return read_decoder(file, pipeline)


class _Steps:
    """Follows the text through the file's normalizers and pre-tokenizers."""

    def __init__(self, file: schema.File, literal: bool) -> None:
        self.added_tokens = tuple(
            AddedToken(t.content, t.id, t.special, t.normalized, t.lstrip, t.rstrip, t.single_word)
            for t in sorted(file.added_tokens or (), key=lambda token: token.id)
        )
        self.normalizers: list[Normalizer] = []
        self.words: list[WordStep] = []
        self.byte_level = False
        self._literal = literal
        self._swapped = False  # Whether their U+2581 is our space by now.
        normalizers = _limited(read_rules([*schema.flatten(file.normalizer)]), "normalizer")
        self._will_swap = not literal and spelling.SPACE_NORMALIZERS["metaspace"] in normalizers
        for part in normalizers:
            self.normalizers += self._normalizers(part)
        pre_tokenizers = _limited([*schema.flatten(file.pre_tokenizer)], "pre_tokenizer")
        for step in (*schema.flatten(file.piece_normalizer), *pre_tokenizers):
            self._pre_tokenize(step)
        self.byte_level |= file.model.byte_level
        if self._swapped:
            self._check_tokens(file)

    def _normalizers(self, part: schema.Part | Precompiled) -> list[Normalizer]:
        name = _NAMES.get(part) or self._space_name(part)
        # Compatibility forms make spaces, and any other step might see them.
        is_blind = name not in (None, "NFKC", "NFKD", "collapse_spaces")
        has_prefix = self._will_swap and "prepend_space" in self.normalizers
        if not is_blind and (self._swapped or (has_prefix and name not in ("NFKC", "NFKD"))):
            raise _TellsSpacesApart
        self._swapped |= name == "metaspace"
        return [name] if name else _literal_normalizers(part)

    def _space_name(self, part: schema.Part | Precompiled) -> Normalizer | None:
        if part == schema.Prepend(METASPACE if self._will_swap else " "):
            return "prepend_space"
        name = None if self._literal else _SPACE_NAMES.get(part)
        if name in ("collapse_spaces", "trim_end") and any(token.normalized for token in self.added_tokens):
            return None  # Ours would leave their spellings alone.
        return None if name == "trim_end" and not self._swapped else name

    def _pre_tokenize(self, part: schema.Part) -> None:
        adds_steps = isinstance(part, schema.ByteLevel | schema.PrefixSpace | schema.Metaspace | schema.PieceMetaspace)
        if self.byte_level and adds_steps:
            raise unsupported(f"{type(part).__name__} after ByteLevel at `$.pre_tokenizer`")
        match part:
            case schema.ByteLevel():
                self.words += [Prefix(" ")] * part.add_prefix_space
                self.words += [spelling.GPT2_SPLIT] * part.use_regex
                self.byte_level = True
            case schema.PrefixSpace():
                self._require_unswapped()
                self.words.append(Prefix(" "))
            case schema.Metaspace():
                self._metaspace(part.replacement, part.scheme, part.split)
            case schema.PieceMetaspace():
                if part.whitespace_match != "only_space":
                    raise unsupported(f"{quoted(part.whitespace_match)} at `$.piece_normalizer.whitespace_match`")
                self._metaspace(part.replacement, part.prepend, splits=False)
            case _:
                self.words += self._splits(part)
        if sum(isinstance(step, Split) for step in self.words) > MAX_SPLITS:
            raise unsupported(f"more than {MAX_SPLITS} splits at `$.pre_tokenizer`")

    def _metaspace(self, replacement: str, scheme: schema.PrependScheme, splits: bool) -> None:
        if self._literal or replacement != METASPACE:
            self._require_unswapped()
            space, split = replacement, Split(spelling.escaped(replacement), "merged_with_next")
            self.words.append(Replace(" ", replacement))
        else:
            space, split = " ", SPACE_WORDS
            self.words += [] if self._swapped else ["metaspace"]
            self._swapped = True
        self.words += [Prefix(space, only_first=scheme == "first")] * (scheme != "never") + [split] * splits

    def _splits(self, part: schema.Part) -> list[Split]:
        if self._swapped and part not in spelling.CLASS_SPLITS:
            if isinstance(part, schema.Split) and part.pattern.string == " " and not part.invert:
                return []  # Gemma's, which finds no space left to split at.
            if part not in spelling.METASPACE_SPLITS:
                raise _TellsSpacesApart
            return [spelling.METASPACE_SPLITS[part]]
        return [replace(_split(part), on_bytes=self.byte_level)]

    def _require_unswapped(self) -> None:
        if self._swapped:
            raise _TellsSpacesApart

    def _check_tokens(self, file: schema.File) -> None:
        model, added = file.model, {token.text for token in self.added_tokens}
        marks = (model.continuing_subword_prefix or "") + (model.end_of_word_suffix or "")
        strips = any(token.normalized and (token.lstrip or token.rstrip) for token in self.added_tokens)
        if (
            self.byte_level
            or METASPACE not in model.vocab
            or {" ", METASPACE} & {*marks}
            or (strips and "metaspace" in self.normalizers)
            or " " in added
            or any(" " in name and (name not in added or model.type != "BPE") for name in model.vocab)
            or ((model.type != "BPE" or marks) and not restores_spaces(file.decoder))
        ):
            raise _TellsSpacesApart


def _without_word_steps(pipeline: Pipeline) -> Pipeline | None:
    """The same pipeline as a prefix space and plain splits, which need no copy of the text. None if there is none."""
    steps, normalizers = list(pipeline.word_steps), pipeline.normalizers
    if "metaspace" in steps:
        # As a normalizer, it would come before the earlier splits and the search for normalized tokens.
        if not {*steps[: steps.index("metaspace")]} <= {*spelling.CLASS_SPLITS.values()}:
            return None
        strips = any(token.normalized and (token.lstrip or token.rstrip) for token in pipeline.added_tokens)
        if strips or any({" ", METASPACE} & {*text.decode()} for text in normalized_spellings(pipeline)):
            return None
        steps.remove("metaspace")
        normalizers += ("metaspace",)
    prefix_space: Literal["never", "always", "first"] = "never"
    if steps and steps[0] in (Prefix(" "), Prefix(" ", only_first=True)):
        prefix_space = "always" if steps.pop(0) == Prefix(" ") else "first"
    # tokenizers gives the first word no prefix if text before it was dropped.
    if prefix_space == "first" and not (_PLAIN_NORMALIZERS - {"collapse_spaces"}).issuperset(normalizers):
        return None
    splits = tuple(step.pattern for step in steps if isinstance(step, Split) and step == Split(step.pattern))
    if len(splits) < len(steps):
        return None
    return replace(pipeline, normalizers=normalizers, prefix_space=prefix_space, splits=splits, word_steps=())


def _limited(parts: list[_Part], place: str) -> list[_Part]:
    if len(parts) > MAX_NORMALIZERS:
        raise unsupported(f"more than {MAX_NORMALIZERS} steps at `$.{place}`")
    return parts


def _literal_normalizers(part: schema.Part | Precompiled) -> list[Normalizer]:
    match part:
        case Precompiled():
            return [part]
        case schema.BertNormalizer():
            return spelling.bert_steps(part)
        case schema.StripWhitespace(strip_left, strip_right):
            sides: dict[Normalizer, bool] = {"strip_start": strip_left, "strip_end": strip_right}
            return [side for side, wanted in sides.items() if wanted]
        case schema.Precompiled(charsmap):
            return [Precompiled(charsmap, "tokenizers")] if charsmap else []
        case schema.Prepend(content):
            return [Prepend(content)] if content else []
        case schema.Replace(pattern, content):
            return [Replace(_pattern(pattern, "normalizer"), content)]
        case _:
            return list(spelling.NMT)


def _split(part: schema.Part) -> Split:
    if isinstance(part, schema.CharDelimiterSplit):
        return Split(spelling.escaped(part.delimiter), "removed")
    if not isinstance(part, schema.Split):
        return spelling.NAMED_SPLITS[part]  # type: ignore[index]
    pattern, behavior = _pattern(part.pattern, "pre_tokenizer"), spelling.BEHAVIORS[part.behavior]
    if behavior == "isolated" or (behavior == "removed" and part.invert and covers_all_text(pattern)):
        return Split(pattern)
    return Split(pattern, behavior, part.invert)


def _pattern(pattern: schema.Pattern, place: str) -> str:
    if pattern.string:
        return spelling.escaped(pattern.string)
    if not (expression := pattern.regex):
        raise damaged(f"A step at `$.{place}` has no pattern.")
    if isinstance(expression, str):
        expression = schema.Expression(expression, "oniguruma")
    try:
        return translate(expression.pattern, expression.syntax, "regex")
    except Untranslatable as construct:
        raise unsupported(f"a pattern with {construct} at `$.{place}`") from None
