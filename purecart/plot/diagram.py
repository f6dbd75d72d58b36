"""A tree as boxes and lines."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, takewhile
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.patches import FancyBboxPatch, Rectangle
from matplotlib.transforms import Bbox

from purecart._support import options
from purecart._support.arrays import Floats
from purecart.data.schema import Schema
from purecart.errors import OptionError, PurecartWarning, warn
from purecart.export import wording
from purecart.export.colours import BLUE, WHITE, Shading, place_on, shading_of, tint
from purecart.export.excerpts import Place, Top, top_to_depth
from purecart.export.models import check_single
from purecart.inspection.explanation import paths_of
from purecart.plot.canvas import GREY, INK, axes_for
from purecart.plot.cards import BAR, PAD, SMALL, Card, Style, Words, cards_of
from purecart.plot.details import Detail, chosen, digits_of
from purecart.plot.keys import LINE, SPACE, SWATCH, Entry, entries_of, rows_of
from purecart.plot.tidy_tree import spread
from purecart.tree.model import Tree
from purecart.tree.nodes import children_of, preorder
from purecart.tree.outline import are_branches, depths_of
from purecart.tree.summaries import Summary, ValueSummary, VectorSummary

Direction: TypeAlias = Literal["down", "right"]

TURNS = {"down": [0, 1], "right": [1, 0]}  # between (x, y) and (across the tree, along it)
GAP, FORK = 7.0, 16.0  # points between neighbours, and between levels
NARROW = 10  # leaves: a tree with more runs to the right
READABLE = 64  # leaves: a tree with more is cut at some depth
LEGIBLE = 4.0  # points: on the caller's Axes, a tree is cut before its letters get smaller
EASY = 7.0  # points: a narrow tree stays upright while its letters are as large
LARGEST = 20.0  # points: a tree with more room gets a margin, and not larger letters
MOST_STRETCH = 3.0
LEAST = (250, 100)  # points, in a new figure
KEY = 360  # points: the key may be this wide, under a narrower tree
MOST_NODES = 2000
MOST_INCHES = 60
RIM = 0.7  # points of white, which set a bar off from a box of its own colour
FADED = 0.4
TRACK = "#e4e4e4"
PIECES = 32  # in a bar: the classes beyond the largest so many share a grey one


class Spot(NamedTuple):
    """Where a card is: its box, the middle of its answer, and the line to that from its parent."""

    box: Bbox
    answer: Floats
    edge: Floats


class Sheet(NamedTuple):
    """A tree laid out, in points. `drawing` is the box around its nodes, and the key stands below that."""

    cards: list[Card]
    shading: Shading
    direction: Direction
    spots: list[Spot]
    drawing: Bbox
    key: list[list[Entry]]

    @property
    def whole(self) -> Bbox:
        width = max([self.drawing.width, *(sum(entry.width for entry in row) for row in self.key)])
        height = LINE * len(self.key) + GAP * bool(self.key)
        centre = self.drawing.get_points().mean(axis=0) + np.array([0, height / 2])
        return _around(centre, (width, self.drawing.height + height))


def tree(
    tree: Tree[object],
    *,
    max_depth: int | None = None,
    row: object = None,
    positive: object = None,
    show: Iterable[Detail] | None = None,
    digits: int | None = 4,
    direction: Direction | None = None,
    fallbacks: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw a tree. A leaf is red where its event rate is above the root's, and blue where it is below.

    With no event, a leaf has its class's colour, or a shade for its value. A bar in each node shows its mix
    of classes, or its targets' centre and spread.

    Args:
        tree: The tree.
        max_depth: The most questions to show on a path. By default, as many as leave 64 ends or fewer,
            and are legible on `ax`.
        row: A row, as `explain` takes it, whose path stands out.
        positive: The event's class. Of two, by default the one that the costs make dearer to miss; or else
            True or 1, if the labels are flags; or else the rarer. Of more, by default none.
        show: What each node says, from "number" (as `explain` cites it), "rate" (or mean), "counts" (or
            spread), "rows", "share", "impurity" and "gain". By default its number, rate, rows and share,
            with counts in place of the rate for three or four classes and no event.
        digits: A long threshold is cut short after so many digits, and ends in "…". None writes them all.
        direction: From the root, "down" or "right". By default, down if there are at most 10 ends and they
            are easy to read on `ax`.
        fallbacks: Whether to say where missing and unseen values go.
        ax: Where to draw; the tree spreads or shrinks to fill it. By default, a new figure of its own size.

    >>> import purecart as pc
    >>> [text.get_text() for text in tree(pc.grow(pc.iris()), max_depth=1).texts][:5]
    ['petal_length?', '50 / 50 / 50\\n150 rows (100%)', '#0', '<= 2.45', 'setosa']
    """
    check_single(tree, "plot.tree")
    if direction is not None:
        options.one_of("direction", direction, get_args(Direction))
    options.instance("fallbacks", fallbacks, bool, "True or False")
    digits = None if digits is None else options.whole("digits", digits, 1)
    root = top_to_depth(tree, 0).tree.root.summary
    style = Style(chosen(show, shading_of([root], tree.schema, positive)), digits, fallbacks)
    depth = _readable_depth(tree) if max_depth is None else max_depth
    path = set() if row is None else _visited(top_to_depth(tree, depth), row)
    lay_out = partial(_sheets, tree, positive, style, [direction] if direction else get_args(Direction))
    if ax is None:
        sheets = lay_out(depth)
        sheet = sheets[0 if direction or _is_narrow(sheets[0]) else 1]
        size = np.maximum(sheet.whole.size, LEAST)
        ax = axes_for(None, *np.minimum(size / 72 + 0.1, MOST_INCHES))
    else:
        pixels = axes_for(ax).get_position(original=True).transformed(ax.figure.transSubfigure).size
        room = np.array(pixels) * 72 / ax.figure.dpi
        depths = [*range(1, depth), depth] if max_depth is None else [depth]
        sheet = _fitted(map(lay_out, depths), room)
        size = room * SMALL / min(_letters(sheet, room), LARGEST)
        sheet = _spread_over(sheet, size)
    _draw(ax, sheet, path)
    _draw_key(ax, sheet)
    view = _around(sheet.whole.get_points().mean(axis=0), size)
    ax.set(xlim=(view.x0, view.x1), ylim=(view.y1, view.y0), aspect="equal")
    ax.set_axis_off()
    return ax


