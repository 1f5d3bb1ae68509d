"""Which of a repository's files are its tokenizer. Clients use this too, so it imports nothing heavy."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path

from mergebook.errors import Invalid

TEMPLATE_FOLDER = "additional_chat_templates"

# The files that can hold the vocabulary, the best first. Only one row is read.
_VOCABULARIES = (
    ("tokenizer.json",),
    ("*.mergebook.json",),
    ("tekken*.json",),
    ("tokenizer.model",),
    ("*.model",),
    ("*.model.v*",),
    ("*.tiktoken",),
    ("vocab.json", "merges.txt"),
    ("vocab.txt",),
)
_COMPANIONS = (
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "sentence_bert_config.json",
    "chat_template.json",
    "chat_template.jinja",
    f"{TEMPLATE_FOLDER}/*.jinja",
)
PATTERNS = [pattern for patterns in (*_VOCABULARIES, _COMPANIONS) for pattern in patterns]


def in_folder(folder: Path) -> dict[str, Path]:
    """The tokenizer's files, by the names under which an import takes them."""
    paths = [*folder.glob("*"), *folder.glob(f"{TEMPLATE_FOLDER}/*")]
    found = {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}
    return {name: found[name] for name in pick(found)}


def pick(names: Collection[str]) -> list[str]:
    """The tokenizer's files among a repository's paths: no weights, no code, and one vocabulary."""
    return vocabulary_names(names) + companion_names(names)


def name_of(path: str) -> str:
    """The name under which an import takes a file, wherever the sender kept it."""
    *folders, name = path.replace("\\", "/").split("/")
    is_named_template = name.endswith(".jinja") and (name != "chat_template.jinja" or folders[-1:] == [TEMPLATE_FOLDER])
    return f"{TEMPLATE_FOLDER}/{name}" if is_named_template else name


def companion_names(names: Collection[str]) -> list[str]:
    return [name for pattern in _COMPANIONS for name in _matching(names, pattern)]


def vocabulary_names(names: Collection[str]) -> list[str]:
    for patterns in _VOCABULARIES:
        matches = [_matching(names, pattern) for pattern in patterns]
        if len(matches[0]) > 1:
            raise Invalid(f"There are several vocabularies: {', '.join(matches[0][:8])}. Import one.", "invalid_file")
        if all(matches):
            return [name for [name] in matches]
    raise Invalid(
        "There is no vocabulary among the files. One of these is needed: tokenizer.json, tekken.json, a "
        "SentencePiece .model, a rank file, vocab.json with merges.txt, or vocab.txt.",
        "invalid_file",
    )


def _matching(names: Collection[str], pattern: str) -> list[str]:
    """Hidden files are left out, such as the `._tokenizer.model` that macOS adds."""
    at_depth = (name for name in names if name.count("/") == pattern.count("/"))
    return sorted(name for name in at_depth if fnmatchcase(name, pattern) and "/." not in f"/{name}")
