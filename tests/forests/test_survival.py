"""Right-censored times: their Dataset, trees, forests, scores and curves."""

import pickle
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

import purecart as pc

# Small whole numbers make ties: a feature, a time, an event and a weight.
ROWS = st.lists(st.tuples(*(st.integers(0, most) for most in (9, 6, 1, 3))), min_size=1, max_size=25)


def read(rows):
    x, time, event, weight = np.array(rows).T
    return pc.survival({"x": x}, time, event, weights=weight)


def has_event(rows):
    return any(event and weight for _, _, event, weight in rows)


def product_limit(time, event, weights, at):
    steps = np.unique(time[(event > 0) & (time <= at) & (weights > 0)])
    return np.prod([1 - weights[(time == t) & (event > 0)].sum() / weights[time >= t].sum() for t in steps])


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    x, noise = random.uniform(size=(2, 600))
    due, left = random.exponential(np.where(x > 0.5, 1, 5)), random.exponential(6, 600)
    return pd.DataFrame({"x": x, "noise": noise, "years": np.minimum(due, left), "died": due < left})


@pytest.fixture(scope="module")
def data(frame):
    return pc.survival(frame, "years", "died")


@pytest.fixture(scope="module")
def forest(data):
    return pc.grow_forest(data, trees=15)


def test_the_hazard_by_hand():
    # One event in the 1 + 4 × 2 units of time up to 2, and two in the 2 + 2 + 3 after it.
    data = pc.survival({"x": range(5)}, [1, 2, 4, 4, 5], [0, 1, 1, 1, 0])
    assert data.weights == approx([1 / 9, 2 / 9, 2 / 9 + 4 / 7, 2 / 9 + 4 / 7, 2 / 9 + 6 / 7])


def test_an_event_at_time_0_is_a_step():
    assert pc.survival({"x": range(4)}, [0, 0, 1, 2], [1, 0, 0, 0]).weights == approx([0.25] * 4)


@given(ROWS)
def test_the_whole_table_has_a_relative_risk_of_1(rows):
    assume(has_event(rows))
    root = pc.grow(read(rows)).root.summary
    assert (root.predicted, root.weight) == approx((1, sum(event * weight for _, _, event, weight in rows)))


@given(ROWS, st.randoms())
def test_a_subset_in_any_order_is_what_its_rows_alone_would_make(rows, random):
    chosen = random.sample(range(len(rows)), random.randint(1, len(rows)))
    assume(has_event([rows[i] for i in chosen]))
    part = read(rows).subset(chosen)
    assert part == read([rows[i] for i in chosen])
    assert pc.grow(part) == pc.grow(read([rows[i] for i in sorted(chosen)]))


@given(ROWS)
def test_a_weight_counts_as_copies_in_the_hazard(rows):
    assume(has_event(rows))
    copies = read([(*row[:3], 1) for row in rows for _ in range(row[3])])
    owners = np.repeat(np.arange(len(rows)), [row[3] for row in rows])
    assert np.bincount(owners, copies.weights, len(rows)) == approx(read(rows).weights)


@given(ROWS)
def test_concordance_counts_the_pairs(rows):
    assume(any(row[3] for row in rows))
    pairs = [
        (a[3] * b[3], (1 + np.sign(a[0] - b[0])) / 2)
        for a, b in permutations(rows, 2)
        if a[2] and (a[1] < b[1] or (a[1] == b[1] and not b[2]))
    ]
    total = sum(weight for weight, _ in pairs)
    expected = sum(weight * score for weight, score in pairs) / total if total else np.nan
    risk, time, event, weight = np.array(rows).T
    assert pc.concordance(time, event, risk, weights=weight) == approx(expected, nan_ok=True)


@given(ROWS)
def test_a_trees_curve_is_its_leafs_kaplan_meier_estimate(rows):
    assume(has_event(rows))
    data, (_, time, event, weight), times = read(rows), np.array(rows).T, [3, 0, 2.5, 9, 3]
    tree = pc.grow(data, pc.cart(max_depth=2))
    leaves = pc.leaf_of(tree, data)
    expected = [[product_limit(time, event, weight * (leaves == leaf), t) for t in times] for leaf in leaves]
    assert pc.predict_survival(tree, data, data, times) == approx(np.array(expected))


