"""SentencePiece's normalization rules, as steps of a tokenizer.json that give the same text.

SentencePiece takes the longest rule at each place. tokenizers' Precompiled looks at one grapheme at a time, misses
every rule of over five bytes, and can drop a letter's second accent. So it is shown each character alone, and NFC does
the work of the rules that join several:

1. A SOFT mark goes wherever a match might end, or a later step might join two characters.
2. The marks between SentencePiece's matches become HARD. Those within a match stay SOFT.
3. The few matches that the next two steps would get wrong are set aside.
4. Precompiled replaces each character, and the SOFT marks go.
5. NFC joins what no HARD mark parts.
6. What was set aside gets its replacement, and the HARD marks go.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from urllib.parse import quote, unquote

from mergebook.cancellation import reserve
from mergebook.errors import Invalid
from mergebook.formats.huggingface import schema
from mergebook.formats.huggingface.expressions import longest_of, one_of
from mergebook.formats.parsing import inexact_json
from mergebook.tokenizer.pipeline import Pipeline
from mergebook.tokenizer.prepare import pinned
from mergebook.tokenizer.prepare.precompiled import Keys, read_charsmap
from mergebook.tokenizer.prepare.preparer import Preparer
from mergebook.tokenizer.steps import Precompiled

# Unassigned characters that always end a grapheme. An escape in the text gets a mark after it, so it forges none.
_ESCAPE = "\ufff0"
_HARD, _SOFT = _ESCAPE + "\ufff1", _ESCAPE + "\ufff2"
_GLUE = f"(?:{_SOFT})?"
_FIRST_STAND_IN = 0xF0000
_MAX_SET_ASIDE = 256  # Each costs tokenizers two passes over every text.
_MAX_CHARS = 1 << 21  # In all rules. Those of NFKC have under half of this.
# Opens the first pattern, and lists the user-defined symbols. With these the steps can be written again, and so known.
_COMMENT = "(?#SentencePiece's matches, with the symbols:"
_VOWEL_AND_FINAL_JAMO = range(0x1160, 0x1200)


@lru_cache(maxsize=2)
def write_rules(step: Precompiled) -> tuple[schema.Normalizer, ...]:
    rules = _rules(step.charsmap)
    singly = {ord(key): new for key, new in rules.items() if len(key) == 1}
    composes = len(rules) - len(singly) > _MAX_SET_ASIDE  # A few longer rules are set aside instead.
    symbols = [symbol for symbol in step.protected if symbol]
    rules |= {symbol: symbol for symbol in symbols}
    if composes:  # NFC must also leave alone the characters that have no rule.
        rules = {c: c for c in map(chr, range(0x30000)) if not unicodedata.is_normalized("NFC", c)} | rules
    reserve(sum(map(len, rules)) * (100 + 8 * max(map(len, singly.values()), default=0)))
    replaced = {key: key.translate(singly) for key in rules}
    wrong = _wrong_matches(rules, replaced, composes)
    stand_ins = {new: _ESCAPE + chr(code) for code, new in enumerate(sorted(wrong), _FIRST_STAND_IN)}
    if not {*"".join([*rules, *rules.values()])}.isdisjoint("".join([_HARD, _SOFT, *stand_ins.values()])):
        raise inexact_json("its normalization rules use the characters that would mark their matches")

    set_aside = [key for keys in wrong.values() for key in keys]
    return (
        _replace(_comment(symbols) + _doubtful_places(replaced, set_aside), _SOFT),
        _replace(_marks_after_matches(symbols, rules), _HARD),
        *(_replace(_whole_match(wrong[new]), stand_in) for new, stand_in in stand_ins.items()),
        schema.Precompiled(step.charsmap),
        _replace(_SOFT, ""),
        *[schema.NFC()] * composes,
        *(_replace(stand_in, new) for new, stand_in in stand_ins.items()),
        _replace(_HARD, ""),
    )


def read_rules(parts: list[schema.Part]) -> list[schema.Part | Precompiled]:
    """These normalizers, with the rules in place of the steps that `write_rules` made of them."""
    charsmap = next((part.precompiled_charsmap for part in parts if isinstance(part, schema.Precompiled)), None)
    for start, part in enumerate(parts):
        match part:
            case schema.Replace(schema.Pattern(regex=str(pattern))) if charsmap and pattern.startswith(_COMMENT):
                symbols = pattern.removeprefix(_COMMENT).partition(")")[0].split()
                step = Precompiled(charsmap, "sentencepiece", tuple(map(unquote, symbols)))
                with suppress(Invalid):  # Then they are not ours.
                    written = write_rules(step)
                    if tuple(parts[start : start + len(written)]) == written:
                        return [*parts[:start], step, *parts[start + len(written) :]]
                break
    return [*parts]


def _wrong_matches(rules: Mapping[str, str], replaced: Mapping[str, str], composes: bool) -> dict[str, list[str]]:
    """Those that Precompiled and NFC would turn into something else, by what they should become."""
    composed = _composed({*replaced.values()}) if composes else {}
    wrong = defaultdict[str, list[str]](list)
    for key, text in replaced.items():
        if composed.get(text, text) != rules[key]:
            wrong[rules[key]].append(key)
    if len(wrong) > _MAX_SET_ASIDE:
        raise inexact_json(f"over {_MAX_SET_ASIDE} of its normalization rules would each need a step of their own")
    return wrong


def _comment(symbols: Collection[str]) -> str:
    return " ".join([_COMMENT, *(quote(symbol, safe="") for symbol in symbols)]) + ")"


def _doubtful_places(replaced: Mapping[str, str], set_aside: list[str]) -> str:
    """`replaced` has what each match becomes if its characters are replaced singly."""
    joining = _members("spacing", "extending", "linking") | {"\u200c", "\u200d", *map(chr, _VOWEL_AND_FINAL_JAMO)}
    before = joining | {key[0] for key, text in replaced.items() if text[:1] in joining}
    after = {_ESCAPE, "\r", *_members("prepending")} | {key[-1] for key in replaced if len(key) > 1}
    before.update(key[0] for key in set_aside)
    after.update(key[-1] for key in set_aside)
    return rf"(?!\A)(?={one_of(before)})|(?<={one_of(after)})"


def _marks_after_matches(symbols: Collection[str], keys: Collection[str]) -> str:
    """Takes each match as SentencePiece does: a symbol, else the longest rule, else a character."""
    longer = [key for key in keys if len(key) > 1]
    # The look-ahead spares most characters hundreds of branches.
    rules = rf"(?=[\s\S]{_GLUE}{one_of(key[1] for key in longer)}){longest_of(longer, _GLUE)}"
    return rf"(?>{longest_of(symbols, _GLUE)}|{rules}|[\s\S])\K{_SOFT}"


def _whole_match(keys: list[str]) -> str:
    return f"(?<![^{_HARD[-1]}]){longest_of(keys, _GLUE)}(?={_HARD})"


def _rules(charsmap: bytes) -> dict[str, str]:
    """What each text becomes."""
    reserve(100 * _MAX_CHARS)
    keys, rules, chars = Keys(read_charsmap(charsmap)), {}, 0
    pending = keys.after(0)[:]
    while pending and chars <= _MAX_CHARS:
        key, node = pending.pop()
        if keys.ends_at(node):
            rules[key] = keys.replacement(node)
        chars += len(key) + len(rules.get(key, ""))
        pending += [(key + character, child) for character, child in keys.after(node)]
    if pending:
        raise inexact_json("its normalization rules are too many for a pattern")
    return rules


def _composed(texts: Collection[str]) -> dict[str, str]:
    """By the NFC of tokenizers, which is older than Python's."""
    joined, ends, *_ = Preparer(Pipeline(normalizers=("NFC",))).prepare([text.encode() for text in texts], "ignore")
    spans = pairwise([0, *ends.tolist()])
    return {text: joined[start:end].decode() for text, (start, end) in zip(texts, spans, strict=True)}


def _members(*classes: str) -> set[str]:
    return {chr(code) for name in classes for code in pinned.members(name).tolist()}


def _replace(pattern: str, content: str) -> schema.Replace:
    return schema.Replace(schema.Pattern(regex=pattern), content)
