"""python -m benchmarks [SECTION[.FUNCTION] ...] [--plot FILE] prints Markdown tables."""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks.measure import HEADER
from benchmarks.plot import draw
from mergebook.server.warmup import warm_up

SECTIONS = [
    "encoding",
    "cl100k",
    "library",
    "serving",
    "chats",
    "crowds",
    "isolation",
    "training",
    "characters",
    "superwords",
    "imports",
    "kinds",
    "commands",
    "bulk",
    "chunks",
    "routes",
    "calls",
    "registry",
    "memory",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", default=SECTIONS, help=f"default: {' '.join(SECTIONS)}")
parser.add_argument("--plot", type=Path, help="also draw the ratios into this image")
arguments = parser.parse_args()

warm_up()
rows = []
for section in arguments.sections:
    module, _, function = section.partition(".")
    print(f"\n### {section.capitalize()}\n\n{HEADER}")
    for row in getattr(import_module(f"benchmarks.{module}"), function or "run")():
        print(row.markdown(), flush=True)
        rows.append(row)
if arguments.plot:
    draw(rows, arguments.plot)