@given(ROWS)
def test_a_forests_curves_fall_and_its_rows_out_of_bag_are_scored(rows):
    assume(has_event(rows))
    data = read(rows)
    forest = pc.grow_forest(data, trees=3)
    curves = pc.predict_survival(forest, data, data, list(range(8)))
    assert (np.diff(curves, prepend=1, append=0) <= 0).all()
    assert not pc.out_of_bag(forest, data).concordance > 1


def test_a_forest_finds_the_true_curves_and_risks(data, forest):
    new, times = {"x": np.repeat([0.25, 0.75], 50), "noise": np.tile(np.linspace(0, 1, 50), 2)}, [0.5, 1, 3]
    curves = pc.predict_survival(forest, data, new, times).reshape(2, 50, 3).mean(axis=1)
    assert curves == approx(np.exp(-np.outer([0.2, 1], times)), abs=0.12)
    low, high = pc.predict(forest, new).reshape(2, 50).mean(axis=1)
    assert low < 0.7 and high > 1.5


def test_cross_validation_finds_the_one_split(data):
    tree = pc.cross_validate(data).one_se
    assert tree.n_leaves == 2 and np.ptp(pc.predict(tree, {"x": [0.47, 0.53], "noise": [0, 0]})) > 1


def test_the_backends_agree(data):
    assert pc.grow(data, backend="definition") == pc.grow(data, backend="compiled")


def test_held_out_rows_are_scored_by_their_own_times(frame, data, forest):
    train, test = pc.train_test_split(data)
    assert [part.follow_up.events.mean() for part in (train, test)] == approx(
        [frame.died.mean()] * 2, abs=0.01
    )
    sick = frame[frame.x > 0.4]  # whose hazard is not the training rows'
    expected = pc.concordance(sick.years, sick.died, pc.predict(forest, sick))
    scores = pc.evaluate(forest, sick)
    assert scores == pc.evaluate(forest, data.subset(frame.x > 0.4))
    assert scores.to_frame().to_dict("list") == {"rows": [len(sick)], "concordance": [expected]}
    assert repr(scores) == f"concordance {expected:.3f} on {len(sick)} rows"
    assert pc.evaluate(forest, sick.assign(died=sick.died + 1), target=sick.died.astype(int) + 0) == scores


def test_out_of_bag_gives_concordance_and_deviance(frame, data, forest):
    result = pc.out_of_bag(forest, data)
    voted = result.votes > 0
    rows, risks = frame[voted], result.predictions[voted]
    assert result.concordance == approx(pc.concordance(rows.years, rows.died, risks))
    assert result.error == approx(pc.poisson_deviance(rows.died, risks, exposure=data.weights[voted]))
    assert f"concordance {result.concordance:.4g}" in repr(result)


def test_cross_validation_can_choose_by_concordance(frame):
    frame = frame.assign(x=frame.x > 0.5)
    weights, folds = 1 + np.arange(len(frame)) % 3, np.arange(len(frame)) % 2
    data, recipe = pc.survival(frame, "years", "died", weights=weights), pc.cart(max_depth=1)
    result = pc.cross_validate(data, recipe, folds=folds, score=pc.concordance)
    risks = pc.predict(pc.grow(data, recipe), frame)  # each fold's stump asks the same question
    halves = [
        pc.concordance(frame.years[own], frame.died[own], risks[own], weights=weights[own])
        for own in (folds == 0, folds == 1)
    ]
    assert result.table[0].training_risk == approx(
        pc.concordance(frame.years, frame.died, risks, weights=weights)
    )
    assert result.table[0].cv_risk == approx(np.average(halves, weights=np.bincount(folds, data.weights)))
    assert (result.table[-1].cv_risk, result.best.n_leaves) == (approx(0.5), 2)


def test_shuffling_the_one_feature_of_a_stump_leaves_a_guess(frame, data, forest):
    tree = pc.grow(data, pc.cart(max_depth=1))
    for rows in (data, frame):
        found = pc.permutation_importance(tree, rows, score=pc.concordance, repeats=40).mean
        assert max(found.values()) == approx(pc.evaluate(tree, data).concordance - 0.5, abs=0.02)
    assert max(pc.permutation_importance(forest, data, score=pc.concordance).mean.values()) > 0.03


