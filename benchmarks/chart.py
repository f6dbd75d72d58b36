"""Draw the headline ratios from rows saved by `python -m benchmarks --save FILE`.

Usage: python -m benchmarks.chart FILE docs/images/speed.png
"""

import csv
import sys
from pathlib import Path

from matplotlib.figure import Figure

PANELS = {
    "A full tree": ("grow a tree, gini, full", "grow a tree, squared_error, full"),
    "A tree of depth 6": ("grow a tree, gini, depth 6", "grow a tree, squared_error, depth 6"),
    "A forest": ("grow a forest",),
}
MARKS = {
    "scikit-learn": ("o", "#0072B2"),
    "Snap ML": ("s", "#E69F00"),
    "scikit-learn-intelex": ("^", "#009E73"),
}


def draw(saved: Path) -> Figure:
    rows = [
        row for row in csv.reader(saved.read_text("utf-8").splitlines(), delimiter="\t") if row[4] != "None"
    ]
    figure = Figure(figsize=(10, 5.4), layout="constrained")
    for ax, (title, works) in zip(
        figure.subplots(1, 3, sharey=True, sharex=True), PANELS.items(), strict=True
    ):
        for peer, (marker, colour) in MARKS.items():
            points = {
                row[1]: float(row[4]) / float(row[3]) for row in rows if row[0] in works and row[2] == peer
            }
            ax.scatter(list(points.values()), list(points), marker=marker, color=colour, label=peer)
        ax.set(title=title, xscale="log")
        ax.set_xticks([1, 2, 5, 10, 20, 40], ["1×", "2×", "5×", "10×", "20×", "40×"])
        ax.axvline(1, color="black", linewidth=0.8)
        ax.grid(color="0.9")
        ax.set_axisbelow(True)
    ax.invert_yaxis()
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.supxlabel("The peer's time over purecart's, on one thread", fontsize="medium")
    return figure


if __name__ == "__main__":
    draw(Path(sys.argv[1])).savefig(sys.argv[2], dpi=90)
