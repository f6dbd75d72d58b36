"""An order in which the sums of fractional rows do not depend on the order of the table."""

from attrs import evolve

from purecart.learn.method import Grower
from purecart.learn.ordering import canonical_order, missing_masks
from purecart.learn.sample import Sample


def in_canonical_order(sample: Sample) -> Sample:
    masks = missing_masks(map(sample.numbers, sample.schema.features))
    order = canonical_order(sample.training.data, sample.weights, *masks, rows=sample.rows)
    return evolve(sample, rows=sample.rows[order], weights=sample.weights[order])


def in_a_fixed_order(grow: Grower) -> Grower:
    return lambda sample, choose: grow(in_canonical_order(sample), choose)
