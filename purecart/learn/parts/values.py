"""Numbers as a target: a node predicts their mean, their rate or their median.

Sums are taken of residuals, centred and scaled to about 1, so that nothing overflows or cancels.
"""

import math
from abc import abstractmethod
from functools import cached_property

import numpy as np
from attrs import frozen

from purecart._rules import estimates
from purecart._rules.conventions import ENUMERATED
from purecart._support.arrays import Floats, Ints
from purecart.learn.axis import Axis
from purecart.learn.cuts import Cuts, Prefixes
from purecart.learn.measure import Measure, Scoring
from purecart.learn.offers import Offers
from purecart.learn.parts.splitters import every_subset, in_order_of
from purecart.learn.split import deal
from purecart.learn.training import Training
from purecart.tree.summaries import ValueSummary


@frozen(eq=False)
class Scaled(Measure):
    """A measure that works on residuals, and takes what it finds back to the target's units."""

    @property
    def worth(self) -> tuple[float, ...]:
        """The factors that take an impurity of the residuals to the target's units."""
        return ()

    @property
    @abstractmethod
    def of_residuals(self) -> float:
        """The impurity of the residuals."""

    @property
    @abstractmethod
    def to_root(self) -> float:
        """The factor that takes it to the root's units."""

    @cached_property
    def scale(self) -> float:
        """The product of `worth`, if that leaves the node's gains well within the range of float64."""
        scale = math.prod(self.worth)
        return scale if 1e-280 < abs(self.of_residuals * scale) < 1e290 else 1.0

    @cached_property
    def impurity(self) -> float:
        return self.of_residuals * self.scale

    def gains(self, offers: Offers) -> Floats:
        return super().gains(offers) * self.scale

    def weighted(self, gain: float) -> float:
        return gain and super().weighted(gain / self.scale * self.to_root)  # a rate of 0 has no frame

    def in_target_units(self, gain: float) -> float:
        return math.prod([gain / self.scale, *self.worth])


@frozen(eq=False)
class Values(Scaled):
    """Moments of the targets at their own scale, which is what a user's criterion gets.

    Attributes:
        centre: The summary's value in `unit`, where it keeps all its digits.
        spread: And its spread.
    """

    summary: ValueSummary
    centre: float
    spread: float

    @classmethod
    def of(cls, scoring: Scoring, training: Training, rows: Ints, weights: Floats) -> Measure:
        return cls.of_column(scoring, training, training.data.targets[rows], weights)

    @classmethod
    def of_column(cls, scoring: Scoring, training: Training, targets: Floats, weights: Floats) -> "Values":
        order = targets.argsort(stable=True) if training.loss == estimates.ABSOLUTE else slice(None)
        listed = targets[order].tolist()
        low, high = min(listed), max(listed)
        weight, centre, spread, unit, _ = estimates.estimate_within(
            listed, weights[order].tolist(), training.loss, low, high
        )
        summary = ValueSummary(len(listed), weight, centre * unit, spread * unit)
        centre *= unit / estimates.unit_of(low, high)  # the estimate of a pure node takes no unit
        return cls(scoring, training, targets, weights, summary, centre, spread)

    @cached_property
    def unit(self) -> float:
        return estimates.unit_of(self.targets.min(), self.targets.max())

    @cached_property
    def frame(self) -> tuple[float, float, float, float]:
        return estimates.frame_of(self.training.loss, self.centre, self.unit, self.training.unit)

    @cached_property
    def residuals(self) -> Floats:
        shrink, centre, stretch, _ = self.frame
        return (self.targets * shrink - centre) * stretch

    def statistics(self, groups: Ints, count: int) -> Floats:
        first = self.mass * self.residuals
        return np.array([np.bincount(groups, x, count) for x in (self.mass, first, first * self.residuals)])

    @cached_property
    def of_residuals(self) -> float:
        return self.scoring.impurity(self)

    @property
    def to_root(self) -> float:
        return self.frame[3]

    @property
    def of_a_square(self) -> float:
        """The impurity that a square of 1 in `deviations` stands for."""
        return 1.0

    def subsets(self, axis: Axis) -> list[Cuts]:
        """The best subset is a prefix in the order of the means (Fisher, 1958)."""
        masses, sums, _ = self.statistics(axis.groups, len(axis.values) + 1)[:, :-1]
        return [in_order_of(sums / masses / (abs(self.residuals).max() or 1))]

    def halves(self) -> Ints:
        return (self.targets > self.summary.value).astype(np.intp)

    def levels(self, totals: Floats) -> Floats:
        shrink, centre, stretch, _ = self.frame
        return np.asarray((totals[3] / totals[1] / stretch + centre) / (shrink * self.unit))

    def deviations(self, axis: Axis, present: Ints) -> tuple[Floats, Floats]:
        return _about_their_mean(self.residuals[present], self.mass[present], axis.groups[present])


