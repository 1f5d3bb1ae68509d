"""Tells whether a step of a template keeps texts whole.

A text is whole if at most the whitespace at its ends is gone, or characters are escaped with a backslash. What is not
known to keep it so counts as cutting, which only costs `control` a second rendering.
"""

from collections.abc import Sequence

from jinja2 import nodes

LONGEST_UNPACKED = 2  # A text this short may be taken for a pair, as by `for key, value in …`.

_OF_ANY_VALUE = frozenset(["d", "default", "string", "tojson"])
_OF_A_CONTAINER = frozenset(
    "copy dictsort first get items join keys last list map reject rejectattr reverse select selectattr values".split()  # noqa: SIM905
)
_STRIPPING = frozenset(["lstrip", "rstrip", "strip", "trim"])


def keeps_whole(step: str, operands: Sequence[object], result: object) -> bool:
    """`step` names a filter or a method. The first operand is the value that it works on."""
    if isinstance(result, int) or step in _OF_ANY_VALUE:
        return True
    if step in _STRIPPING:
        return all(isinstance(characters, str) and characters.isspace() for characters in operands[1:])
    return step in _OF_A_CONTAINER and not isinstance(operands[0], str)


def may_cut_unseen(node: nodes.Node) -> bool:
    """Whether it could take a text's characters one by one, in no step that the sandbox sees."""
    if isinstance(node, nodes.Tuple):
        return node.ctx == "store" and len(node.items) > LONGEST_UNPACKED
    return bool(getattr(node, "dyn_args", None) or getattr(node, "recursive", None))
