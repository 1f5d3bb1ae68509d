"""The files of a tokenizer's repository on the Hugging Face Hub."""

import msgspec

from mergebook.formats.huggingface import writer
from mergebook.tokenizer.definition import Definition


def token_roles(definition: Definition) -> dict[str, str]:
    """The roles as transformers names them: `bos_token`, `eos_token` and so on."""
    return {f"{role}_token": text for role, text in definition.roles.items()}


def hub_files(definition: Definition) -> dict[str, bytes]:
    # Any more specific class would rebuild the pipeline in its own way, and change ids.
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "clean_up_tokenization_spaces": False}
    return {
        "tokenizer.json": writer.write(definition),
        "tokenizer_config.json": msgspec.json.format(msgspec.json.encode(config | token_roles(definition))) + b"\n",
    }
