"""The guard on columns of many categories."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

import purecart as pc
import purecart.testing as pt
from purecart.learn import score, start
from purecart.testing.cases.small import EXTREME_WEIGHTS, PLAIN_WEIGHTS
from purecart.testing.strategies import recipes


@st.composite
def tables_with_ids(draw):
    """A column of 13 to 20 values that may explain the target in part, beside a number."""
    rng, values = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(13, 20))
    rows = draw(st.integers(values + 10, 90))
    codes = np.append(np.arange(values), rng.integers(values, size=rows - values))
    x = rng.integers(6, size=rows)
    signal = draw(st.sampled_from([3, 1, 0])) * rng.normal(size=values)[codes] + x / 3 + rng.normal(size=rows)
    gaps = (rng.random(rows) < draw(st.sampled_from([0, 0.2]))) & (np.arange(rows) >= values)
    table = {"x": x, "id": [None if gap else f"v{code}" for code, gap in zip(codes, gaps, strict=True)]}
    weights = rng.choice(
        draw(st.sampled_from([[1], PLAIN_WEIGHTS[0], PLAIN_WEIGHTS[2], *EXTREME_WEIGHTS])), rows
    )
    if classes := draw(st.sampled_from([0, 2, 2, 4])):
        return pc.classification(table, signal.argsort().argsort() * classes // rows, weights=weights)
    return pc.regression(table, np.round(signal - signal.min()), weights=weights)


def test_both_backends_guard_alike_and_as_the_checker_does():
    seen = Counter()

    @settings(max_examples=max(settings().max_examples, 100))
    @given(tables_with_ids(), st.data())
    def law(data, choices):
        recipe = choices.draw(recipes(data))
        tree = pc.grow(data, recipe, backend="compiled")
        assert tree == pc.grow(data, recipe, backend="definition")
        assert not pt.check_tree(tree, data, recipe, conventions=pt.PURECART).faults
        if recipe.categories == "guarded":
            seen["asked"] += pc.importance(tree, surrogates=False)["id"] > 0
            seen["changed"] += tree != pc.grow(data, evolve(recipe, categories="subsets"), backend="compiled")

    law()
    assert min(seen["asked"], seen["changed"]) >= 25, seen


def test_the_share_that_counts_by_hand():
    # Each of 16 values has 4 rows of one class. Gini's gain is 1/2, of which each row alone explains 1/4.
    data = pc.classification({"id": [f"v{i}" for i in range(16)] * 4}, [0, 1] * 32)
    [guarded], [exact] = (score(start(data, pc.cart(categories=c))) for c in ("guarded", "subsets"))
    assert (exact.gain, guarded.gain) == (0.5, pytest.approx(0.5 * (1 - (1 + 1 / math.sqrt(16)) / 4)))
    assert guarded.question == exact.question


def test_a_value_for_each_row_explains_nothing_unless_the_guard_is_off(backend):
    data = pc.regression({"id": [f"v{i}" for i in range(13)]}, range(13))
    assert pc.grow(data, backend=backend).n_leaves == 1
    assert pc.grow(data, pc.cart(categories="subsets"), backend=backend).n_leaves == 13
    assert pc.grow(data.subset(slice(12)), backend=backend).n_leaves == 12


def test_whether_an_id_is_missing_may_still_be_asked(backend):
    table = {"id": [f"v{i}" for i in range(20)] + [None] * 10}
    data = pc.classification(table, [0, 1] * 10 + [2] * 10, categorical=["id"])
    assert pc.predict(pc.grow(data, backend=backend), {"id": ["v0", "v1", None]}).tolist() == [0, 0, 2]


def test_the_checker_tells_a_guarded_tree_from_an_exact_one():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    data = pc.regression(
        {"x": x, "id": rng.integers(100, size=200)}, x + 2 * rng.normal(size=200), categorical=["id"]
    )
    guarded, exact = pc.cart(max_depth=1), pc.cart(max_depth=1, categories="subsets")
    for own, other in ((guarded, exact), (exact, guarded)):
        assert pt.check_tree(pc.grow(data, own), data, own).ok
        assert pt.check_tree(pc.grow(data, own), data, other).faults


def test_identical_rows_are_still_counted_one_by_one():
    rng = np.random.default_rng(0)
    codes, x = rng.integers(30, size=3000), rng.integers(4, size=3000)
    labels = rng.normal(size=30)[codes] / 3 + x / 2 + rng.normal(size=3000) > 1
    weights = rng.integers(1, 4, 3000)
    data = pc.classification({"id": codes, "x": x}, labels, weights=weights, categorical=["id"])
    assert pc.grow(data, backend="compiled") == pc.grow(data, backend="definition")


def with_id(classes, values, strength):
    rng = np.random.default_rng(0)
    table, codes = (
        pd.DataFrame(rng.normal(size=(3000, 2)), columns=["a", "b"]),
        rng.integers(values, size=3000),
    )
    y = table["a"] + 0.7 * table["b"] + strength * rng.normal(size=values)[codes] + rng.normal(size=3000) / 2
    return table.assign(id=[f"v{code}" for code in codes]), pd.qcut(
        y, classes, labels=False
    ) if classes else y


def held_out(fit, table, y, classes):
    model = fit((pc.classification if classes else pc.regression)(table[:2000], y[:2000]))
    said, truth = pc.predict(model, table[2000:]), y[2000:].to_numpy()
    return np.mean(said == truth) if classes else 1 - np.mean((said - truth) ** 2) / truth.var()


FITS = {
    "forest": lambda data: pc.grow_forest(data, trees=30),
    "pruned": lambda data: pc.cross_validate(data).best,
    "beam": lambda data: pc.beam_search(data, pc.cart(max_depth=2), width=2),
}


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("classes", [0, 2, 5])
def test_noise_costs_little_and_signal_is_used(fit, classes):
    for values, strength, least in ((500, 0, -0.02), (60, 2, 0.05)):
        table, y = with_id(classes, values, strength)
        without = held_out(FITS[fit], table[["a", "b"]], y, classes)
        assert held_out(FITS[fit], table, y, classes) - without > least
