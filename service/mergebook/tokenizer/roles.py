"""The one rule by which a token is assumed to be the BOS, the EOS and so on, where nothing states it."""

from mergebook.tokenizer.table import Table

STANDARD_ROLES = ("bos", "eos", "pad", "unk", "cls", "sep", "mask")

# For each role, the likeliest first.
_USUAL_SPELLINGS = {
    "bos": (
        "<s>",
        "<bos>",
        "<|begin_of_text|>",
        "<｜begin▁of▁sentence｜>",
        "<|startoftext|>",
        "<|bos|>",
        "<BOS_TOKEN>",
    ),
    "eos": ("</s>", "<eos>", "<|end_of_text|>", "<｜end▁of▁sentence｜>", "<|endoftext|>", "<|eos|>", "<EOS_TOKEN>"),
    "pad": ("<pad>", "<|pad|>", "<|padding|>", "[PAD]", "<PAD>"),
    "unk": ("<unk>", "[UNK]", "<UNK>"),
    "cls": ("[CLS]", "<cls>", "<CLS>"),
    "sep": ("[SEP]", "<sep>", "<SEP>"),
    "mask": ("<mask>", "[MASK]", "<MASK_TOKEN>"),
}
_GPT2_SPECIAL_TOKENS = {"<|endoftext|>": 50256}


def likely_roles(table: Table) -> dict[str, str]:
    """Roles by the tokens that the template puts around a text, and otherwise by their usual spellings."""
    special = table.special_tokens
    if special == _GPT2_SPECIAL_TOKENS:
        return dict.fromkeys(("bos", "eos", "unk"), "<|endoftext|>")
    roles = {role: text for role, usual in _USUAL_SPELLINGS.items() for text in reversed(usual) if text in special}
    if any(token.text == "<mask>" for token in table.pipeline.added_tokens):  # Gemma's is not marked as special.
        roles["mask"] = "<mask>"
    spellings = {id_: text for text, id_ in special.items()}
    opening = [spellings[id_] for id_ in table.pipeline.bos_ids[:1] if id_ in spellings]
    closing = [spellings[id_] for id_ in table.pipeline.eos_ids[-1:] if id_ in spellings]
    if "mask" in roles and closing:  # An encoder such as RoBERTa, which has other names for the two.
        return {"cls": opening[0], "sep": closing[0]} | roles if opening else roles
    return roles | {role: texts[0] for role, texts in (("bos", opening), ("eos", closing)) if texts}
