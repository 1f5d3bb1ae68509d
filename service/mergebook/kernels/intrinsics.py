"""Machine operations that numba lacks, written as portable LLVM. Indices count the array's own elements."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
intrinsic = cast(Callable[[Callable[..., Any]], Callable[..., int]], numba_intrinsic)


class _Call(NamedTuple):
    """One use of an operation, as numba compiles it."""

    context: Any
    builder: Any
    signature: Any
    args: Any

    def pointer(self, to: Any, position: int = 0) -> Any:
        """The address of `array[index]`, the arguments at `position`, as a pointer to the LLVM type `to`."""
        context, builder, signature, args = self
        array_type, index_type = signature.args[position : position + 2]
        array = context.make_array(array_type)(context, builder, args[position])
        index = context.cast(builder, args[position + 1], index_type, types.intp)
        if config.BOUNDSCHECK:
            elements = context.get_abi_sizeof(to) * 8 // array_type.dtype.bitwidth
            for touched in (index, builder.add(index, I64(max(elements - 1, 0)))):
                cgutils.do_boundscheck(context, builder, touched, array.nitems)
        return builder.bitcast(builder.gep(array.data, [index]), to.as_pointer())

    def load(self, kind: Any, position: int = 0) -> Any:
        return self.builder.load(self.pointer(kind, position), align=1)

    def store(self, value: Any) -> None:
        """At the place that the first two arguments name."""
        self.builder.store(value, self.pointer(value.type), align=1)

    def repeated(self, position: int, vector: Any) -> Any:
        """That argument, in each lane."""
        value = self.builder.trunc(self.args[position], vector.element)
        first = self.builder.insert_element(vector(ir.Undefined), value, I32(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(I32, vector.count)(None))

    def llvm(self, name: str, result: Any, *args: Any) -> Any:
        prototype = ir.FunctionType(result, [argument.type for argument in args])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, prototype, f"llvm.{name}"), args)

    def prefetch(self, pointer: Any) -> None:
        self.llvm("prefetch.p0", ir.VoidType(), pointer, I32(0), I32(3), I32(1))

    def least(self, values: Any) -> Any:
        return self.llvm(f"vector.reduce.smin.v{values.type.count}i64", I64, values)


def _operation(signature: Any, emit: Callable[[_Call], Any]) -> Any:
    """What numba expects of an intrinsic: its signature, and the function that writes its code."""

    def generate(context: Any, *rest: Any) -> Any:
        result = emit(_Call(context, *rest))
        return context.get_dummy_value() if signature.return_type == types.void else result

    return signature, generate


@intrinsic
def load_word(_: Any, array: Any, index: Any) -> Any:
    """Eight bytes at any alignment, as a little-endian int64."""
    return _operation(types.int64(array, index), lambda call: call.load(I64))


@intrinsic
def store_word(_: Any, array: Any, index: Any, word: Any) -> Any:
    return _operation(types.void(array, index, types.int64), lambda call: call.store(call.args[2]))


@intrinsic
def copy_16_bytes(_: Any, target: Any, target_index: Any, source: Any, source_index: Any) -> Any:
    signature = types.void(target, target_index, source, source_index)
    return _operation(signature, lambda call: call.store(call.load(ir.VectorType(I8, 16), 2)))


@intrinsic
def copy_16_masked(_: Any, target: Any, target_index: Any, source: Any, source_index: Any, masks: Any, at: Any) -> Any:
    """Keeps the bits of the 16 bytes at `masks[at]`, and then sets those of the next 16."""

    def emit(call: _Call) -> None:
        block, builder = ir.VectorType(I64, 2), call.builder
        kept = builder.and_(call.load(block, 2), call.load(block, 4))
        added = builder.load(builder.gep(call.pointer(block, 4), [I32(1)]), align=1)
        call.store(builder.or_(kept, added))

    return _operation(types.void(target, target_index, source, source_index, masks, at), emit)


@intrinsic
def copy_bytes(_: Any, target: Any, target_index: Any, source: Any, source_index: Any, count: Any) -> Any:
    """Between arrays of bytes that do not overlap."""

    def emit(call: _Call) -> None:
        cgutils.raw_memcpy(call.builder, call.pointer(I8), call.pointer(I8, 2), call.args[4], 1)

    return _operation(types.void(target, target_index, source, source_index, types.int64), emit)


@intrinsic
def copy_8_ints_plus(_: Any, target: Any, target_index: Any, source: Any, source_index: Any, addend: Any) -> Any:
    """Copy eight int32 values, adding `addend` to each."""

    def emit(call: _Call) -> None:
        block = ir.VectorType(I32, 8)
        call.store(call.builder.add(call.load(block, 2), call.repeated(4, block)))

    return _operation(types.void(target, target_index, source, source_index, types.int64), emit)


@intrinsic
def bytes_at_least(_: Any, array: Any, index: Any, threshold: Any) -> Any:
    """A bit for each of 64 bytes, set where the byte is at least `threshold`."""

    def emit(call: _Call) -> Any:
        block = ir.VectorType(I8, 64)
        return call.builder.bitcast(call.builder.icmp_unsigned(">=", call.load(block), call.repeated(2, block)), I64)

    return _operation(types.int64(array, index, types.int64), emit)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the processor's cache."""
    return _operation(types.void(array, index), lambda call: call.prefetch(call.pointer(I8)))


@intrinsic
def prefetch_address(_: Any, address: Any) -> Any:
    def emit(call: _Call) -> None:
        call.prefetch(call.builder.inttoptr(call.args[0], I8.as_pointer()))

    return _operation(types.void(types.int64), emit)


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    return _operation(types.int64(types.int64), lambda call: call.builder.ctpop(call.args[0]))


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    return _operation(types.int64(types.int64), lambda call: call.builder.cttz(call.args[0], cgutils.false_bit))


@intrinsic
def fold_multiply(_: Any, left: Any, right: Any) -> Any:
    """The two halves of the 128-bit product, xored: every input bit reaches every output bit."""

    def emit(call: _Call) -> Any:
        wide, builder = ir.IntType(128), call.builder
        product = builder.mul(builder.zext(call.args[0], wide), builder.zext(call.args[1], wide))
        return builder.xor(builder.trunc(product, I64), builder.trunc(builder.lshr(product, wide(64)), I64))

    return _operation(types.int64(types.int64, types.int64), emit)


@intrinsic
def least_of_8(_: Any, array: Any, index: Any, flip: Any) -> Any:
    """The least of eight int64 values, each xored with `flip` first."""

    def emit(call: _Call) -> Any:
        block = ir.VectorType(I64, 8)
        return call.least(call.builder.xor(call.load(block), call.repeated(2, block)))

    return _operation(types.int64(array, index, types.int64), emit)


@intrinsic
def least_of_32(_: Any, array: Any, index: Any) -> Any:
    """Of int64 values."""
    return _operation(types.int64(array, index), lambda call: call.least(call.load(ir.VectorType(I64, 32))))


@intrinsic
def keep_apart(_: Any) -> Any:
    """The function that calls this is never inlined, so its loop has the registers to itself."""

    def emit(call: _Call) -> None:
        call.builder.function.attributes.discard("alwaysinline")  # It comes down from an inlined caller.
        call.builder.function.attributes.add("noinline")

    return _operation(types.void(), emit)
