"""A tokenizer's file or folder on this machine, read as an import reads it."""

from pathlib import Path

from msgspec.structs import asdict

from mergebook import formats, tokenizer_files
from mergebook.errors import NotFound
from mergebook.formats.options import FileOptions
from mergebook.validation import checked


class LoadOptions(FileOptions, kw_only=True):
    special_tokens: dict[str, int] | None = None


def read(path: Path, options: dict[str, object]) -> formats.Imported:
    if not path.exists():
        raise NotFound(f"{path}: no such file or folder.")
    paths = tokenizer_files.in_folder(path) if path.is_dir() else {path.name: path}
    files = {name: file.read_bytes() for name, file in paths.items()}
    return formats.read_files(files, **asdict(checked(LoadOptions, **options)))