def _sheets(
    tree: Tree[object], positive: object, style: Style, directions: Sequence[Direction], depth: int
) -> list[Sheet]:
    """The top of a tree, laid out in each direction. Downwards, there is a second, wider layout."""
    top = top_to_depth(tree, depth)
    if top.tree.n_nodes > MOST_NODES:
        raise OptionError(
            f"a picture holds at most {MOST_NODES:,} nodes, not {top.tree.n_nodes:,}: "
            "lower max_depth, or use to_html"
        )
    summaries = [node.summary for node in preorder(top.tree.root)]
    shading = shading_of(summaries, tree.schema, positive)
    cards = list(cards_of(top, shading, style))
    entries = list(entries_of(shading, digits_of(top.tree)))
    rules = [rule for rule in wording.conventions(top.tree) if style.fallbacks or rule == wording.FLAG_NOTE]
    notes = [*wording.terms_of_decision(tree.schema), *rules]

    def sheet(cards: list[Card], direction: Direction) -> Sheet:
        spots, drawing = _laid_out(cards, direction)
        key = rows_of(entries, notes, max(drawing.width, KEY))
        return Sheet(cards, shading, direction, spots, drawing, key)

    wide = [sheet([card.widened() for card in cards], "down")] if "down" in directions else []
    return [*(sheet(cards, direction) for direction in directions), *wide]


def _is_narrow(sheet: Sheet) -> bool:
    return sum(_is_end(card.place) for card in sheet.cards) <= NARROW


def _letters(sheet: Sheet, room: Floats) -> float:
    """The size of a sheet's small letters when it just fits some room, all in points."""
    return SMALL * float(np.min(room / sheet.whole.size))


def _fitted(choices: Iterable[list[Sheet]], room: Floats) -> Sheet:
    """The sheet of the last depth that is legible in some room, or else of the first."""
    letters = partial(_letters, room=room)

    def best(sheets: list[Sheet]) -> Sheet:
        largest = max(sheets, key=letters)
        upright = max((s for s in sheets if s.direction == "down"), key=letters, default=largest)
        is_easy = letters(upright) >= min(EASY, max(0.75 * letters(largest), LEGIBLE))
        return upright if _is_narrow(upright) and is_easy else largest

    sheets = map(best, choices)
    first = next(sheets)
    if letters(first) < LEGIBLE / 2:
        warn("the tree is too large to read on these Axes: lower max_depth, or leave out ax", PurecartWarning)
    return [first, *takewhile(lambda sheet: letters(sheet) >= LEGIBLE, sheets)][-1]


