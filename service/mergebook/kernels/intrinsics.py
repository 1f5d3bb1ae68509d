"""Machine operations that numba lacks, written as portable LLVM. Indices count the array's own elements."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
intrinsic = cast(Callable[[Callable[..., Any]], Callable[..., int]], numba_intrinsic)


def _pointer(context: Any, builder: Any, signature: Any, args: Any, to: Any, position: int = 0) -> Any:
    """The address of `array[index]`, the arguments at `position`, as a pointer to the LLVM type `to`."""
    array_type, index_type = signature.args[position : position + 2]
    array = context.make_array(array_type)(context, builder, args[position])
    index = context.cast(builder, args[position + 1], index_type, types.intp)
    if config.BOUNDSCHECK:
        elements = context.get_abi_sizeof(to) * 8 // array_type.dtype.bitwidth
        for touched in (index, builder.add(index, I64(max(elements - 1, 0)))):
            cgutils.do_boundscheck(context, builder, touched, array.nitems)
    return builder.bitcast(builder.gep(array.data, [index]), to.as_pointer())


def emit_prefetch(builder: Any, pointer: Any) -> None:
    prototype = ir.FunctionType(ir.VoidType(), [pointer.type, I32, I32, I32])
    function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
    builder.call(function, [pointer, I32(0), I32(3), I32(1)])


def _repeated(builder: Any, value: Any, vector_type: Any) -> Any:
    first = builder.insert_element(vector_type(ir.Undefined), value, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, vector_type.count)(None))


@intrinsic
def load_word(_: Any, array: Any, index: Any) -> Any:
    """Eight bytes at any alignment, as a little-endian int64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, I64), align=1)

    return types.int64(array, index), emit


@intrinsic
def store_word(_: Any, array: Any, index: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _pointer(context, builder, signature, args, I64), align=1)
        return context.get_dummy_value()

    return types.void(array, index, types.int64), emit


@intrinsic
def copy_16_bytes(_: Any, target: Any, target_index: Any, source: Any, source_index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = ir.VectorType(I8, 16)
        value = builder.load(_pointer(context, builder, signature, args, block, position=2), align=1)
        builder.store(value, _pointer(context, builder, signature, args, block), align=1)
        return context.get_dummy_value()

    return types.void(target, target_index, source, source_index), emit


@intrinsic
def copy_bytes(_: Any, target: Any, target_index: Any, source: Any, source_index: Any, count: Any) -> Any:
    """Between arrays of bytes that do not overlap."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = [_pointer(context, builder, signature, args, I8, position) for position in (0, 2)]
        cgutils.raw_memcpy(builder, *addresses, args[4], 1)
        return context.get_dummy_value()

    return types.void(target, target_index, source, source_index, types.int64), emit


@intrinsic
def copy_8_ints_plus(_: Any, target: Any, target_index: Any, source: Any, source_index: Any, addend: Any) -> Any:
    """Copy eight int32 values, adding `addend` to each."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = ir.VectorType(I32, 8)
        values = builder.load(_pointer(context, builder, signature, args, block, position=2), align=4)
        sums = builder.add(values, _repeated(builder, builder.trunc(args[4], I32), block))
        builder.store(sums, _pointer(context, builder, signature, args, block), align=4)
        return context.get_dummy_value()

    return types.void(target, target_index, source, source_index, types.int64), emit


@intrinsic
def bytes_at_least(_: Any, array: Any, index: Any, threshold: Any) -> Any:
    """A bit for each of 64 bytes, set where the byte is at least `threshold`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = ir.VectorType(I8, 64)
        values = builder.load(_pointer(context, builder, signature, args, block), align=1)
        thresholds = _repeated(builder, builder.trunc(args[2], I8), block)
        return builder.bitcast(builder.icmp_unsigned(">=", values, thresholds), I64)

    return types.int64(array, index, types.int64), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the processor's cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emit_prefetch(builder, _pointer(context, builder, signature, args, I8))
        return context.get_dummy_value()

    return types.void(array, index), emit


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.cttz(args[0], cgutils.false_bit)


@intrinsic
def fold_multiply(_: Any, left: Any, right: Any) -> Any:
    """The two halves of the 128-bit product, xored: every input bit reaches every output bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        return builder.xor(builder.trunc(product, I64), builder.trunc(builder.lshr(product, wide(64)), I64))

    return types.int64(types.int64, types.int64), emit


@intrinsic
def least_of_8(_: Any, array: Any, index: Any, flip: Any) -> Any:
    """The least of eight int64 values, each xored with `flip` first."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = ir.VectorType(I64, 8)
        values = builder.load(_pointer(context, builder, signature, args, block), align=8)
        prototype = ir.FunctionType(I64, [block])
        least = cgutils.get_or_insert_function(builder.module, prototype, "llvm.vector.reduce.smin.v8i64")
        return builder.call(least, [builder.xor(values, _repeated(builder, args[2], block))])

    return types.int64(array, index, types.int64), emit
