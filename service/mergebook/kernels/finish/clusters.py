"""Grapheme clusters, which a reader sees as one character: the rules of Unicode's annex 29."""

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.jit import inlined, kernel, signed, subroutine
from mergebook.kernels.utf8 import character_at, character_before, character_start

OTHER, PICTOGRAPH, CONSONANT, FLAG, PREPEND, BARE_LINKER = range(6)
L, V, T, LV, LVT = range(6, 11)  # The parts of a Hangul syllable, and whole ones.
CR, LF, CONTROL = range(11, 14)  # These stand alone.
MARK, NON_JOINER, EXTEND, LINKER, JOINER = range(14, 19)  # These cling to what is before them.


@kernel
def cluster_around(text: Bytes, classes: Bytes, floor: int, at: int) -> tuple[int, int]:
    """The start and end of the cluster that holds this byte. `floor` is the start of it or of an earlier one."""
    start = cluster_start(text, classes, floor, at)
    return start, cluster_end(text, classes, start, character_at(text, character_start(text, at))[1])


@subroutine
def cluster_start(text: Bytes, classes: Bytes, floor: int, at: int) -> int:
    """`at`, or the start of the cluster that it cuts."""
    at = character_start(text, at)
    while _is_inside(text, classes, floor, at):
        at = character_start(text, at - 1)
    return at


@subroutine
def cluster_end(text: Bytes, classes: Bytes, floor: int, at: int) -> int:
    """`at`, which is between characters, or the end of the cluster that it cuts."""
    while _is_inside(text, classes, floor, at):
        at = character_at(text, at)[1]
    return at


@subroutine
def _is_inside(text: Bytes, classes: Bytes, floor: int, at: int) -> bool:
    if at <= floor or at >= len(text):
        return False
    point, start = character_before(text, at)
    left, right = classes[point], classes[character_at(text, at)[0]]
    if CR <= left <= CONTROL or CR <= right <= CONTROL:
        return bool(left == CR and right == LF)
    if right >= MARK or left == PREPEND:
        return True
    if right == CONSONANT:
        before = _class_before(text, classes, floor, at, 1 << EXTEND | 1 << JOINER)
        return before in (LINKER, BARE_LINKER)
    if right == PICTOGRAPH and left == JOINER:
        return _class_before(text, classes, floor, start, 1 << EXTEND | 1 << LINKER | 1 << NON_JOINER) == PICTOGRAPH
    if right == FLAG:
        return _flag_letters_before(text, classes, floor, at) % 2 == 1
    return _continues_syllable(left, right)


@inlined
def _continues_syllable(left: int, right: int) -> bool:
    if left == L:
        return L <= right <= LVT and right != T
    if left in (V, LV):
        return right in (V, T)
    return right == T and left in (T, LVT)


@inlined
def _class_before(text: Bytes, classes: Bytes, floor: int, at: int, passed: int) -> int:
    """That of the nearest character whose class is not among the bits of `passed`."""
    while at > floor:
        point, at = character_before(text, at)
        if not passed >> signed(classes[point]) & 1:
            return signed(classes[point])
    return OTHER


@inlined
def _flag_letters_before(text: Bytes, classes: Bytes, floor: int, at: int) -> int:
    count = 0
    while at > floor:
        point, at = character_before(text, at)
        if classes[point] != FLAG:
            break
        count += 1
    return count
