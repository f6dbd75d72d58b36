"""The two kinds of criterion: an impurity that a split lowers, and a function of both children."""

from collections.abc import Callable

import numpy as np
from attrs import frozen

from purecart._support.arrays import Floats
from purecart.errors import OptionError
from purecart.learn.measure import Measure


@frozen
class FallInImpurity:
    """The gain is the node's impurity, less the weighted mean of its children's."""

    criterion: Callable[..., Floats]

    def impurity(self, measure: Measure) -> float:
        return float(self.criterion(measure.statistics(np.zeros(len(measure.mass), np.intp), 1))[0])

    def gains(self, totals: Floats) -> Floats:
        whole = totals[..., :1].sum(axis=1, keepdims=True)
        before, after = [(part[1] * self.criterion(part[2:])).sum(axis=0) for part in (whole, totals)]
        return np.asarray(before - after)


@frozen
class Contrast:
    """The gain is a function of the two children. In place of an impurity stands a perfect split's gain."""

    criterion: Callable[..., Floats]

    def impurity(self, measure: Measure) -> float:
        halves = measure.halves()
        both = measure.statistics(halves, 2)
        return float(self.criterion(both[:, :1], both[:, 1:])[0]) if halves.min() < halves.max() else 0.0

    def gains(self, totals: Floats) -> Floats:
        return np.asarray(totals[1].sum(axis=0) * self.criterion(totals[2:, 0], totals[2:, 1]))


def one_at_a_time(criterion: Callable[..., float], *statistics: Floats) -> Floats:
    """Apply a criterion that takes single nodes to the statistics of many, which run along the first axis."""
    nodes = list(zip(*(part.reshape(len(part), -1).T.copy() for part in statistics), strict=True))
    values = np.array([criterion(*node) for node in nodes], float)
    if values.ndim > 1:
        raise OptionError(f"a criterion must return one number, not an array such as {values[0]}")
    if not np.isfinite(values).all():
        node = nodes[np.argmin(np.isfinite(values))]
        given = " and ".join(str(part.tolist()) for part in node)
        cure = (
            "it must return a finite number, even when a class is empty"
            if np.isfinite(node).all()
            else "these sums overflow, so divide the targets or the weights by a constant"
        )
        raise OptionError(
            f"criterion {getattr(criterion, '__name__', criterion)} returned NaN or an infinity "
            f"for {given}: {cure}"
        )
    return values.reshape(statistics[0].shape[1:])
