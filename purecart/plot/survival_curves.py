"""The Kaplan–Meier curves of a tree's leaves."""

from textwrap import fill, shorten
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from purecart.data.dataset import Dataset
from purecart.errors import ModelError
from purecart.export.models import check_single
from purecart.export.rulebook import rules
from purecart.export.wording import counted, predicted
from purecart.forests.survival import follow_up_for, kaplan_meier, last_first
from purecart.plot.canvas import DASHES, LINE_COLOURS, axes_for, legend
from purecart.plot.lettering import name_axes
from purecart.tree.counts import SparseMatrix
from purecart.tree.encoding import encode_for
from purecart.tree.model import Tree
from purecart.trees.prediction import arrivals_of

MOST_CURVES = 12
MOST_TICKS = 100  # on one curve: more would hide it
LINE, PREMISE = 48, 140  # characters


def survival(tree: Tree[object], data: Dataset[object], *, ax: Axes | None = None) -> Axes:
    """Draw the Kaplan–Meier curve of each leaf's rows, which may be the training rows or held-out ones.

    The key gives each leaf's rule, relative risk and rows, from the lowest risk to the highest. A tick marks
    a censored row, on a curve that has at most 100. A tree may have at most 12 leaves.

    >>> import purecart as pc
    >>> data = pc.survival({"age": [80, 80, 40, 40]}, [1, 2, 8, 9], [1, 1, 1, 0])
    >>> survival(pc.grow(data), data).lines[0].get_ydata().tolist()
    [1.0, 0.5, 0.5]
    """
    check_single(tree, "plot.survival")
    seen = follow_up_for(tree, data)
    if tree.n_leaves > MOST_CURVES:
        raise ModelError(
            f"the tree has {tree.n_leaves:,} leaves, and the limit is {MOST_CURVES}: use prune_to_leaves"
        )
    rows, nodes, shares = arrivals_of(tree, encode_for(tree, data))
    ax, weights, lines, labels = axes_for(ax, 9, 4.5), shares * seen.weights[rows], [], []
    book = sorted(rules(tree), key=lambda rule: cast(float, rule.prediction))
    for turn, rule in enumerate(book):
        if not (is_here := (nodes == rule.leaf) & (weights > 0)).any():
            continue
        own = rows[is_here]
        times = np.unique(np.append(0, seen.times[own]))
        group = SparseMatrix.of_dense(weights[None, is_here])
        (curve,) = kaplan_meier(*last_first(seen.take(own), group), times)
        colour, dash = LINE_COLOURS[turn % len(LINE_COLOURS)], DASHES[turn // len(LINE_COLOURS)]
        start = int(curve[0] < 1)  # events at time 0 are a drop from 1
        lines += ax.step([0] * start + [*times], [1] * start + [*curve], dash, where="post", color=colour)
        if len(censored := seen.times[own][~seen.events[own]]) <= MOST_TICKS:
            ax.scatter(censored, curve[times.searchsorted(censored)], 25, colour, marker="|", linewidths=0.8)
        premise = fill(shorten(rule.premise, PREMISE, placeholder=" …"), LINE)
        labels.append(
            f"{premise}\nrisk {predicted(rule.summary, tree.schema, 3)}, {counted(len(own), 'row')}"
        )
    for note in dict.fromkeys(note for rule in book for note in rule.notes):
        lines.append(Line2D([], [], linestyle=""))
        labels.append(fill(note, LINE))
    ax.set(xlim=(0, None), ylim=(0, 1.02))
    legend(ax, lines, labels, loc="upper left", bbox_to_anchor=(1, 1), labelspacing=0.8)
    name_axes(ax, dict(data.schema.roles)["time"] or "time", "share with no event")
    return ax
