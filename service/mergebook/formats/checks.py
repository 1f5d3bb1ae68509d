"""What is checked before a model from outside is stored, so that no stored model turns out to be unusable."""

from mergebook.tokenizer.chat.template import check_templates
from mergebook.tokenizer.definition import Definition
from mergebook.tokenizer.prepare.preparer import Preparer
from mergebook.tokenizer.split.splitter import Splitter


def require_usable(definition: Definition) -> None:
    pipeline = definition.table.pipeline
    Splitter(pipeline.splits)
    Preparer(pipeline)
    check_templates(definition.configuration.chat_templates)
