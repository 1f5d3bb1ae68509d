"""A model's chat template: checked, compiled, and rendered as transformers renders it."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cache, lru_cache, partial
from io import BytesIO
from types import CodeType
from typing import Any

import jinja2
from jinja2 import nodes

from mergebook.errors import Invalid, Problem
from mergebook.tokenizer.chat.meter import Meter
from mergebook.tokenizer.chat.request import Chat
from mergebook.tokenizer.chat.sandbox import Refusal, Sandbox
from mergebook.tokenizer.texts import GROUP_SIZE, groups, one_utf8

Variables = dict[str, Any]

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
        self._compiled = _sandbox().compile_metered(tree)

    def constants(self) -> Iterator[str]:
        """The very objects that a rendering gives for its literals."""
        return _strings_in_code(self._compiled.root_render_func.__code__)

    def render(self, variables: Variables, now: datetime, meter: Meter) -> list[str]:
        """The prompt, in pieces. Joined, a single emoji would make each of its characters take four bytes."""
        context = self._compiled.new_context({**variables, "strftime_now": partial(_format_time, now)})
        try:
            with meter:
                pieces = list(self._compiled.root_render_func(context))
                meter.require_room(sum(map(len, pieces)))
            return pieces
        except Refusal as refusal:
            reason = str(refusal)[:_MAX_REASON_CHARS]
            raise TemplateFailed(f"The chat template refuses this chat: {reason}", REFUSED) from None
        except (Problem, MemoryError):
            raise
        except Exception as error:  # A template is a program, and can fail in any way.
            reason = str(error)[:_MAX_REASON_CHARS].removesuffix(".")
            raise TemplateFailed(f"The chat template fails on this chat: {reason}.") from None


def in_blocks(texts: list[str]) -> Iterator[str]:
    """The texts one after another, in blocks that are cheap to copy."""
    for group in groups(texts) if sum(map(len, texts)) > GROUP_SIZE else [slice(None)]:
        joined = "".join(texts[group])
        for start in range(0, len(joined), GROUP_SIZE):
            yield joined[start : start + GROUP_SIZE]


def as_utf8(pieces: list[str]) -> bytes:
    """A BytesIO grows in place and hands its bytes over, so the prompt is never held twice."""
    prompt = BytesIO()
    prompt.writelines(map(one_utf8, in_blocks(pieces)))
    return prompt.getvalue()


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


def _strings_in_code(constant: object) -> Iterator[str]:
    if isinstance(constant, str):
        yield constant
    elif isinstance(constant, CodeType | tuple):
        for part in constant.co_consts if isinstance(constant, CodeType) else constant:
            yield from _strings_in_code(part)


def _format_time(now: datetime, format: str) -> str:
    return now.strftime(format[:_MAX_TIME_FORMAT_CHARS])


def _too_large() -> Invalid:
    return _invalid(
        f"A model may have {MAX_TEMPLATES} chat templates, with {MAX_TEMPLATE_CHARS} characters and "
        f"{MAX_TEMPLATE_NODES} expressions in all."
    )
