"""The guard on a column of many categories, whose best subset would otherwise fit noise and outbid the rest.

It is an analysis of variance. The sum of squares between the values has a part in which each row only
agrees with itself. Noise gives no more than that part, on average.
"""

from collections.abc import Collection

import numpy as np

from purecart._rules.conventions import beyond_chance
from purecart.learn.axis import Axis
from purecart.learn.offers import Offers
from purecart.learn.parts.restrictions import discounted


def guard(features: Collection[str], offers: Offers) -> Offers:
    return discounted(offers, signal_share(offers.axis)) if offers.axis.column.name in features else offers


def signal_share(axis: Axis) -> float:
    """The share of the differences between an axis's values that chance does not explain."""
    measure, present = axis.sample.measure, np.flatnonzero(axis.groups < len(axis.values))
    if (measure.targets[present] == measure.targets[present[:1]]).all():
        return 0.0
    totals, masses = axis.table[1, :-1], measure.mass[present]
    excesses, squares = measure.deviations(axis, present)
    between = (excesses * (excesses / totals)).sum()
    alone = (masses * squares * (masses / totals[axis.groups[present]])).sum()
    return beyond_chance(float(between), float(alone), len(totals))
