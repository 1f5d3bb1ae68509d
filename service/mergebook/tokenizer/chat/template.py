"""A model's chat template: checked, compiled, and rendered as transformers renders it."""

from collections.abc import Mapping
from datetime import datetime
from functools import cache, lru_cache, partial
from typing import Any

import jinja2
from jinja2 import nodes

from mergebook.errors import Invalid, Problem
from mergebook.tokenizer.chat.cutting import may_cut_unseen
from mergebook.tokenizer.chat.request import Chat
from mergebook.tokenizer.chat.sandbox import Refusal, Sandbox

MAX_TEMPLATES = 16
# Of all of a model's templates together. The largest in real use have about a quarter of each.
MAX_TEMPLATE_CHARS, MAX_TEMPLATE_NODES = 100_000, 12_000
_MAX_TIME_FORMAT_CHARS = 200
_MAX_REASON_CHARS = 1000
_OTHER_FILES = (nodes.Extends, nodes.Include, nodes.Import, nodes.FromImport)

REFUSED = "template_refused"

_sandbox = cache(Sandbox)
_invalid = partial(Invalid, code="invalid_template")


class TemplateFailed(Invalid):
    code = "template_error"


class ChatTemplate:
    def __init__(self, source: str) -> None:
        tree = _sandbox().parse(source)
        every_node = list(tree.find_all(nodes.Node))
        self.size = len(every_node)
        if self.size > MAX_TEMPLATE_NODES:
            raise _too_large()
        for node in every_node:
            _check(node)
        # The text that it writes or looks for, and the fields that it reads.
        self.literals = frozenset(filter(None, map(_literal, every_node)))
        self.names = self.literals | {node.attr for node in every_node if isinstance(node, nodes.Getattr)}
        self.may_cut_unseen = any(map(may_cut_unseen, every_node))
        self._compiled = _sandbox().compile_metered(tree)

    def render(self, variables: dict[str, Any], now: datetime) -> str:
        """Needs a current meter."""
        try:
            return self._compiled.render(variables, strftime_now=partial(_format_time, now))
        except Refusal as refusal:
            reason = str(refusal)[:_MAX_REASON_CHARS]
            raise TemplateFailed(f"The chat template refuses this chat: {reason}", REFUSED) from None
        except (Problem, MemoryError):
            raise
        except Exception as error:  # A template is a program, and can fail in any way.
            reason = str(error)[:_MAX_REASON_CHARS].removesuffix(".")
            raise TemplateFailed(f"The chat template fails on this chat: {reason}.") from None


def check_templates(sources: Mapping[str, str]) -> None:
    """Raises now what would make a stored template unusable."""
    if len(sources) > MAX_TEMPLATES or sum(map(len, sources.values())) > MAX_TEMPLATE_CHARS:
        raise _too_large()
    size = 0
    for name, source in sources.items():
        try:
            size += _compiled(source).size
        except jinja2.TemplateSyntaxError as error:
            raise _invalid(f"The chat template {name!r} is not valid at line {error.lineno}: {error.message}") from None
        except (SyntaxError, RecursionError, ValueError, MemoryError) as error:
            raise _invalid(f"The chat template {name!r} is not valid: {error}") from None
        if size > MAX_TEMPLATE_NODES:
            raise _too_large()


def template_for(sources: Mapping[str, str], chat: Chat) -> ChatTemplate:
    if not sources:
        raise Invalid(
            "The model has no chat template. Import its whole folder, or amend it with `chat_template`.",
            "no_chat_template",
        )
    name = chat.template_name or ("tool_use" if chat.tools is not None and "tool_use" in sources else "default")
    if name not in sources:
        raise Invalid(
            f"The model has no chat template named {name!r}. Set `template_name` to one of {sorted(sources)}.",
            "no_chat_template",
        )
    return _compiled(sources[name])


_compiled = lru_cache(maxsize=128)(ChatTemplate)


def _check(node: nodes.Node) -> None:
    """Jinja itself would find these only when a chat reaches them."""
    if isinstance(node, _OTHER_FILES):
        raise jinja2.TemplateSyntaxError("a template cannot use other files.", node.lineno)
    if isinstance(node, nodes.EvalContextModifier | nodes.Block):
        raise jinja2.TemplateSyntaxError("`autoescape` and `block` are not available.", node.lineno)
    if isinstance(node, nodes.Filter) and node.name in jinja2.filters.FILTERS.keys() - _sandbox().filters.keys():
        raise jinja2.TemplateSyntaxError(f"the filter `{node.name}` is not available.", node.lineno)


def _literal(node: nodes.Node) -> str | None:
    if isinstance(node, nodes.TemplateData):
        return node.data
    return node.value if isinstance(node, nodes.Const) and isinstance(node.value, str) else None


def _format_time(now: datetime, format: str) -> str:
    return now.strftime(format[:_MAX_TIME_FORMAT_CHARS])


def _too_large() -> Invalid:
    return _invalid(
        f"A model may have {MAX_TEMPLATES} chat templates, with {MAX_TEMPLATE_CHARS} characters and "
        f"{MAX_TEMPLATE_NODES} expressions in all."
    )
