"""The criteria once more, from their formulas, in exact arithmetic.

A set of rows is described by a *tally* of whole numbers: its rows, its mass, then what the criterion needs.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from purecart import criteria
from purecart._support.arrays import Bools, Floats, Ints
from purecart.testing.exact import Wholes, as_wholes, bits, ln, running_deviations

Loss: TypeAlias = Callable[[Sequence[Wholes]], Fraction | int]

ROWS, MASS = 0, 1
ONE = 10**40  # square roots count parts of this


class Measure(NamedTuple):
    """A criterion at one node.

    Attributes:
        tallies: A column for each row of the node.
        loss: For some children's tallies, mass times impurity, give or take a term that no split changes.
        rough: The same for many tallies of one child, in floats of about unit size, to discard clear losers.
        impurity: The node's own or, for a function of both children, the gain of a perfect split.
        unit: What turns a loss into impurity per unit of the node's mass.
        level: The mean target, or the second class's share, of many tallies, in units of the largest target.
        running: Where losses do not add up, the last entries of the tally of each prefix of some rows.
        rough_unit: For values, what turns `rough` into impurity.
    """

    tallies: Wholes
    loss: Loss
    rough: Callable[[Wholes], Floats]
    impurity: Fraction
    unit: Fraction
    level: Callable[[Wholes], Floats]
    running: Callable[[Ints], Wholes] | None = None
    rough_unit: Fraction = Fraction(1)


def _ratio(top: Wholes, bottom: Wholes | int) -> Floats:
    return np.asarray(top / bottom, float)


def _x_log(x: Floats, y: Floats) -> Floats:
    """x · ln(x / y), which is 0 at 0."""
    return np.asarray(x * (np.log(np.maximum(x, 1e-300)) - np.log(np.maximum(y, 1e-300))))


def _unscreened(tallies: Wholes) -> Floats:
    return np.zeros(tallies.shape[1])


def _summed(loss: Callable[[Wholes], Fraction | int]) -> Loss:
    return lambda sides: sum(map(loss, sides))


def _as_loss(
    function: Callable[..., Fraction], nodes: int, tallies: Wholes, is_first: Bools
) -> tuple[Loss, Fraction]:
    """The loss and the impurity under a function of one tally or two. `is_first` is the perfect split."""
    if nodes == 1:
        return _summed(lambda tally: tally[MASS] * function(tally)), function(tallies.sum(axis=1))

    def loss(sides: Sequence[Wholes]) -> Fraction | int:
        return -sum(side[MASS] for side in sides) * function(*sides) if len(sides) == 2 else 0

    halves = [tallies[:, rows].sum(axis=1) for rows in (is_first, ~is_first) if rows.any()]
    return loss, Fraction(-loss(halves), tallies[MASS].sum())


def _twoing(first: Wholes, second: Wholes) -> Fraction:
    left, right = first[MASS], second[MASS]
    return Fraction(
        abs(first[2:] * right - second[2:] * left).sum() ** 2, 4 * left * right * (left + right) ** 2
    )


def _hellinger(first: Wholes, second: Wholes) -> Fraction:
    classes = [counts for counts in zip(first[2:], second[2:], strict=True) if any(counts)]
    roots = [[math.isqrt(ONE**2 * count // sum(counts)) for count in counts] for counts in classes]
    squares = [(a - c) ** 2 + (b - d) ** 2 for (a, b), (c, d) in combinations(roots, 2)]
    return Fraction(math.isqrt(sum(squares) // max(len(squares), 1)), ONE)


EXACT: dict[object, Callable[..., Fraction]] = {
    criteria.gini: lambda tally: 1 - Fraction((tally[2:] ** 2).sum(), tally[MASS] ** 2),
    criteria.entropy: lambda tally: bits(tally[2:]) / tally[MASS],
    criteria.misclassification: lambda tally: 1 - Fraction(tally[2:].max(), tally[MASS]),
    criteria.twoing: _twoing,
    criteria.hellinger: _hellinger,
}
KNOWN = (*EXACT, *criteria.FOR_VALUES)


def of_classes(criterion: Any, labels: Ints, classes: int, mass: Wholes, grain: Fraction) -> Measure:
    """The measure of rows with these labels, whose masses count `grain`s."""
    present = np.unique(labels)
    tallies = np.array([np.ones(len(mass), object), mass, *(mass * (labels == label) for label in present)])
    total, heaviest = int(mass.sum()), present[tallies[2:].sum(axis=1).argmax()]

    def in_floats(*sides: Wholes) -> Fraction:
        counts = np.zeros((len(sides), classes))
        counts[:, present] = [side[2:] * grain for side in sides]
        return Fraction(float(criterion(*counts)))

    def rough(sides: Wholes) -> Floats:
        shares = _ratio(sides[2:], total)
        whole = np.maximum(shares.sum(axis=0), 1e-300)
        if criterion is criteria.misclassification:
            return np.asarray(-shares.max(axis=0))
        terms = shares * shares / whole if criterion is criteria.gini else _x_log(shares, whole)
        return np.asarray(-terms.sum(axis=0))

    function = EXACT[criterion] if criterion in KNOWN else in_floats
    loss, impurity = _as_loss(function, criteria.nodes_taken(criterion), tallies, labels == heaviest)
    screen = rough if criterion in criteria.FOR_CLASSES else _unscreened
    return Measure(tallies, loss, screen, impurity, Fraction(1, total), lambda s: _ratio(s[-1], s[MASS]))


def of_values(criterion: Any, targets: Floats, mass: Wholes, grain: Fraction) -> Measure:
    """The measure of rows with these targets, whose masses count `grain`s."""
    values, step = as_wholes(targets)
    total, amount, largest = int(mass.sum()), int(mass @ values), int(abs(values).max()) or 1
    centre = round(Fraction(amount, total)) if _ignores_shifts(criterion) else 0
    moved = values - centre
    tallies = np.array([np.ones(len(mass), object), mass, mass * moved, mass * moved * moved])
    whole = tallies.sum(axis=1)

    def variance(tally: Wholes) -> Fraction:
        return int(tally[3]) - Fraction(tally[2] ** 2, tally[MASS])

    def from_mean(weight: int, summed: int) -> Fraction:
        """Of `weight` rows at their own mean, from the node's mean."""
        logged = summed * ln(summed * total, weight * amount) if summed else 0
        return 2 * (logged - summed + Fraction(weight * amount, total))

    def in_floats(*sides: Wholes) -> Fraction:
        moments = [[side[MASS + power] * grain * step**power for power in range(3)] for side in sides]
        return Fraction(float(criterion(*np.array(moments, float))))

    def running(rows: Ints) -> Wholes:
        return np.array([list(running_deviations(values[rows], mass[rows]))], object)

    def level(sides: Wholes) -> Floats:
        return _ratio(sides[2] + centre * sides[MASS], largest * sides[MASS])

    rough: Callable[[Wholes], Floats]
    if criterion is criteria.squared_error:
        loss, at_node, unit = _summed(variance), variance(whole), step * step
        rough = lambda sides: -_ratio(sides[2] ** 2, sides[MASS] * whole[3])  # noqa: E731
    elif criterion is criteria.poisson:
        loss, unit = _summed(lambda tally: -from_mean(tally[MASS], tally[2])), step
        at_node = Fraction(sum(weight * from_mean(1, y) for weight, y in zip(mass, values, strict=True)))
        rough = lambda sides: -_x_log(_ratio(sides[2], amount), _ratio(sides[MASS], total))  # noqa: E731
    elif criterion is criteria.absolute_error:  # the last entry of a tally is replaced by `running`
        loss, at_node, unit = (
            _summed(lambda tally: int(tally[-1])),
            running(np.arange(len(mass)))[0, -1],
            step,
        )
        rough = lambda sides: _ratio(sides[-1], int(at_node))  # noqa: E731
    else:
        loss, impurity = _as_loss(
            in_floats, criteria.nodes_taken(criterion), tallies, values * total <= amount
        )
        at_node, unit, rough = impurity * total, Fraction(1), _unscreened
    prefixes = running if criterion is criteria.absolute_error else None
    size = (
        {criteria.squared_error: whole[3], criteria.poisson: 2 * amount}.get(criterion, at_node)
        if criterion in KNOWN
        else 0
    )
    return Measure(
        tallies, loss, rough, at_node * unit / total, unit / total, level, prefixes, size * unit / total
    )


