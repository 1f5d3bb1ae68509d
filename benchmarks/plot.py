"""Draws every ratio that has a rival outside Mergebook."""

from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.measure import Row

PEERS = ("gigatoken", "tiktoken", "gigabpe", "nanotoken", "tokie")
TICKS = [0.5, 1, 2, 4, 8, 16, 32]


def draw(rows: list[Row], target: Path) -> None:
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row.target and any(peer in row.rival for peer in PEERS):
            groups[f"{row.work.replace('`', '')} vs {row.rival}"].append(row)
    figure = Figure(figsize=(9, 0.32 * len(groups) + 1.2), layout="constrained")
    axes = figure.subplots()
    for line, group in enumerate(groups.values()):
        colours = ["#1a7f5a" if row.ratio >= row.target else "#d1570f" for row in group]
        axes.scatter([row.ratio for row in group], [line] * len(group), c=colours, s=26, alpha=0.75, linewidths=0)
        axes.scatter(group[0].target, line, marker="|", c="black", s=130)
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:g}×" for tick in TICKS])
    axes.minorticks_off()
    axes.set_yticks(range(len(groups)), list(groups))
    axes.invert_yaxis()
    axes.grid(alpha=0.2)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Times as fast as the rival. A dot is a case, a bar the target.")
    figure.savefig(target, dpi=110)
