"""What tokenizer.json cannot say as such, said in another way."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from mergebook.formats.huggingface import schema
from mergebook.formats.huggingface.expressions import longest_of
from mergebook.formats.huggingface.spelling import escaped
from mergebook.formats.parsing import inexact_json, quoted
from mergebook.kernels.arrays import ends_of
from mergebook.tokenizer.core import TokenizerCore
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import AddedToken
from mergebook.tokenizer.steps import METASPACE, Replace
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import BPE


def with_one_spelling(table: Table) -> Table:
    """An id has one added token there. So a normalizer turns its other spellings into the first."""
    pipeline = table.pipeline
    firsts = {token.id: token for token in reversed(pipeline.added_tokens)}
    others = [token for token in pipeline.added_tokens if token is not firsts[token.id]]
    if not others:
        return table
    if pipeline.normalizers:
        raise inexact_json(f"it normalizes, and has two spellings for the id {others[0].id}")
    for token in others:
        firsts[token.id] = replace(firsts[token.id], normalized=True)
    steps = tuple(Replace(escaped(token.text), firsts[token.id].text) for token in others)
    return table.with_pipeline(replace(pipeline, added_tokens=tuple(firsts.values()), normalizers=steps))


def with_symbols_as_pieces(table: Table, names: Mapping[int, str]) -> tuple[Table, list[schema.Split]]:
    """SentencePiece's user-defined symbols are found after its dummy prefix is added, and do not get one themselves.

    No added token behaves so. Instead a Split cuts each symbol out, and `ignore_merges` takes it whole.
    """
    pipeline = table.pipeline
    symbols = [token for token in pipeline.added_tokens if token.normalized]
    spaces_matter = {"dummy_prefix", "collapse_spaces", "trim_end"}.intersection(pipeline.normalizers)
    are_plain = all(token == AddedToken(token.text, token.id, special=False, normalized=True) for token in symbols)
    is_uncut = not (pipeline.splits or pipeline.word_steps) and pipeline.prefix_space == "never"
    if not (symbols and spaces_matter and are_plain and is_uncut and isinstance(table.kind, BPE)):
        return table, []
    others = tuple(token for token in pipeline.added_tokens if not token.normalized)
    table = table.with_pipeline(replace(pipeline, added_tokens=others))
    patterns = [longest_of(token.text for token in symbols), _false_wholes(table, names, {t.id for t in symbols})]
    splits = [schema.Split(schema.Pattern(regex=each)) for each in patterns if each]
    return table.with_pipeline(replace(table.pipeline, whole_pieces=True)), splits


def _false_wholes(table: Table, names: Mapping[int, str], symbol_ids: set[int]) -> str:
    """A pattern that keeps `ignore_merges` from taking any other name whole that merging would not give.

    The text "<0x41>" is such a one. It is cut where merging would end its first token, which changes no id.
    """
    space = " " if table.pipeline.stores_spaces else METASPACE
    spellings = [name.replace(METASPACE, space).encode() for name in names.values()]
    open_ended = table.with_pipeline(replace(table.pipeline, unknown_id=0))  # So that no name is refused.
    core = TokenizerCore(Definition(open_ended), small_cache=True)
    rows = core.encode_pieces(b"".join(spellings), ends_of(spellings)).rows()
    cuts = {}
    for (id_, name), row in zip(names.items(), rows, strict=True):
        if len(name) > 1 and id_ not in symbol_ids and row.tolist() != [id_]:
            cuts[name] = len(names[row[0]]) if name[:-1].startswith(names[row[0]]) else 1
    rests = defaultdict[str, list[str]](list)
    for name, cut in cuts.items():
        rests[name[:cut]].append(name[cut:])
        if name[:cut] in cuts or name[cut:] in cuts:
            raise inexact_json(f"beside its user-defined symbols, tokenizers would take {quoted(name)} whole")
    choices = "|".join(rf"{escaped(start)}(?={longest_of(rests[start])}\z)" for start in rests)
    return choices and rf"\A(?:{choices})"


def distinct_names(table: Table, names: dict[int, str]) -> dict[int, str]:
    """Some byte-level files have a token that no merge makes, spelled as plain text, beside one of the same bytes."""
    uses = Counter(names.values())
    if len(uses) == len(names) or table.pipeline.symbols != "bytes" or table.pipeline.whole_pieces:
        return names
    reached = table.merged_ids() | {token.id for token in table.pipeline.added_tokens}
    twins = [id_ for id_, name in names.items() if uses[name] > 1 and id_ not in reached]
    plain = {id_: table.token(id_).decode(errors="ignore") for id_ in twins}
    return names | {id_: text for id_, text in plain.items() if text.encode() == table.token(id_)}
