"""Draws the `encoding` section: every family of tokenizer against its fastest rival."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.measure import Row

PANELS = ("Encode, first pass", "Encode, second pass", "`encode_batch` on all cores")
TICKS = [0.5, 1, 2, 4, 8, 16]
FASTER, SLOWER = "#1a7f5a", "#d1570f"


def draw(rows: list[Row], target: Path) -> None:
    families = list(dict.fromkeys(_family(row) for row in rows if row.work in PANELS))
    figure = Figure(figsize=(11, 0.32 * len(families) + 1.4), layout="constrained")
    panels = figure.subplots(ncols=len(PANELS), sharex=True, sharey=True)
    for axes, work in zip(panels, PANELS, strict=True):
        _draw_panel(axes, [row for row in rows if row.work == work], families)
        axes.set_title(work.replace("`", ""), fontsize=11)
    panels[0].set_yticks(range(len(families)), families)
    panels[0].invert_yaxis()
    figure.supxlabel("Times as fast as the rival. A dot is a case, orange if slower. A bar is the target.", fontsize=10)
    figure.savefig(target, dpi=110)


def _draw_panel(axes: Axes, rows: list[Row], families: list[str]) -> None:
    lines = [families.index(_family(row)) for row in rows]
    colours = [FASTER if row.ratio >= 1 else SLOWER for row in rows]
    axes.scatter([row.target for row in rows], lines, marker="|", c="black", s=130, linewidths=1)
    axes.scatter([row.ratio for row in rows], lines, c=colours, s=26, alpha=0.75, linewidths=0)
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:g}×" for tick in TICKS])
    axes.minorticks_off()
    axes.grid(alpha=0.2)
    axes.spines[["top", "right"]].set_visible(False)


def _family(row: Row) -> str:
    return f"{row.case.rpartition(', ')[0]} / {row.rival}"
