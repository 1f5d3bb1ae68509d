"""tiktoken's rank files: a token in base64 and its rank, which is also its id, on each line."""

import binascii
import hashlib
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from mergebook.errors import Invalid
from mergebook.formats.dialects import Untranslatable, translate
from mergebook.formats.parsing import damaged, id_on_line, inexact, numbered_lines, quoted, unsupported
from mergebook.formats.ranks import merges_by_id, ordinary_tokens, require_plain_pipeline
from mergebook.kernels.layout import RANK
from mergebook.tokenizer.configuration import Configuration
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.split.patterns import STOCK_PATTERNS, PatternName
from mergebook.tokenizer.table import Table

_END, _PROMPT_END = "<|endoftext|>", "<|endofprompt|>"
_FILL_IN = {"<|fim_prefix|>": 100258, "<|fim_middle|>": 100259, "<|fim_suffix|>": 100260}
_CL100K_SPECIAL = {_END: 100257, **_FILL_IN, _PROMPT_END: 100276}
_O200K_SPECIAL = {_END: 199999, _PROMPT_END: 200018}
_KIMI_PATTERN = r"[\p{Han}]+|" + (
    STOCK_PATTERNS["o200k"][0].replace(r"\p{M}]", r"\p{M}&&[^\p{Han}]]").replace(r"[\r\n/]", r"[\r\n]")
)

# The pattern and special tokens of r50k_base, p50k_base, cl100k_base, o200k_base and Kimi K2, by SHA-256.
_PUBLISHED: dict[str, tuple[PatternName | None, str | None, dict[str, int]]] = {
    "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930": ("gpt2", None, {_END: 50256}),
    "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069": ("gpt2", None, {_END: 50256}),
    "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7": ("cl100k", None, _CL100K_SPECIAL),
    "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d": ("o200k", None, _O200K_SPECIAL),
    "b6c497a7469b33ced9c38afb1ad6e47f03f5e5dc05f15930799210ec050c5103": (None, _KIMI_PATTERN, {}),
}


def read(text: str, pattern: PatternName | None, regex: str | None, special: Mapping[str, int] | None) -> Definition:
    tokens = _read_tokens(text)
    # The hash is of the file written afresh, so that it is known however it was saved.
    known = _PUBLISHED.get(hashlib.sha256(_lines(tokens)).hexdigest(), (None, None, {}))
    if not (pattern or regex):
        pattern, regex = known[:2]
    special = special or known[2]
    for spelling, id_ in special.items():
        if id_ in tokens:
            raise Invalid(f"`special_tokens` gives {quoted(spelling)} the id {id_}, which the file already uses.")
    empty_id = next((id_ for id_, token in tokens.items() if not token), None)
    return Definition(table_of(tokens, splits_of(pattern, regex), special), Configuration(empty_id=empty_id))


def table_of(tokens: Mapping[int, bytes], splits: tuple[str, ...], special: Mapping[str, int]) -> Table:
    """The model that tiktoken makes of these. Of two spellings for one id, decoding gives the first."""
    added = tuple(AddedToken(spelling, special[spelling]) for spelling in sorted(special, key=special.__getitem__))
    table = Table.from_tokens(tokens, [], Pipeline(added_tokens=added, splits=splits, whole_pieces=True))
    return table.with_merges(merges_by_id(table))


def pattern_of(table: Table) -> str | None:
    """What tiktoken needs as `pat_str` to split as the model does, if any pattern would do."""
    pipeline = table.pipeline
    if pipeline.symbols != "bytes" or pipeline.word_steps or len(pipeline.splits) > 1:
        return None
    try:
        return _translated(pipeline.splits)
    except Untranslatable:
        return None


@lru_cache(maxsize=16)  # Every version that is stored needs it, and most have a stock pattern.
def _translated(splits: tuple[str, ...]) -> str:
    return translate(splits[0], "regex", "fancy_regex") if splits else r"[\s\S]+"


def write(table: Table) -> bytes:
    require_plain_pipeline(table, "tiktoken")
    try:
        _translated(table.pipeline.splits)
    except Untranslatable as part:
        raise inexact("tiktoken", f"its pattern has {part}, which tiktoken reads differently") from None
    tokens = ordinary_tokens(table)
    if len(set(tokens.values())) < len(tokens):
        raise inexact("tiktoken", "two of its ids have the same bytes")
    if not np.array_equal(merges_by_id(table)[:, :RANK], table.merges[:, :RANK]):
        raise inexact("tiktoken", "its merges are not those that follow from the order of its ids")
    if not table.pipeline.whole_pieces and sum(len(token) > 1 for token in tokens.values()) > len(table.merges):
        raise inexact("tiktoken", "it has tokens that no merge makes, and tiktoken would use them")
    return _lines(tokens)


def _lines(tokens: Mapping[int, bytes]) -> bytes:
    return b"".join([b"%s %d\n" % (binascii.b2a_base64(tokens[id_], newline=False), id_) for id_ in sorted(tokens)])


def _read_tokens(text: str) -> dict[int, bytes]:
    tokens: dict[int, bytes] = {}
    seen: set[bytes] = set()
    for number, line in numbered_lines(text):
        if not line:
            continue
        try:
            encoded, rank = line.split()
            # Whisper's rank file spells an empty token so.
            token = b"" if encoded == "=" else binascii.a2b_base64(encoded, strict_mode=True)
        except ValueError:
            raise damaged(
                f"In a rank file, line {number} must be a token in base64 and its rank: {quoted(line)}."
            ) from None
        id_ = number - 1 if rank == str(number - 1) else id_on_line(rank, number)  # The usual rank needs no check.
        if id_ in tokens or token in seen:
            raise damaged(
                f"On line {number}, the {'rank' if id_ in tokens else 'token'} of an earlier line comes again."
            )
        tokens[id_] = token
        seen.add(token)
    if not tokens:
        raise damaged("The file is empty.")
    return tokens


def splits_of(pattern: PatternName | None, regex: str | None) -> tuple[str, ...]:
    if pattern and regex:
        raise Invalid("Give `pattern` or `regex`, not both.")
    if pattern:
        return STOCK_PATTERNS[pattern]
    if not regex:
        raise Invalid(
            "A rank file holds no split pattern, and this is not one that Mergebook knows. "
            f"Give `regex`, or `pattern`: {', '.join(STOCK_PATTERNS)}."
        )
    try:
        return (translate(regex, "fancy_regex", "regex"),)
    except Untranslatable as part:
        raise unsupported(f"a `regex` with {part}") from None
