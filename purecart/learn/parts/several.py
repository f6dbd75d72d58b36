"""Several numbers as a target. Impurity and gain are the means of those of the targets (Segal, 1992)."""

import math
from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from purecart._rules.conventions import ENUMERATED, LEADING_CLASSES, coarse
from purecart._support.arrays import Floats, Ints
from purecart.learn.axis import Axis
from purecart.learn.cuts import Cuts
from purecart.learn.measure import Measure, Scoring
from purecart.learn.offers import Offers
from purecart.learn.parts.splitters import every_subset
from purecart.learn.parts.values import Scaled, Values
from purecart.learn.training import Training
from purecart.tree.summaries import VectorSummary


def as_several(
    kind: type[Values], scoring: Scoring, training: Training, rows: Ints, weights: Floats
) -> Measure:
    targets = training.data.targets[rows]
    each = [kind.of_column(scoring, training, column, weights) for column in targets.T]
    values, spreads = zip(*((one.summary.value, one.summary.spread) for one in each), strict=True)
    summary = VectorSummary(len(rows), each[0].summary.weight, values, spreads)
    varying = tuple(one for one in each if one.targets.min() < one.targets.max())
    return Several(scoring, training, targets, weights, summary, varying)


@frozen(eq=False)
class Several(Scaled):
    """`parts` measures each target that varies in the node. The others have nothing to gain."""

    parts: tuple[Values, ...]

    @cached_property
    def worth(self) -> tuple[float, ...]:
        return max((part.worth for part in self.parts), default=())

    @cached_property
    def shares(self) -> list[float]:
        """What takes each part's impurity to its term of the mean, in the unit of the largest."""
        ratios = (np.divide(part.worth, self.worth).tolist() for part in self.parts)
        return [math.prod(ratio) / self.targets.shape[1] for ratio in ratios]

    @cached_property
    def terms(self) -> Floats:
        return np.multiply(self.shares, [part.of_residuals for part in self.parts])

    @cached_property
    def of_residuals(self) -> float:
        return float(self.terms.sum())

    @property
    def to_root(self) -> float:
        return math.prod(factor / self.training.unit for factor in self.worth)

    def statistics(self, groups: Ints, count: int) -> Floats:
        """Each part's three moments in turn."""
        return np.vstack([np.empty((0, count)), *(part.statistics(groups, count) for part in self.parts)])

    def gains(self, offers: Offers) -> Floats:
        gains = np.zeros(np.count_nonzero(offers.allowed))
        for place, (share, part) in enumerate(zip(self.shares, self.parts, strict=True)):
            own = evolve(offers, totals=offers.totals[[0, 1, *range(2 + 3 * place, 5 + 3 * place)]])
            gains += part.gains(own) / part.scale * share
        return gains * self.scale

    def subsets(self, axis: Axis) -> list[Cuts]:
        """No one order suits all the targets. Many values are put in that of each of the most impure."""
        if len(self.parts) > 1 and len(axis.values) <= ENUMERATED:
            return [every_subset(len(axis.values))]
        leading = np.argsort(coarse(-self.terms / (self.of_residuals or 1)), kind="stable")
        return [cuts for place in leading[:LEADING_CLASSES] for cuts in self.parts[place].subsets(axis)]

    def deviations(self, axis: Axis, present: Ints) -> tuple[Floats, Floats]:
        excesses, squares = map(
            np.array, zip(*(p.deviations(axis, present) for p in self.parts), strict=True)
        )
        shares = np.multiply(self.shares, [part.of_a_square for part in self.parts])
        return excesses * np.sqrt(shares)[:, None], (squares * shares[:, None]).sum(axis=0)

    def halves(self) -> Ints:
        raise NotImplementedError("each part has its own")

    def levels(self, totals: Floats) -> Floats:
        raise NotImplementedError("a monotonic constraint is about one target")
