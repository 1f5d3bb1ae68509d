"""Seeded random text of the kinds that split patterns tell apart."""

FRAGMENTS = [
    *"  \n\n\r\t\x0b\x1c\x85\xa0\u3000'''sStTdmlLvre\u017f",
    *"abAZ0123٣½.,/!-_\x00é\u0301ǅʰ中文かな한яЯ🦊\u200d\u0558\ua7cb\u0295",
    *["'ll", "'RE", "\r\n", "   ", "the", " of", "12345", "\U00031350", "\U0010ffff"],
]


def random_text(rng, size):
    return "".join(rng.choices(FRAGMENTS, k=size))


def runs_text(rng, runs):
    """Long runs keep the scanner's lanes from agreeing with their guesses."""
    return "".join(rng.choice(FRAGMENTS) * rng.choice([1, 1, 2, 7, 100, 1500]) for _ in range(runs))