def _about_their_mean(values: Floats, masses: Floats, groups: Ints) -> tuple[Floats, Floats]:
    centred = values - np.average(values, weights=masses)
    return np.asarray(np.bincount(groups, masses * centred), float), centred**2


@frozen(eq=False)
class Means(Values):
    """Squared error."""

    @property
    def worth(self) -> tuple[float, ...]:
        return self.unit, self.unit


@frozen(eq=False)
class Rates(Values):
    """Poisson deviance. The residuals are relative to the node's rate."""

    @property
    def worth(self) -> tuple[float, ...]:
        return (max(self.summary.value, estimates.LEAST_RATE),)

    @cached_property
    def of_residuals(self) -> float:
        return self.spread / self.centre if self.centre else 0.0


@frozen(eq=False)
class Medians(Values):
    """Absolute error. It has no additive statistics, so its gains come from the rows themselves."""

    @property
    def worth(self) -> tuple[float, ...]:
        return (self.unit,)

    @cached_property
    def of_residuals(self) -> float:
        return self.spread

    @property
    def of_a_square(self) -> float:
        return self.of_residuals

    @cached_property
    def rising(self) -> Ints:
        """The rows in the order of their targets, which is their own unless there are several targets."""
        return self.targets.argsort(stable=True)

    def gains(self, offers: Offers) -> Floats:
        axis, cuts = offers.axis, offers.cuts
        if isinstance(cuts, Prefixes):
            every = np.column_stack([self._along(axis, cuts, place) for place in offers.missing])
            after = every.ravel()[offers.allowed]
        else:
            wanted = zip(*np.divmod(np.flatnonzero(offers.allowed), len(offers.missing)), strict=True)
            after = np.array([self._loss(axis, cuts.children(cut), offers.missing[at]) for cut, at in wanted])
        before = self._loss(axis, np.zeros(len(axis.values), np.intp), None if None in offers.missing else 0)
        return np.asarray((before - after) / axis.table[1].sum() * self.scale)

    def _loss(self, axis: Axis, of_values: Ints, missing: int | None) -> float:
        """The total distance of the rows from their own child's median, given each value's child."""
        children = np.append(of_values, -1 if missing is None else missing)[axis.groups]
        counted = self.rising[children[self.rising] >= 0]
        parts = deal(children[counted], self.mass[counted], np.ones(children.max() + 1))
        return sum(_distance(self.residuals[counted[places]], masses) for places, masses in parts)

    def _along(self, axis: Axis, cuts: Prefixes, missing: int | None) -> Floats:
        """`_loss` for every prefix at once."""
        places = np.append(np.argsort(cuts.order), len(cuts.order))[axis.groups]
        present, absent = np.split(
            np.argsort(places, kind="stable"), [np.count_nonzero(places < len(cuts.order))]
        )
        first = self._running(np.append(absent if missing == 0 else absent[:0], present))[-len(present) :]
        second = self._running(np.append(absent if missing == 1 else absent[:0], present[::-1]))[::-1]
        sizes = np.bincount(axis.groups)[cuts.order].cumsum()[cuts.sizes - 1]
        return np.asarray(first[sizes - 1] + second[sizes])

    def _running(self, order: Ints) -> Floats:
        out, rising = np.empty(len(order)), self.rising
        places, scratch = rising.argsort(stable=True)[order], np.empty(8 * len(rising))
        estimates.running_deviations(places, self.residuals[rising], self.mass[rising], scratch, out)
        return out

    def subsets(self, axis: Axis) -> list[Cuts]:
        if len(axis.values) <= ENUMERATED:
            return [every_subset(len(axis.values))]
        rising = self.rising
        members = deal(axis.groups[rising], self.mass[rising], np.ones(len(axis.values) + 1))[:-1]
        medians = [
            estimates.median_and_deviation(self.residuals[rising[at]], mass)[0] for at, mass in members
        ]
        return [in_order_of(np.array(medians) / (abs(self.residuals).max() or 1))]

    def deviations(self, axis: Axis, present: Ints) -> tuple[Floats, Floats]:
        """Only a row's side of the median counts."""
        return _about_their_mean(np.sign(self.residuals[present]), self.mass[present], axis.groups[present])


def _distance(targets: Floats, weights: Floats) -> float:
    median = targets[weights.cumsum().searchsorted(weights.sum() / 2)]
    return float(weights @ abs(targets - median))
