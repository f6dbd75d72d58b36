"""Tables of several targets, with every kind of column."""

import numpy as np

import purecart as pc


def mixed(seed, rows, targets):
    """Columns of numbers, gaps and categories, and targets of 0 or more that depend on them."""
    random = np.random.default_rng(seed)
    x, few = random.normal(size=rows), random.integers(0, 4, rows)
    kind, place = random.integers(0, 5, rows), random.integers(0, 16, rows)
    table = {
        "x": x,
        "few": few,
        "gaps": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows).round(1)),
        "kind": [None if k == 4 else "abcd"[k] for k in kind],
        "place": [f"p{p}" for p in place],
    }
    effects = [random.normal(size=(count, targets))[of] for count, of in ((4, few), (5, kind), (16, place))]
    values = abs(
        np.outer(x, random.normal(size=targets)) + sum(effects) + random.normal(size=(rows, targets))
    )
    return table, [values, values.round(), 1.0 * (values > 1.5)][seed % 3]


def read(table, values, weights=None):
    return pc.regression(table, values, weights=weights, categorical=["kind", "place"])


def take(table, rows):
    return {name: [column[row] for row in rows] for name, column in table.items()}
