"""Calls a kernel without numba's look at the arguments' types. For a str or a list, that costs more than a short text."""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

from numba import typeof

from mergebook.kernels.jit import Function


def entry_point(kernel: Function, *examples: object) -> Function:
    """Nothing checks that later arguments have the types of these."""
    return cast(Function, _compiled(kernel, tuple(map(typeof, examples))))


@cache
def _compiled(kernel: Any, argument_types: tuple[object, ...]) -> Callable[..., Any]:
    return cast(Callable[..., Any], kernel.compile(argument_types))
