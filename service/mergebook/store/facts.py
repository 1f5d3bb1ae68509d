"""The part of a version's record that follows from its definition."""

from typing import Any

from mergebook.formats import tiktoken
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.readable import readable


def facts_of(definition: Definition) -> dict[str, Any]:
    table, configuration = definition.table, definition.configuration
    templates = configuration.chat_templates
    return {
        "kind": table.kind_name,
        "unknown_id": table.pipeline.unknown_id,
        "vocab_size": table.vocab_size,
        "merge_count": table.merge_count,
        "special_tokens": table.special_tokens,
        "added_tokens": {token.text: token.id for token in table.pipeline.added_tokens if not token.special},
        "patterns": list(table.pipeline.patterns),
        "tiktoken_pattern": tiktoken.pattern_of(table),
        "lossless": definition.lossless,
        "fingerprint": definition.fingerprint,
        "roles": definition.roles,
        "assumed_roles": list(definition.assumed_roles),
        "max_length": configuration.max_length,
        "chat_template": templates["default"] if list(templates) == ["default"] else templates or None,
        "pair_template": _spelled_pair(definition),
        "offset_rule": configuration.offset_rule,
    }


def _spelled_pair(definition: Definition) -> str | None:
    """As tokenizers' TemplateProcessing takes it."""
    slots = []
    for slot in definition.configuration.pair_template:
        name = f"${slot.holds}" if isinstance(slot.holds, str) else readable(definition.table.token(slot.holds))
        slots.append(f"{name}:{slot.type_id}")
    return " ".join(slots) or None
