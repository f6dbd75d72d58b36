"""Scores at every step of a pruning path, without a pass over the rows for each step."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from threading import Event
from types import ModuleType
from typing import NamedTuple

import numpy as np

from purecart._rules.estimates import unit_of
from purecart._support.arrays import Bools, Floats, Ints


class History(NamedTuple):
    """Each of `rows` has the output of its entry in `nodes`, from that node's start to just before its stop.

    Attributes:
        outputs, starts, stops: For every node. The first is the root, which stops last.
        cancelled: Once it is set, work on the history ends with an error.
        loops: Gives `_rules.links` or its compiled form, for loops of about so many steps.
    """

    rows: Ints
    nodes: Ints
    outputs: Floats
    starts: Ints
    stops: Ints
    cancelled: Event
    loops: Callable[[int], ModuleType]

    def means(self, values: Floats | Bools, weights: Floats) -> Floats:
        """For each step, the rows' weighted mean, given a value for each entry of `rows` and `nodes`."""
        weights = weights / weights.max()
        by_node = np.bincount(self.nodes, values * weights[self.rows], len(self.starts))
        gained, lost = (np.bincount(ends, by_node, self.stops[0] + 1) for ends in (self.starts, self.stops))
        return np.asarray((gained - lost).cumsum()[:-1] / weights.sum())


def accuracies(
    decide: Callable[[Floats], Ints], history: History, targets: Floats, weights: Floats
) -> Floats:
    """`accuracy` at each step."""
    return 1 - history.means(decide(history.outputs)[history.nodes] != targets[history.rows], weights)


def r2s(history: History, targets: Floats, weights: Floats) -> Floats:
    """`r2` at each step."""
    each, shares = [], weights / weights.sum()
    for truth, guesses in zip(np.atleast_2d(targets.T), history.outputs.T, strict=True):
        unit = unit_of(min(truth.min(), guesses.min()), max(truth.max(), guesses.max()))
        offsets = truth / unit - truth[weights.argmax()] / unit
        errors = truth[history.rows] / unit - guesses[history.nodes] / unit
        if variance := (shares * (offsets - (shares * offsets).sum()) ** 2).sum():
            each.append(1 - np.maximum(history.means(errors**2, weights), 0) / variance)
        else:
            each.append(history.means(errors != 0, np.sign(weights)) == 0)
    return np.asarray(np.mean(each, axis=0))


def concordances(history: History, column: int, turns: Ints, weights: Floats) -> Floats:
    """For each step, the concordance of a column of the outputs. It is NaN if there is no pair.

    A row with an even turn makes a pair with each row of a later turn. With turns of 0 for a class and 1 for
    the rest, this is the AUC. From the root down, rows enter and leave nodes, and each such change gains or
    loses its pairs with all the changes before it.

    >>> from purecart._rules import links
    >>> rows, nodes = np.array([0, 1, 0, 1]), np.array([1, 2, 0, 0])
    >>> starts, stops = np.array([[1, 0, 0], [2, 1, 1]])
    >>> stump = History(rows, nodes, np.array([[0.5], [0.9], [0.1]]), starts, stops, Event(), lambda _: links)
    >>> concordances(stump, 0, np.array([0, 1]), np.ones(2)).tolist()
    [1.0, 0.5]
    """
    last, weights = int(history.stops[0]), weights / (weights.max() or 1)
    totals = np.bincount(turns, weights)
    pairs = (totals[:-1] * totals[:0:-1].cumsum()[::-1])[::2].sum()
    if not pairs:
        return np.full(last, np.nan)
    cells, places = np.unique(history.nodes * len(totals) + turns[history.rows], return_inverse=True)
    nodes, turns = np.divmod(cells, len(totals))
    masses = np.asarray(np.bincount(places, weights[history.rows]), float)
    ranks = np.unique(history.outputs[nodes, column], return_inverse=True)[1]
    moments = last - np.append(history.stops[nodes], history.starts[nodes])
    order = moments.argsort(stable=True)[: np.count_nonzero(moments < last)]
    moments, masses = moments[order], np.append(masses, -masses)[order]
    turns, ranks, leads = turns[order % len(cells)], ranks[order % len(cells)], np.zeros(last)
    turn_bits, rank_bits = (int(each.max()).bit_length() for each in (turns, ranks))
    loops = history.loops(len(order) * turn_bits * rank_bits // 3)
    for bit in range(turn_bits):  # the highest in which the turns of a pair differ
        if history.cancelled.is_set():
            raise CancelledError
        sides, groups = turns >> bit & 1, turns >> bit + 1
        own = np.flatnonzero(sides | (turns % 2 == 0))
        own = own[groups[own].argsort(stable=True)]
        found, sums = masses[own], np.zeros((2 << rank_bits, 2))
        loops.weigh_pairs(groups[own], sides[own], ranks[own], found, sums)
        leads += np.bincount(moments[own], found, last)
    return np.asarray(np.clip(0.5 + leads.cumsum()[::-1] / (2 * pairs), 0, 1))
