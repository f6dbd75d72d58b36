"""Right-censored times, and the hazard that makes them rates."""

import numpy as np
from attrs import cmp_using, field, frozen

from purecart._support.arrays import Bools, Floats, Ints, read_only
from purecart.errors import DataError

MOST_INTERVALS = 1000  # of constant hazard, as in rpart
EQUAL = cmp_using(eq=np.array_equal)


@frozen
class FollowUp:
    """How long each row was watched, whether that ended in the event, and the weight that it was given."""

    times: Floats = field(eq=EQUAL, hash=False)
    events: Bools = field(eq=EQUAL, hash=False)
    weights: Floats = field(eq=EQUAL, hash=False)

    def __attrs_post_init__(self) -> None:
        for array in (self.times, self.events, self.weights):
            read_only(array)

    def __reduce__(self) -> tuple[object, ...]:
        return FollowUp, (self.times, self.events, self.weights)

    def take(self, rows: Ints) -> "FollowUp":
        return FollowUp(self.times[rows], self.events[rows], self.weights[rows])

    def turns(self) -> tuple[Floats, Ints]:
        """The events' distinct times, and each row's turn: 2k at the k-th, or 2k + 1 if censored after it.

        A row that is censored at the time of an event outlived it.

        >>> FollowUp(np.array([1.0, 2, 2, 3, 4]), np.array([0, 1, 0, 0, 1], bool), np.ones(5)).turns()
        (array([2., 4.]), array([1, 2, 3, 3, 4]))
        """
        times = np.unique(self.times[self.events])
        return times, 2 * times.searchsorted(self.times, "right") + ~self.events

    def as_rates(self) -> tuple[Floats, Floats]:
        """Targets and weights for a Poisson tree, with the cumulative hazard as each row's exposure.

        >>> FollowUp(np.array([1.0, 2, 3]), np.array([False, True, True]), np.ones(3)).as_rates()
        (array([0.        , 2.5       , 0.71428571]), array([0.2, 0.4, 1.4]))
        """
        if not self.weights[self.events].any():
            raise DataError(
                "there are no events, so no risk can be learned: every row with weight is censored"
            )
        with np.errstate(all="ignore"):
            hazards = self._cumulative_hazards()
            rates, exposures = self.events / np.where(hazards > 0, hazards, 1), self.weights * hazards
        if not (np.isfinite(rates + exposures).all() and exposures[self.events & (self.weights > 0)].all()):
            raise DataError("the times or the weights span too many orders of magnitude: round them")
        return rates, exposures

    def _cumulative_hazards(self) -> Floats:
        """The hazard is constant from one event to the next: the events there over the time at risk there.

        So a row that is censored before the first event counts a little. Events at time 0 are a step.
        """
        order = np.lexsort((self.weights, self.events, self.times))  # sums must not depend on the rows' order
        seen = self.take(order[self.weights[order] > 0])
        unit = seen.times[-1] or 1.0
        times, weights = seen.times / unit, seen.weights
        ends = np.unique(times[seen.events & (times > 0)])
        if len(ends) > MOST_INTERVALS:
            ends = np.interp(np.linspace(0, len(ends) - 1, MOST_INTERVALS + 1), np.arange(len(ends)), ends)
        knots = np.concatenate([[0], ends[:-1], [1]])
        last, widths = knots.searchsorted(times), np.diff(knots)  # each row's last interval, or 0 at time 0
        events = np.bincount(last, weights * seen.events, len(knots))
        reaching = np.bincount(last, weights, len(knots) + 1)[::-1].cumsum()[::-1]
        partly = np.bincount(last, weights * (times - knots[last - 1]), len(knots))[1:] / widths
        at_risk = np.append(reaching[0], reaching[2:] + partly)
        steps = np.divide(events, at_risk, out=np.zeros(len(knots)), where=events > 0)
        hazards: Floats = np.interp(self.times / unit, knots, steps.cumsum())
        return hazards
