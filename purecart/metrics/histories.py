"""AUC and concordance at every step of a pruning path, without ranking the rows again for each step."""

from concurrent.futures import CancelledError
from threading import Event
from typing import NamedTuple

import numpy as np

from purecart._support.arrays import Bools, Floats, Ints

SIGNS = np.array([-1.0, 1.0, 1.0, -1.0])  # low and earlier, low and later, high and earlier, high and later


class History(NamedTuple):
    """Each of `rows` has the output of its entry in `nodes`, from that node's start to just before its stop.

    Attributes:
        outputs, starts, stops: For every node. The first is the root, which stops last.
        cancelled: Once it is set, work on the history ends with an error.
    """

    rows: Ints
    nodes: Ints
    outputs: Floats
    starts: Ints
    stops: Ints
    cancelled: Event


def concordances(history: History, column: int, turns: Ints, weights: Floats) -> Floats:
    """For each step, the concordance of a column of the outputs. It is NaN if there is no pair.

    A row with an even turn makes a pair with each row of a later turn. With turns of 0 for a class and 1 for
    the rest, this is the AUC. From the root down, rows enter and leave nodes, and each such change gains or
    loses its pairs with all the changes before it.

    >>> rows, nodes = np.array([0, 1, 0, 1]), np.array([1, 2, 0, 0])
    >>> starts, stops = np.array([[1, 0, 0], [2, 1, 1]])
    >>> stump = History(rows, nodes, np.array([[0.5], [0.9], [0.1]]), starts, stops, Event())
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
    for bit in range(int(turns.max()).bit_length()):  # the highest in which the turns of a pair differ
        if history.cancelled.is_set():
            raise CancelledError
        is_later, groups = (turns >> bit & 1).astype(bool), turns >> bit + 1
        own = np.flatnonzero(is_later | (turns % 2 == 0))
        own = own[groups[own].argsort(stable=True)]
        leads += np.bincount(moments[own], _leads(groups[own], is_later[own], ranks[own], masses[own]), last)
    return np.asarray(np.clip(0.5 + leads.cumsum()[::-1] / (2 * pairs), 0, 1))


def _leads(groups: Ints, is_later: Bools, ranks: Ints, masses: Floats) -> Floats:
    """For each item, the weight of its pairs with those before it in its group and on the other side.

    A pair counts for if its later item has the lower rank, and against if it has the higher. It is counted
    at the highest bit in which the ranks differ. Dividing the items stably by each bit in turn keeps those
    that agree in all higher bits together, and in order.
    """
    bits, size = int(ranks.max(initial=0)).bit_length(), len(ranks)
    keys, places = (groups << bits | ranks) << 1 | is_later, np.arange(size)
    items, leads, sums = places, np.zeros(size), np.empty((size + 1, 4))
    for bit in range(bits, 0, -1):
        is_high, starts_run = keys >> bit & 1, np.diff(keys >> bit + 1, prepend=-1) != 0
        corners = 2 * is_high + (keys & 1)
        sums.fill(0)
        sums.put(4 * places + 4 + corners, masses)
        sums.cumsum(axis=0, out=sums)
        facing, firsts = 3 - corners, np.maximum.accumulate(places * starts_run)
        leads += SIGNS[corners] * masses * (sums.take(4 * places + facing) - sums.take(4 * firsts + facing))
        order = is_high.astype(bool).argsort(stable=True)
        keys, masses, items, leads = keys[order], masses[order], items[order], leads[order]
    return np.asarray(np.bincount(items, leads, size), float)
