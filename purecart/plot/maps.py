"""What a model predicts, drawn over the data: regions for two features, and steps for one."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize, to_rgb

from purecart._support.arrays import Bools, Floats, Ints
from purecart.data.dataset import Dataset
from purecart.errors import ModelError
from purecart.export.colours import class_colour, event_of, sureness
from purecart.plot.canvas import GREY, INK, SHADES, axes_for, class_legend, colour_bar, marker, restyle
from purecart.plot.lettering import caption
from purecart.plot.slices import Held, Slice, slice_of
from purecart.tree.forest import Model, elect, trees_of
from purecart.tree.model import Tree

POINTS = 2000
RESOLUTION = 400
FAINTEST, DEEPEST = 0.1, 0.28  # the strengths of a class's region: pale, so that its rows stand out
WASH = 0.5  # likewise, of a value's
MANY_CELLS = 2500  # more than this are stored as an image, even in a PDF or an SVG


def regions(
    model: Model[object],
    data: Dataset[object],
    features: Sequence[str] | None = None,
    *,
    at: Held | None = None,
    points: int = POINTS,
    resolution: int = RESOLUTION,
    ax: Axes | None = None,
) -> Axes:
    """Colour a plane by what a tree or a forest predicts there, the paler the less sure, under the data.

    Args:
        model: A tree or a forest.
        data: The rows to draw, which also set the limits of the axes.
        features: The two names, across and up. By default, the model's two most important.
        at: `{feature: value}` for other features. The rest are held at their median or commonest category.
        points: The most rows to draw. Of more, a fixed random sample is drawn.
        resolution: The most cells along an axis. With fewer thresholds than that, the borders are exact.
        ax: Where to draw. By default, a new figure.

    >>> import purecart as pc
    >>> ax = regions(pc.grow(pc.iris(), pc.cart(max_depth=2)), pc.iris())
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('petal_length', 'petal_width')
    """
    plane = slice_of("plot.regions", model, data, features, 2, at, points, resolution)
    ax = axes_for(ax, 6.6, 4.4)
    paint(ax, plane, model)
    add_key(ax, plane, model)
    caption(ax, plane.note)
    return ax


def paint(ax: Axes, plane: Slice, model: Model[object], before: Tree[object] | None = None) -> None:
    """Draw a model's regions and the rows. The borders that the tree `before` lacks stand out."""
    found = plane.outputs(model)
    if model.classes:
        chosen = elect(found, model)
        fills = _class_fills(found, chosen, model)
    else:
        fills = 1 - WASH * (1 - colormaps[SHADES](Normalize(*plane.span)(found[..., 0]))[..., :3])
    is_fine = fills[..., 0].size > MANY_CELLS
    ax.pcolormesh(*plane.bounds, fills.swapaxes(0, 1), rasterized=is_fine, zorder=0)
    if isinstance(model, Tree):
        borders = _differences(plane.leaves(model))
        _rule(ax, plane, borders, "leaves", "white", 0.7 if model.n_leaves < 200 else 0.3)
    if model.classes:
        _rule(ax, plane, _differences(chosen), "classes", "#555555", 0.7)
    if before is not None:
        old = _differences(plane.leaves(before))
        newest = borders[0] & ~old[0], borders[1] & ~old[1]
        _rule(ax, plane, newest, "halo", "white", 4.4)
        _rule(ax, plane, newest, "newest", INK, 2.4)
    _scatter(ax, plane, event_of(model))
    plane.scales[0].dress(ax, "x")
    plane.scales[1].dress(ax, "y")


def add_key(ax: Axes, plane: Slice, model: Model[object]) -> None:
    if plane.schema.classes:
        class_legend(ax, plane.schema.classes, event=event_of(model))
    else:
        bar = colour_bar(ax, ScalarMappable(Normalize(*plane.span), SHADES), plane.label)
        bar.axvspan(0, 0.5, color="white", alpha=1 - WASH, linewidth=0)  # this half is for the regions