def _spread_over(sheet: Sheet, size: Floats) -> Sheet:
    """A sheet with its nodes further apart, so that it comes near to some size and is never larger."""
    spare = size - (sheet.drawing.width, sheet.whole.height)
    across, along = spare[TURNS[sheet.direction]]
    centres = [spot.box.get_points().mean(axis=0)[TURNS[sheet.direction][0]] for spot in sheet.spots]
    stretch = min(1 + across / (np.ptp(centres) or np.inf), MOST_STRETCH)
    fork = min(FORK + along / max(*(card.place.depth for card in sheet.cards), 1), MOST_STRETCH * FORK)
    spots, drawing = _laid_out(sheet.cards, sheet.direction, stretch, fork)
    return sheet._replace(spots=spots, drawing=drawing)


def _laid_out(
    cards: Sequence[Card], direction: Direction, stretch: float = 1.0, fork: float = FORK
) -> tuple[list[Spot], Bbox]:
    spots = list(_arrange(cards, direction, stretch, fork))
    words = [_around(spot.answer, card.answer.extent) for card, spot in zip(cards, spots, strict=True)]
    return spots, Bbox.union([spot.box for spot in spots] + words[1:]).padded(GAP)


def _readable_depth(tree: Tree[object]) -> int:
    depths = depths_of(tree)
    # A cut at some depth has an end for each node down to there, but for the branches above it.
    ends = np.bincount(depths).cumsum()[1:] - np.bincount(depths[are_branches(tree)]).cumsum()
    return max(int(np.count_nonzero(ends <= READABLE)), min(tree.depth, 1))


def _is_end(place: Place) -> bool:
    return not children_of(place.node)


def _visited(top: Top, row: object) -> set[int]:
    paths = paths_of(top.tree, row)
    nodes = {path.leaf for path in paths} | {decision.node for path in paths for decision in path.decisions}
    return {top.numbers[node] for node in nodes}


def _around(centre: Floats, size: Sequence[float] | Floats) -> Bbox:
    return Bbox([centre - np.divide(size, 2), centre + np.divide(size, 2)])


def _arrange(cards: Sequence[Card], direction: Direction, stretch: float, fork: float) -> Iterator[Spot]:
    """Work in pairs of (across the tree, along it), and turn them into (x, y) at the end."""
    turn = TURNS[direction]
    boxes = np.array([card.box for card in cards])[:, turn]
    answers = np.array([card.answer.extent for card in cards])[:, turn] + (0, PAD)
    order = {card.place.number: i for i, card in enumerate(cards)}
    parents = [None if card.place.parent is None else order[card.place.parent] for card in cards]
    across = stretch * np.array(spread(parents, np.maximum(boxes[:, 0], answers[:, 0]).tolist(), GAP))
    depths = [card.place.depth for card in cards]
    lengths = np.zeros((max(depths) + 1, 2))
    np.maximum.at(lengths, depths, np.column_stack([answers[:, 1], boxes[:, 1]]))
    level_starts = [0.0, *accumulate(lengths.sum(axis=1) + fork)]
    starts = [level_starts[depth] + lengths[depth, 0] for depth in depths]
    for i, parent in enumerate(parents):
        edge = np.empty((0, 2))
        if parent is not None:
            bend, leaving = level_starts[depths[i]] - fork / 2, starts[parent] + boxes[parent, 1]
            along = leaving, bend, bend, starts[i] - answers[i, 1]
            edge = np.column_stack([[across[parent]] * 2 + [across[i]] * 2, along])
        middle, answer = np.array([(across[i], starts[i] + d / 2) for d in (boxes[i, 1], -answers[i, 1])])
        yield Spot(_around(middle[turn], cards[i].box), answer[turn], edge[:, turn])


