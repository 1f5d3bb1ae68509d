"""Table -> tokenizer.json 1.0, which tokenizers 0.23 and 1.0 both read."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby

import msgspec
import numpy as np

from mergebook.errors import Invalid
from mergebook.formats.dialects import Untranslatable, translate
from mergebook.formats.huggingface import processor, schema
from mergebook.formats.huggingface.spelling import DIGIT_SPLITS, METASPACE_SPLITS, NORMALIZERS
from mergebook.formats.parsing import inexact, quoted
from mergebook.formats.sentencepiece_proto import BYTE_PIECES
from mergebook.kernels.layout import MISSING, RANK
from mergebook.tokenizer.byte_characters import spell_bytes
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS
from mergebook.tokenizer.steps import METASPACE, Normalizer
from mergebook.tokenizer.table import Table


def write(definition: Definition) -> bytes:
    table, pipeline = definition.table, definition.table.pipeline
    names = token_names(table, np.flatnonzero(table.token_lengths).tolist())
    file = schema.File(
        version="1.0",
        added_tokens=[
            schema.Added(t.id, t.text, t.single_word, t.lstrip, t.rstrip, t.normalized, t.special)
            for t in sorted(pipeline.added_tokens, key=lambda token: token.id)
        ],
        normalizer=_normalizer(pipeline),
        pre_tokenizer=_pre_tokenizer(pipeline),
        post_processor=processor.write(definition, names),
        decoder=_decoder(pipeline),
        model=schema.Model(
            type="BPE",
            byte_fallback=pipeline.symbols == "characters" and bool((table.byte_ids != MISSING).any()),
            ignore_merges=pipeline.whole_pieces,
            vocab=_vocab(table, names),
            merges=_merges(table, names),
        ),
    )
    # transformers expects every step to be present, even if null.
    steps = dict.fromkeys(("version", "truncation", "padding", "normalizer", "pre_tokenizer", "post_processor"))
    return msgspec.json.encode(steps | msgspec.to_builtins(file)) + b"\n"


def token_names(table: Table, ids: Iterable[int]) -> dict[int, str]:
    """How tokenizer.json spells these tokens."""
    pipeline, space = table.pipeline, _space(table.pipeline)
    added = {token.id: token.text for token in pipeline.added_tokens}
    if pipeline.symbols == "bytes":
        return {id_: added.get(id_) or spell_bytes(table.token(id_)) for id_ in ids}
    fixed = dict(zip(table.byte_ids.tolist(), BYTE_PIECES, strict=True)) | added
    return {id_: fixed.get(id_) or table.token(id_).decode(errors="replace").replace(" ", space) for id_ in ids}


def _vocab(table: Table, names: dict[int, str]) -> dict[str, int]:
    """Added tokens are in it too, or those after a gap in the ids would be renumbered."""
    vocab = {name: id_ for id_, name in names.items()}
    if len(vocab) < len(names):
        raise _inexact(f"two of its ids are spelled {quoted(Counter(names.values()).most_common(1)[0][0])}")
    if table.pipeline.whole_pieces:
        # But there a special token could be taken as a whole piece, so leave out those that keep their ids anyway.
        special = table.special_tokens
        highest_merged = max(
            table.merges[:, :RANK].max(initial=0), table.byte_ids.max(initial=0, where=table.byte_ids != MISSING)
        )
        while highest_merged < len(vocab) - 1 == special.get(next(reversed(vocab))):
            vocab.popitem()
    return vocab


def _inexact(reason: str) -> Invalid:
    return inexact("tokenizer.json", reason)


def _space(pipeline: Pipeline) -> str:
    return METASPACE if "metaspace" in pipeline.normalizers else " "


def _merges(table: Table, names: dict[int, str]) -> list[str | tuple[str, str]]:
    merges: list[str | tuple[str, str]] = []
    for _, rows in groupby(table.merges.tolist(), key=lambda row: row[RANK]):
        tied = []
        for left, right, result, _ in rows:
            if names[left] + names[right] != names[result]:
                raise _inexact(f"the parts of its token {result} cannot be spelled there")
            tied.append((names[left], names[right]))
        if len(tied) > 1:
            # There are no ties there. The usual one is among runs of spaces, where longest first equals leftmost first.
            unit = tied[0][0][0]
            if (unit, unit) not in tied or any((left + right).strip(unit) for left, right in tied):
                raise _inexact("several of its merges share a rank")
            tied.sort(key=lambda pair: -len(pair[0] + pair[1]))
        merges += tied
    return merges


def _normalizer(pipeline: Pipeline) -> schema.Normalizer | None:
    steps: set[Normalizer] = {"dummy_prefix", "collapse_spaces", "trim_end"}
    if steps & {*pipeline.normalizers} and any(token.normalized for token in pipeline.added_tokens):
        raise _inexact("tokenizers would apply its rules for spaces to its user-defined symbols too")
    if pipeline.symbols == "bytes" and {"metaspace", "trim_end"} & {*pipeline.normalizers}:
        raise _inexact("it merges bytes, but treats spaces as SentencePiece does")
    parts = tuple(NORMALIZERS.get(step, schema.Prepend(_space(pipeline))) for step in pipeline.normalizers)
    return schema.Normalizers(parts) if len(parts) > 1 else next(iter(parts), None)


def _pre_tokenizer(pipeline: Pipeline) -> schema.PreTokenizer | None:
    splits, prefix = pipeline.splits, pipeline.prefix_space
    parts: list[schema.PreTokenizer] = []
    if pipeline.symbols == "bytes":
        built_in = splits[-1:] == STOCK_PATTERNS["gpt2"]
        parts += [_split(pattern) for pattern in splits[: len(splits) - built_in]]
        if prefix == "first" or (prefix == "always" and parts):
            raise _inexact("ByteLevel cannot add its prefix space before its split patterns")
        parts.append(schema.ByteLevel(add_prefix_space=prefix == "always", use_regex=built_in))
    elif _space(pipeline) == METASPACE:
        known: dict[str, schema.PreTokenizer] = {**DIGIT_SPLITS, **METASPACE_SPLITS}
        if any(pattern not in known for pattern in splits):
            raise _inexact("its pattern would see U+2581 in place of spaces")
        if prefix == "first" and "collapse_spaces" in pipeline.normalizers:
            raise _inexact("tokenizers would leave out its prefix space where spaces were dropped")
        parts += [schema.Metaspace(METASPACE, prefix, split=False)] * (prefix != "never")
        parts += [known[pattern] for pattern in splits]
    elif prefix == "never":
        parts += map(_split, splits)
    else:
        raise _inexact("it merges characters and adds a prefix space, without U+2581")
    return schema.PreTokenizers(tuple(parts)) if len(parts) > 1 else next(iter(parts), None)


def _split(pattern: str) -> schema.PreTokenizer:
    try:
        return DIGIT_SPLITS.get(pattern) or schema.Split(schema.Pattern(regex=translate(pattern, "regex", "oniguruma")))
    except Untranslatable as part:
        raise _inexact(f"its pattern has {part}, which tokenizers reads differently") from None


def _decoder(pipeline: Pipeline) -> schema.Decoder:
    parts: list[schema.Decoder] = [schema.ByteLevel()]
    if pipeline.symbols == "characters":
        parts = [schema.ByteFallback(), schema.Fuse()]
    if _space(pipeline) == METASPACE:
        parts.insert(0, schema.Replace(schema.Pattern(string=METASPACE), " "))
    if pipeline.decode_strips_space:
        parts.append(schema.Strip(" ", 1, 0))
    return schema.Decoders(tuple(parts)) if len(parts) > 1 else parts[0]
