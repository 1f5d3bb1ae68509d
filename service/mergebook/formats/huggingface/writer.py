"""Table -> tokenizer.json 1.0, which tokenizers 0.23 and 1.0 both read."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby

import msgspec
import numpy as np
from msgspec.structs import asdict

from mergebook.formats.huggingface import processor, schema, stand_ins
from mergebook.formats.huggingface.decoders import write_decoder
from mergebook.formats.huggingface.lattice import scores_and_splits
from mergebook.formats.huggingface.scores import write_score
from mergebook.formats.huggingface.written_steps import write_normalizer, write_pre_tokenizer
from mergebook.formats.parsing import inexact_json, quoted
from mergebook.kernels.layout import MISSING, RANK
from mergebook.tokenizer.byte_characters import BYTE_PIECES, spell_bytes
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.steps import METASPACE
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import Unigram, WordPiece

# transformers expects each of these to be present, even if null.
_PARTS = ("version", "truncation", "padding", "normalizer", "pre_tokenizer", "post_processor", "decoder")


def write(definition: Definition) -> bytes:
    table = stand_ins.with_one_spelling(definition.table)
    names = stand_ins.distinct_names(table, token_names(table, np.flatnonzero(table.token_lengths).tolist()))
    table, splits = stand_ins.with_symbols_as_pieces(table, names)
    if definition.empty_id is not None:
        names = dict(sorted((names | {definition.empty_id: ""}).items()))
    pipeline, kind, unk_role_id = table.pipeline, table.kind, definition.role_ids.get("unk")
    if isinstance(kind, Unigram):
        scores, splits = scores_and_splits(table, kind, names)
        model = _unigram(table, names, unk_role_id, scores)
    else:
        model = _model(table, names, unk_role_id)
    file = schema.File(
        version="1.0",
        added_tokens=[schema.Added.of(token) for token in sorted(pipeline.added_tokens, key=lambda token: token.id)],
        normalizer=write_normalizer(pipeline),
        pre_tokenizer=write_pre_tokenizer(pipeline, splits),
        post_processor=processor.write(definition, names),
        decoder=write_decoder(table),
        model=model,
    )
    parts = {name: part for name, part in asdict(file).items() if part is not None}
    return msgspec.json.encode(dict.fromkeys(_PARTS) | parts) + b"\n"


def token_names(table: Table, ids: Iterable[int]) -> dict[int, str]:
    """How tokenizer.json spells these tokens."""
    pipeline = table.pipeline
    added = {token.id: token.text for token in reversed(pipeline.added_tokens)}
    if pipeline.symbols == "bytes":
        return {id_: added.get(id_) or spell_bytes(table.token(id_)) for id_ in ids}
    fixed = dict(zip(table.byte_ids.tolist(), BYTE_PIECES, strict=True)) | added
    space = METASPACE if pipeline.stores_spaces else " "
    return {id_: fixed.get(id_) or table.token(id_).decode(errors="replace").replace(" ", space) for id_ in ids}


def _model(table: Table, names: dict[int, str], unk_role_id: int | None) -> schema.Model:
    pipeline, byte_fallback = table.pipeline, _falls_back(table)
    unknown = None if pipeline.unknown_id is None else names[pipeline.unknown_id]
    vocab = _vocab(table, names)
    if isinstance(kind := table.kind, WordPiece):
        only_added = {token.id for token in pipeline.added_tokens}.difference(kind.added_words)
        _require_last(table, only_added)
        return schema.Model(
            type="WordPiece",
            unk_token=unknown or "",
            continuing_subword_prefix=pipeline.continuing_prefix,
            max_input_chars_per_word=kind.max_word_chars,
            entries={name: id_ for name, id_ in vocab.items() if id_ not in only_added},
        )
    if unknown is None and unk_role_id is not None and byte_fallback and names[unk_role_id] in vocab:
        unknown = names[unk_role_id]  # No text gives it, but the original names it too.
    return schema.Model(
        type="BPE",
        unk_token=unknown,
        continuing_subword_prefix=pipeline.continuing_prefix or None,
        end_of_word_suffix=pipeline.word_suffix or None,
        fuse_unk=pipeline.fuses_unknowns,
        byte_fallback=byte_fallback,
        ignore_merges=pipeline.whole_pieces,
        entries=vocab,
        merges=_merges(table, names),
    )


def _unigram(table: Table, names: dict[int, str], unk_role_id: int | None, scores: list[float]) -> schema.Model:
    _require_last(table, {*range(len(scores), table.vocab_size)})
    pieces = []
    for id_, score in enumerate(scores):
        if (text := write_score(score)) is None:
            raise inexact_json(f"tokenizers would read another score for its token {id_}")
        pieces.append((names.get(id_, ""), msgspec.Raw(text.encode())))
    unknown_id, byte_fallback = table.pipeline.unknown_id, _falls_back(table)
    if unknown_id is None and byte_fallback:  # Even for text that then falls back to bytes, tokenizers needs one.
        unknown_id = unk_role_id or 0
    return schema.Model(type="Unigram", unk_id=unknown_id, entries=pieces, byte_fallback=byte_fallback)


def _falls_back(table: Table) -> bool:
    return table.pipeline.symbols == "characters" and bool((table.byte_ids != MISSING).any())


def _require_last(table: Table, only_added: set[int]) -> None:
    """tokenizers numbers the added tokens that are not in the vocabulary from its end on."""
    last = range(table.vocab_size - len(only_added), table.vocab_size)
    if only_added and not (only_added == {*last} and table.token_lengths.all()):
        raise inexact_json("tokenizers would give its added tokens other ids")


def _vocab(table: Table, names: dict[int, str]) -> dict[str, int]:
    """Added tokens are in it too, or those after a gap in the ids would be renumbered."""
    vocab = {name: id_ for id_, name in names.items()}
    if len(vocab) < len(names):
        raise inexact_json(f"two of its ids are spelled {quoted(Counter(names.values()).most_common(1)[0][0])}")
    if table.pipeline.whole_pieces:
        # But there a special token could be taken as a whole piece, so leave out those that keep their ids anyway.
        special = table.special_tokens
        highest_merged = max(
            table.merges[:, :RANK].max(initial=0), table.byte_ids.max(initial=0, where=table.byte_ids != MISSING)
        )
        while highest_merged < len(vocab) - 1 == special.get(next(reversed(vocab))):
            vocab.popitem()
    return vocab


def _merges(table: Table, names: dict[int, str]) -> list[str | tuple[str, str]]:
    merges: list[str | tuple[str, str]] = []
    for _, rows in groupby(table.merges.tolist(), key=lambda row: row[RANK]):
        tied = []
        for left, right, result, _ in rows:
            if names[left] + names[right].removeprefix(table.pipeline.continuing_prefix) != names[result]:
                raise inexact_json(f"the parts of its token {result} cannot be spelled there")
            tied.append((names[left], names[right]))
        if len(tied) > 1:
            # There are no ties there. The usual one is among runs of spaces, where longest first equals leftmost first.
            unit = tied[0][0][0]
            if (unit, unit) not in tied or any((left + right).strip(unit) for left, right in tied):
                raise inexact_json("several of its merges share a rank")
            tied.sort(key=lambda pair: -len(pair[0] + pair[1]))
        merges += tied
    return merges
