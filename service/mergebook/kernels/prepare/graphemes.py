"""Where a grapheme cluster ends, by the rules of UAX #29 that can bear on one of under six bytes."""

from mergebook.kernels.arrays import Bytes
from mergebook.kernels.jit import inlined, signed, subroutine, unsigned
from mergebook.kernels.utf8 import character_at, character_before

OTHER, BREAKING, PREPENDING, PICTURE, CONSONANT = range(5)
LEADING_JAMO, OPEN_SYLLABLE, CLOSED_SYLLABLE, VOWEL_JAMO, TRAILING_JAMO = range(5, 10)
# These join whatever stands before them.
SPACING, JOINER, NON_JOINER, EXTENDING, LINKING = range(10, 15)


@subroutine
def is_boundary(text: Bytes, first: int, position: int, classes: Bytes) -> bool:
    """`position` is after `first`, where the segment starts. `classes` goes by code point."""
    before_code, before_start = character_before(text, position)
    code = character_at(text, position)[0]
    before, after = _class_of(classes, before_code), _class_of(classes, code)
    if BREAKING in (before, after):
        return before_code != 0x0D or code != 0x0A
    if before == PREPENDING or after >= SPACING:
        return False
    if after == PICTURE:
        return before != JOINER or not _follows_picture(text, first, before_start, classes)
    if after == CONSONANT:
        return not _follows_linked_consonant(text, first, position, classes)
    if before == LEADING_JAMO:
        return not LEADING_JAMO <= after <= VOWEL_JAMO
    if before in (OPEN_SYLLABLE, VOWEL_JAMO):
        return after not in (VOWEL_JAMO, TRAILING_JAMO)
    return before not in (CLOSED_SYLLABLE, TRAILING_JAMO) or after != TRAILING_JAMO


@inlined
def _class_of(classes: Bytes, code: int) -> int:
    return signed(classes[unsigned(code)])


@inlined
def _follows_picture(text: Bytes, first: int, position: int, classes: Bytes) -> bool:
    while position > first:
        code, position = character_before(text, position)
        if _class_of(classes, code) < NON_JOINER:
            return _class_of(classes, code) == PICTURE
    return False


@inlined
def _follows_linked_consonant(text: Bytes, first: int, position: int, classes: Bytes) -> bool:
    linked = False
    while position > first:
        code, position = character_before(text, position)
        class_ = _class_of(classes, code)
        if class_ not in (JOINER, EXTENDING, LINKING):
            return linked and class_ == CONSONANT
        linked |= class_ == LINKING
    return False
