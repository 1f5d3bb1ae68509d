"""More machine operations, which only some kernels need."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from mergebook.kernels.intrinsics import I8, I32, I64, _pointer, emit_prefetch, intrinsic


@intrinsic
def prefetch_address(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emit_prefetch(builder, builder.inttoptr(args[0], I8.as_pointer()))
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


@intrinsic
def keep_apart(_: Any) -> Any:
    """The function that calls this is never inlined, so its loop has the registers to itself."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.function.attributes.discard("alwaysinline")  # It comes down from an inlined caller.
        builder.function.attributes.add("noinline")
        return context.get_dummy_value()

    return types.void(), emit


@intrinsic
def copy_16_masked(_: Any, target: Any, target_index: Any, source: Any, source_index: Any, masks: Any, at: Any) -> Any:
    """Keeps the bits of the 16 bytes at `masks[at]`, and then sets those of the next 16."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = ir.VectorType(I64, 2)
        to, origin, kept = (_pointer(context, builder, signature, args, block, position) for position in (0, 2, 4))
        value = builder.and_(builder.load(origin, align=1), builder.load(kept, align=1))
        builder.store(builder.or_(value, builder.load(builder.gep(kept, [I32(1)]), align=1)), to, align=1)
        return context.get_dummy_value()

    return types.void(target, target_index, source, source_index, masks, at), emit
