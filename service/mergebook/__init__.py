"""Mergebook: one registry for a company's tokenizers, over HTTP and in Python.

Each name is imported at its first use, so `import mergebook` costs nothing and a `Client` never loads numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from mergebook.errors import (
    Busy,
    Conflict,
    Forbidden,
    Gone,
    Invalid,
    NotFound,
    Problem,
    TooLarge,
    Unauthorized,
    Unavailable,
)

if TYPE_CHECKING:
    from mergebook.client import Client
    from mergebook.library.comparison import compare
    from mergebook.library.loading import load
    from mergebook.library.tokenizer import Tokenizer
    from mergebook.library.training import train

__all__ = [
    "Busy",
    "Client",
    "Conflict",
    "Forbidden",
    "Gone",
    "Invalid",
    "NotFound",
    "Problem",
    "Tokenizer",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
    "compare",
    "load",
    "train",
]

_HOMES = {
    "Client": "client",
    "Tokenizer": "library.tokenizer",
    "compare": "library.comparison",
    "load": "library.loading",
    "train": "library.training",
}

if not TYPE_CHECKING:  # Or type checkers would accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'mergebook' has no attribute {name!r}")
        return getattr(import_module(f"mergebook.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
