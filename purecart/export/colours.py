"""Colours for pictures, which colour-blind readers can tell apart."""

import math
from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from purecart._support.arrays import Floats, Ints
from purecart.data.schema import Schema
from purecart.export.excerpts import top_to_depth
from purecart.metrics.events import event_among
from purecart.tree.forest import Model, trees_of
from purecart.tree.summaries import ClassSummary, Summary, decide, output

# Okabe and Ito's palette. With more classes than this, colours repeat.
PALETTE = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#f0e442", "#999999")
SKY, BLUE, VERMILION = PALETTE[1], PALETTE[4], PALETTE[5]
WHITE = "#ffffff"
STRONGEST = 0.6  # black text stays legible on any colour at this strength
RISKIEST, SAFEST = 0.75, 0.45  # the strengths of the highest rate and of the lowest
PALEST = 0.22  # of a scale's full strength, so that every leaf shows its side


def class_colour(position: int, event: int | None = None) -> str:
    """A class's own colour. If one class is the event, it is red and the others are blue."""
    if event is None:
        return PALETTE[position % len(PALETTE)]
    return VERMILION if position == event else SKY


def tint(colour: str, strength: float) -> str:
    """A colour mixed with white.

    >>> tint("#000000", 0.2)
    '#cccccc'
    """
    return "#" + bytes(round(255 - (255 - part) * strength) for part in bytes.fromhex(colour[1:])).hex()


def event_of(model: Model[object], positive: object = None, seen: Floats | None = None) -> int | None:
    """The position of the class whose rate the pictures of a model show, if there is one.

    Where training weighed two classes alike, as balanced draws do, the weights `seen` tell the rarer.
    """
    trees = trees_of(model) if len(model.classes) == 2 else ()
    weights = sum((_counts(top_to_depth(tree, 0).tree.root.summary) for tree in trees), np.zeros(2))
    if seen is not None and math.isclose(*weights):
        weights = seen
    return event_among(model.classes, weights, model.schema.costs, positive)


def _counts(summary: Summary) -> Floats:
    return np.array(summary.counts if isinstance(summary, ClassSummary) else ())


def sureness(shares: Floats, chosen: Ints, schema: Schema[object]) -> Floats:
    """0 if the chosen class is no likelier than the rest, and 1 if it is certain. Costs tilt the shares."""
    count = shares.shape[-1]
    tilted = shares * np.sum(schema.costs, axis=1) if schema.costs else shares
    own, totals = np.take_along_axis(tilted, chosen[..., None], -1)[..., 0], tilted.sum(axis=-1)
    share = own / np.where(totals > 0, totals, 1)
    return np.asarray(np.clip((share * count - 1) / (count - 1), 0, 1) if count > 1 else share)


def place_on(value: float, low: float, high: float) -> float:
    """Where a value lies, from 0 at `low` to 1 at `high`."""
    span = high / 2 - low / 2
    return min(max((value / 2 - low / 2) / span, 0.0), 1.0) if span > 0 else 0.5


@frozen
class Shading:
    """How the nodes of one picture are coloured.

    A node's *level* is its probability of the `event`, or its predicted value. `low` and `high` are the
    extremes in the picture, and `pivot` is the level at which a rate turns from blue to red.
    """

    schema: Schema[object]
    event: int | None
    low: float = 0.0
    pivot: float = 0.0
    high: float = 0.0

    @property
    def has_levels(self) -> bool:
        return self.event is not None or not (self.schema.classes or self.schema.targets)

    def level(self, summary: Summary) -> float:
        return float(output(summary, self.schema)[self.event or 0])

    def shade(self, level: float) -> str:
        """A rate is red above the pivot and blue below it. Any other value is bluer as it is larger."""
        if self.event is None and self.schema.loss != "poisson":
            colour, most, place = BLUE, STRONGEST, place_on(level, self.low, self.high)
        elif level > self.pivot > 0:  # by ratios, or one small pure leaf would bleach all the others
            colour, most, place = (
                VERMILION,
                RISKIEST,
                place_on(*map(math.log, (level, self.pivot, self.high))),
            )
        elif level < self.pivot:
            colour, most, place = SKY, SAFEST, 1 - place_on(level, self.low, self.pivot)
        else:
            return WHITE
        return tint(colour, most * (PALEST + (1 - PALEST) * place))

    def fill(self, summary: Summary) -> str:
        """A node's background: its level's shade, or else its class's colour, as strong as it is sure."""
        if not summary.rows or self.schema.targets:  # no one scale suits several targets
            return WHITE
        if self.has_levels:
            return self.shade(self.level(summary))
        shares = output(summary, self.schema)
        chosen = np.asarray(decide(shares, self.schema))
        strength = max(float(sureness(shares, chosen, self.schema)), 0.1)
        return tint(class_colour(int(chosen)), STRONGEST * strength)

    def mix(self, summary: ClassSummary) -> list[tuple[str, float]]:
        """The colour and share of each class that a node holds, or of the event and then the rest."""
        if self.event is not None:
            return [(VERMILION, rate := self.level(summary)), (SKY, 1 - rate)]
        shares = output(summary, self.schema)
        return [(class_colour(i), float(shares[i])) for i in np.flatnonzero(shares).tolist()]


def shading_of(summaries: Sequence[Summary], schema: Schema[object], positive: object = None) -> Shading:
    """The shading for some nodes, of which the first is the root."""
    shading = Shading(schema, event_among(schema.classes, _counts(summaries[0]), schema.costs, positive))
    if not shading.has_levels:
        return shading
    levels = [shading.level(summary) for summary in summaries]
    pivot = levels[0]
    if (event := shading.event) is not None and len(schema.costs) == 2:
        # Whatever the costs make worth flagging is red, even if it is no riskier than the root.
        alarm, miss = schema.costs[1 - event][event], schema.costs[event][1 - event]
        pivot = min(pivot, alarm / (alarm + miss)) if alarm else pivot
    return evolve(shading, low=min(levels), pivot=pivot, high=max(levels))
