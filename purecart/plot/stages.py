"""A tree's regions, one split at a time: side by side, or under a slider."""

import heapq
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from io import BytesIO
from itertools import islice
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from attrs import field, frozen
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from purecart._support import options
from purecart.data.dataset import Dataset
from purecart.data.encode import with_targets_of
from purecart.errors import OptionError
from purecart.export import wording
from purecart.export.models import check_single
from purecart.export.rounding import round_thresholds
from purecart.learn.risks import growth_criterion, node_risks, risk_unit
from purecart.plot.lettering import caption, plain
from purecart.plot.maps import POINTS, RESOLUTION, add_key, paint
from purecart.plot.slices import Held, Slice, slice_of
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch, preorder
from purecart.tree.outline import parents_of, top_of

MOST_PANELS, MOST_FRAMES = 100, 500
SHOWN = 4  # of the categories in a set


class Stage(NamedTuple):
    """The top of a tree, the same without its newest split, and that split in words."""

    tree: Tree[object]
    before: Tree[object] | None
    title: str


def stages_of(tree: Tree[object], data: Dataset[object]) -> Iterator[Stage]:
    """The root alone, and then one more split each time: of those within reach, the one that gains most."""
    parents, risks = parents_of(tree), node_risks(tree, growth_criterion(tree.schema, None), risk_unit(tree))
    gains = risks - np.bincount(parents[1:], risks[1:], len(risks))
    is_kept, is_split = parents < 0, np.zeros(len(parents), bool)
    top = top_of(tree, is_kept, is_split)
    yield Stage(top, None, "No split")
    waiting = [(0.0, 0)] if tree.n_leaves > 1 else []
    while waiting:
        _, number = heapq.heappop(waiting)
        children = np.flatnonzero(parents == number)
        is_split[number] = is_kept[children] = True
        for child in children[np.isin(children, parents)].tolist():
            heapq.heappush(waiting, (-gains[child], child))
        top, before = top_of(tree, is_kept, is_split), top
        branch = next(islice(preorder(round_thresholds(top, data).root), int(is_kept[:number].sum()), None))
        assert isinstance(branch, Branch)
        outcome = wording.outcomes(branch.question, tree.schema, SHOWN)[0] * (len(children) == 2)
        title = f"Split {is_split.sum()}: {wording.subject(branch.question)} {outcome}"
        yield Stage(top, before, title.rstrip())


def _title(stage: Stage, plane: Slice) -> str:
    """A split that asks about a held feature, or lies off the plane, draws no border: say so."""
    if stage.before is None:
        return stage.title
    now, before = (len(np.unique(plane.leaves(top))) for top in (stage.tree, stage.before))
    return stage.title if now > before else f"{stage.title} (not in view)"


