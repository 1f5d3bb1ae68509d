"""Unigram's scores as tokenizers reads them.

It rounds twice, first the digits and then their quotient by a power of ten. So a quarter of T5's scores are not the
float nearest to what the file says. That decides between "1" "11" and "11" "1", so it has to be the same here.
"""

import math

_MAX_DIGITS = 2**64 - 1
_FORMATS = ("", ".17g", ".18g", ".19g")


def read_score(text: str) -> float:
    """Raises ValueError unless `text` is a JSON number that fits a float."""
    number, _, exponent = text.lower().partition("e")
    whole, _, fraction = number.removeprefix("-").partition(".")
    digits = (whole + fraction).lstrip("0") or "0"
    kept = digits[:20] if int(digits[:20]) <= _MAX_DIGITS else digits[:19]
    power = int(exponent or 0) - len(fraction) + len(digits) - len(kept)
    if abs(power) > 308:
        raise ValueError(text)
    scale = float(f"1e{abs(power)}")
    value = float(int(kept)) * scale if power >= 0 else float(int(kept)) / scale
    return -value if number.startswith("-") else value


def write_score(score: float) -> str | None:
    """A text that reads as this score, if one is found."""
    if abs(score) < 1e-280:
        return "0.0"
    candidates = (f"{score + step * math.ulp(score):{format}}" for format in _FORMATS for step in (0, -1, 1, -2, 2))
    return next((text for text in candidates if read_score(text) == score), None)


def nearest_writable(score: float) -> float:
    """No text reads as one in fifty of SentencePiece's scores. Steps this coarse keep sums exact, and so ties tied."""
    return next((near for step in range(16) if write_score(near := score + step * 2.0**-36)), score)
