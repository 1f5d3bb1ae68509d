"""Jinja as transformers sets it up for chat templates, with every step metered.

Jinja's sandbox keeps a template away from Python's internals, but bounds neither time nor memory. So filters, methods
and operators pass the meter here, and all other steps by way of `metering`.
"""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment, safe_range
from jinja2.utils import Cycler, Namespace

from mergebook.tokenizer.chat import costs
from mergebook.tokenizer.chat.meter import current_meter
from mergebook.tokenizer.chat.metering import STEPS, Metering, concat, looped, noted

_DICT_ATTRIBUTES = frozenset(dir(dict))
# Jinja allows these, but takes longer to find that out than the rest of a template takes.
_SAFE_ATTRIBUTES: dict[type, set[str]] = {
    str: (costs.METHODS.keys() & dir(str)) - {"format"},
    dict: costs.METHODS.keys() & dir(dict),
}
_LOOP_ATTRIBUTES = ("first", "last", "index", "index0", "length", "nextitem", "previtem")
_TESTS_OF_TYPE = ("boolean", "defined", "false", "iterable", "mapping", "none", "sequence", "string", "true")
_HELPERS = (LoopContext, Cycler, Macro)


class Refusal(jinja2.TemplateError):
    """The template's own `raise_exception`."""


class _Generation(Extension):
    """`{% generation %}` marks the assistant's words for training masks, and changes no text."""

    tags: ClassVar[set[str]] = {"generation"}  # type: ignore[misc]

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True), lineno=line)


class _OpaqueNamespace(Namespace):
    def __repr__(self) -> str:
        """What it holds can change after it was weighed, so it is never written out."""
        return "<Namespace>"


class _DirectReads(CodeGenerator):
    """Spares `message.role` and `loop.last`, which are most of what a template does, their call to the sandbox."""

    def visit_Getattr(self, node: nodes.Getattr, frame: Frame) -> None:
        name = repr(node.attr)
        if node.attr in _LOOP_ATTRIBUTES:
            self.write(f"(owner.{node.attr} if type(owner := ")
            self.visit(node.node, frame)
            self.write(f") is LoopContext else environment.getattr(owner, {name}))")
        elif node.attr in _DICT_ATTRIBUTES:
            super().visit_Getattr(node, frame)
        else:
            self.write(f"(owner[{name}] if type(owner := ")
            self.visit(node.node, frame)
            self.write(f") is dict and {name} in owner else environment.getattr(owner, {name}))")


class Sandbox(ImmutableSandboxedEnvironment):
    code_generator_class = _DirectReads
    intercepted_binops = frozenset(costs.OPERATORS)
    concat = staticmethod(concat)

    def __init__(self) -> None:
        extensions = [_Generation, "jinja2.ext.loopcontrols"]
        super().__init__(trim_blocks=True, lstrip_blocks=True, extensions=extensions, optimized=False)
        filters: dict[str, Any] = self.filters | {"tojson": _tojson}
        self.filters = {name: _metered(filters[name], cost) for name, cost in costs.FILTERS.items()}
        self.filters |= {name: filters[name] for name in costs.FREE_FILTERS} | STEPS
        tests: dict[str, Any] = self.tests
        self.tests = {name: test if name in _TESTS_OF_TYPE else _metered(test) for name, test in tests.items()}
        make_dict = _metered(lambda *items, **named: dict(*items, **named))
        vars(make_dict)["fromkeys"] = _metered(lambda *keys: dict.fromkeys(*keys), costs.FILTERS["list"])
        del self.globals["lipsum"]
        self.globals.update(
            dict=make_dict,
            namespace=_OpaqueNamespace,
            raise_exception=_raise_exception,
            range=lambda *bounds: safe_range(*map(noted, bounds)),
        )

    def compile_metered(self, tree: nodes.Template) -> jinja2.Template:
        metered = Metering().visit(tree)
        metered.set_lineno(1).set_environment(self)
        template = self.from_string(metered)
        template.globals = dict(template.globals)  # Each rendering copies them, which is slow for a ChainMap.
        return template

    def getattr(self, obj: Any, attribute: str) -> Any:
        """Jinja would first raise and catch an AttributeError for each field that a message lacks."""
        kind = type(obj)
        if kind is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        if attribute in _SAFE_ATTRIBUTES.get(kind, ()):
            return getattr(obj, attribute)
        if kind is _OpaqueNamespace and attribute[0] != "_" and (value := getattr(obj, attribute, None)) is not None:
            return value
        return super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if type(obj) is dict and type(argument) is str and argument in obj:
            return obj[argument]
        return current_meter.get().taken_from(obj, super().getitem(obj, argument))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        current_meter.get().require_room(costs.OPERATORS[operator](left, right))
        return super().call_binop(context, operator, left, right)

    def call(self, context: Context, function: Any, /, *arguments: Any, **options: Any) -> Any:
        method = getattr(function, "__wrapped__", function)  # Jinja wraps `str.format`.
        owner, meter = getattr(method, "__self__", None), current_meter.get()
        if isinstance(function, LoopContext):  # The next level of a recursive loop.
            return function(*map(looped, arguments))
        if owner is None or isinstance(owner, _HELPERS):
            return super().call(context, function, *arguments, **options)
        if method.__name__ not in costs.METHODS:
            raise SecurityError(f"it may not call the method `{method.__name__}`")
        options.pop("_loop_vars", None)
        options.pop("_block_vars", None)
        if estimate := costs.METHODS[method.__name__]:
            arguments = tuple(map(_listed, arguments))
            meter.require_room(estimate(owner, *arguments, **options))
        return meter.taken_from(owner, function(*arguments, **options))


def _listed(value: Any) -> object:
    """A lazy filter's items must exist before they can be weighed."""
    if hasattr(type(value), "__next__") or type(value) is range:
        return noted([noted(item) for item in value])
    return value


def _metered(function: Callable[..., Any], estimate: costs.Estimate | None = None) -> Callable[..., Any]:
    given_by_jinja = int(hasattr(function, "jinja_pass_arg"))

    @wraps(function)
    def metered(*arguments: object, **options: object) -> object:
        meter = current_meter.get()
        arguments = tuple(map(_listed, arguments))
        operands = arguments[given_by_jinja:]
        if estimate:
            meter.require_room(estimate(*operands, **options))
        result = function(*arguments, **options)
        return meter.note(meter.taken_from(operands[0], result) if operands else result)

    return metered


def _raise_exception(message: object) -> NoReturn:
    raise Refusal(str(message))


_COMPACT_JSON = json.JSONEncoder(ensure_ascii=False)


def _tojson(
    value: object,
    ensure_ascii: bool = False,
    indent: int | str | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """Unlike Jinja's own, it neither sorts keys nor escapes HTML."""
    if not (ensure_ascii or sort_keys) and indent is None and separators is None:
        return _COMPACT_JSON.encode(value)
    meter = current_meter.get()
    if isinstance(indent, int):
        meter.require_room(indent)
    encoder = json.JSONEncoder(ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys)
    text = concat(map(noted, encoder.iterencode(value)))
    return meter.marks.unescaped(text) if ensure_ascii and meter.marks else text
