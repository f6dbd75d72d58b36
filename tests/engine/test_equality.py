"""Both backends grow equal trees, in cases that are shown to reach all that the engine can do."""

from collections import Counter

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

import purecart as pc
from purecart._engine.growth import driver
from purecart._engine.growth.parts import Case
from purecart.backends.choice import GROWER_OPTIONS, GROWER_WORDS, grower_supports
from purecart.criteria import FOR_CLASSES, FOR_SPLITS, FOR_VALUES
from purecart.testing.strategies import problems, tables
from tests.engine.test_growth import mixed_table, own_gini, own_variance

CASES = 5 * settings().max_examples
LEAST = 3  # cases that must reach each thing


def lopsided(first, second):
    """It tells the children apart, and gains more on some cuts than on a perfect one."""
    return (first[0] + 1) / (first.sum() + 2) - (second[0] + 2) / (second.sum() + 3)


def mean_difference(first, second):
    return (
        first[0] * second[0] / (first[0] + second[0]) ** 2 * abs(first[1] / first[0] - second[1] / second[0])
    )


OF_CLASSES = *FOR_CLASSES, *FOR_SPLITS, own_gini, lopsided
OF_VALUES = *FOR_VALUES, own_variance, mean_difference
CRITERIA = *OF_CLASSES, *OF_VALUES, pc.gini, pc.entropy, pc.squared_error, pc.poisson  # those have more paths


def one_of(rng, *values):
    return values[rng.integers(len(values))]


def draw_data(rng, criterion):
    """A few columns of every kind. One table in twelve is long, and full of duplicate rows."""
    rows = 2400 if rng.random() < 1 / 12 else one_of(rng, 14, 40, 90, 300, 600)
    columns, signal = mixed_table(rows, rng.integers(2**32))
    names = ["coarse", "flag"] if rows > 600 else ["coarse", *rng.permutation([*columns])[:3].tolist()]
    columns = {name: columns[name] for name in names}
    weights = one_of(rng, None, rng.integers(1, 4, rows), rng.random(rows) + 0.1)
    if criterion in FOR_VALUES and rows in (40, 90):
        return pc.regression(columns, np.exp(np.outer(signal, [0.5, -1, 0.2])).round(1), weights=weights)
    if criterion in OF_VALUES:
        return pc.regression(columns, np.exp(signal / 2).round(1), weights=weights)
    classes = one_of(rng, 2, 10)
    if criterion in (pc.gini, pc.entropy):
        classes = 60 if rows == 600 else one_of(rng, 2, 2, 3, 10)  # so many classes are not worth bins
    return pc.classification(columns, signal.argsort().argsort() * classes // rows, weights=weights)


def draw_recipe(rng, data, criterion):
    options = {
        "max_depth": 3,
        "min_leaf": one_of(rng, 2, 7),
        "min_leaf_weight": 3.5,
        "min_gain": one_of(rng, 0.002, 0.02),
        "max_leaves": one_of(rng, 4, 9),
        "quantiles": one_of(rng, 2, 5),
        "features": one_of(rng, 1, 2),
        "terms": 2,
        "seed": int(rng.integers(99)),
        **{name: one_of(rng, *words) for name, words in GROWER_WORDS.items()},
    }
    if data.classes:
        options["costs"] = one_of(rng, {(0, 1): 5}, {(1, 0): 0.3})
        options["priors"] = {label: 1 + 3 * label for label in data.classes}
    if len(data.classes) <= 2 and criterion is not pc.absolute_error and not data.schema.targets:
        options["monotonic"] = {"coarse": one_of(rng, 1, -1)}
    chance = one_of(rng, 0.06, 0.3)  # the quickest paths allow few options
    chosen = {name: value for name, value in options.items() if rng.random() < chance}
    for name, clashing in ("thresholds", "quantiles"), ("monotonic", "missing"), ("monotonic", "terms"):
        if name in chosen:
            chosen.pop(clashing, None)
    if "monotonic" in chosen and data.classes:
        chosen["monotonic_class"] = one_of(rng, 0, 0, 1)
    if criterion is pc.poisson:
        chosen["shrink"] = one_of(rng, 0.0, 1.0, 3.0)
    return pc.Recipe(criterion=criterion, min_split=max(2, len(data) // 10 - 1), **chosen)


def options_that_matter(tree, data, recipe):
    """Those without which another tree would grow."""
    for name in (*GROWER_OPTIONS, *GROWER_WORDS):
        value, default = getattr(recipe, name), getattr(pc.Recipe(), name)
        if (
            value != default
            and tree.root != pc.grow(data, evolve(recipe, **{name: default}), backend="compiled").root
        ):
            yield (name, value) if name in GROWER_WORDS else name


def strategies(work):
    """What the engine did at the root."""
    strategy, rows, runs = work.strategy, len(work.roots.rows), work.classes or 2
    is_binned = runs <= strategy.most_runs and rows > strategy.binned_from + strategy.binned_by_run * runs
    method = "bins" if is_binned else "networks" if rows <= strategy.sorted_up_to else "one by one"
    return [(method, strategy.is_rated), *["duplicates"] * (work.tree.copies.size > 0), *driver._cases(work)]


def test_both_backends_grow_equal_trees_with_every_option_criterion_and_strategy(monkeypatch):
    finished, tidy, reached = [], driver.without_scratch, Counter()
    monkeypatch.setattr(driver, "without_scratch", lambda work: finished.append(work) or tidy(work))
    for seed in range(CASES):
        rng, criterion = np.random.default_rng(seed), CRITERIA[seed % len(CRITERIA)]
        data = draw_data(rng, criterion)
        recipe = draw_recipe(rng, data, criterion)
        finished.clear()
        tree = pc.grow(data, recipe, backend="compiled")
        [work] = finished  # so the engine did not leave it to the definition
        assert tree == pc.grow(data, recipe, backend="definition"), (seed, recipe)
        if tree.n_leaves > 1:
            reached.update([criterion, *strategies(work), *options_that_matter(tree, data, recipe)])
    wanted = [
        *CRITERIA,
        *GROWER_OPTIONS,
        *((name, word) for name, words in GROWER_WORDS.items() for word in words),
        *(case for case in Case if case is not Case.NEVER),
        *((method, is_rated) for method in ("bins", "networks", "one by one") for is_rated in (False, True)),
        "duplicates",
    ]
    assert {each: reached[each] for each in wanted if reached[each] < LEAST} == {}


def test_gains_far_above_a_perfect_splits_are_still_tied_within_rounding():
    rng = np.random.default_rng(342)
    data = draw_data(rng, lopsided)
    recipe = draw_recipe(rng, data, lopsided)
    assert pc.grow(data, recipe, backend="compiled") == pc.grow(data, recipe, backend="definition")


@given(
    problems(tables(task="classification", min_rows=6, max_classes=3)).filter(
        lambda p: grower_supports(p[1])
    ),
    st.sampled_from(FOR_SPLITS),
)
def test_criteria_of_both_children_agree_on_extreme_tables_too(problem, criterion):
    data, recipe = problem[0].data, evolve(problem[1], criterion=criterion)
    assert pc.grow(data, recipe, backend="compiled") == pc.grow(data, recipe, backend="definition")


def test_a_criterion_of_both_children_that_returns_nan_is_refused(backend):
    def careless(first, second):
        return (first / second).sum()

    with np.errstate(all="ignore"), pytest.raises(pc.OptionError, match="careless returned NaN"):
        pc.grow(pc.iris(), pc.cart(criterion=careless), backend=backend)
