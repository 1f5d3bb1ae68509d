"""Rewrites a template's tree, so that each value that it makes and each turn of a loop passes the meter.

    {{ '<|user|>' + text }}     becomes     {% for piece in [['<|user|>', text]] | _pieces %}{{ piece }}{% endfor %}

So a sum that is written out is never made: no text is copied, and the template's own literals stay recognizable.
"""

from collections.abc import Iterable, Sequence
from secrets import token_hex
from time import monotonic
from typing import Any

from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from mergebook.tokenizer.chat.meter import current_meter

_MAKERS = (nodes.Sub, nodes.Mul, nodes.Pow, nodes.Mod, nodes.List, nodes.Dict, nodes.Call)
_SECRET = token_hex(8)  # In the names of the steps, which trust their operands, so that no template can call them.


class Metering(NodeTransformer):
    def generic_visit(self, node: nodes.Node, *_: Any, **__: Any) -> nodes.Node:
        match node:
            case nodes.Output():
                write = nodes.Output([nodes.Name("piece", "load")])
                return nodes.For(nodes.Name("piece", "store"), self._pieces(node.nodes), [write], [], None, False)
            case nodes.Concat():
                return _through(concat, self._pieces(node.nodes))
            case nodes.Add():
                return _through(_sum, self._terms(node))
        node = super().generic_visit(node)
        if isinstance(node, nodes.Call | nodes.Filter | nodes.Test) and node.dyn_args:
            node.dyn_args = nodes.Filter(node.dyn_args, "list", [], [], None, None)  # `*text` makes an object of each.
        match node:
            case nodes.For():
                node.iter = _through(looped, node.iter)
                node.test = node.test and _through(_timed, node.test)  # A turn that it skips never reaches the body.
                node.body.insert(0, nodes.ExprStmt(_through(_timed, nodes.Const(0))))
            case nodes.CallBlock():
                node.call = node.call.node  # type: ignore[assignment]  # Jinja needs the bare call here.
            case nodes.Getitem(arg=nodes.Slice(start=start, stop=stop, step=step)):
                return _through(_sliced, node.node, *(bound or nodes.Const(None) for bound in (start, stop, step)))
            case nodes.Getitem() if not isinstance(node.arg, nodes.Const):
                return _through(_timed, node)
            case nodes.Compare() if any(map(_may_be_slow, node.ops)):
                return _through(_timed, node)
            case nodes.Tuple(ctx="load"):
                return _through(noted, node)
        return _through(noted, node) if isinstance(node, _MAKERS) else node

    def _pieces(self, parts: list[nodes.Expr]) -> nodes.Expr:
        sums = [each for part in parts for each in (part.nodes if isinstance(part, nodes.Concat) else [part])]
        return _through(_pieces, nodes.Tuple([self._terms(each) for each in sums], "load"))

    def _terms(self, node: nodes.Expr) -> nodes.Tuple:
        terms = []
        while isinstance(node, nodes.Add):
            terms.append(node.right)
            node = node.left
        return nodes.Tuple([self.visit(term) for term in (node, *reversed(terms))], "load")


def _may_be_slow(operand: nodes.Operand) -> bool:
    return operand.op in ("in", "notin") or not isinstance(operand.expr, nodes.Const)


def _through(step: Any, node: nodes.Node, *arguments: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(node, step.__name__ + _SECRET, list(arguments), [], None, None, lineno=node.lineno)


def noted(value: Any) -> Any:
    return current_meter.get().note(value)


def concat(parts: Iterable[str]) -> str:
    listed, meter = list(parts), current_meter.get()
    meter.require_room(sum(map(len, listed)))
    return meter.note("".join(listed))


def _timed(value: Any) -> Any:
    """For a step that makes nothing. It comes so often that the meter is called only when its time is due."""
    if monotonic() > (meter := current_meter.get()).next_check:
        meter.check_time()
    return value


def _sum(terms: Sequence[Any]) -> Any:
    meter, total = current_meter.get(), terms[0]
    for term in terms[1:]:
        total = meter.note(total + term)
    return total


def _pieces(sums: Iterable[Sequence[Any]]) -> list[str]:
    pieces: list[str] = []
    for terms in sums:
        for term in terms:
            if type(term) is not str:  # Markup too, since it escapes what is added to it.
                pieces.append(noted(str(_sum(terms))))
                break
        else:
            pieces += terms
    current_meter.get().note_written(len(pieces))
    return pieces


def _sliced(whole: Any, start: Any, stop: Any, step: Any) -> Any:
    meter = current_meter.get()
    return meter.note(meter.taken_from(whole, whole[start:stop:step]), is_part=True)


def looped(items: Any) -> Any:
    """A text's characters are made one by one, and `loop.length` keeps them all."""
    meter = current_meter.get()
    return (meter.note(meter.taken_from(items, each)) for each in items) if isinstance(items, str) else items


# The filters that a rewritten template uses.
STEPS = {step.__name__ + _SECRET: step for step in (noted, concat, _timed, _sum, _pieces, _sliced, looped)}
