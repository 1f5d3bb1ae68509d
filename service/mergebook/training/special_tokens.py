"""The special tokens of a new model: their spellings, their roles, and the template that puts them around a text."""

from itertools import count, islice

from msgspec.structs import replace

from mergebook.errors import Invalid
from mergebook.tokenizer.configuration import framed_pair
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.pipeline import AddedToken, Pipeline
from mergebook.tokenizer.table import Table
from mergebook.training.options import TrainOptions


def new_special_tokens(options: TrainOptions, pipeline: Pipeline) -> list[str]:
    """Those that `pipeline` lacks, in the order of their ids."""
    known = {added.text for added in pipeline.added_tokens}
    named = [text for text in options.special_tokens if text not in known]
    known.update(named)
    spare = (text for number in count() if (text := f"<|reserved_{number}|>") not in known)
    return [*named, *islice(spare, options.reserved_tokens)]


def with_special_tokens(table: Table, start: Definition, options: TrainOptions) -> Definition:
    """The finished model: `table` with the new special tokens after its ids, and with roles and a template."""
    spellings = new_special_tokens(options, table.pipeline)
    added = (AddedToken(text, id_) for id_, text in enumerate(spellings, table.vocab_size))
    if spellings:
        table = table.with_added_tokens((*table.pipeline.added_tokens, *added))
    known = {added.text for added in table.pipeline.added_tokens}
    for role, text in options.roles.items():
        if text not in known:
            raise Invalid(f"`roles` makes {text!r} the {role}, but it is not one of the `special_tokens`. Add it.")
    configuration = replace(start.configuration, roles=start.configuration.roles | options.roles)
    return _with_template(start.changed(table, configuration), options)


def _with_template(model: Definition, options: TrainOptions) -> Definition:
    pipeline = model.table.pipeline
    before = _template_ids(model, "bos", options.add_bos, pipeline.bos_ids, options)
    after = _template_ids(model, "eos", options.add_eos, pipeline.eos_ids, options)
    if (before, after) == (pipeline.bos_ids, pipeline.eos_ids):
        return model
    configuration = replace(model.configuration, pair_template=framed_pair(before, after), single_type_ids=())
    return Definition(model.table.with_pipeline(replace(pipeline, bos_ids=before, eos_ids=after)), configuration)


def _template_ids(
    model: Definition, role: str, wanted: bool | None, inherited: tuple[int, ...], options: TrainOptions
) -> tuple[int, ...]:
    """The ids on one side of a text. A base's stay, unless an option or a new token for the role replaces them."""
    if wanted is None:
        if not (inherited and role in options.roles):
            return inherited
    elif not wanted:
        return ()
    if role not in model.role_ids:
        raise Invalid(f"`add_{role}` needs a token for the role `{role}`. Name one of the special tokens in `roles`.")
    return (model.role_ids[role],)
