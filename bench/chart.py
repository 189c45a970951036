"""Draws the README's chart from the figures that a run saved, and prints the README's table."""

import argparse
import math
from pathlib import Path

import matplotlib.pyplot as plt  # type: ignore[import-not-found, import-untyped, unused-ignore]

from bench.summary import Summary
from tools.cluster import PROJECT

CHART = PROJECT / "docs/headline.svg"
COLOURS = {"plcuda": "#0072b2", "Peer": "#e69f00", "Floor": "#999999"}
COLUMNS = 2
PANEL_INCHES = 4.2, 1.35
CAPTION_INCHES = 0.6
# With a fixed salt, the same figures give the same file.
STYLE = {"font.size": 8.5, "svg.hashsalt": "plcuda"}


def draw(summary: Summary, path: Path) -> None:
    """A panel for each kind of work, since their times span six orders of magnitude."""
    lines = math.ceil(len(summary.rows) / COLUMNS)
    size = PANEL_INCHES[0] * COLUMNS, PANEL_INCHES[1] * lines + CAPTION_INCHES
    with plt.rc_context(STYLE):
        chart = plt.figure(figsize=size, layout="constrained")
        for number, (work, row) in enumerate(summary.in_order(), 1):
            panel = chart.add_subplot(lines, COLUMNS, number)
            panel.set_title(work.value, loc="left", fontsize=9.5, fontweight="bold")
            for place, (timing, colour) in enumerate(zip(row, COLOURS.values(), strict=True)):
                # The edge keeps a bar in sight that is a thousandth of its neighbour.
                panel.barh(place, timing.seconds, 0.35, color=colour, edgecolor=colour)
                panel.text(0, place - 0.3, f"{timing.duration}: {timing.name}", in_layout=False)
            panel.set_xlim(0, 1.08 * max(timing.seconds for timing in row))
            panel.set_ylim(2.7, -0.7)
            panel.set_axis_off()
        chart.legend(panel.containers, COLOURS, loc="lower right", ncol=3, frameon=False)
        caption = f"Shorter is faster. Each panel has its own scale.\n{summary.machine}"
        chart.supxlabel(caption, x=0.005, ha="left", fontsize=8.5, color="#555555")
        chart.savefig(path, metadata={"Date": None})
        plt.close(chart)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/python -m bench.chart", description=__doc__)
    parser.add_argument("figures", type=Path, help="a run's build/headline.json")
    parser.add_argument("chart", type=Path, nargs="?", default=CHART, help="default: %(default)s")
    arguments = parser.parse_args()
    summary = Summary.load(arguments.figures)
    draw(summary, arguments.chart)
    print(summary.machine, summary.as_markdown(), f"Drew {arguments.chart}", sep="\n\n")
    for work in summary.missing:
        print(f"Not measured: {work.value}")


if __name__ == "__main__":
    main()
