"""Laws for an impurity criterion on class weights (Breiman et al., 1984, §2.5 and §4.2).

Each raises an AssertionError. They allow for rounding, at 1e-9 of the criterion's value at equal shares.
"""

from collections.abc import Sequence

import numpy as np

from purecart.criteria import Criterion, nodes_taken
from purecart.errors import OptionError
from purecart.testing.report import require

CLOSE = 1e-9


def _value(criterion: Criterion, counts: Sequence[float]) -> float:
    value = float(criterion(np.array(counts, float)))
    require(np.isfinite(value), f"it is {value} at {list(counts)}")
    return value


def _peak(criterion: Criterion, counts: Sequence[float]) -> float:
    """The value at equal shares of the same total."""
    return _value(criterion, [sum(counts) / len(counts)] * len(counts))


def is_bounded(criterion: Criterion, counts: Sequence[float]) -> None:
    """Impurity is never negative, and is at most its value at equal shares."""
    value, peak = _value(criterion, counts), _peak(criterion, counts)
    fault = f"it is {value} at {list(counts)}, outside 0 to {peak}, its value at equal shares"
    require(-CLOSE * abs(peak) <= value <= peak * (1 + CLOSE), fault)


def is_zero_just_when_pure(criterion: Criterion, counts: Sequence[float]) -> None:
    """Impurity is 0 if one class has all the weight, and positive otherwise."""
    value, is_pure = _value(criterion, counts), np.count_nonzero(counts) == 1
    if not (abs(value) <= CLOSE * _peak(criterion, counts) if is_pure else value > 0):
        raise AssertionError(f"it is {value} at {list(counts)}, which is {'pure' if is_pure else 'mixed'}")


def is_symmetric(criterion: Criterion, counts: Sequence[float]) -> None:
    """The order of the classes does not matter."""
    first, second, *rest = counts
    for other in ([second, first, *rest], [second, *rest, first]):  # these two generate every order
        _is_same(criterion, counts, other)


def depends_on_shares_alone(criterion: Criterion, counts: Sequence[float]) -> None:
    """Scaling all weights does not matter."""
    for factor in (3.0, 2.0**-40):
        _is_same(criterion, counts, [count * factor for count in counts])


def _is_same(criterion: Criterion, counts: Sequence[float], other: Sequence[float]) -> None:
    value, changed = _value(criterion, counts), _value(criterion, other)
    if abs(value - changed) > CLOSE * abs(_peak(criterion, counts)):
        raise AssertionError(f"it is {value} at {list(counts)}, but {changed} at {list(other)}")


def is_concave(criterion: Criterion, counts: Sequence[float]) -> None:
    """No split has a negative gain. It tries each class against the rest, wholly and in part."""
    whole = np.array(counts, float)
    for label in np.flatnonzero(whole):
        for own, others in ((1.0, 0.0), (0.5, 0.0), (0.75, 0.25), (0.5625, 0.4375)):
            first = whole * np.where(np.arange(len(whole)) == label, own, others)
            sides = [side.tolist() for side in (first, whole - first) if side.any()]
            gain = _value(criterion, counts) - sum(sum(s) * _value(criterion, s) for s in sides) / sum(counts)
            if gain < -CLOSE * abs(_peak(criterion, counts)):
                raise AssertionError(f"splitting {list(counts)} into {sides} gains {gain}")


CRITERION_LAWS = (is_bounded, is_zero_just_when_pure, is_symmetric, depends_on_shares_alone, is_concave)
"""Every law of an impurity of classes, which `check_criterion` tries."""


def check_criterion(
    criterion: Criterion, *, extreme: bool = False, examples: int = 200, seed: int = 0
) -> dict[str, str]:
    """The laws that a criterion breaks, each with the simplest counts found. It needs Hypothesis.

    With `extreme`, some classes are 1e27 times rarer than others, which `1 - Σp²` cannot tell from absent.

    >>> import purecart as pc
    >>> check_criterion(pc.gini, extreme=True)
    {}
    >>> list(check_criterion(lambda counts: pc.gini(counts) ** 2))
    ['is_concave']
    """
    from purecart.testing import strategies

    if nodes_taken(criterion) == 2:
        raise OptionError("these are laws of an impurity, and that criterion compares two children")
    drawn = strategies.sample(strategies.class_counts(extreme=extreme), examples, seed=seed)
    drawn += [(1, 0), (1, 1), (1, 3), (1, 99), (1, 2, 5), (0, 1, 9)]  # the edges, whatever was drawn
    broken: dict[str, str] = {}
    for counts in sorted(drawn, key=lambda counts: (len(counts), len(repr(counts)), counts)):
        for law in CRITERION_LAWS:
            try:
                law(criterion, counts)
            except AssertionError as error:
                broken.setdefault(law.__name__, str(error))
    return broken
