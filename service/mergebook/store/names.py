"""The spelling of teams, model names, aliases and model ids."""

import re
from typing import NamedTuple

from mergebook.errors import Invalid

NEWEST = ("latest", "main")
MAX_VERSION = 2**31 - 1

# The Hugging Face Hub's rules, so that its clients can ask for any of our models.
_NAME = re.compile(r"(?!.*(--|\.\.|\.git\Z))\w([\w.-]{0,94}\w)?", re.ASCII)
_VERSION = re.compile(r"v?([0-9]+)")
_COMMIT = re.compile(r"[0-9a-fA-F]{40}")

# A version's number, an alias, or None for the newest version.
Revision = int | str | None


class Name(NamedTuple):
    team: str
    name: str

    def __str__(self) -> str:
        return f"{self.team}/{self.name}"


def check_word(word: str, what: str) -> str:
    if not _NAME.fullmatch(word):
        raise Invalid(
            f"{word[:100]!r} is not a valid {what}. Use 1 to 96 ASCII letters, digits, '_', '-' and '.', with no "
            "'-' or '.' at either end, no '--' or '..', and no '.git' at the end.",
            "invalid_name",
        )
    return word


def check_alias(alias: str) -> str:
    if alias in NEWEST or _VERSION.fullmatch(alias) or _COMMIT.fullmatch(alias):
        raise Invalid(
            f"{alias[:100]!r} cannot be an alias: 'latest', 'main', numbers, 'v<number>' and 40 hex digits already "
            "name versions. Choose a word such as 'prod'.",
            "invalid_name",
        )
    return check_word(alias, "alias")


def parse_name(text: str, own_team: str) -> Name:
    team, slash, name = text.rpartition("/")
    return Name(check_word(team, "team") if slash else own_team, check_word(name, "model name"))


def parse_model_id(text: str, own_team: str) -> tuple[Name, Revision]:
    name_text, at, revision = text.partition("@")
    name = parse_name(name_text, own_team)
    if not at or revision in NEWEST:
        return name, None
    number = _VERSION.fullmatch(check_word(revision, "version or alias"))
    return name, int(number[1]) if number else revision
