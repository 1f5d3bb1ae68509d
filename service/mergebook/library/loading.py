"""`mergebook.load`: a tokenizer from a server, a file or a folder."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from mergebook import tokenizer_files
from mergebook.errors import Invalid, NotFound, Unavailable
from mergebook.library.tokenizer import Tokenizer
from mergebook.validation import checked


def load(
    source: str | os.PathLike[str], *, url: str | None = None, key: str | None = None, **options: Any
) -> Tokenizer:
    """A model from the server, such as "search/docs@prod", or any file or folder that an import accepts.

    `url` and `key` default to MERGEBOOK_URL and MERGEBOOK_KEY. `options` are an import's: `format`, and for a rank
    file `pattern`, `regex` and `special_tokens`.
    """
    if not isinstance(source, str) or _is_path(source):
        tokenizer = _from_disk(Path(source).expanduser(), options)
    elif options:
        raise Invalid(f"`{next(iter(options))}` is for a file, and there is none named {source}.")
    else:
        tokenizer = _from_server(source, url, key)
    tokenizer.count("")  # Builds its tables now, so that no request waits for them and forked workers share them.
    return tokenizer


def _from_disk(path: Path, options: dict[str, object]) -> Tokenizer:
    from mergebook.formats import read_files  # A model from a server needs no file's reader.
    from mergebook.formats.options import FileOptions

    class LoadOptions(FileOptions, kw_only=True):
        special_tokens: dict[str, int] | None = None

    if not path.exists():
        raise NotFound(f"{path}: no such file or folder.")
    paths = tokenizer_files.in_folder(path) if path.is_dir() else {path.name: path}
    files = {name: file.read_bytes() for name, file in paths.items()}
    imported = read_files(files, **asdict(checked(LoadOptions, **options)))
    return Tokenizer(imported, merge_counts=imported.merge_counts)


def _from_server(model: str, url: str | None, key: str | None) -> Tokenizer:
    from mergebook.library.downloads import fetch  # A file needs no HTTP client.

    try:
        return Tokenizer(*fetch(model, url, key))
    except (NotFound, Unavailable) as problem:
        if "@" in model:
            raise
        raise type(problem)(f"{problem.detail} Nor is {model} a tokenizer's file or folder.", problem.code) from None


def _is_path(source: str) -> bool:
    """A folder that only shares a model's name, such as docs/, does not hide the model."""
    if source.startswith((".", "/", "~")) or source.endswith("/") or source.count("/") > 1:
        return True
    path = Path(source)
    with suppress(Invalid, OSError):
        return path.is_file() or (path.is_dir() and bool(tokenizer_files.in_folder(path)))
    return False
