"""Where a text's structure asks for a cut, and where it forbids one."""

import re
from array import array

import numpy as np

from mergebook.kernels.arrays import Ints
from mergebook.kernels.finish import cuts
from mergebook.kernels.finish.cuts import Outline
from mergebook.tokenizer.chunks.graphemes import cluster_classes, lone_characters
from mergebook.tokenizer.options import Structure

_NOWHERE = np.empty(0, np.int32)

_MARKDOWN = re.compile(
    rb"""^(?:
        [ \t>]*+ (?:[-*+][ ]++ | [0-9]++[.)][ ]++)? (?P<fence> `{3,}+(?![^\n`]*+`) | ~{3,}+) (?P<label> .*)
      | (?P<heading>
            [ ]{0,3} \#{1,6} (?:[ \t].* | \r?$)
          | (?<![^\r\n]\n) (?<![^\n]\r\n) [^\s|][^\n|]*+ \n (?:=++ | --++) [ ]*+ \r?$  # Underlined, after a blank line.
        )
      | [^\n|]*+ \| .*
    )\n?""",
    re.MULTILINE | re.VERBOSE,
)
_BLANK = re.compile(rb"\s*")
# An unindented line that opens something, with the comments and decorators just above it.
_DEFINITION = re.compile(
    rb"""^(?= [^\s(){}\]] ) (?! (?:end|fi|done|esac|else|elif|except|finally|catch)\b )
    (?: (?:[\#@] | // | /\* | [ ]\* | --) .*\n )*+ .*""",
    re.MULTILINE | re.VERBOSE,
)


def outline_of(text: bytes, structure: Structure) -> Outline:
    if structure == "markdown":
        return Outline(cluster_classes(), *_headings_and_blocks(text), cuts.LINE_OF_PROSE)
    if structure == "code":
        starts = np.fromiter((found.start() for found in _DEFINITION.finditer(text)), np.int32)
        return Outline(cluster_classes(), starts, _NOWHERE, cuts.LINE_OF_CODE)
    return Outline(cluster_classes(), _NOWHERE, _NOWHERE, cuts.CHARACTER)


def inside_block() -> Outline:
    """For a fence or a row that is too large to stay whole."""
    return Outline(cluster_classes(), _NOWHERE, _NOWHERE, cuts.LINE_OF_CODE)


def inside_cluster() -> Outline:
    return Outline(lone_characters(), _NOWHERE, _NOWHERE, cuts.CHARACTER)


def _headings_and_blocks(text: bytes) -> tuple[Ints, Ints]:
    """The blocks are code fences, and lines with a bar, which a table's rows are."""
    headings, bounds = array("i"), array("i")
    fence, heading_end = b"", None
    for line in _MARKDOWN.finditer(text):
        if fence:
            if (line["fence"] or b"").startswith(fence) and not line["label"].strip():
                bounds[-1], fence = line.end(), b""
        elif line["heading"]:
            if heading_end is None or not _BLANK.fullmatch(text, heading_end, line.start()):
                headings.append(line.start())  # A heading stays with the one just above it.
            heading_end = line.end()
        else:
            fence = line["fence"]
            bounds.extend((line.start(), len(text) if fence else line.end()))
    return np.array(headings, np.int32), np.array(bounds, np.int32)
