"""How well predicted risks order right-censored times."""

import numpy as np

from purecart._support.arrays import Floats, Ints
from purecart.data.follow_up import FollowUp
from purecart.data.read.tasks import read_events, read_numbers, read_times
from purecart.metrics.arguments import read_columns

TIME, EVENT, RISK = "the time", "the event", "the risk"


def concordance(time: object, event: object, risk: object, *, weights: object = None) -> float:
    """Harrell's C: of the pairs in which one row's event is known to come first, the share where that row has
    the higher risk (Harrell and others, 1982). Guessing gives 0.5.

    Equal risks count a half. A row that is censored at the time of an event outlived it, and two events at
    one time are no pair. If there is no pair, the result is NaN. It takes n log n steps.

    Args:
        time: How long each row was watched.
        event: 1 or True where that ended in the event, and 0 or False where the row was censored.
        risk: Any numbers that are higher where the event should come sooner.
        weights: The weight of each row. A pair weighs the product of its two.

    >>> concordance([1, 2, 3, 4], [1, 0, 1, 1], [9, 5, 2, 3])
    0.75
    """
    (times, events, risks), row_weights = read_columns({TIME: time, EVENT: event, RISK: risk}, weights)
    rows = FollowUp(read_times(TIME, times), read_events(EVENT, events), row_weights)
    return concordance_of(rows, read_numbers(RISK, risks))


def concordance_of(rows: FollowUp, risks: Floats) -> float:
    if not rows.weights.any():
        return np.nan
    turns = rows.turns()[1]
    ranks, weights = np.unique(risks, return_inverse=True)[1], rows.weights / rows.weights.max()

    def falls(values: Ints) -> float:
        order = np.lexsort((weights, values, turns))  # within a turn values rise, so those rows make no pair
        return _inversions(values[order], (weights * rows.events)[order], weights[order])

    pairs = falls(turns.max() - turns)
    return (
        float(np.clip(0.5 + (falls(ranks) - falls(ranks.max() - ranks)) / (2 * pairs), 0, 1))
        if pairs
        else np.nan
    )


def _inversions(values: Ints, as_first: Floats, as_second: Floats) -> float:
    """Σ as_first[i]·as_second[j] over i < j with values[i] > values[j].

    A pair is counted at the highest bit in which its values differ. Dividing the rows stably by each bit in
    turn keeps those that agree in all higher bits together, and in order.
    """
    total = 0.0
    for bit in reversed(range(int(values.max()).bit_length())):
        is_high, starts_run = (values >> bit & 1).astype(bool), np.diff(values >> bit + 1, prepend=-1) != 0
        before = np.append(0, (as_first * is_high).cumsum()[:-1])
        total += float(((before - np.maximum.accumulate(before * starts_run)) * as_second)[~is_high].sum())
        order = is_high.argsort(stable=True)
        values, as_first, as_second = values[order], as_first[order], as_second[order]
    return total
