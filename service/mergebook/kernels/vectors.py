"""More machine operations, which only some kernels need."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from mergebook.kernels.intrinsics import I8, I32, I64, _pointer, intrinsic


@intrinsic
def prefetch_address(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.inttoptr(args[0], I8.as_pointer())
        prototype = ir.FunctionType(ir.VoidType(), [pointer.type, I32, I32, I32])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        builder.call(function, [pointer, I32(0), I32(3), I32(1)])
        return context.get_dummy_value()

    return types.void(types.int64), emit


@intrinsic
def least_of_32(_: Any, array: Any, index: Any) -> Any:
    """Of int64 values."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = ir.VectorType(I64, 32)
        values = builder.load(_pointer(context, builder, signature, args, block), align=8)
        least = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(I64, [block]), "llvm.vector.reduce.smin.v32i64"
        )
        return builder.call(least, [values])

    return types.int64(array, index), emit
