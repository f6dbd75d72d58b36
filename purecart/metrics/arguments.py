"""The columns that a metric is given."""

import math
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from purecart._support.arrays import Floats
from purecart.data.read.columns import Categories, read_categories
from purecart.data.read.tables import RawColumn, as_column, check_aligned
from purecart.data.read.targets import target_columns, target_positions
from purecart.data.read.tasks import read_weights
from purecart.errors import DataError

TRUE, PREDICTED = "the true value", "the prediction"

Score = TypeVar("Score", bound=Callable[..., float])


def for_each_target(score: Score) -> Score:
    """Let a score of one target take tables of several, and give the mean over those."""

    @wraps(score)
    def mean(true: object, predicted: object, **settings: Any) -> float:
        truths, guesses = (own if len(own) > 1 else {} for own in map(target_columns, (true, predicted)))
        if not (truths or guesses):
            return score(true, predicted, **settings)
        positions = target_positions(tuple(guesses), tuple(truths), "the predictions have", "the true values")
        pairs = zip(map([*truths.values()].__getitem__, positions), guesses.values(), strict=True)
        return math.fsum(score(*pair, **settings) / len(guesses) for pair in pairs)

    return cast(Score, mean)


def read_columns(given: Mapping[str, object], weights: object) -> tuple[list[RawColumn], Floats]:
    """Columns of one length, which errors name by their keys, and the rows' weights."""
    named = {**given} if weights is None else {**given, "the weights": weights}
    columns = {what: as_column(what, column) for what, column in named.items()}
    check_aligned(columns)
    if not (rows := len(next(iter(columns.values())))):
        raise DataError("there are no rows to score")
    read = np.ones(rows) if weights is None else read_weights("the weights", columns.pop("the weights"))
    return [*columns.values()], read


def read_labels(what: str, column: RawColumn) -> Categories:
    """A column that must hold a label in every row."""
    labels = read_categories(what, column).unordered()
    if len(gaps := np.flatnonzero(labels.codes == len(labels.values))):
        raise DataError(f"{what} is missing in row {gaps[0]}: drop such rows before scoring")
    return labels