def _draw(ax: Axes, sheet: Sheet, path: Collection[int]) -> None:
    shading, summaries = sheet.shading, [card.place.node.summary for card in sheet.cards]
    reach = _reach(summaries, shading.schema)
    ink = rcParams["text.color"]  # outside the boxes, the background is the caller's
    bars, rims, edges = [], [], {True: list[Floats](), False: list[Floats]()}
    for card, (box, answer, edge), summary in zip(sheet.cards, sheet.spots, summaries, strict=True):
        is_on_path = card.place.number in path
        strength = FADED if path and not is_on_path else 1.0
        frame = FancyBboxPatch((box.x0, box.y0), box.width, box.height, "round,pad=0,rounding_size=3")
        frame.set(gid=f"node {card.place.number}", in_layout=False, zorder=2)
        frame.set_facecolor(tint(shading.fill(summary) if _is_end(card.place) else WHITE, strength))
        frame.set(edgecolor=ink if is_on_path else GREY, linewidth=2 if is_on_path else 0.8)
        frame.set_linestyle("--" if card.place.hidden else "-" if summary.rows else ":")
        ax.add_artist(frame)
        _write(ax, card.answer, answer[0], answer[1], ink if strength == 1 else GREY)
        top, colour = box.y0 + PAD, INK if strength == 1 else "#555555"
        for line in card.lines:
            _write(ax, line, box.x0 + box.width / 2, top + line.extent[1] / 2, colour)
            top += line.extent[1]
        middle, indent = top + card.foot / 2, card.number.extent[0]
        _write(ax, card.number, box.x0 + PAD + indent / 2, middle, colour)
        left = box.x0 + PAD + (indent and indent + PAD / 2)
        width = box.x1 - PAD - left
        rims.append(Rectangle((left - RIM, middle - BAR / 2 - RIM), width + 2 * RIM, BAR + 2 * RIM))
        for start, stop, piece in _bar(summary, shading, reach):
            corner, length = (left + start * width, middle - BAR / 2), (stop - start) * width
            bars.append(Rectangle(corner, length, BAR, lw=0, fc=tint(piece, strength)))
        edges[is_on_path] += [edge] if len(edge) else []
    ax.add_collection(PatchCollection(bars, match_original=True, snap=False, zorder=3))
    ax.add_collection(LineCollection(edges[False], colors=GREY, linewidths=0.8, zorder=1))
    ax.add_collection(LineCollection(edges[True], colors=ink, linewidths=2, zorder=1.5, gid="path"))
    ax.add_collection(PatchCollection(rims, facecolor=WHITE, linewidth=0, snap=False, zorder=2.5))


def _draw_key(ax: Axes, sheet: Sheet) -> None:
    swatches, ink = [], rcParams["text.color"]
    for position, row in enumerate(sheet.key):
        x = sheet.drawing.intervalx.mean() - sum(entry.width for entry in row) / 2
        y = sheet.drawing.y1 + GAP / 2 + LINE * (position + 0.5)
        for entry in row:
            left = x + 3 * SPACE + entry.before.extent[0]
            _write(ax, entry.before, left - SPACE - entry.before.extent[0] / 2, y, ink, "key")
            _write(ax, entry.after, left + entry.strip + SPACE + entry.after.extent[0] / 2, y, ink, "key")
            for i, colour in enumerate(entry.colours):  # each runs to the end, so that no seams show
                start = entry.strip * i / len(entry.colours)
                swatches.append(
                    Rectangle((left + start, y - SWATCH / 2), entry.strip - start, SWATCH, lw=0, fc=colour)
                )
            x += entry.width
    ax.add_collection(PatchCollection(swatches, match_original=True, gid="key"))


def _write(ax: Axes, words: Words, x: float, y: float, colour: str, gid: str | None = None) -> None:
    if words.get_text():
        words.set(position=(x, y), color=colour, gid=gid)
        ax.add_artist(words)


def _deviation(summary: ValueSummary, schema: Schema[object]) -> float:
    """A spread in the target's units. A Poisson deviance is about the variance over the mean."""
    return float(np.sqrt(summary.spread * summary.value)) if schema.loss == "poisson" else summary.spread


def _reach(summaries: Sequence[Summary], schema: Schema[object]) -> tuple[float, float]:
    """The ends of the scale that all the bars of a regression tree share."""
    spreads = [(s.value, _deviation(s, schema)) for s in summaries if isinstance(s, ValueSummary)]
    return min((v - d for v, d in spreads), default=0), max((v + d for v, d in spreads), default=0)


def _bar(summary: Summary, shading: Shading, reach: tuple[float, float]) -> list[tuple[float, float, str]]:
    """The pieces of a node's bar, which runs from 0 to 1, each with its colour."""
    if not summary.rows or isinstance(summary, VectorSummary):
        return [(0, 1, TRACK)]
    if isinstance(summary, ValueSummary):
        deviation = _deviation(summary, shading.schema)
        low, middle, high = (place_on(summary.value + side * deviation, *reach) for side in (-1, 0, 1))
        return [(0, 1, TRACK), (low, high, BLUE), (middle - 0.02, middle + 0.02, INK)]
    mix = shading.mix(summary)
    largest = [mix[i] for i in sorted(sorted(range(len(mix)), key=lambda i: -mix[i][1])[:PIECES])]
    stops = list(accumulate(share for _, share in largest))
    pieces = [(stop - share, stop, colour) for (colour, share), stop in zip(largest, stops, strict=True)]
    return [*pieces, (stops[-1], 1, TRACK)] if len(mix) > PIECES else pieces
