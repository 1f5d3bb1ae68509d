"""tokenizer.json's `post_processor`: the templates for one text and for a pair, and the rule for offsets."""

from collections.abc import Iterable, Mapping
from typing import Literal

from mergebook.formats.huggingface import schema
from mergebook.formats.parsing import damaged, unsupported
from mergebook.tokenizer.configuration import PLAIN_PAIR, Configuration, OffsetRule, Slot
from mergebook.tokenizer.definition import Definition


def read_frame(processor: schema.Processor | None) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The ids that go before one text, and those that go after it."""
    holds = [slot.holds for slot in _templates(processor)[0]]
    ids, texts = [each for each in holds if isinstance(each, int)], [each for each in holds if isinstance(each, str)]
    if len(texts) != 1:
        raise unsupported("a template that does not hold the text exactly once, at `$.post_processor`")
    place = holds.index(texts[0])
    return tuple(ids[:place]), tuple(ids[place:])


def read_configuration(processor: schema.Processor | None) -> Configuration:
    single, pair = _templates(processor)
    type_ids = tuple(slot.type_id for slot in single)
    return Configuration(
        pair_template=() if (single, pair) == ((Slot("A"),), PLAIN_PAIR) else pair,
        single_type_ids=type_ids if any(type_ids) else (),
        offset_rule=_offset_rule(processor),
    )


def write(definition: Definition, names: Mapping[int, str]) -> schema.Processor | None:
    pipeline, configuration = definition.table.pipeline, definition.configuration
    parts: list[schema.Processor] = []
    if configuration.offset_rule != "whole":
        keeps_prefix = configuration.offset_rule == "trim_but_prefix"
        parts.append(schema.ByteLevel(add_prefix_space=keeps_prefix, trim_offsets=True))
    holds: tuple[Literal["A"] | int, ...] = (*pipeline.bos_ids, "A", *pipeline.eos_ids)
    single = [*map(Slot, holds, configuration.single_type_ids or [0] * len(holds))]
    pair = configuration.pair_template or PLAIN_PAIR
    if single != [Slot("A")] or pair != PLAIN_PAIR:
        ids = [slot.holds for slot in (*single, *pair) if isinstance(slot.holds, int)]
        tokens = {names[id_]: schema.TemplateToken(names[id_], (id_,), (names[id_],)) for id_ in ids}
        parts.append(schema.TemplateProcessing(_items(single, names), _items(pair, names), tokens))
    return schema.chained(schema.Processors, parts)


def _items(slots: Iterable[Slot], names: Mapping[int, str]) -> tuple[schema.TemplateItem, ...]:
    return tuple(
        schema.TemplateItem(special_token=schema.Named(names[slot.holds], slot.type_id))
        if isinstance(slot.holds, int)
        else schema.TemplateItem(sequence=schema.Named(slot.holds, slot.type_id))
        for slot in slots
    )


def _offset_rule(processor: schema.Processor | None) -> OffsetRule:
    for part in schema.flatten(processor):
        if isinstance(part, schema.ByteLevel | schema.RobertaProcessing) and part.trim_offsets:
            return "trim_but_prefix" if part.add_prefix_space else "trim"
    return "whole"


def _templates(processor: schema.Processor | None) -> tuple[tuple[Slot, ...], tuple[Slot, ...]]:
    """For one text, and for a pair."""
    match [part for part in schema.flatten(processor) if not isinstance(part, schema.ByteLevel)]:
        case []:
            return (Slot("A"),), ()
        case [schema.RobertaProcessing(cls=(_, cls), sep=(_, sep))]:
            single = (Slot(cls), Slot("A"), Slot(sep))
            return single, (*single, Slot(sep), Slot("B"), Slot(sep))
        case [schema.BertProcessing(cls=(_, cls), sep=(_, sep))]:
            single = (Slot(cls), Slot("A"), Slot(sep))
            return single, (*single, Slot("B", 1), Slot(sep, 1))
        case [schema.TemplateProcessing(single=single_items, pair=pair_items, special_tokens=tokens)]:
            return _slots(single_items, tokens, "single"), _slots(pair_items, tokens, "pair")
    raise unsupported("several templates at `$.post_processor`")


def _slots(
    items: Iterable[schema.TemplateItem], tokens: Mapping[str, schema.TemplateToken], name: str
) -> tuple[Slot, ...]:
    slots: list[Slot] = []
    for index, item in enumerate(items):
        if named := item.sequence or (item.seq and schema.Named(item.seq, item.type_id)):
            slots.append(Slot("B" if named.id == "B" else "A", named.type_id))
        elif not item.special_token:
            slots += [Slot(id_, item.type_id) for id_ in item.ids]
        elif token := tokens.get(item.special_token.id):
            slots += [Slot(id_, item.special_token.type_id) for id_ in token.ids]
        else:
            raise damaged(f"At `$.post_processor`, `{name}[{index}]` names a token that `special_tokens` lacks.")
    return tuple(slots)
