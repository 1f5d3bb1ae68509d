"""tokenizer.json -> table."""

import numpy as np
from msgspec import Raw
from msgspec.structs import replace

from mergebook.formats.huggingface import schema
from mergebook.formats.huggingface.scores import read_score
from mergebook.formats.huggingface.steps import read_pipeline
from mergebook.formats.parsing import damaged, parse_json, quoted, unsupported
from mergebook.kernels.layout import MISSING, RANK
from mergebook.tokenizer.byte_characters import BYTE_CHARACTERS, BYTE_PIECES, spelled_bytes
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.steps import METASPACE
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import UNKNOWN_PENALTY, Unigram, WordPiece

_Merge = tuple[int, int, int, int]


def parse(text: str) -> schema.File:
    """Its model always has a `type`, and nothing that tokenizers ignores for that type."""
    file = parse_json(text, schema.File)
    model, is_scored = file.model, isinstance(file.model.entries, list)
    if not model.type:  # Older files name none, so it is told from what only one type has.
        model.type = "Unigram" if is_scored else "BPE" if model.max_input_chars_per_word is None else "WordPiece"
    if model.type not in ("BPE", "WordPiece", "Unigram"):
        raise unsupported(f"a {model.type[:60]} model at `$.model`, not BPE, WordPiece or Unigram")
    if is_scored != (model.type == "Unigram"):
        raise damaged(f"In a {model.type} model, `$.model.vocab` must be an {'object' if is_scored else 'array'}.")
    if isinstance(entries := model.entries, list):
        if (model.unk_id or 0) >= len(entries):
            raise damaged("`$.model.vocab` is empty, or lacks the token of `$.model.unk_id`.")
        unknown = None if model.unk_id is None else entries[model.unk_id][0]
        file.model = schema.Model(type="Unigram", entries=entries, unk_token=unknown, byte_fallback=model.byte_fallback)
    elif model.type == "WordPiece":
        file.model = replace(model, end_of_word_suffix=None, byte_fallback=False, ignore_merges=False)
    return file


def read(file: schema.File) -> Table:
    model = file.model
    if model.dropout:
        raise unsupported("`$.model.dropout`")
    pipeline = read_pipeline(file)
    _check_ids(file)
    scored = model.entries if isinstance(model.entries, list) else []
    names = dict(enumerate(name for name, _ in scored)) or {id_: name for name, id_ in model.vocab.items()}
    merges = _read_merges(model) if model.type == "BPE" else []
    if pipeline.symbols == "bytes":
        tokens, byte_ids = _byte_tokens(model, names, pipeline, merges)
    else:
        tokens, byte_ids = _character_tokens(model, names, pipeline)
    pipeline = _with_unknown(model, pipeline, byte_ids)
    if scored:
        return Table.from_tokens(tokens, _unigram(scored, model.vocab), pipeline, byte_ids)
    if model.type == "WordPiece":
        return Table.from_tokens(tokens, _word_piece(model, pipeline), pipeline, byte_ids)
    return Table.from_tokens(tokens, merges, pipeline, byte_ids)


def _unigram(scored: list[tuple[str, Raw]], vocab: dict[str, int]) -> Unigram:
    scores = np.empty(len(scored), "<f8")
    for id_, (_, score) in enumerate(scored):
        try:
            scores[id_] = read_score(bytes(score).decode())
        except ValueError:
            raise damaged(f"`$.model.vocab[{id_}][1]` must be a score.") from None
    unknown_score = float(scores.min()) - UNKNOWN_PENALTY
    scores[[id_ for id_, (name, _) in enumerate(scored) if not name or vocab[name] != id_]] = np.nan
    return Unigram(scores.tobytes(), unknown_score, "tokenizers")


def _word_piece(model: schema.Model, pipeline: Pipeline) -> WordPiece:
    if model.max_input_chars_per_word is None or model.continuing_subword_prefix is None:
        raise damaged("`$.model` needs `max_input_chars_per_word` and `continuing_subword_prefix`.")
    added_words = tuple(token.id for token in pipeline.added_tokens if token.text in model.vocab)
    return WordPiece(min(model.max_input_chars_per_word, 2**31 - 1), added_words)