def test_durations_count_days(frame):
    days = np.ceil(frame.years * 365).to_numpy()
    rest, spans = frame.drop(columns="years"), pd.to_timedelta(days, "D")
    data = pc.survival(rest, spans, "died")
    assert data == pc.survival(rest, days, "died") == pc.survival(rest, list(spans.to_pytimedelta()), "died")
    tree = pc.grow(data, pc.cart(max_depth=1))
    curves = pc.predict_survival(tree, data, rest, [pd.Timedelta(hours=2400)])
    assert (curves == pc.predict_survival(tree, data, rest, [100])).all() and curves.min() < 1


def test_models_and_datasets_stay_what_they_are_when_saved(frame, data, forest):
    assert pickle.loads(pickle.dumps(data)) == data
    for opened in (pc.from_json(pc.to_json(forest)), pickle.loads(pickle.dumps(forest))):
        assert pc.evaluate(opened, frame) == pc.evaluate(forest, data)
    make, parts = pc.iris().__reduce__()
    assert make(*parts[:8]) == pc.iris()  # as in a pickle that has no follow-up


def test_a_leaf_table_takes_rows_with_and_without_outcomes(frame, data):
    tree = pc.grow(data, pc.cart(max_depth=1))
    assert repr(pc.leaf_table(tree, frame)).startswith("Relative risk by leaf")
    assert "population stability index 0.000" in repr(pc.leaf_table(tree, frame.drop(columns="died")))


@pytest.mark.parametrize(
    ("time", "event", "message"),
    [
        ([1, -2], [1, 0], "the time is negative in row 1"),
        ([1, None], [1, 0], "the time is missing in row 1"),
        ([1, 2], [0, 0], "there are no events"),
        ([1, 2], [1, 2], "the event must be 1 or True .* row 1 has 2"),
        ([1, 2], [1, None], "the event is missing in row 1"),
        ([1, 2], ["dead", "alive"], "holds text .* compare the column"),
        (None, [1, 0], "time must be a column's name"),
    ],
)
def test_bad_outcomes_are_refused(time, event, message):
    with pytest.raises(pc.PurecartError, match=message):
        pc.survival({"x": [1, 2]}, time, event)


def test_a_column_that_gives_the_outcome_away_is_no_feature(frame, data):
    assert pc.survival(frame, frame.years, frame.died) == data
    with pytest.raises(pc.DataError, match="the event comes from the table's column 'died'"):
        pc.survival(frame, "years", ~frame.died)
    with pytest.raises(pc.DataError, match="the time comes from the table's column 'years'"):
        pc.survival(frame, frame.years * 12, "died")


def test_what_does_not_fit_is_refused(frame, data, forest):
    plain = pc.regression(frame.drop(columns="died"), "years")
    for call, message in [
        (lambda: data.subset(~frame.died), "there are no events"),
        (lambda: pc.evaluate(forest, plain), r"make the data with survival\(\)"),
        (lambda: pc.evaluate(forest, frame.drop(columns="years")), "'years'"),
        (lambda: pc.predict_quantiles(forest, data, frame, [0.5]), "use predict_survival"),
        (lambda: pc.predict_interval(forest, data, frame), "use predict_survival"),
        (lambda: pc.cross_validate(plain, score=pc.concordance), r"for data from survival\(\)"),
        (lambda: pc.predict_survival(forest, plain, frame, [1]), r"make the data with survival\(\)"),
        (
            lambda: pc.predict_survival(pc.grow(plain, pc.cart(max_depth=0)), data, frame, [1]),
            "for regression",
        ),
        (lambda: pc.predict_survival(forest, data.subset(slice(99)), frame, [1]), "not the data"),
        (lambda: pc.predict_survival(forest, data, frame, [-1]), "a time is negative"),
    ]:
        with pytest.raises(pc.PurecartError, match=message):
            call()


def test_light_rows_keep_their_digits_beside_heavy_ones_and_in_a_long_table():
    data = pc.survival({"x": [0] * 4}, [1, 2, 3, 4], [0, 1, 1, 0], weights=[1, 1e-12, 1e-12, 1e-12])
    curves = pc.predict_survival(pc.grow(data), data, {"x": np.zeros(20_000)}, [1, 2, 3])
    assert curves[0] == approx([1, 2 / 3, 1 / 3], rel=1e-12) and (curves == curves[0]).all()
