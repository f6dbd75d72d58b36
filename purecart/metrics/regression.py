"""How well predicted numbers match the true ones. For several targets, each score is the mean of theirs."""

import numpy as np

from purecart._rules.estimates import unit_of
from purecart._support.arrays import Floats
from purecart.data.read.tasks import read_numbers
from purecart.data.schema import Schema
from purecart.errors import DataError
from purecart.learn.risks import row_losses
from purecart.metrics.arguments import PREDICTED, TRUE, for_each_target, read_columns
from purecart.metrics.losses import mean_loss

EXPOSURE = "the exposure"


def _numbers(true: object, predicted: object, weights: object) -> tuple[Floats, Floats, Floats, float]:
    """Both columns in a unit that keeps their squares in range, each row's share of weight, and the unit."""
    columns, row_weights = read_columns({TRUE: true, PREDICTED: predicted}, weights)
    both = np.array(list(map(read_numbers, (TRUE, PREDICTED), columns)))[:, row_weights > 0]
    unit = unit_of(both.min(), both.max())
    return both[0] / unit, both[1] / unit, row_weights[row_weights > 0] / row_weights.sum(), unit


@for_each_target
def mse(true: object, predicted: object, *, weights: object = None) -> float:
    """The mean squared error, Σ w·(y − ŷ)² / Σ w.

    Like `mae`, `r2` and `poisson_deviance`, it also takes rows by targets, and gives the mean over those.

    >>> mse([1, 2], [1, 5]), mse([[1, 0], [2, 0]], [[1, 0], [5, 0]])
    (4.5, 2.25)
    """
    truth, guess, shares, unit = _numbers(true, predicted, weights)
    return float((shares * (truth - guess) ** 2).sum()) * unit * unit


@for_each_target
def mae(true: object, predicted: object, *, weights: object = None) -> float:
    """The mean absolute error, Σ w·|y − ŷ| / Σ w.

    >>> mae([1, 2], [1, 5])
    1.5
    """
    truth, guess, shares, unit = _numbers(true, predicted, weights)
    return float((shares * abs(truth - guess)).sum()) * unit


@for_each_target
def r2(true: object, predicted: object, *, weights: object = None) -> float:
    """R², 1 − Σ w·(y − ŷ)² / Σ w·(y − ȳ)². If y is constant, it is 1 for a perfect fit and otherwise 0.

    >>> r2([0, 4], [1, 3])
    0.75
    """
    truth, guess, shares, _ = _numbers(true, predicted, weights)
    offsets = truth - truth[0]
    error = float((shares * (truth - guess) ** 2).sum())
    variance = float((shares * (offsets - (shares * offsets).sum()) ** 2).sum())
    return 1 - error / variance if variance else float(error == 0)


@for_each_target
def poisson_deviance(
    true: object, predicted: object, *, exposure: object = None, weights: object = None
) -> float:
    """The mean Poisson deviance, Σ w·2·(y·ln(y/ŷ) − y + ŷ) / Σ w (Nelder and Wedderburn, 1972).

    It is infinite if a positive count was predicted to be 0.

    Args:
        true: Counts, or rates.
        predicted: Their expected values; or with `exposure`, the expected count for each unit of it.
        exposure: What each count was observed over, such as years. The deviance is then per unit of that.
        weights: The weight of each row.

    >>> poisson_deviance([0, 2], [1, 2]), poisson_deviance([0, 6], [1, 2], exposure=[1, 3])
    (1.0, 0.5)
    """
    given = {TRUE: true, PREDICTED: predicted} | ({} if exposure is None else {EXPOSURE: exposure})
    columns, row_weights = read_columns(given, weights)
    numbers = dict(zip(given, map(read_numbers, given, columns), strict=True))
    for what, column in numbers.items():
        if (is_bad := (column <= 0 if what == EXPOSURE else column < 0) & (row_weights > 0)).any():
            bound = "above 0" if what == EXPOSURE else "0 or more"
            raise DataError(f"{what} must be {bound}, but row {is_bad.argmax()} has {column[is_bad][0]}")
    numbers.setdefault(EXPOSURE, np.ones(len(row_weights)))
    counts, rates, spans = (column[row_weights > 0] for column in numbers.values())
    losses = row_losses(rates, counts / spans, Schema((), loss="poisson"))
    return mean_loss(losses, row_weights[row_weights > 0] * spans)