def _with_unknown(model: schema.Model, pipeline: Pipeline, byte_ids: list[int]) -> Pipeline:
    """A model that can spell every text has no use for its unknown token."""
    if model.type == "BPE" and pipeline.symbols == "bytes":
        prefix, suffix = pipeline.continuing_prefix, pipeline.word_suffix
        names = (p + byte + s for byte in BYTE_CHARACTERS for p in ("", prefix) for s in ("", suffix))
        spells_all = all(name in model.vocab for name in names)
    elif model.type == "BPE":
        # No text needs the token of a byte that UTF-8 never has, or that is a token as a character.
        lacking = {byte for byte, id_ in enumerate(byte_ids) if id_ == MISSING} - {0xC0, 0xC1, *range(0xF5, 0x100)}
        spells_all = model.byte_fallback and all(byte < 0x80 and chr(byte) in model.vocab for byte in lacking)
    else:
        spells_all = model.type != "WordPiece" and MISSING not in byte_ids
    unknown_id = None if model.unk_token is None else model.vocab.get(model.unk_token)
    if spells_all or unknown_id is None:
        return pipeline
    return replace(pipeline, unknown_id=unknown_id, fuses_unknowns=model.type == "BPE" and model.fuse_unk)


def _check_ids(file: schema.File) -> None:
    vocab = file.model.vocab
    names: dict[int, str] = {}
    for name, id_ in vocab.items():
        if names.setdefault(id_, name) != name:
            raise damaged(f"At `$.model.vocab`, {quoted(names[id_])} and {quoted(name)} both have the id {id_}.")
    for index, token in enumerate(file.added_tokens or ()):
        if names.get(token.id, token.content) != token.content or vocab.get(token.content, token.id) != token.id:
            raise damaged(
                f"`$.added_tokens[{index}]` and `$.model.vocab` disagree on the id of {quoted(token.content)}."
            )


def _read_merges(model: schema.Model) -> list[_Merge]:
    if model.merges is None:
        raise damaged("`$.model` lacks `merges`.")
    vocab, prefix = model.vocab, model.continuing_subword_prefix or ""
    results: dict[tuple[int, int], int] = {}
    for index, merge in enumerate(model.merges):
        if isinstance(merge, str) and merge.startswith("#version"):
            continue
        try:
            left, right = merge.split(" ") if isinstance(merge, str) else merge
            pair, result = (vocab[left], vocab[right]), vocab[left + right.removeprefix(prefix)]
        except ValueError:
            raise damaged(f"`$.model.merges[{index}]` must be two tokens with one space between.") from None
        except KeyError as error:
            raise damaged(f"`$.model.merges[{index}]` needs {quoted(error.args[0])}, which `vocab` lacks.") from None
        results.pop(pair, None)  # Of two identical merges, the last counts.
        results[pair] = result
    return [(left, right, result, rank) for rank, ((left, right), result) in enumerate(results.items())]


def _byte_tokens(
    model: schema.Model, names: dict[int, str], pipeline: Pipeline, merges: list[_Merge]
) -> tuple[dict[int, bytes], list[int]]:
    byte_ids = [model.vocab.get(character, MISSING) for character in BYTE_CHARACTERS]
    if model.byte_fallback and MISSING in byte_ids:
        raise unsupported("`$.model.byte_fallback` in a byte-level model that lacks some bytes")
    marks = pipeline.continuing_prefix + pipeline.word_suffix
    if spelled_bytes(marks) != marks.encode():
        raise unsupported("a word prefix or suffix beyond printable ASCII in a byte-level model")
    # An added token is spelled as plain text, unless it takes part in merging too.
    literal = {token.id for token in pipeline.added_tokens}.difference(byte_ids, *(m[:RANK] for m in merges))
    tokens = {}
    for id_, name in names.items():
        token = name.encode() if id_ in literal else spelled_bytes(name)
        if token is None and (pipeline.whole_pieces or model.type != "BPE"):
            raise unsupported(f"a byte-level model that could give the token {quoted(name)}, which spells no bytes")
        tokens[id_] = token or name.encode()
    return tokens, byte_ids if model.type == "BPE" else [MISSING] * 256


def _character_tokens(
    model: schema.Model, names: dict[int, str], pipeline: Pipeline
) -> tuple[dict[int, bytes], list[int]]:
    added = {token.id: token for token in pipeline.added_tokens}
    for token in added.values():
        if token.special and len(token.text) == 1 and token.id in names and model.type == "BPE":
            raise unsupported(f"a special token that is also a character of `$.model.vocab`, {quoted(token.text)}")
    if model.byte_fallback and (pipeline.marks_words or (pipeline.whole_pieces and pipeline.stores_spaces)):
        raise unsupported("`$.model.byte_fallback` with `ignore_merges`, a word prefix or a word suffix")
    if pipeline.stores_spaces:
        special = {id_ for id_, token in added.items() if token.special}
        names = {id_: token.text for id_, token in added.items()} | names
        names = {id_: name if id_ in special else name.replace(METASPACE, " ") for id_, name in names.items()}
    tokens = {id_: name.encode() for id_, name in names.items()}
    byte_ids = [model.vocab.get(name, MISSING) if model.byte_fallback else MISSING for name in BYTE_PIECES]
    return tokens | {id_: bytes([byte]) for byte, id_ in enumerate(byte_ids) if id_ != MISSING}, byte_ids
