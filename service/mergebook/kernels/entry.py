"""Cheap calls of kernels. numba's usual way costs more than encoding a short text does.

It finds out the type of each argument, and unpacks each array and counts a reference to it.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numpy as np
from numba import typeof, types
from numba.core import cgutils
from numba.extending import NativeValue, models, register_model, unbox

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.intrinsics import intrinsic
from mergebook.kernels.jit import Function, kernel

_MOST_BYTES = 1 << 13  # Of what describes a held value: about a hundred arrays.


class Held:
    """A tuple of any number of arrays, which goes to an entry point as one address. There `contents` gives it back."""

    def __init__(self, value: tuple[object, ...]) -> None:
        self._value, self._memory = value, np.empty(_MOST_BYTES, np.uint8)
        _describe(self._memory, value)
        self.address: int = self._memory.ctypes.data

    @property
    def _numba_type_(self) -> "_Address":
        return _Address(typeof(self._value))


class _Address(types.RawPointer):  # type: ignore[misc]
    def __init__(self, held: Any) -> None:
        self.types = (held,)
        super().__init__(f"address of {held}")


register_model(_Address)(models.OpaqueModel)


@unbox(_Address)  # type: ignore[untyped-decorator]
def _from_int(_: Any, number: Any, unboxing: Any) -> Any:
    return NativeValue(unboxing.pyapi.long_as_voidptr(number))


def entry_point(function: Function, *examples: object) -> Function:
    """Nothing checks that later arguments have the types of these."""
    return cast(Function, _compiled(function, tuple(map(typeof, examples))))


@cache
def _compiled(function: Any, argument_types: tuple[object, ...]) -> Callable[..., Any]:
    return cast(Callable[..., Any], function.compile(argument_types))


@intrinsic
def contents(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(builder.bitcast(args[0], context.get_value_type(signature.return_type).as_pointer()))
        return _uncounted(context, builder, signature.return_type, value)

    return address.types[0](address), emit


def _uncounted(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """With arrays that own nothing. `Held` keeps their memory alive."""
    if isinstance(kind, types.BaseTuple):
        members = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
        return context.make_tuple(builder, kind, [_uncounted(context, builder, *member) for member in members])
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    return value


@intrinsic
def _store(_: Any, memory: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if context.get_abi_sizeof(args[1].type) > _MOST_BYTES:
            raise TypeError("There are too many arrays to hold.")
        data = context.make_array(memory)(context, builder, args[0]).data
        builder.store(args[1], builder.bitcast(data, args[1].type.as_pointer()))
        return context.get_dummy_value()

    return types.void(memory, value), emit


@kernel
def _describe(memory: Bytes, value: tuple[object, ...]) -> None:
    _store(memory, value)
