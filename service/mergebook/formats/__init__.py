"""Vocabulary files: bytes to definitions and back, with the same ids or not at all."""

from mergebook.formats.exporting import Exported, ExportFormat, write
from mergebook.formats.huggingface.repository import hub_files, tokenizer_config
from mergebook.formats.huggingface.writer import token_names
from mergebook.formats.importing import Imported, ImportFormat, read, read_files

__all__ = [
    "ExportFormat",
    "Exported",
    "ImportFormat",
    "Imported",
    "hub_files",
    "read",
    "read_files",
    "token_names",
    "tokenizer_config",
    "write",
]
