"""Shapley values as pictures: one row's steps to its prediction, and a whole table's swarms."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.lines import Line2D

from purecart._support import options
from purecart._support.arrays import Floats, Ints
from purecart.data.read.tables import Table
from purecart.data.schema import Column, check_one_target
from purecart.errors import DataError, OptionError
from purecart.export.colours import event_of
from purecart.export.wording import figure
from purecart.inspection.shapley_values import shapley_of
from purecart.plot.canvas import BLUE, GREY, INK, SHADES, VERMILION, axes_for, colour_bar, legend
from purecart.plot.lettering import brief, caption, name_ticks, plain
from purecart.plot.scales import room_for
from purecart.tree.encoding import encode_for
from purecart.tree.forest import Model
from purecart.trees.prediction import predictions

BINS = 80  # across a swarm, in each of which the points are piled up


def waterfall(
    model: Model[object],
    table: Table,
    *,
    row: int = 0,
    positive: object = None,
    top: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw one row's `shapley` values, as steps from the baseline up to its prediction.

    Args:
        model: A Tree or a Forest.
        table: Anything that `predict` takes.
        row: The position of the row to explain.
        positive: The class whose probability to draw. By default the event of `plot.tree`, or of more
            classes the predicted one.
        top: How many features get a step of their own, of those that have an effect. The others share one.
        ax: Where to draw. By default, a new figure.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.regression({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, [0, 0, 0, 8]))
    >>> [text.get_text() for text in waterfall(tree, {"a": [0], "b": [1]}).get_yticklabels()]
    ['a = 0', 'b = 1']
    """
    top, matrix = options.whole("top", top, 1), _rows(model, table)
    check_one_target(model.schema, "plot.waterfall")
    matrix = matrix[[options.whole("row", row, 0, len(matrix) - 1)]]
    if (event := event_of(model, positive)) is not None:
        positive = model.classes[event]
    elif model.classes:
        positive = model.classes[(model.schema.labels() == predictions(model, matrix)).argmax()]
    found = shapley_of(model, matrix, positive)
    unit, suffix = room_for(max(abs(found.values).max(), abs(float(found.baseline))))
    values, baseline = found.values[0] / unit, float(found.baseline) / unit
    top = min(top, max(int(np.count_nonzero(values)), 1))
    shown, rest = np.split(np.argsort(-abs(values), stable=True), [top + (len(values) == top + 1)])
    labels = [f"{brief(model.features[f])} = {_cell(model.schema.columns[f], matrix[0, f])}" for f in shown]
    steps = np.append(values[shown], [values[rest].sum()] * bool(len(rest)))
    labels += [f"{len(rest):,} other features"] * bool(len(rest))
    ends, places = baseline + steps[::-1].cumsum()[::-1], np.arange(len(steps))
    ax = axes_for(ax, 7, min(1.4 + 0.32 * len(steps), 60))
    ax.barh(places, steps, 0.66, ends - steps, color=[VERMILION if step > 0 else BLUE for step in steps])
    ax.vlines(ends[1:], places[1:] - 0.67, places[1:] - 0.33, color=GREY, lw=0.8)
    noise = 1e-12 * max(abs(steps).max(), abs(baseline))
    for place, step, end in zip(places, steps, ends, strict=True):
        words = "0" if abs(step) <= noise else ("+" if step > 0 else "−") + figure(abs(step), 2)
        ax.annotate(words, (max(end, end - step), place), (3, 0), textcoords="offset points", va="center")
    for name, x, y, side in (("prediction", ends[0], -0.5, 1), ("baseline", baseline, len(steps) - 0.5, -1)):
        ax.vlines(x, y - 0.1 * side, y + 0.17 * side, color=INK, lw=1)
        words = f"{name} {figure(x if abs(x) > noise else 0, 3)}"
        ax.text(x, y - 0.42 * side, words, ha="center", va="center", color=INK, fontweight="bold")
    name_ticks(ax, "y", labels, len(labels))
    ax.use_sticky_edges = False
    ax.set(xmargin=0.2, ylim=(len(steps) + 0.4, -1.4))
    plain(ax.set_xlabel(_quantity(positive) + suffix))
    return ax


