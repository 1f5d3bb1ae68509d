"""tokenizer.json -> table."""

from mergebook.formats.huggingface import schema
from mergebook.formats.huggingface.steps import read_pipeline
from mergebook.formats.parsing import damaged, parse_json, quoted, unsupported
from mergebook.formats.sentencepiece_proto import BYTE_PIECES
from mergebook.kernels.layout import MISSING, RANK
from mergebook.tokenizer.byte_characters import BYTE_CHARACTERS, spelled_bytes
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.steps import METASPACE
from mergebook.tokenizer.table import Table

_Merge = tuple[int, int, int, int]


def parse(text: str) -> schema.File:
    if (kind := parse_json(text, schema.Outline).model.name) != "BPE":
        raise unsupported(f"a {kind[:60]} model at `$.model`, not BPE")
    return parse_json(text, schema.File)


def read(file: schema.File) -> Table:
    model = file.model
    for option in ("dropout", "continuing_subword_prefix", "end_of_word_suffix"):
        if getattr(model, option):
            raise unsupported(f"`$.model.{option}`")
    pipeline = read_pipeline(file)
    _check_ids(file)
    merges = _read_merges(model)
    if pipeline.symbols == "bytes":
        tokens, byte_ids = _byte_tokens(model, pipeline, merges)
    else:
        tokens, byte_ids = _character_tokens(model, pipeline)
    return Table.from_tokens(tokens, merges, pipeline, byte_ids)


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
    vocab = model.vocab
    results: dict[tuple[int, int], int] = {}
    for index, merge in enumerate(model.merges):
        if isinstance(merge, str) and merge.startswith("#version"):
            continue
        try:
            left, right = merge.split(" ") if isinstance(merge, str) else merge
            pair, result = (vocab[left], vocab[right]), vocab[left + right]
        except ValueError:
            raise damaged(f"`$.model.merges[{index}]` must be two tokens with one space between.") from None
        except KeyError as error:
            raise damaged(f"`$.model.merges[{index}]` needs {quoted(error.args[0])}, which `vocab` lacks.") from None
        results.pop(pair, None)  # Of two identical merges, the last counts.
        results[pair] = result
    return [(left, right, result, rank) for rank, ((left, right), result) in enumerate(results.items())]


def _byte_tokens(model: schema.Model, pipeline: Pipeline, merges: list[_Merge]) -> tuple[dict[int, bytes], list[int]]:
    byte_ids = [model.vocab.get(character, MISSING) for character in BYTE_CHARACTERS]
    if model.byte_fallback and MISSING in byte_ids:
        raise unsupported("`$.model.byte_fallback` in a byte-level model that lacks some bytes")
    # An added token is spelled as plain text, unless it takes part in merging too.
    literal = {token.id for token in pipeline.added_tokens}.difference(byte_ids, *(m[:RANK] for m in merges))
    tokens = {}
    for name, id_ in model.vocab.items():
        token = name.encode() if id_ in literal else spelled_bytes(name)
        if token is None and pipeline.whole_pieces:
            raise unsupported(f"`$.model.ignore_merges` with the token {quoted(name)}, which spells no bytes")
        tokens[id_] = token or name.encode()
    return tokens, byte_ids


def _character_tokens(model: schema.Model, pipeline: Pipeline) -> tuple[dict[int, bytes], list[int]]:
    names = {id_: name for name, id_ in model.vocab.items()}
    added = {token.id: token for token in pipeline.added_tokens}
    for token in added.values():
        if token.special and len(token.text) == 1 and token.id in names:
            raise unsupported(f"a special token that is also a character of `$.model.vocab`, {quoted(token.text)}")
    if "metaspace" in pipeline.normalizers:
        if METASPACE not in model.vocab:
            raise unsupported("U+2581 for spaces without a token for it at `$.model.vocab`")
        if pipeline.whole_pieces and model.byte_fallback:
            raise unsupported("`$.model.ignore_merges` with `byte_fallback`")
        for id_, name in ({id_: token.text for id_, token in added.items()} | names).items():
            if name == " " or (" " in name and id_ not in added):
                raise unsupported(f"U+2581 for spaces, and a real space in the token {quoted(name)}")
            names[id_] = name if id_ in added and added[id_].special else name.replace(METASPACE, " ")
    tokens = {id_: name.encode() for id_, name in names.items()}
    byte_ids = [model.vocab.get(name, MISSING) if model.byte_fallback else MISSING for name in BYTE_PIECES]
    return tokens | {id_: bytes([byte]) for byte, id_ in enumerate(byte_ids) if id_ != MISSING}, byte_ids
