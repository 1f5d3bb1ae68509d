"""Tokenizer repositories for tests, and what transformers makes of one."""

import json

from mergebook import formats, tokenizer_files
from tests.support.vocabularies import BYTES, added, tokenizer_json

TEMPLATE = "{{ bos_token }}{% for m in messages %}{{ m.role }}: {{ m.content }}{{ eos_token }}{% endfor %}"
TOKENIZER = tokenizer_json(
    BYTES | {b"ab": 256, b" ab": 257},
    [(b"a", b"b"), (b" ", b"ab")],
    r" ?\S+|\s",
    added_tokens=[added(text, id_, special=True) for id_, text in enumerate(["<s>", "</s>", "<pad>"], 258)],
    post_processor={
        "type": "RobertaProcessing",
        "cls": ["<s>", 258],
        "sep": ["</s>", 259],
        "trim_offsets": True,
        "add_prefix_space": False,
    },
)
CHAT = [{"role": "user", "content": "Hi ab"}, {"role": "assistant", "content": "é"}, {"role": "user", "content": "?"}]


def repository(vocabulary=None, **documents):
    """Each keyword is a JSON file's name without `.json`."""
    files = {f"{name}.json": json.dumps(document).encode() for name, document in documents.items()}
    return (vocabulary or {"tokenizer.json": TOKENIZER}) | files


def read_folder(folder):
    return formats.read_files({name: path.read_bytes() for name, path in tokenizer_files.in_folder(folder).items()})


def saved(files, folder):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def as_in_transformers(folder, texts, generic=True):
    """The generic class takes the pipeline from tokenizer.json. A model's own class brings its default roles."""
    import transformers

    loader = transformers.PreTrainedTokenizerFast if generic else transformers.AutoTokenizer
    tokenizer = loader.from_pretrained(folder)
    options = {"return_offsets_mapping": True, "return_token_type_ids": True}
    return {
        "texts": dict(tokenizer(texts, **options)),
        "pairs": dict(tokenizer(texts, texts[::-1], **options)),
        "roles": tokenizer.special_tokens_map,
        "extra": sorted(map(str, tokenizer.extra_special_tokens)),
        "size": len(tokenizer),
        "length": tokenizer.model_max_length,
        "sides": (tokenizer.padding_side, tokenizer.truncation_side),
        "inputs": sorted(tokenizer.model_input_names),
        "templates": tokenizer.chat_template,
        "chat": tokenizer.chat_template and tokenizer.apply_chat_template(CHAT, add_generation_prompt=True),
    }
