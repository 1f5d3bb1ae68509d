"""How large a pattern grows when `regex` compiles it, known before that takes the memory.

`regex` writes a repeat's body out once for each time that it must match, and once more, so nested repeats multiply,
even `+`. Its own parser is asked, because comments, verbose mode and nested sets would mislead any other.
"""

from importlib import import_module
from typing import Any

import regex

_core: Any = import_module("regex._regex_core")
_FOLDED_SET = 200  # With full case folding, a set becomes a branch for each letter like ß.


def unrolled_size(pattern: str) -> int:
    """In nodes of about 250 bytes. Raises what `regex.compile` raises for bad syntax."""
    flags = 0
    while True:
        source = _core.Source(pattern)
        info = _core.Info(flags, source.char_type, {})
        info.guess_encoding, source.ignore_space = regex.UNICODE, bool(info.flags & regex.VERBOSE)
        if hasattr(source, "use_unicode_space"):
            source.use_unicode_space(bool(info.flags & regex.VERSION1))
        try:
            return _size(_core._parse_pattern(source, info))
        except _core._UnscopedFlagSet:  # A flag such as (?V1) also holds for what came before it.
            flags = info.global_flags


def _size(node: Any) -> int:
    size = 0
    for value in vars(node).values():
        for child in value if isinstance(value, list | tuple) else [value]:
            if isinstance(child, _core.RegexBase):
                size += _size(child)
    if isinstance(node, _core.SetBase | _core.Range) and node.case_flags & regex.FULLCASE:
        size += _FOLDED_SET
    copies: int = getattr(node, "min_count", 0) + 1
    return 1 + size * copies
