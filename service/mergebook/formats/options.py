"""What a caller may say about a vocabulary file, beyond what the file says."""

from typing import Annotated

from msgspec import Meta

from mergebook.formats import ImportFormat
from mergebook.tokenizer.options import Options
from mergebook.tokenizer.split.patterns import MAX_PATTERN_CHARS, PatternName


class FileOptions(Options, kw_only=True):
    format: Annotated[ImportFormat | None, Meta(description="Told from the file if left out.")] = None
    pattern: Annotated[PatternName | None, Meta(description="For a rank file: a stock split pattern.")] = None
    regex: (
        Annotated[str, Meta(max_length=MAX_PATTERN_CHARS, description="For a rank file: a custom split pattern.")]
        | None
    ) = None
