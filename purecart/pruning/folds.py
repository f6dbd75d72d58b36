"""The folds of a cross-validation: which rows each one trains on, and which it holds out."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from numbers import Integral
from typing import NamedTuple, TypeAlias

import numpy as np

from purecart._support import options
from purecart._support.arrays import Bools, Ints
from purecart._support.lazy import refuse_partitioned
from purecart.data.dataset import Dataset, Rows, check_rows_match, stratified_order
from purecart.data.read.columns import read_categories
from purecart.data.read.tables import as_column
from purecart.errors import DataError, OptionError

Folds: TypeAlias = int | Iterable[object] | Iterable[tuple[Rows, Rows]]

FORMS = "a number, a fold's name for each row, or pairs of (training rows, held-out rows)"


class Fold(NamedTuple):
    """Positions among the rows that have weight. Without `train`, it trains on all that it does not hold."""

    test: Ints
    train: Ints | None = None

    def trains_on(self, rows: int) -> Bools:
        mask = np.full(rows, self.train is None)
        mask[self.test if self.train is None else self.train] = self.train is not None
        return mask


def folds_of(data: Dataset[object], folds: Folds, seed: int) -> list[Fold]:
    """Read the `folds` option."""
    options.whole("seed", seed, 0)
    if isinstance(folds, Integral):
        return _by_name(_stratified(data.weighted(), folds, seed))
    if isinstance(folds, str | bytes | dict | set) or not isinstance(folds, Iterable):
        cure = ": pass the splitter's .split(...)" if hasattr(folds, "get_n_splits") else ""
        raise OptionError(f"folds must be {FORMS}, not {folds!r:.60}{cure}")
    given = list(folds) if isinstance(folds, Iterator) else folds
    if isinstance(given, list | tuple) and given and isinstance(given[0], list | tuple):
        return [_pair(data, number, pair) for number, pair in enumerate(given)]
    if (count := len(as_column("folds", given))) != len(data):
        raise OptionError(f"folds must be {FORMS}, but has {count:,} names for {len(data):,} rows")
    check_rows_match(data, "folds", given)
    names = read_categories("folds", as_column("folds", given))
    if (gaps := names.codes == len(names.values)).any():
        raise OptionError(f"folds names no fold for row {gaps.argmax()}")
    return _by_name(names.codes[data.weights > 0])


def _stratified(data: Dataset[object], count: object, seed: int) -> Ints:
    """Deal the rows out in the order of their targets, so that each fold has its share of every kind."""
    count = options.whole("folds", count, 2)
    if count > len(data):
        raise OptionError(f"folds={count} is more than the {len(data)} rows that have weight: ask for fewer")
    rounds = np.tile(np.arange(count), (-(-len(data) // count), 1))
    if not data.classes:  # in a fixed order, the first fold would get the lowest value of every round
        rounds = np.random.default_rng([seed, 1]).permuted(rounds, axis=1)
    names = np.empty(len(data), np.intp)
    names[stratified_order(data, seed)] = rounds.ravel()[: len(data)]
    return names


def _by_name(names: Ints) -> list[Fold]:
    order = names.astype(np.min_scalar_type(names.max())).argsort(stable=True)  # small types sort faster
    ends = np.bincount(names).cumsum().tolist()
    folds = [Fold(order[start:end]) for start, end in pairwise([0, *ends]) if start < end]
    if len(folds) < 2:
        raise OptionError("folds must name at least two folds among the rows that have weight")
    return folds


def _pair(data: Dataset[object], number: int, pair: object) -> Fold:
    masks = np.zeros((2, len(data)), bool)
    try:
        for mask, rows in zip(masks, pair, strict=True):  # type: ignore[call-overload]
            refuse_partitioned(f"fold {number}", rows)
            wanted = rows if isinstance(rows, slice) else np.asarray(rows)
            chosen = np.arange(len(data))[wanted]
            if isinstance(wanted, np.ndarray) and wanted.dtype == bool:
                check_rows_match(data, f"a mask of fold {number}", rows)
            mask[chosen] = True
            if mask.sum() < len(chosen):
                raise ValueError("a row is listed twice")
    except DataError:
        raise
    except (IndexError, TypeError, ValueError) as error:
        raise OptionError(
            f"fold {number} must be a pair (training rows, held-out rows), each a mask of, "
            f"or some positions among, {len(data):,} rows: {error}"
        ) from None
    if (both := masks.all(axis=0)).any():
        raise OptionError(f"fold {number} both trains on and holds out row {both.argmax()}")
    train, test = map(np.flatnonzero, masks[:, data.weights > 0])
    if not (len(train) and len(test)):
        raise OptionError(f"fold {number} needs rows with weight both to train on and to hold out")
    return Fold(test, train)