def _class_fills(shares: Floats, chosen: Ints, model: Model[object]) -> Floats:
    event, sure = event_of(model), sureness(shares, chosen, model.schema)[..., None]
    pure = np.array([to_rgb(class_colour(position, event)) for position in range(shares.shape[-1])])
    return np.asarray(1 - (1 - pure[chosen]) * (FAINTEST + (DEEPEST - FAINTEST) * sure))


def _differences(cells: Ints) -> tuple[Bools, Bools]:
    """Whether each cell differs from the next across, and from the next up."""
    return cells[1:] != cells[:-1], cells[:, 1:] != cells[:, :-1]


def _rule(ax: Axes, plane: Slice, borders: tuple[Bools, Bools], name: str, colour: str, width: float) -> None:
    xs, ys = plane.bounds
    lines = [*_runs(borders[0], xs, ys), *_runs(borders[1].T, ys, xs)[..., ::-1]]
    rules = LineCollection(lines, colors=colour, linewidths=width, capstyle="round", snap=False, zorder=0.5)
    rules.set_gid(name)
    ax.add_collection(rules)


def _runs(is_border: Bools, across: Floats, along: Floats) -> Floats:
    """A line for each unbroken run of borders between two rows of cells."""
    changes = np.diff(is_border, axis=1, prepend=False, append=False)
    row, end = np.nonzero(changes)
    return np.column_stack([across[row + 1], along[end]]).reshape(-1, 2, 2)


def _dot_size(ax: Axes, plane: Slice) -> float:
    """In square points: smaller for more rows, and on smaller Axes."""
    area = ax.bbox.width * ax.bbox.height * (72 / ax.figure.dpi) ** 2
    return float(np.clip(area / 160 / np.sqrt(len(plane.targets) + 1), 8, 36))


def _scatter(ax: Axes, plane: Slice, event: int | None) -> None:
    (xs, ys), size, targets = plane.dots, _dot_size(ax, plane), plane.targets
    classes, rim = plane.schema.classes, size / 50
    if not classes:
        shades = Normalize(*plane.span)
        ax.scatter(xs, ys, size, targets, cmap=SHADES, norm=shades, edgecolors=INK, linewidths=rim)
        return
    positions, counts = np.unique(targets.astype(np.intp), return_counts=True)
    for position in positions[np.argsort(-counts, kind="stable")].tolist():  # rare classes on top
        own, colour = (
            targets == position,
            class_colour(position, event) if position < len(classes) else "white",
        )
        ax.scatter(xs[own], ys[own], size, colour, marker=marker(position), edgecolors=INK, linewidths=rim)


def steps(
    model: Model[object],
    data: Dataset[object],
    feature: str | None = None,
    *,
    at: Held | None = None,
    points: int = POINTS,
    resolution: int = 2000,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a regression model's prediction against one feature, over the data. The options are `regions`'.

    To compare models, draw each on the same Axes with a `label`, and all but one with `points=0`.

    >>> import purecart as pc
    >>> data = pc.regression({"x": [0, 10, 20]}, [1, 1, 4])
    >>> steps(pc.grow(data), data).lines[0].get_xydata().tolist()
    [[-0.8, 1.0], [15.0, 4.0], [20.8, 4.0]]
    """
    if trees_of(model)[0].classes:
        raise ModelError("steps draws a regression model: for classes, use regions or partial_dependence")
    line = slice_of("plot.steps", model, data, feature, 1, at, points, resolution)
    ax, values = axes_for(ax), line.outputs(model)[:, 0]
    ax.scatter(line.dots[0], line.targets, _dot_size(ax, line), GREY, alpha=0.5, linewidths=0)
    restyle(ax.plot(line.bounds[0], [*values, values[-1]], drawstyle="steps-post", lw=1.8)[0], ax, label)
    line.scales[0].dress(ax, "x")
    ax.set_ylabel(line.label)
    caption(ax, line.note)
    return ax
