"""Which rows and columns each tree sees, as a pure function of the data and the tree's key."""

import hashlib
from itertools import accumulate, pairwise
from typing import Literal, TypeAlias

import numpy as np
from attrs import frozen

from purecart._rules import keys
from purecart._support.arrays import Array, Floats, Ints
from purecart.data.dataset import Dataset
from purecart.errors import OptionError
from purecart.learn.ordering import canonical_order
from purecart.tree.forest import Sampling

# What a tree's stream of random numbers is for.
ROWS, COLUMNS = range(2)
MAX_DRAWS = 50_000_000  # for one tree, unless the table has more rows

Balance: TypeAlias = bool | Literal["weights"]


def bootstrap(
    share: float = 1.0, *, balanced: Balance = False, by_weight: bool | Literal["auto"] = "auto"
) -> Sampling:
    """Draw each tree's rows with replacement (Breiman, 1996). A row drawn k times has k times its weight.

    Args:
        share: The number of draws, as a share of the rows.
        balanced: Draw equally often from every class: that share of the rarest class's rows. Or, with
            "weights", weight the classes equally, and scale each sample's so that they are exactly equal.
        by_weight: With "auto", rows that weights or priors make light are thinned: only some of their draws
            are kept, and those weigh more to make up for it. With True, rows are drawn in proportion to
            their weights, each draw weighs 1 (in a Poisson forest, the mean weight), and `share` may exceed
            1. With False, all rows are drawn alike, so that weights, priors and costs cancel in full trees.

    >>> bootstrap(0.5)
    Sampling(replace=True, least=0.5, most=0.5, balanced=False, even=False)
    """
    if by_weight is True:
        return Sampling(replace="by_weight", least=share, most=share, balanced=balanced)
    even = _is_even(by_weight, "'auto', True or False")
    return Sampling(least=share, most=share, balanced=balanced, even=even)


def subsample(
    share: float,
    up_to: float | None = None,
    *,
    balanced: Balance = False,
    by_weight: Literal["auto", False] = "auto",
) -> Sampling:
    """Draw each tree's rows without replacement. `subsample(1)` draws all of them.

    Args:
        share: The share of the rows to draw.
        up_to: If given, each tree's share is uniform between `share` and this.
        balanced: Draw equally many from every class: that share of the rarest class's rows. For "weights",
            see `bootstrap`.
        by_weight: Whether to thin light rows, as `bootstrap` does. A tree that has all the rows, tries all
            the features and takes the best thresholds is an ordinary tree, and is never thinned.

    >>> subsample(0.85, 1.0)
    Sampling(replace=False, least=0.85, most=1.0, balanced=False, even=False)
    """
    most, even = share if up_to is None else up_to, _is_even(by_weight, "'auto' or False")
    return Sampling(replace=False, least=share, most=most, balanced=balanced, even=even)


def _is_even(by_weight: object, choices: str) -> bool:
    if by_weight is not False and not (isinstance(by_weight, str) and by_weight == "auto"):
        raise OptionError(f"by_weight must be {choices}, not {by_weight!r:.60}")
    return by_weight is False


def tree_key(seed: int, index: int) -> int:
    return keys.derive(seed, keys.TREE, index)


def _stream(key: int, purpose: int) -> "np.random.PCG64":
    """numpy promises that raw bits, unlike a Generator's samples, stay the same in every version."""
    return np.random.PCG64(2 * key + purpose)


def _uniform(stream: "np.random.PCG64", size: int) -> Floats:
    return np.asarray((stream.random_raw(size) >> 11).view(np.int64) * 2.0**-53)


def _choose(stream: "np.random.PCG64", size: int, among: int) -> Ints:
    """Distinct positions: those that draw the smallest numbers."""
    return np.argpartition(stream.random_raw(among), size - 1)[:size]


def draw_columns(key: int, size: int, among: int) -> Ints:
    """The positions of the columns that a tree may use, in order."""
    return np.sort(_choose(_stream(key, COLUMNS), size, among))


def _row_hashes(data: Dataset[object]) -> Array[np.uint64]:
    """64 bits for each row's ranks, so the same under any increasing map of a feature."""
    multipliers = np.random.PCG64(0).random_raw(len(data.features)) | np.uint64(1)
    hashes: Array[np.uint64] = np.einsum("c,cr->r", multipliers, data.codes)
    return hashes