def beeswarm(
    model: Model[object], table: Table, *, positive: object = None, top: int = 10, ax: Axes | None = None
) -> Axes:
    """Draw a point for each row's `shapley` value, in a swarm for each of the `top` features.

    Features are in order of their mean absolute value. A point's colour is the rank of the row's own value of
    the feature. It is grey for a category with no order, and a gap is a cross.

    Args:
        model: A Tree or a Forest.
        table: Anything that `predict` takes. A few thousand rows fill the picture.
        positive: The class whose probability to draw. By default the event of `plot.tree`.
        top: How many features to draw, of those that have an effect.
        ax: Where to draw. By default, a new figure.

    >>> import purecart as pc
    >>> ax = beeswarm(pc.grow(pc.iris()), pc.iris(), positive="virginica", top=2)
    >>> [text.get_text() for text in ax.get_yticklabels()]
    ['petal_length', 'petal_width']
    """
    top, matrix = options.whole("top", top, 1), _rows(model, table)
    check_one_target(model.schema, "plot.beeswarm")
    if positive is None and len(model.classes) > 2:
        raise OptionError(f"a beeswarm shows one class: pass positive=, one of {model.classes!r:.200}")
    if positive is None and model.classes:
        positive = model.classes[event_of(model) or 0]
    values = shapley_of(model, matrix, positive).values
    unit, suffix = room_for(abs(values).max())
    values = values / unit
    shown = np.argsort(-abs(values).mean(axis=0), stable=True)[: min(top, max(values.any(axis=0).sum(), 1))]
    ax = axes_for(ax, 7, min(1.4 + 0.42 * len(shown), 60))
    ax.axvline(0, color=GREY, lw=0.8, zorder=0)
    edges, keys = np.linspace(values[:, shown].min(), values[:, shown].max(), BINS), dict[str, Line2D]()
    size, mixed = 10 if len(matrix) > 200 else 18, np.random.default_rng(0).permutation(len(matrix))
    for place, feature in enumerate(shown):
        x, cells, column = values[mixed, feature], matrix[mixed, feature], model.schema.columns[feature]
        y, is_gap = place + _offsets(edges.searchsorted(x)), np.isnan(cells)
        is_ranked = ~is_gap & (column.kind != "category")
        if column.is_categorical:
            is_ranked &= cells < len(column.categories)
        ax.scatter(
            x[is_ranked], y[is_ranked], size, _ranks(cells[is_ranked]), vmin=0, vmax=1, lw=0, cmap=SHADES
        )
        for name, mark, colour, own in (
            ("category", "o", GREY, ~is_ranked & ~is_gap),
            ("missing", "x", VERMILION, is_gap),
        ):
            if own.any():
                ax.scatter(x[own], y[own], size, colour, marker=mark, lw=0.8 * (mark == "x"))
                keys[name] = Line2D([], [], linestyle="", marker=mark, color=colour, markersize=4)
    name_ticks(ax, "y", [brief(model.features[feature]) for feature in shown], len(shown))
    ax.set_ylim(len(shown) - 0.4, -0.6)
    plain(ax.set_xlabel(f"effect on the {_quantity(positive)}{suffix}"))
    colour_bar(ax, shades := ScalarMappable(cmap=SHADES), "the feature's value")
    if shades.colorbar:
        shades.colorbar.set_ticks([0, 1], labels=["low", "high"])
    if keys:
        placing = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 2, "borderaxespad": 0}
        legend(ax, list(keys.values()), list(keys), handletextpad=0.1, columnspacing=1, **placing)
    if len(shown) < len(model.features):
        caption(ax, f"the top {len(shown):,} of {len(model.features):,} features")
    return ax


def _rows(model: Model[object], table: Table) -> Floats:
    if not len(matrix := encode_for(model, table)):
        raise DataError("the table has no rows to draw")
    return matrix


def _quantity(positive: object) -> str:
    return "prediction" if positive is None else f"probability of {brief(positive)}"


def _cell(column: Column, number: float) -> str:
    """An encoded value in words."""
    if np.isnan(number):
        return "missing"
    if column.is_categorical:
        return brief(column.categories[int(number)], 24) if number < len(column.categories) else "unseen"
    return figure(number, 4) if column.kind == "number" else brief(column.point(number))


def _ranks(cells: Floats) -> Floats:
    """Ranks from 0 to 1, with one for all equal values, so that outliers do not use up the colours."""
    ordered = np.sort(cells)
    ranks = ordered.searchsorted(cells) + ordered.searchsorted(cells, "right")
    spread = np.ptp(ranks) if len(ranks) else 0
    return (ranks - ranks.min()) / spread if spread else np.full(len(cells), 0.5)


def _offsets(bins: Ints) -> Floats:
    """Pile up the points of each bin, above and below the line in turn."""
    order = bins.argsort(stable=True)
    turns = np.empty(len(bins), np.intp)
    turns[order] = np.arange(len(bins)) - bins[order].searchsorted(bins[order])
    layers = (turns + 1) // 2 * (-1) ** turns
    return np.asarray(0.4 * layers / max(abs(layers).max(), 4))