def splits(
    tree: Tree[object],
    data: Dataset[object],
    features: Sequence[str] | None = None,
    *,
    count: int | None = None,
    at: Held | None = None,
    points: int = POINTS,
    resolution: int = RESOLUTION,
    axes: Iterable[Axes] | None = None,
) -> tuple[Axes, ...]:
    """Draw a tree's `regions` after each of its first splits, with the newest border in black.

    Splits come best first, by their gain in Gini or in the regression loss. `count` is the most to draw:
    by default 6, or one for each of the `axes`. Axes that are left over are hidden.

    >>> import purecart as pc
    >>> [ax.get_title("left") for ax in splits(pc.grow(pc.iris()), pc.iris(), count=2)]
    ['Split 1: petal_length <= 2.45', 'Split 2: petal_width <= 1.75']
    """
    check_single(tree, "plot.splits")
    given = None if axes is None else _listed(axes)
    default, most = (6, MOST_PANELS) if given is None else (len(given), len(given))
    count = default if count is None else options.whole("count", count, 1, most)
    plane = slice_of("plot.splits", tree, data, features, 2, at, points, resolution)
    stages = list(islice(stages_of(tree, with_targets_of(tree.schema, data)), count + 1))
    stages = stages[1:] or stages
    across = len(stages) if len(stages) <= 3 else int(np.ceil(np.sqrt(len(stages))))
    panels = given or _grid(-(-len(stages) // across), across, plane.note)
    for ax, stage in zip(panels, stages, strict=False):
        paint(ax, plane, stage.tree, stage.before)
        caption(ax, _title(stage, plane), 34)
    for position, ax in enumerate(panels):
        ax.set_visible(position < len(stages))
        if not given and position % across:
            ax.set(ylabel="", yticklabels=[])
        if not given and position + across < len(stages):
            ax.set(xlabel="", xticklabels=[])
    add_key(panels[(len(stages) if given else across) - 1], plane, tree)
    return tuple(panels[: len(stages)])


def _listed(axes: Iterable[Axes]) -> list[Axes]:
    listed = np.ravel(np.array(list(axes) if isinstance(axes, Iterable) else axes, object)).tolist()
    if not listed or not all(isinstance(ax, Axes) for ax in listed):
        raise OptionError(
            f"axes must be some Axes, such as matplotlib.pyplot.subplots makes, not {axes!r:.80}"
        )
    return list(listed)


def _grid(down: int, across: int, note: str) -> list[Axes]:
    figure = plt.figure(figsize=(2.9 * across + 1.6, 2.5 * down + 0.6), layout="constrained")
    if note:
        plain(figure.suptitle(note, fontsize="medium"))
    return list(figure.subplots(down, across, squeeze=False).flat)


@frozen
class Player:
    """Pictures under a slider. A notebook shows it; `html` is a fragment that needs nothing else."""

    titles: tuple[str, ...]
    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return self.html


# The handlers find their own player from where they are, so that any number can share a page.
SEEK = (
    "this.closest('.purecart-player').querySelectorAll('figure')"
    ".forEach((frame, i) => frame.style.display = i == this.value ? 'block' : 'none')"
)
PLAY = (
    "const slider = this.nextElementSibling, seek = to => { slider.value = to; slider.oninput() },"
    " stop = () => { this.timer = clearInterval(this.timer); this.textContent = 'Play' };"
    "if (this.timer) return stop();"
    "if (slider.value == slider.max) seek(0);"
    "this.textContent = 'Pause';"
    "this.timer = setInterval(() => { seek(+slider.value + 1); if (slider.value == slider.max) stop() }, 700)"
)


def player(
    tree: Tree[object],
    data: Dataset[object],
    features: Sequence[str] | None = None,
    *,
    count: int = 20,
    at: Held | None = None,
    points: int = POINTS,
    resolution: int = RESOLUTION,
) -> Player:
    """The pictures of `splits` for a notebook, from no split up to `count`, with a slider and a play button.

    >>> import purecart as pc
    >>> player(pc.grow(pc.iris()), pc.iris(), count=1)
    Player(titles=('No split', 'Split 1: petal_length <= 2.45'))
    """
    check_single(tree, "plot.player")
    count = options.whole("count", count, 1, MOST_FRAMES)
    plane = slice_of("plot.player", tree, data, features, 2, at, points, resolution)
    stages = list(islice(stages_of(tree, with_targets_of(tree.schema, data)), count + 1))
    titles = tuple(_title(stage, plane) for stage in stages)
    figure = Figure(figsize=(6.6, 4.4), dpi=100, layout="constrained")
    ax, frames = figure.subplots(), []
    for position, stage in enumerate(stages):
        ax.clear()
        paint(ax, plane, stage.tree, stage.before)
        add_key(ax, plane, tree)
        caption(ax, plane.note)
        figure.savefig(picture := BytesIO(), format="png", dpi="figure")
        figure.set_layout_engine("none")  # the first frame settles it, so that nothing jumps
        frames.append(
            f'<figure style="margin:0;display:{"none" if position else "block"}">'
            f'<img style="max-width:100%" alt="Regions after {wording.counted(position, "split")}" '
            f'src="data:image/png;base64,{b64encode(picture.getvalue()).decode()}">'
            f"<figcaption>{escape(titles[position])}</figcaption></figure>"
        )
    html = (
        '<div class="purecart-player" style="font:14px/1.7 system-ui,sans-serif;max-width:660px">'
        f'<div style="display:flex;gap:1em"><button type="button" style="width:5em" onclick="{escape(PLAY)}">'
        f'Play</button><input type="range" aria-label="Splits" min="0" max="{len(stages) - 1}" value="0" '
        f'autocomplete="off" style="flex:1" oninput="{escape(SEEK)}"></div>{"".join(frames)}</div>'
    )
    return Player(titles, html.encode("ascii", "xmlcharrefreplace").decode())