def of_steps(targets: Floats, base: float, penalty: Fraction, mass: Wholes, grain: Fraction) -> Measure:
    """The squared error after a step from `base`, plus `penalty` times its square (Chen and Guestrin, 2016).

    Its impurity is the squared error before any step, since that is what a learner's rounding scales with.
    """
    values, step = as_wholes(np.append(targets, base))
    residuals, total, largest = values[:-1] - values[-1], int(mass.sum()), int(abs(values).max()) or 1
    tallies = np.array([np.ones(len(mass), object), mass, mass * residuals])
    squares, (top, bottom) = int(mass @ residuals**2), (penalty / grain).as_integer_ratio()
    return Measure(
        tallies,
        _summed(lambda tally: -Fraction(tally[2] ** 2 * bottom, tally[MASS] * bottom + top)),
        lambda sides: -_ratio(sides[2] ** 2 * bottom, (sides[MASS] * bottom + top) * squares),
        squares * step * step / total,
        step * step / total,
        lambda sides: _ratio(sides[2] * bottom, (sides[MASS] * bottom + top) * largest),
    )


def of_several(parts: Sequence[Measure], count: int) -> Measure:
    """The mean over `count` targets, of which those that vary have these measures.

    A tally has the rows and the mass, each part's sum, and then each part's last entry.
    """
    width = len(parts)
    sums, lasts = ([part.tallies[entry] for part in parts] for entry in (2, -1))
    places = [[ROWS, MASS, 2 + i, 2 + width + i] for i in range(width)]

    def loss(sides: Sequence[Wholes]) -> Fraction | int:
        return sum(p.unit * p.loss([side[at] for side in sides]) for p, at in zip(parts, places, strict=True))

    def rough(sides: Wholes) -> Floats:
        """Each part's is in a unit of its own."""
        units = [part.rough_unit for part in parts]
        terms = (
            float(u / (max(units) or 1)) * p.rough(sides[at])
            for p, at, u in zip(parts, places, units, strict=True)
        )
        return np.asarray(sum(terms))

    def running(rows: Ints) -> Wholes:
        return np.vstack([part.running(rows) for part in parts if part.running])

    tallies, impurity = (
        np.array([*parts[0].tallies[:2], *sums, *lasts]),
        sum((p.impurity for p in parts), Fraction(0)) / count,
    )
    return Measure(
        tallies, loss, rough, impurity, Fraction(1, count), parts[0].level, parts[0].running and running
    )


def deviance(mean: Fraction, rate: Fraction) -> Fraction:
    """What predicting `rate` in place of their mean adds to some rows' mean Poisson deviance."""
    return 2 * (rate - mean + (mean and mean * ln(*(mean / rate).as_integer_ratio())))


def _ignores_shifts(criterion: Any) -> bool:
    if criterion in criteria.FOR_VALUES:
        return criterion is not criteria.poisson
    nodes = np.array([[0.0, 4.0], [3.0, 11.0]])[: criteria.nodes_taken(criterion)]
    near, far = (criterion(*(np.array([2, y.sum(), y @ y]) for y in nodes + shift)) for shift in (1, 64))
    return math.isclose(near, far)
