"""The leaf table, against scipy and against hand-worked figures."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, stats

import purecart as pc
from purecart.metrics.intervals import student

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(0, 3, 300)
FRAME = pd.DataFrame(
    {
        "x": X,
        "label": np.where(RANDOM.random(300) < np.array([0, 0.2, 0.6])[X], "bad", "good"),
        "amount": RANDOM.normal(10 + 3 * X),
        "years": (years := RANDOM.uniform(0.5, 2, 300)),
        "claims": RANDOM.poisson(years * X),
        "w": RANDOM.integers(1, 5, 300),
    }
)
GROUPS = [group for _, group in FRAME.groupby("x")]
TASKS = {
    "classes": (pc.classification, "label", {}, {}),
    "mean": (pc.regression, "amount", {}, {}),
    "median": (pc.regression, "amount", {}, {"criterion": pc.absolute_error}),
    "counts": (pc.regression, "claims", {}, {"criterion": pc.poisson}),
    "rates": (pc.regression, "claims", {"exposure": "years"}, {}),
}


def grown(task, frame=FRAME, weights=None, **recipe):
    read, target, roles, settings = TASKS[task]
    roles = roles | ({"weights": weights} if weights else {})
    return pc.grow(
        read(frame[["x", target, *roles.values()]], target, **roles), pc.cart(**settings, **recipe)
    )


def ends(table, side="training"):
    return np.array([getattr(line, side)[5:7] for line in table])


@pytest.mark.parametrize("level", [0.01, 0.8, 0.95, 0.9999])
def test_students_t_is_scipys(level):
    degrees = np.array([1, 2, 3, 7, 30, 1000, 1e6, 1e12])
    assert student(degrees, level) == approx(stats.t.ppf((1 + level) / 2, degrees), rel=1e-5)


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_a_class_has_wilsons_interval(level):
    for line, group in zip(pc.leaf_table(grown("classes"), level=level), GROUPS, strict=True):
        n, k, overall = len(group), (group.label == "bad").sum(), (FRAME.label == "bad").mean()
        interval = stats.binomtest(k, n).proportion_ci(level, "wilson")
        assert line.training == approx((n, n, n / 300, k, k / n, *interval, k / n / overall))


def test_a_mean_has_students_interval():
    expected = [stats.ttest_1samp(group.amount, 0).confidence_interval() for group in GROUPS]
    assert ends(pc.leaf_table(grown("mean"))) == approx(np.array(expected))


def test_a_rate_is_the_observed_one_with_the_score_interval():
    tree = grown("rates")
    for line, group in zip(pc.leaf_table(tree), GROUPS, strict=True):
        k, exposure = group.claims.sum(), group.years.sum()

        def excess(mean, k=k):
            return stats.norm.sf(abs(k - mean) / mean**0.5) - 0.025

        low, high = optimize.brentq(excess, 1e-9, k) if k else 0, optimize.brentq(excess, k + 1e-9, 1e4)
        assert line.training[3:7] == approx((k, k / exposure, low / exposure, high / exposure))
        assert line.risk == pc.predict(tree, group)[0] != line.training.value


@pytest.mark.parametrize("task", TASKS)
def test_the_training_rows_agree_with_the_summaries(task):
    table = pc.leaf_table(grown(task), FRAME)
    assert table.psi == approx(0) and table == pc.leaf_table(grown(task), FRAME)
    assert all(line.new == approx(line.training, nan_ok=True) for line in table)


@pytest.mark.parametrize("task", TASKS)
def test_weights_are_copies_on_request_and_otherwise_have_no_scale(task):
    tree, copied = grown(task, weights="w"), grown(task, FRAME.loc[FRAME.index.repeat(FRAME.w)])
    as_copies, table = pc.leaf_table(tree, FRAME, copies=True), pc.leaf_table(tree, FRAME)
    assert ends(as_copies) == approx(ends(pc.leaf_table(copied)))
    assert ends(as_copies, "new") == approx(ends(as_copies))
    assert ends(table, "new") == approx(ends(pc.leaf_table(tree, FRAME, weights=FRAME.w / 1000), "new"))
    assert np.isnan(ends(table)).all() and "copies=True" in repr(table)


@pytest.mark.parametrize("task", TASKS)
def test_intervals_cover_the_truth_under_uneven_weights(task):
    """Each of 200 leaves is one trial."""
    random, x = np.random.default_rng(1), np.arange(200).repeat(150)
    read, _, roles, settings = TASKS[task]
    weights, years = random.lognormal(0, 0.8, len(x)), random.uniform(0.5, 2, len(x))
    truth, y = 0.4, random.normal(0.4, 1, len(x))
    if task == "classes":  # events were oversampled
        y = (random.random(len(x)) < 0.5).astype(int)
        truth, weights = 1 / 11, weights * np.where(y, 1, 10)
    elif task in ("counts", "rates"):
        y = random.poisson(0.4 * (years if roles else np.ones(len(x))))
    steps = pc.grow(
        read({"x": range(200)}, np.arange(200) % 2 if task == "classes" else range(200)), pc.cart(**settings)
    )
    table = pc.leaf_table(
        steps, {"x": x}, target=y, weights=weights, exposure=years if roles else None, level=0.8
    )
    low, high = ends(table, "new").T
    assert len(table) == 200
    assert 0.72 < np.mean((low <= truth) & (truth <= high)) < (0.97 if task == "median" else 0.88)


def test_priors_and_costs_move_what_the_tree_says_and_not_what_was_seen():
    tree = grown("classes", priors="balanced", costs={("bad", "good"): 5})
    table = pc.leaf_table(tree)
    assert [line.training for line in table] == [line.training for line in pc.leaf_table(grown("classes"))]
    assert [line.risk for line in table] == approx(pc.predict_proba(tree, {"x": [0, 1, 2]})[:, 0])
    assert [line.prediction for line in table] == ["good", "bad", "bad"] and "risk" in repr(table)


@pytest.mark.parametrize(
    ("labels", "event"),
    [
        ("aaabbc", "c"),
        ("abbbbb", "a"),
        ("aaabbb", "b"),
        ([0, 1, 1, 1, 1, 1], 1),
        ([False, *[True] * 5], True),
    ],
)
def test_the_event_is_a_raised_flag_or_the_rarest_class(labels, event):
    assert pc.leaf_table(pc.grow(pc.classification({"x": range(6)}, list(labels)))).positive == event


def test_one_of_many_classes_stands_against_the_rest():
    data = pc.classification({"x": np.arange(400) // 200}, np.arange(400) // 5)
    table = pc.leaf_table(pc.grow(data), {"x": [0, 0, 1]}, target=[7, 999, 7], positive=7)
    assert [(line.training.value, line.new.value) for line in table] == [(5 / 200, 0.5), (0, 1)]


def test_the_index_needs_no_target_and_allows_an_empty_leaf():
    table = pc.leaf_table(grown("classes"), {"x": [0] * 6 + [1] * 4})
    shares = zip((len(group) / 300 for group in GROUPS), (0.6, 0.4, 0.05), strict=True)
    assert table.psi == approx(sum((q - p) * math.log(q / p) for p, q in shares))
    assert [*table.to_frame()][-4:] == ["new_rows", "new_weight", "new_share", "psi"]
    assert (
        pc.leaf_table(grown("rates"), FRAME[["x"]]).psi
        == 0
        == pc.leaf_table(grown("rates"), FRAME[["x"]])[0].psi
    )


@pytest.mark.parametrize("task", TASKS)
def test_a_leaf_without_rows_has_no_figures(task):
    read, target, roles, _ = TASKS[task]
    few = FRAME[FRAME.x < 2]
    tree = pc.refit(grown(task), read(few[["x", target, *roles.values()]], target, **roles))
    table = pc.leaf_table(tree, few)
    for side in table[2].training, table[2].new:
        assert side[:3] == (0, 0, 0) and np.isnan(side[4:]).all()
    assert table.psi == approx(0) and 0 < pc.leaf_table(tree, FRAME).psi < math.inf
    assert table.sorted(table.measure, descending=False)[-1].node == table[2].node
    assert not np.isnan(ends(table)[:2]).any() and "nan" not in repr(table)


def test_a_fractional_row_counts_in_parts():
    frame = {"x": ["a", "a", "a", "b", None], "y": [0, 0, 0, 1, 1]}
    table = pc.leaf_table(pc.grow(pc.classification(frame, "y"), pc.id3()), frame)
    assert [line.new.events for line in table] == [0.75, 1.25]
    assert all(line.new == approx(line.training) for line in table)


def test_sorting_puts_the_riskiest_first():
    table = pc.leaf_table(grown("classes"))
    assert (
        table.sorted().lines == table.lines[::-1] and table.sorted().sorted("node", descending=False) == table
    )
    assert [line.node for line in table] == pc.leaf_of(grown("classes"), {"x": [0, 1, 2]}).tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pc.leaf_table(pc.Forest([grown("mean")])), "one tree"),
        (lambda: pc.leaf_table(grown("mean"), positive=1), "regression"),
        (lambda: pc.leaf_table(grown("classes"), positive="Bad"), "one of the classes"),
        (lambda: pc.leaf_table(grown("mean"), level=95), "level"),
        (lambda: pc.leaf_table(grown("mean"), target="amount"), "pass data"),
        (lambda: pc.leaf_table(grown("counts"), FRAME, target=-X), "negative"),
        (lambda: pc.leaf_table(grown("mean"), FRAME[:0]), "no rows"),
        (lambda: pc.leaf_table(grown("mean")).sorted("rate"), "'mean'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(pc.PurecartError, match=message):
        call()


def test_the_rules_say_which_leaf_takes_missing_and_unseen_values():
    rows = {"x": [1, 1, 9, 9, 9], "home": ["own", "own", "own", "own", "rent"], "y": list("aabba")}
    tree = pc.grow(pc.classification(rows, "y"))
    table, (node,) = pc.leaf_table(tree), pc.leaf_of(tree, {"x": [None], "home": ["boat"]})
    assert table.to_frame().set_index("node").rule[node] == "x > 5* and home = own*"
    assert repr(table).endswith("\n* also takes a missing or unseen value.")


def test_a_table_says_if_only_its_training_side_is_weighted():
    tree = pc.grow(pc.classification(FRAME[["x", "label", "w"]], "label", weights="w"))
    assert "the new ones have none" in repr(pc.leaf_table(tree, FRAME.drop(columns="w")))
    assert "the new ones have none" not in repr(pc.leaf_table(tree, FRAME))


def test_a_table_says_if_the_model_cannot_look_for_a_target():
    unnamed = pc.grow(pc.classification(FRAME[["x"]], FRAME.label.to_numpy()))
    named = pc.grow(pc.classification(FRAME[["x", "label"]], "label"))
    assert "pass target=" in repr(pc.leaf_table(unnamed, FRAME))
    assert "pass target=" not in repr(pc.leaf_table(named, FRAME[["x"]]))


@pytest.mark.parametrize("weight", [0.3 - 1e-16, 0.3, 0.3 + 1e-16])
def test_rounding_does_not_choose_the_event_of_balanced_classes(weight):
    tree = pc.grow(pc.classification({"x": [1, 2]}, ["a", "b"], weights=[weight, 0.3]))
    assert pc.leaf_table(tree).positive == "b"


def test_leaves_below_one_long_list_of_categories_share_its_words():
    names = [f"a rather long name, number {i % 200}" for i in range(2000)]
    x = np.random.default_rng(0).random(2000)
    data = pc.regression({"name": names, "x": x}, 1000 * (np.arange(2000) % 2) + x)
    table = pc.leaf_table(pc.grow(data, pc.cart(max_depth=5)))
    assert len(table) == 32 and len({id(line.clauses[0]) for line in table}) == 2
    assert table[0].rule.count("number") == 100 and table.sorted("rule")[0].rule == max(
        li.rule for li in table
    )
