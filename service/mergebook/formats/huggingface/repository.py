"""A version as the files of a repository on the Hugging Face Hub."""

from contextlib import suppress
from typing import Any

import msgspec

from mergebook.errors import Invalid
from mergebook.formats import sentencepiece_writer
from mergebook.formats.huggingface import writer
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.roles import STANDARD_ROLES
from mergebook.tokenizer.table_kinds import Unigram


def hub_files(definition: Definition) -> dict[str, bytes]:
    """transformers makes the same of these as of the files that were imported."""
    configuration = definition.configuration
    files = {"tokenizer.json": writer.write(definition), "tokenizer_config.json": _json(tokenizer_config(definition))}
    if configuration.client_settings.model_max_length:
        files["sentence_bert_config.json"] = _json({"max_seq_length": configuration.max_length})
    if isinstance(definition.table.kind, Unigram):  # For clients that need SentencePiece's own arithmetic.
        with suppress(Invalid):
            files["spiece.model"] = sentencepiece_writer.write(definition)
    return files


def tokenizer_config(definition: Definition) -> dict[str, Any]:
    configuration, settings = definition.configuration, definition.configuration.client_settings
    config = {
        # Any more specific class would rebuild the pipeline in its own way, and change ids.
        "tokenizer_class": "PreTrainedTokenizerFast",
        "clean_up_tokenization_spaces": False,
        "model_max_length": configuration.max_length,
        **{f"{role}_token": text for role, text in sorted(definition.roles.items())},
        **msgspec.to_builtins(settings),
        # transformers 4 takes a list only under the first of these names, and its own roles only under the second.
        "additional_special_tokens": settings.extra_special_tokens,
        "extra_special_tokens": {
            f"{role}_token": text for role, text in sorted(definition.roles.items()) if role not in STANDARD_ROLES
        },
        "chat_template": _chat_template(configuration.chat_templates),
    }
    return {key: value for key, value in config.items() if value or value is False}


def _chat_template(templates: dict[str, str]) -> str | list[dict[str, str]]:
    if list(templates) == ["default"]:
        return templates["default"]
    return [{"name": name, "template": template} for name, template in sorted(templates.items())]


def _json(document: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"
