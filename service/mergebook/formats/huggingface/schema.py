"""The parts of tokenizer.json that we can reproduce. Any other `type` fails to parse, and the error names it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Annotated, Literal, Self, TypeVar

from msgspec import Meta, Raw, Struct, field

from mergebook.formats.parsing import Id
from mergebook.tokenizer.configuration import TypeId
from mergebook.tokenizer.pipeline import MAX_TEMPLATE_IDS, AddedToken
from mergebook.tokenizer.steps import Inserted
from mergebook.tokenizer.table import MAX_MERGES, MAX_VOCAB_SIZE

Character = Annotated[str, Meta(min_length=1, max_length=1)]
Behavior = Literal["Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
PrependScheme = Literal["always", "first", "never"]
Step = TypeVar("Step")


class Part(Struct, tag=True, frozen=True):
    pass


class Expression(Struct, frozen=True):
    pattern: str
    syntax: Literal["fancy_regex", "oniguruma"] = "fancy_regex"


class Pattern(Struct, frozen=True, omit_defaults=True, rename="pascal"):
    string: str | None = None
    regex: str | Expression | None = None


class NFC(Part, frozen=True): ...


class NFD(Part, frozen=True): ...


class NFKC(Part, frozen=True): ...


class NFKD(Part, frozen=True): ...


class Lowercase(Part, frozen=True): ...


class Prepend(Part, frozen=True):
    prepend: Inserted


class Replace(Part, frozen=True):
    pattern: Pattern
    content: Inserted


class StripAccents(Part, frozen=True): ...


class StripWhitespace(Part, tag="Strip", frozen=True):
    strip_left: bool
    strip_right: bool


class BertNormalizer(Part, frozen=True):
    clean_text: bool
    handle_chinese_chars: bool
    lowercase: bool
    strip_accents: bool | None = None  # If not said, it goes with `lowercase`.


class Precompiled(Part, frozen=True):
    precompiled_charsmap: bytes | None


class Nmt(Part, frozen=True): ...


class Normalizers(Part, tag="Sequence", frozen=True):
    parts: "tuple[Normalizer, ...]" = field(name="normalizers")


class ByteLevel(Part, frozen=True):
    add_prefix_space: bool = True
    trim_offsets: bool = False
    use_regex: bool = True


class Digits(Part, frozen=True):
    individual_digits: bool = False


class Split(Part, frozen=True):
    pattern: Pattern
    behavior: Behavior = "Isolated"
    invert: bool = False


class Punctuation(Part, frozen=True):
    behavior: Behavior = "Isolated"


class Whitespace(Part, frozen=True): ...


class WhitespaceSplit(Part, frozen=True): ...


class BertPreTokenizer(Part, frozen=True): ...


class CharDelimiterSplit(Part, frozen=True):
    delimiter: Character


class Metaspace(Part, frozen=True, omit_defaults=True):
    replacement: Character
    prepend_scheme: PrependScheme | None = None
    split: bool = True
    add_prefix_space: bool = True  # What older files have in place of `prepend_scheme`.

    @property
    def scheme(self) -> PrependScheme:
        return (self.prepend_scheme or "always") if self.add_prefix_space else "never"


class PreTokenizers(Part, tag="Sequence", frozen=True):
    parts: "tuple[PreTokenizer, ...]" = field(name="pretokenizers")


class PrefixSpace(Part, frozen=True): ...


class PieceMetaspace(Part, tag="Metaspace", frozen=True):
    replacement: Character
    prepend: PrependScheme = "always"
    whitespace_match: str = "only_space"


class Named(Struct):
    id: str
    type_id: TypeId = 0


class TemplateItem(Struct, omit_defaults=True):
    special_token: Named | None = field(name="SpecialToken", default=None)
    sequence: Named | None = field(name="Sequence", default=None)
    # Version 2.0
    ids: tuple[Id, ...] = ()
    seq: str | None = None
    type_id: TypeId = 0


class TemplateToken(Struct):
    id: str
    ids: Annotated[tuple[Id, ...], Meta(max_length=MAX_TEMPLATE_IDS)]
    tokens: tuple[str, ...] = ()


class TemplateProcessing(Part, frozen=True):
    single: tuple[TemplateItem, ...]
    pair: tuple[TemplateItem, ...] = ()
    special_tokens: dict[str, TemplateToken] = {}


class BertProcessing(Part, frozen=True):
    cls: tuple[str, Id]
    sep: tuple[str, Id]


class RobertaProcessing(BertProcessing, frozen=True):
    trim_offsets: bool = True
    add_prefix_space: bool = True


class Processors(Part, tag="Sequence", frozen=True):
    parts: "tuple[Processor, ...]" = field(name="processors")


class ByteFallback(Part, frozen=True): ...


class Fuse(Part, frozen=True): ...


class Strip(Part, frozen=True):
    content: str
    start: int
    stop: int


class WordPiece(Part, frozen=True):
    prefix: Inserted
    cleanup: bool


class BPEDecoder(Part, frozen=True):
    suffix: Inserted


class Decoders(Part, tag="Sequence", frozen=True):
    parts: "tuple[Decoder, ...]" = field(name="decoders")


_CharacterMap = NFC | NFD | NFKC | NFKD | Lowercase | StripAccents | BertNormalizer | Nmt
_NamedSplit = Digits | Punctuation | Whitespace | WhitespaceSplit | BertPreTokenizer | CharDelimiterSplit
Normalizer = _CharacterMap | Prepend | Replace | StripWhitespace | Precompiled | Normalizers
PreTokenizer = _NamedSplit | Split | ByteLevel | Metaspace | PreTokenizers
Processor = ByteLevel | TemplateProcessing | BertProcessing | RobertaProcessing | Processors
Decoder = ByteLevel | Metaspace | Replace | ByteFallback | Fuse | Strip | WordPiece | BPEDecoder | Decoders


def flatten(part: Part | None) -> Iterator[Part]:
    """The steps of a part in order, with no Sequence among them."""
    pending = [part] if part else []
    while pending:
        part = pending.pop()
        if isinstance(part, Normalizers | PreTokenizers | Processors | Decoders):
            pending += part.parts[::-1]
        else:
            yield part


def chained(sequence: Callable[[tuple[Step, ...]], Step], parts: Sequence[Step]) -> Step | None:
    """The opposite of `flatten`. Only several steps need a Sequence."""
    return sequence(tuple(parts)) if len(parts) > 1 else next(iter(parts), None)


class Added(Struct):
    id: Id
    content: Annotated[str, Meta(min_length=1)]
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = False
    special: bool = False

    @classmethod
    def of(cls, t: AddedToken) -> Self:
        return cls(t.id, t.text, t.single_word, t.lstrip, t.rstrip, t.normalized, t.special)


_Numbered = Annotated[dict[str, Id], Meta(max_length=MAX_VOCAB_SIZE)]
# Unigram's. The scores stay text, since tokenizers has its own way to read them.
_Scored = Annotated[list[tuple[str, Raw]], Meta(max_length=MAX_VOCAB_SIZE)]


class Model(Struct, kw_only=True, omit_defaults=True, dict=True):
    """The fields of all three kinds."""

    type: str | None = None
    dropout: float | None = None
    unk_token: str | None = None
    unk_id: Id | None = None  # Unigram's.
    continuing_subword_prefix: Inserted | None = None
    end_of_word_suffix: Inserted | None = None
    max_input_chars_per_word: Annotated[int, Meta(ge=0)] | None = None
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False
    byte_level: bool = False  # Version 2.0
    entries: _Numbered | _Scored = field(name="vocab")
    merges: Annotated[list[str | tuple[str, str]], Meta(max_length=MAX_MERGES)] | None = None

    @cached_property
    def vocab(self) -> dict[str, int]:
        """Ids by spelling. Of two scored tokens with one spelling, the later counts."""
        entries = self.entries
        return entries if isinstance(entries, dict) else {name: id_ for id_, (name, _) in enumerate(entries)}


class File(Struct, kw_only=True):
    version: Literal["1.0", "2.0"] | None = None
    added_tokens: list[Added] | None = None
    normalizer: Normalizer | None = None
    piece_normalizer: PrefixSpace | PieceMetaspace | None = None  # Version 2.0
    pre_tokenizer: PreTokenizer | None = None
    post_processor: Processor | None = None
    decoder: Decoder | None = None
    model: Model
