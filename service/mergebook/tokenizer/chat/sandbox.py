"""Jinja as transformers sets it up for chat templates, with every step metered.

Jinja's sandbox keeps a template away from Python's internals, but bounds neither time nor memory. So the template's
tree is rewritten to pass each value that it makes, and each turn of a loop, through the meter.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Any, ClassVar, NoReturn, cast

import jinja2
from jinja2 import nodes
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment, safe_range
from jinja2.utils import Cycler, Namespace
from jinja2.visitor import NodeTransformer

from mergebook.tokenizer.chat import costs
from mergebook.tokenizer.chat.cutting import keeps_whole
from mergebook.tokenizer.chat.marks import unescaped
from mergebook.tokenizer.chat.meter import current_meter

_DICT_ATTRIBUTES = frozenset(dir(dict))
# Jinja allows these, but takes longer to find that out than the rest of a template takes.
_SAFE_ATTRIBUTES: dict[type, set[str]] = {
    str: (costs.METHODS.keys() & dir(str)) - {"format"},
    dict: costs.METHODS.keys() & dir(dict),
    LoopContext: {"first", "last", "index", "index0", "length", "nextitem", "previtem"},
}
_TESTS_OF_TYPE = ("boolean", "defined", "false", "iterable", "mapping", "none", "sequence", "string", "true")
_MAKERS = (nodes.Sub, nodes.Mul, nodes.Pow, nodes.Mod, nodes.List, nodes.Dict, nodes.Call)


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


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(costs.OPERATORS)

    def __init__(self) -> None:
        extensions = [_Generation, "jinja2.ext.loopcontrols"]
        super().__init__(trim_blocks=True, lstrip_blocks=True, extensions=extensions, optimized=False)
        self.filters["tojson"] = _tojson
        self.filters = {name: _metered(self.filters[name], cost, name) for name, cost in costs.FILTERS.items()}
        self.filters |= {step.__name__: step for step in (_noted, _taken, _looped, _written, _concatenated)}
        tests: dict[str, Any] = self.tests
        self.tests = {name: test if name in _TESTS_OF_TYPE else _metered(test) for name, test in tests.items()}
        make_dict = _metered(lambda *items, **named: dict(*items, **named))
        vars(make_dict)["fromkeys"] = _metered(lambda *keys: dict.fromkeys(*keys), costs.FILTERS["list"])
        del self.globals["lipsum"]
        self.globals.update(
            dict=make_dict,
            namespace=_OpaqueNamespace,
            raise_exception=_raise_exception,
            range=lambda *bounds: safe_range(*map(_noted, bounds)),
        )

    def compile_metered(self, tree: nodes.Template) -> jinja2.Template:
        metered = _Metering().visit(tree)
        metered.set_lineno(1).set_environment(self)
        template = self.from_string(metered)
        template.globals = dict(template.globals)  # Each rendering copies them, which is slow for a ChainMap.
        return template

    @staticmethod
    def concat(parts: Iterable[str]) -> str:
        listed = list(parts)
        current_meter.get().require_room(sum(map(len, listed)))
        return _noted("".join(listed))  # type: ignore[no-any-return]

    def getattr(self, obj: Any, attribute: str) -> Any:
        """Jinja would first raise and catch an AttributeError for each `message.role`."""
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
        current_meter.get().has_cut |= isinstance(obj, str)
        return super().getitem(obj, argument)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        meter = current_meter.get()
        meter.require_room(costs.OPERATORS[operator](left, right))
        meter.has_cut |= isinstance(left, str)
        return super().call_binop(context, operator, left, right)

    def call(self, context: Context, function: Any, /, *arguments: Any, **options: Any) -> Any:
        method = getattr(function, "__wrapped__", function)  # Jinja wraps `str.format`.
        owner, meter = getattr(method, "__self__", None), current_meter.get()
        if owner is None or isinstance(owner, LoopContext | Cycler | Macro):
            result = super().call(context, function, *arguments, **options)
            meter.has_cut |= isinstance(result, str) and not isinstance(function, Macro)
            return result
        if method.__name__ not in costs.METHODS:
            raise SecurityError(f"it may not call the method `{method.__name__}`")
        options.pop("_loop_vars", None)
        options.pop("_block_vars", None)
        if estimate := costs.METHODS[method.__name__]:
            arguments = tuple(map(_listed, arguments))
            meter.require_room(estimate(owner, *arguments, **options))
        result = function(*arguments, **options)
        meter.has_cut |= not keeps_whole(method.__name__, (owner, *arguments), result)
        return result


class _Metering(NodeTransformer):
    def generic_visit(self, node: nodes.Node, *_: Any, **__: Any) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.Output):
            node.nodes = [_through("_written", _sum_in(part) or part) for part in node.nodes]
        elif isinstance(node, nodes.For):
            node.iter = _through("_looped", cast(nodes.Expr, node.iter))
            node.body.insert(0, nodes.ExprStmt(_through("_noted", nodes.Const(0))))
        elif isinstance(node, nodes.Concat):
            return _through("_concatenated", nodes.List([_through("_written", part) for part in node.nodes]))
        elif isinstance(node, nodes.CallBlock):
            node.call = node.call.node  # type: ignore[assignment]  # Jinja needs the bare call here.
        elif isinstance(node, nodes.Add):
            # A sum with a literal is hardly larger than its other operand, so the sum around it may count for both.
            if (inner := _sum_in(node.left)) and nodes.Const in (type(inner.left), type(inner.right)):
                node.left = inner
            return _through("_noted", node)
        elif isinstance(node, nodes.Getitem):
            return node if isinstance(node.arg, nodes.Const) else _through("_taken", node)
        elif isinstance(node, nodes.Expr) and _costs(node):
            return _through("_noted", node)
        return node


def _sum_in(node: nodes.Expr) -> nodes.Add | None:
    """The sum itself, if this is a metered one."""
    if isinstance(node, nodes.Filter) and node.name == "_noted" and isinstance(node.node, nodes.Add):
        return node.node
    return None


def _costs(node: nodes.Expr) -> bool:
    """Whether it makes a value, or takes time that grows with its operands."""
    if isinstance(node, nodes.Compare):
        return any(operand.op in ("in", "notin") or not isinstance(operand.expr, nodes.Const) for operand in node.ops)
    if isinstance(node, nodes.Tuple):
        return node.ctx == "load"
    return isinstance(node, _MAKERS)


def _through(name: str, node: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


def _noted(value: Any) -> Any:
    return current_meter.get().note(value)


def _taken(value: Any) -> Any:
    meter = current_meter.get()
    meter.has_cut |= isinstance(value, str)
    return meter.note(value, is_part=True)


def _looped(items: Any) -> Any:
    current_meter.get().has_cut |= isinstance(items, str)
    return items


def _written(value: object) -> str:
    return current_meter.get().note(str(value))


def _concatenated(parts: list[str]) -> str:
    return Sandbox.concat(parts)


def _listed(value: object) -> object:
    """A lazy filter's items must exist before they can be weighed."""
    if isinstance(value, Iterator | range):
        return _noted([_noted(item) for item in value])
    return value


def _metered(
    function: Callable[..., Any], estimate: costs.Estimate | None = None, name: str = ""
) -> Callable[..., Any]:
    given_by_jinja = int(hasattr(function, "jinja_pass_arg"))

    @wraps(function)
    def metered(*arguments: object, **options: object) -> object:
        meter = current_meter.get()
        arguments = tuple(map(_listed, arguments))
        operands = arguments[given_by_jinja:]
        if estimate:
            meter.require_room(estimate(*operands, **options))
        result = meter.note(function(*arguments, **options))
        meter.has_cut |= not keeps_whole(name, (*operands, *options.values()), result)
        return result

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
    if isinstance(indent, int):
        current_meter.get().require_room(indent)
    encoder = json.JSONEncoder(ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys)
    text = Sandbox.concat(map(_noted, encoder.iterencode(value)))
    return unescaped(text) if ensure_ascii else text
