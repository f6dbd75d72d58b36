"""Limits on a tree's size and shape, as stops, filters and vetoes."""

from collections.abc import Mapping

from purecart._rules.conventions import (
    CONSTRAINED,
    Limits,
    gains_enough,
    keeps_order,
    may_be_leaf,
    may_be_one_of_many,
    may_branch,
    may_split,
)
from purecart.learn.choose import Choice
from purecart.learn.offers import Offers
from purecart.learn.parts.missing import IsMissing
from purecart.learn.sample import Sample


def is_pure(sample: Sample) -> bool:
    targets = sample.measure.targets
    return bool((targets == targets[0]).all())


def is_too_small_or_deep(limits: Limits, sample: Sample) -> bool:
    return not may_split(limits, float(sample.method.missing.counts(sample).cumsum()[-1]), sample.depth)


def gains_too_little(limits: Limits, sample: Sample, choice: Choice) -> bool:
    measure = sample.measure
    return not gains_enough(limits, measure.weighted(choice.gain), measure.weighted(measure.impurity))


def large_children(limits: Limits, offers: Offers) -> Offers:
    """Each child must be large enough to be a leaf."""
    return offers.keep(may_be_leaf(limits, *offers.totals[:2]).all(axis=0))  # type: ignore[attr-defined]


def two_large_children(limits: Limits, offers: Offers) -> Offers:
    """The same of two children. Any further ones have their parts of rows rounded up."""
    rows, masses = offers.totals[:2]
    large = may_be_leaf(limits, rows, masses).sum(axis=0)  # type: ignore[attr-defined]
    are_leaves = may_be_one_of_many(limits, rows, masses).all(axis=0)  # type: ignore[attr-defined]
    return offers.keep(are_leaves & may_branch(len(rows), large, rows.sum(axis=0)))


def monotonic(signs: Mapping[str, int], offers: Offers) -> Offers:
    """A constrained feature's children must run its way. `estimation` then keeps their descendants apart."""
    if not (sign := signs.get(offers.axis.column.name)):
        return offers
    first, second = offers.axis.sample.measure.levels(offers.totals)
    return discounted(offers.keep(keeps_order(first, second, sign)), CONSTRAINED)


def discounted(offers: Offers, share: float) -> Offers:
    """Count only a share of each gain. Whether a value is missing is no question about the values."""
    if isinstance(offers.cuts, IsMissing):
        return offers
    return offers.keep(share > 0).charge(lambda gains: share * gains)
