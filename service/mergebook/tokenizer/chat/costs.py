"""The filters, methods and operators that a template may use, and the most that each can make in one step.

The meter sees a value only once it exists. So a step whose result can be far larger than its operands, such as
`"a" * 10**9`, has an estimate here, which is checked first. What is not listed here cannot be called.
"""

import re
from collections.abc import Callable, Sized
from typing import Any

from mergebook.tokenizer.chat.meter import OBJECT_WEIGHT, current_meter

Estimate = Callable[..., int]

_ENDLESS = 1 << 62
_PERCENT_FIELD = re.compile(r"%(?:\([^()]*\))?([-+ #0-9.*(]*)")
_BRACE_FIELD = re.compile(r"\{[^{}:]*:?([^{}]*\{?)")
_MOST_WORDS_COUNTED = 1 << 20


def _weight(*arguments: object, **options: object) -> int:
    return sum(map(current_meter.get().weight, (*arguments, *options.values())))


def _numbers(*arguments: object, **options: object) -> int:
    return sum(abs(value) for value in (*arguments, *options.values()) if isinstance(value, int))


def _for_each_item(items: object, *arguments: object, **options: object) -> int:
    count = len(items) if isinstance(items, Sized) else 0
    return count * (OBJECT_WEIGHT + _weight(*arguments, **options))


def _grouped(items: object, *arguments: object, **options: object) -> int:
    return _for_each_item(items) + _numbers(*arguments, **options) * OBJECT_WEIGHT


def _joined(separator: str, items: object) -> int:
    return _for_each_item(items, separator)


def _padded(text: object, *arguments: object, **options: object) -> int:
    return _numbers(*arguments, **options)


def _rounded(number: object, *arguments: object, **options: object) -> int:
    return _numbers(*arguments, **options) ** 2


def _indented(text: object, *arguments: object, **options: object) -> int:
    indent = _numbers(*arguments, **options) + _weight(*arguments, **options)
    return _lines(str(text)) // OBJECT_WEIGHT * (indent + OBJECT_WEIGHT)


def _lines(text: str, *_: object, **__: object) -> int:
    return (1 + sum(map(text.count, "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"))) * OBJECT_WEIGHT


def _split(text: str, sep: str | None = None, maxsplit: int = -1) -> int:
    """Words are counted up to a bound. Beyond it, any character may be one."""
    parts = text.count(sep) if sep else len(text.split(None, _MOST_WORDS_COUNTED))
    if not sep and parts > _MOST_WORDS_COUNTED:
        parts = len(text)
    return (min(parts, maxsplit) if maxsplit >= 0 else parts) * OBJECT_WEIGHT


def _stripped(text: object, chars: object = None) -> int:
    """Time rather than size: each character is looked for in `chars`."""
    return _weight(text) * (len(str(chars)) // OBJECT_WEIGHT)


def _searched_backwards(text: str, sep: object = "", *_: object, **__: object) -> int:
    """Time again: unlike a forward search, this one can compare all of `sep` at each place."""
    return len(text) * (len(str(sep)) // OBJECT_WEIGHT)


def _split_backwards(text: str, sep: str | None = None, maxsplit: int = -1) -> int:
    return _split(text, sep, maxsplit) + _searched_backwards(text, sep)


def _replaced(text: object, old: object, new: object, count: object = None) -> int:
    return str(text).count(str(old)) * len(str(new))


def _formatted(field: re.Pattern[str]) -> Estimate:
    def estimate(text: object, *arguments: object, **options: object) -> int:
        specifications = field.findall(str(text))
        joined = " ".join(specifications)
        if re.search(r"[*({]|\d{10}", joined):  # A width that is not written out, or is absurd.
            return _ENDLESS
        return sum(map(int, re.findall(r"\d+", joined))) + len(specifications) * _weight(*arguments, **options)

    return estimate


_percent_formatted = _formatted(_PERCENT_FIELD)


def _product(left: Any, right: Any) -> int:
    times, repeated = (left, right) if isinstance(left, int) else (right, left)
    if not isinstance(times, int) or not isinstance(repeated, Sized):
        return 0
    return times * (_weight(repeated) - OBJECT_WEIGHT)


def _power(base: object, exponent: object) -> int:
    return _numbers(exponent) ** 3


def _remainder(left: object, right: object) -> int:
    return _percent_formatted(left, right) if isinstance(left, str) else 0


def _each(names: str, estimate: Estimate | None = None) -> dict[str, Estimate | None]:
    """No estimate is needed where the result is at most a few times the operands."""
    return dict.fromkeys(names.split(), estimate)


OPERATORS: dict[str, Estimate] = {"*": _product, "**": _power, "%": _remainder}

FREE_FILTERS = ("count", "d", "default", "length")  # They make nothing and take no time, so they skip the meter.

FILTERS = {
    **_each("abs capitalize e escape first float forceescape int items last lower reverse"),
    **_each("safe string tojson truncate upper"),
    **_each("dictsort groupby join list map max min reject rejectattr select selectattr sort unique", _for_each_item),
    **_each("sum title wordcount", _for_each_item),
    **_each("batch slice", _grouped),
    "center": _padded,
    "format": _percent_formatted,
    "indent": _indented,
    "replace": _replaced,
    "round": _rounded,
    "trim": _stripped,
}

METHODS = {
    **_each("copy count get index items keys values"),
    **_each("capitalize casefold endswith find lower partition removeprefix removesuffix startswith title upper"),
    **_each("isalnum isalpha isascii isdecimal isdigit isidentifier islower isnumeric isspace istitle isupper"),
    **_each("center ljust rjust zfill", _padded),
    **_each("lstrip rstrip strip", _stripped),
    **_each("rfind rindex rpartition", _searched_backwards),
    "format": _formatted(_BRACE_FIELD),
    "join": _joined,
    "replace": _replaced,
    "rsplit": _split_backwards,
    "split": _split,
    "splitlines": _lines,
}
