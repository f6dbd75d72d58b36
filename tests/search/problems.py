import numpy as np
from hypothesis import strategies as st

import purecart as pc
from purecart.testing.raw import RawTable

prices = st.sampled_from([0, 0, 1 / 64, 1 / 8])


def small_problem(seed, rows, depths):
    """A table that is noisy enough for greedy growth to go wrong, with the options that brute force knows."""
    random = np.random.default_rng(seed)
    pick = lambda *choices: choices[random.integers(len(choices))]  # noqa: E731
    kinds = {
        f"x{i}": pick(range(6), range(6), range(20), "abcd", "abcdef", "wuv", "pq")
        for i in range(pick(1, 2, 2, 3))
    }
    columns = {name: [pick(*values) for _ in range(rows)] for name, values in kinds.items()}
    for _ in range(pick(0, 0, 3)):
        columns[pick(*kinds)][pick(*range(rows))] = None
    task, labels = pick(("classification", "AB"), ("classification", "ABC"), ("regression", (0, 1, 2.5, 7)))
    target = [*labels[:2], *(pick(*labels) for _ in range(rows - 2))]
    sizes = pick(None, None, (0, 0.25, 1, 1, 3), (0.1, 0.2, 0.3), (1, 2))
    weights = sizes and [1, 1, *(pick(*sizes) for _ in range(rows - 2))]
    ordered = {name: values for name, values in kinds.items() if values == "wuv"}
    of_classes = {
        "costs": pick(None, None, "balanced", {("A", "B"): 3, ("B", "B"): 0.5}),
        "priors": pick(None, None, None, "balanced"),
    }
    recipe = pc.cart(
        criterion=pick(None, None, None, pc.absolute_error if task == "regression" else pc.entropy),
        max_depth=pick(*depths),
        max_leaves=pick(None, None, None, 3, 4, 5),
        min_leaf=pick(1, 1, 1, 2, 3),
        min_split=pick(2, 2, 2, 5),
        min_leaf_weight=pick(0, 0, 0, 1.5),
        categories=pick("subsets", "guarded", "one_vs_rest"),
        **({} if task == "regression" else of_classes),
    )
    return RawTable(task, columns, target, weights=weights, ordered=ordered), recipe


def small_problems(rows, depths):
    return st.integers(0, 2**32).map(lambda seed: small_problem(seed, rows, depths))
