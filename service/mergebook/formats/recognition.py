"""Tells a vocabulary's format from its content, and says what a file is that holds no vocabulary."""

import re
from contextlib import suppress

import msgspec
from msgspec import Raw

from mergebook.formats import sentencepiece

_SEND_VOCABULARY = "Send it along with tokenizer.json, or the vocabulary file that the model has in its place."
_SEND_INSTEAD = "Send the model's tokenizer.json, or import its whole folder."

_VOCAB_JSON = "a vocab.json, or is shaped like one, and has no merges. Send it with merges.txt, or send tokenizer.json."
_MERGES_TXT = "a merges.txt, which has no ids. Send it together with vocab.json, or send tokenizer.json."
_VOCAB_TXT = (
    "a WordPiece vocab.txt, which does not say whether text is lowercased. Send it, under that name, together with "
    "tokenizer_config.json, or send tokenizer.json."
)
_BY_START = {
    rb"GGUF": "a GGUF model, which Mergebook does not read, since it only names its way of splitting text. Send the "
    "tokenizer.json and tokenizer_config.json of the model that it was made from.",
    rb"version https://git-lfs": "a Git LFS pointer, not the vocabulary. Run `git lfs pull`.",
    rb"#version": _MERGES_TXT,
    rb"(?i)<!doctype html|<html": "a web page. Download the raw file, not the page that shows it.",
    rb"\{[%#{]": f"a chat template. {_SEND_VOCABULARY}",
    rb'(?s).{4}\0{4}\{"': f"a safetensors file of weights. {_SEND_INSTEAD}",
    rb"PK\x03\x04": f"a zip archive, or PyTorch weights. {_SEND_INSTEAD}",
}
_BY_KEY = {
    ("tokenizer_class", "model_max_length", "added_tokens_decoder", "do_lower_case", "chat_template"): (
        f"a tokenizer_config.json, which has no vocabulary. {_SEND_VOCABULARY}"
    ),
    ("bos_token", "eos_token", "unk_token", "pad_token"): (
        f"a special_tokens_map.json, which has no vocabulary. {_SEND_VOCABULARY}"
    ),
}
_MODEL_KEYS = ("architectures", "model_type", "transformers_version")
_LEAD = re.compile(rb"(?:\xef\xbb\xbf)?\s*")


def format_of(data: bytes) -> str:
    """What nothing else fits is taken for a rank file."""
    if sentencepiece.recognizes(data):
        return "sentencepiece"
    start = _start(data)
    if start.startswith(b"minbpe "):
        return "minbpe"
    if not start.startswith(b"{"):
        return "tiktoken"
    entries = _json_entries(data)
    if entries.get("format") == Raw(b'"mergebook"'):
        return "mergebook"
    # A file that is cut short has no entries, so its start must tell.
    is_tekken = "config" in entries and "vocab" in entries if entries else b'"config"' in start
    return "tekken" if is_tekken else "huggingface"


def other_file(name: str, data: bytes) -> str | None:
    """For a file that could not be read: what it is and what to send, if it is one that people mistake."""
    start = _start(data)
    for pattern, what in _BY_START.items():
        if re.match(pattern, start):
            return what
    entries = _json_entries(data)
    if len(entries) > 1 and all(bytes(value).isdigit() for value in entries.values()):
        return _VOCAB_JSON
    if any(key in entries for key in _MODEL_KEYS):
        return f"a model's config.json, which has no vocabulary. {_SEND_INSTEAD}"
    for keys, what in _BY_KEY.items():
        if "model" not in entries and any(key in entries for key in keys):
            return what
    if name == "merges.txt":
        return _MERGES_TXT
    return _VOCAB_TXT if name == "vocab.txt" or re.search(rb"(?m)^\[UNK\]\r?$", data) else None


def _start(data: bytes) -> bytes:
    lead = _LEAD.match(data)
    return data[lead.end() if lead else 0 :][:64]


def _json_entries(data: bytes) -> dict[str, Raw]:
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return msgspec.json.decode(memoryview(data)[3 * data.startswith(b"\xef\xbb\xbf") :], type=dict[str, Raw])
    return {}
