"""The one kernel in which kinds of model differ: from new pieces to their ids.

A kind keeps its tables in a NamedTuple class of its own. The compiler picks the kernel by that class, so the choice
costs nothing at run time, and a process compiles only the kinds that it uses.
"""

from collections.abc import Callable
from typing import Any

from numba.extending import overload

from mergebook.kernels.arrays import Bytes, Ints
from mergebook.kernels.jit import Function, inlined, kernel, signed, subroutine, unsigned
from mergebook.kernels.layout import MISSING
from mergebook.kernels.machine_code import depends_on

# In place of an id, a kernel may write a mark: `unknown` from MISSING on, and `widened` from here on.
WIDENED = 1 << 30
ID_MASK = MISSING - 1

_KERNELS: dict[type, Callable[..., None]] = {}


def encode_pieces(tables: Any, text: Bytes, spans: Ints, work: Any, out: Ints, id_ends: Ints) -> None:
    """Piece i is `text[spans[2 * i] : spans[2 * i + 1]]`, and never empty. There are `len(id_ends)` of them.

    Writes their ids to `out`, one piece after another, and where those of piece i end to `id_ends[i]`. A piece gives at
    most one id for each byte, and may give none. Its ids depend on nothing but its bytes, which need not be UTF-8.
    """
    raise TypeError("Only a kernel can call this.")


def encodes_pieces(tables: type) -> Callable[[Function], Function]:
    """Makes a function the `encode_pieces` for this class of tables."""

    def register(function: Function) -> Function:
        depends_on(tables, function)
        _KERNELS[tables] = compiled = subroutine(function)
        return compiled

    return register


@inlined
def unknown(size: int) -> int:
    """Written in place of an id, for so many bytes that the vocabulary cannot spell."""
    return MISSING + size - 1


@inlined
def unknown_size(mark: int) -> int:
    return mark - MISSING + 1


@inlined
def widened(id_: int, extra: int) -> int:
    """For a token that here spans so many bytes more than it usually does, since the text spells out its name."""
    return WIDENED + extra * MISSING + id_


@inlined
def width_of(id_or_mark: int, widths: Ints) -> int:
    if id_or_mark < MISSING:
        return signed(widths[unsigned(id_or_mark)])
    if id_or_mark < WIDENED:
        return unknown_size(id_or_mark)
    return signed(widths[id_or_mark & ID_MASK]) + (id_or_mark - WIDENED) // MISSING


@kernel
def total_width(ids: Ints, widths: Ints) -> int:
    total = 0
    for id_or_mark in ids:
        total += width_of(signed(id_or_mark), widths)
    return total


@kernel
def encode_uncached(tables: Any, text: Bytes, spans: Ints, work: Any, out: Ints, id_ends: Ints) -> None:
    encode_pieces(tables, text, spans, work, out, id_ends)


@overload(encode_pieces, jit_options={"_nrt": False, "forceinline": True}, strict=False)  # type: ignore[untyped-decorator]
def _choose(tables: Any, *_: Any) -> Callable[..., None]:
    chosen = _KERNELS[tables.instance_class]
    return lambda tables, text, spans, work, out, id_ends: chosen(tables, text, spans, work, out, id_ends)
