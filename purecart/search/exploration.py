"""The questions that a node may ask, and an order that spreads out before it closes in."""

import heapq
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from attrs import evolve
from toolz import pipe

from purecart._rules.conventions import ENUMERATED, coarse, gains_enough
from purecart._support.arrays import Floats, Ints
from purecart.learn.axis import Axis
from purecart.learn.cuts import Prefixes
from purecart.learn.offers import Offers
from purecart.learn.parts.splitters import best_subsets, every_subset
from purecart.learn.sample import Sample
from purecart.learn.score import offers_on
from purecart.tree.questions import Question

CURIOSITY = 0.5  # the share of a node's cost that a whole family of untried cuts is hoped to save
OPTIMISM = 0.75  # how much the better end of a stretch of cuts counts, against the worse


class Family(NamedTuple):
    """Allowed cuts of one family, in the order that settles ties. Gains are in 1e-10 of the impurity."""

    offers: Offers
    allowed: Ints
    gains: Floats

    def question(self, place: int) -> Question:
        return self.offers.question(int(self.allowed[place]))

    @property
    def missing(self) -> int | None:
        """The child that the rows without a value join, if there are any."""
        return self.offers.missing[int(self.allowed[0]) % len(self.offers.missing)]

    def with_similar_cuts_together(self) -> "Family":
        order = (
            slice(None) if isinstance(self.offers.cuts, Prefixes) else np.argsort(-self.gains, kind="stable")
        )
        return Family(self.offers, self.allowed[order], self.gains[order])

    def best_near_middle(self, start: int, stop: int) -> int:
        """The highest gain in the middle third of a stretch, or anywhere in the whole family."""
        margin = 0 if stop - start == len(self.gains) else (stop - start) // 3
        return start + margin + int(self.gains[start + margin : stop - margin].argmax())


def families_of(sample: Sample, ruled_out: Collection[str]) -> list[Family]:
    """Every question that the recipe allows at a node, but for those about some features."""
    for axes in sample.method.axes(sample):
        offered = (offers for axis in axes if axis.column.name not in ruled_out for offers in _offers(axis))
        if families := [family for offers in offered for family in _families(offers)]:
            return families
    return []


def _families(offers: Offers) -> Iterator[Family]:
    sample, places = offers.axis.sample, len(offers.missing)
    light = evolve(offers, axis=evolve(offers.axis), totals=np.empty(0))  # without the large tables
    for place in range(places):
        if len(allowed := _allowed(sample, offers.gains[place::places]) * places + place):
            yield Family(light, allowed, coarse(offers.gains[allowed] / (abs(sample.measure.impurity) or 1)))


def _offers(axis: Axis) -> list[Offers]:
    """Greedy growth's cuts. But of a few categories it skips the subsets that only pay further down."""
    training, method = axis.sample.training, axis.sample.method
    if (
        method.splitters[axis.column.kind] is best_subsets
        and not training.is_guarded[training.schema.positions[axis.column.name]]
        and 1 < len(axis.values) <= ENUMERATED
    ):
        return [
            pipe(o, *method.filters) for o in method.missing.offer(axis, [every_subset(len(axis.values))])
        ]
    return offers_on(axis)


def _allowed(sample: Sample, gains: Floats) -> Ints:
    allowed, limits = np.flatnonzero(gains > -np.inf), sample.training.limits
    if not limits.min_gain:
        return allowed
    share, impurity = sample.measure.weighted(1.0), sample.measure.impurity
    return allowed[[gains_enough(limits, gain * share, impurity * share) for gain in gains[allowed]]]


def explore(
    sizes: Sequence[int],
    pick: Callable[[int, int, int], int],
    baseline: float,
    cost_of: Callable[[int, int], float],
) -> Iterator[tuple[int, int]]:
    """Yield each cut once, as its family and its place there. The caller tries it before asking for the next.

    Every family has one turn first. After that, the next cut falls in the stretch of untried ones that is
    most hopeful: long, or beside a low cost.

    Args:
        sizes: The number of cuts in each family.
        pick: Chooses a place, given a family and the start and stop of a stretch.
        baseline: The cost of the node's best tree so far.
        cost_of: What a cut turned out to cost.
    """
    age = count()
    stretches = [
        (-np.inf, next(age), family, 0, size, baseline, baseline) for family, size in enumerate(sizes)
    ]
    while stretches:
        _, _, family, start, stop, before, after = heapq.heappop(stretches)
        place = pick(family, start, stop)
        yield family, place
        cost = cost_of(family, place)
        for low, high, ends in ((start, place, (before, cost)), (place + 1, stop, (cost, after))):
            if low < high:
                hope = OPTIMISM * min(ends) + (1 - OPTIMISM) * max(ends)
                hope -= CURIOSITY * baseline * (high - low) / sizes[family]
                heapq.heappush(stretches, (hope, next(age), family, low, high, *ends))
