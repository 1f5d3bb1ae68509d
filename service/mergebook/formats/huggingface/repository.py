"""The files of a tokenizer's repository on the Hugging Face Hub."""

import msgspec

from mergebook.formats.huggingface import writer
from mergebook.tokenizer.table import Table

# No vocabulary file says which special token plays which role, so the usual spellings decide, in this order.
_ROLES = {
    "bos_token": (
        "<s>",
        "<bos>",
        "<|begin_of_text|>",
        "<｜begin▁of▁sentence｜>",
        "<|startoftext|>",
        "<|bos|>",
        "[CLS]",
    ),
    "eos_token": ("</s>", "<eos>", "<|end_of_text|>", "<｜end▁of▁sentence｜>", "<|endoftext|>", "<|eos|>", "[SEP]"),
    "pad_token": ("<pad>", "<|pad|>", "<|padding|>", "[PAD]"),
    "unk_token": ("<unk>", "[UNK]"),
    "mask_token": ("<mask>", "[MASK]"),
}


def token_roles(table: Table) -> dict[str, str]:
    """The spelling of `bos_token`, `eos_token` and so on, for those that the model has."""
    special = table.special_tokens
    spellings = {id_: text for text, id_ in special.items()}
    roles = {role: text for role, usual in _ROLES.items() for text in reversed(usual) if text in special}
    in_template = {"bos_token": table.pipeline.bos_ids[:1], "eos_token": table.pipeline.eos_ids[-1:]}
    return roles | {role: spellings[id_] for role, ids in in_template.items() for id_ in ids if id_ in spellings}


def hub_files(table: Table) -> dict[str, bytes]:
    # Any more specific class would rebuild the pipeline in its own way, and change ids.
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "clean_up_tokenization_spaces": False, **token_roles(table)}
    return {
        "tokenizer.json": writer.write(table),
        "tokenizer_config.json": msgspec.json.format(msgspec.json.encode(config)) + b"\n",
    }
