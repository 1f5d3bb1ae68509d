"""The usual ways to cut text into words at whitespace, and a cheaper way to run them.

Dropping the whitespace takes a pass over the text and a copy of it. WordPiece and Unigram can instead be given each
word with one character of whitespace before it, and skip that in the few pieces that the cache does not know. The rest
of the whitespace makes pieces that give no ids, so a word is not new to the cache for being indented otherwise.
"""

from msgspec.structs import replace

from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.prepare import pinned
from mergebook.tokenizer.steps import METASPACE, SPACE_WORDS, Prefix, Split
from mergebook.tokenizer.table import Table
from mergebook.tokenizer.table_kinds import Unigram, WordPiece

# The inside of a character class. Beyond ASCII, no character needs an escape.
PUNCTUATION = "".join(
    rf"\u{first:04X}-\u{last:04X}" if first < 0x80 else f"{chr(first)}-{chr(last)}"
    for first, last in pinned.rows("punctuation")
)
# Each of these leaves out all whitespace, and nothing else.
NON_WHITESPACE = Split(r"\S+", "removed", invert=True)
WORDS_AND_SYMBOLS = Split(r"\w+|[^\w\s]+", "removed", invert=True)
WORDS_AND_PUNCTUATION = Split(rf"[^\s{PUNCTUATION}]+|\S", "removed", invert=True)


def with_whitespace_kept(table: Table) -> Pipeline | None:
    """A pipeline that gives the table's ids with a model that skips whitespace, if there is one."""
    pipeline, steps = table.pipeline, table.pipeline.word_steps
    if pipeline.symbols != "characters":
        return None
    for split in (NON_WHITESPACE, WORDS_AND_SYMBOLS, WORDS_AND_PUNCTUATION):
        if isinstance(table.kind, WordPiece) and steps == (split,):
            return replace(pipeline, word_steps=(), splits=(rf"\s?(?:{split.pattern})",))
    # Each word gets a space before it, or starts with U+2581. The model reads either, or any whitespace, as one space.
    if isinstance(table.kind, Unigram) and steps == (NON_WHITESPACE, "metaspace", Prefix(" "), SPACE_WORDS):
        return replace(pipeline, word_steps=(), prefix_space="always", splits=(rf"\s?\S[^\s{METASPACE}]*",))
    return None