def drawing_order(data: Dataset[object]) -> Ints:
    """The same rows for any order of the table, so a hash of their features settles ties."""
    return canonical_order(data, data.weights, _row_hashes(data))


def fingerprints(data: Dataset[object], order: Ints) -> tuple[str, str]:
    """Digests of all the numbers in a Dataset, given its canonical order, and of all but the weights."""
    digest, rows, targets = hashlib.sha256(data.all_levels.data), _row_hashes(data), data.targets + 0.0
    unweighted = digest.copy()
    for column in np.atleast_2d(targets.T):  # the canonical order depends on weights
        unweighted.update(np.sort(rows ^ column.view(np.uint64)).data)
    for column in (rows, targets, data.weights):
        digest.update(column.take(order, axis=0).data)
    return digest.hexdigest()[:32], unweighted.hexdigest()[:32]


@frozen(eq=False)
class Urn:
    """The rows that trees draw from.

    Attributes:
        order: The rows, in canonical order.
        strata: The lengths of the runs of `order` that are drawn from apart: the classes', or just one.
        chances: For each stratum, the running share of its rows' chances, or None if those are equal.
        caps: For each class, the weight below which rows are thinned: see `thinning`.
        kept: For each row of `order`, the chance that a draw of it is kept, or None if all are.
    """

    sampling: Sampling
    order: Ints
    strata: tuple[int, ...]
    chances: tuple[Floats | None, ...]
    caps: tuple[float, ...]
    kept: Floats | None

    def draw(self, key: int) -> Ints:
        """How many times the tree with a key draws each row of `order`."""
        stream, sampling = _stream(key, ROWS), self.sampling
        share = sampling.least + (sampling.most - sampling.least) * (stream.random_raw() / 2**64)
        size = max(1, round(share * min(self.strata)))
        first, *others = (
            self._picks(stream, size, among, chances)
            for among, chances in zip(self.strata, self.chances, strict=True)
        )
        picks = np.concatenate([first, *map(np.add, others, accumulate(self.strata))]) if others else first
        return np.bincount(self._thinned(stream, picks), minlength=len(self.order))

    def _thinned(self, stream: "np.random.PCG64", picks: Ints) -> Ints:
        if self.kept is None:
            return picks
        if not self.sampling.replace:  # their order is numpy's to change
            picks = np.sort(picks)
        kept = picks.compress(_uniform(stream, len(picks)) < self.kept.take(picks))
        return kept if len(kept) else picks

    def _picks(self, stream: "np.random.PCG64", size: int, among: int, chances: Floats | None) -> Ints:
        if chances is not None:  # in order, the searches stay in the cache
            return chances.searchsorted(np.sort(_uniform(stream, size)), "right")
        if self.sampling.replace:
            return (stream.random_raw(size) % among).view(np.int64)
        return _choose(stream, size, among)


def urn_of(data: Dataset[object], sampling: Sampling, caps: tuple[float, ...]) -> Urn:
    """The urn of a Dataset whose rows all have weight."""
    if (draws := sampling.most * len(data)) > max(MAX_DRAWS, len(data)):
        raise OptionError(
            f"a tree would draw {draws:.3g} rows, and the limit is {MAX_DRAWS:,}: ask for fewer"
        )
    order = drawing_order(data)
    strata = np.bincount(data.targets.astype(np.intp)).tolist() if sampling.balanced is True else [len(data)]
    runs = (order[start:end] for start, end in pairwise(accumulate(strata, initial=0)))
    chances = (_running_shares(data.weights[run]) if sampling.is_by_weight else None for run in runs)
    kept = (data.weights / capped(data, caps))[order] if caps else None
    return Urn(sampling, order, tuple(strata), tuple(chances), caps, kept)


def capped(data: Dataset[object], caps: tuple[float, ...]) -> Floats:
    """What a draw of each row weighs, if thinning keeps it: at least its class's cap."""
    if not caps:
        return data.weights
    least: Floats = np.take(caps, data.targets.astype(np.intp) if data.classes else [0])
    return np.maximum(data.weights, least)


def _running_shares(weights: Floats) -> Floats | None:
    totals = weights.cumsum()
    return totals / totals[-1] if np.ptp(weights) else None


def balance(weights: Floats, classes: Ints) -> Floats:
    """Rows' weights, scaled so that the classes that have any weigh the same, and the total is kept."""
    totals = np.bincount(classes, weights)
    shares: Floats = weights / np.where(totals, totals, 1)[classes]
    return shares * float(totals.sum() / np.count_nonzero(totals))
