import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics as theirs

import purecart as pc


@st.composite
def forecasts(draw):
    """Labels in which every class occurs, probabilities with ties and zeros, and weights."""
    count, rows = draw(st.integers(2, 4)), draw(st.integers(4, 30))
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    votes = random.multinomial(draw(st.sampled_from([1, 3, 50])), np.ones(count) / count, rows)
    true = np.array([*"abcd"])[random.permutation(rows) % count]
    return true, votes / votes.sum(axis=1, keepdims=True), random.choice([1, 0.25, 3], rows)


@given(forecasts())
def test_scores_of_probabilities_are_scikit_learns(forecast):
    true, shares, weights = forecast
    is_binary, each = shares.shape[1] == 2, []
    for label, column in zip("abcd", shares.T, strict=False):
        pairs = {
            pc.brier: theirs.brier_score_loss,
            pc.log_loss: theirs.log_loss,
            pc.auc: theirs.roc_auc_score,
        }
        for ours, peer in pairs.items():
            expected = approx(peer(true == label, column, sample_weight=weights), abs=1e-12)
            assert ours(true, column, positive=label, weights=weights) == expected
            assert ours(true, shares, positive=label, weights=weights) == expected
        each.append(theirs.brier_score_loss(true == label, column, sample_weight=weights))
    area = theirs.roc_auc_score(
        true, shares[:, 1] if is_binary else shares, multi_class="ovr", sample_weight=weights
    )
    assert pc.auc(true, shares, weights=weights) == approx(area)
    assert pc.brier(true, shares, weights=weights) == approx(each[1] if is_binary else sum(each))
    assert pc.log_loss(true, shares, weights=weights) == approx(
        theirs.log_loss(true, shares, sample_weight=weights)
    )


@given(
    st.lists(
        st.tuples(st.integers(0, 9), st.floats(0.01, 9), st.floats(0.1, 5), st.integers(1, 3)), min_size=1
    )
)
def test_poisson_deviance_is_scikit_learns(rows):
    counts, rates, years, weights = np.array(rows).T
    expected = theirs.mean_poisson_deviance(counts, rates, sample_weight=weights)
    assert pc.poisson_deviance(counts, rates, weights=weights) == approx(expected, abs=1e-9)
    total = theirs.mean_poisson_deviance(counts, rates * years, sample_weight=weights) * weights.sum()
    found = pc.poisson_deviance(counts, rates, exposure=years, weights=weights)
    assert found == approx(total / (weights @ years), abs=1e-9)


def test_a_rate_of_0_is_right_only_for_a_count_of_0():
    assert (pc.poisson_deviance([0], [0]), pc.poisson_deviance([1], [0])) == (0, np.inf)
    assert pc.poisson_deviance([0, 1], [0, 0], weights=[1, 0]) == 0


def test_probabilities_come_in_any_kind_of_table_and_order_of_classes():
    true, table = ["no", "yes"], {"no": [1.0, 0.5], "yes": [0.0, 0.5]}
    forms = [pd.DataFrame(table), pl.DataFrame(table), [[1, 0], [0.5, 0.5]], pd.Series(table["yes"])]
    assert {pc.brier(true, form) for form in forms} == {0.125}
    assert pc.brier(true, [[0, 1], [0.5, 0.5]], classes=["yes", "no"]) == 0.125
    assert pc.auc(true, [-30, 12]) == 1


def test_a_class_may_be_absent_from_the_rows_or_from_the_model():
    shares = [[0.5, 0.25, 0.25], [0, 1, 0]]
    assert pc.brier(["a", "b"], shares, classes=[*"abc"]) == 0.375 / 2
    assert pc.auc(["a", "b"], shares, classes=[*"abc"]) == 1
    assert pc.brier(["a", "z"], shares, classes=[*"abc"]) == (0.375 + 2) / 2
    assert pc.log_loss(["a", "z"], shares, classes=[*"abc"]) == approx(np.log(2) * (1 + 52) / 2)
    assert pc.brier(["no", "no"], [0.5, 0], positive="yes") == 0.125
    assert pc.brier(["a", "a"], [[1], [1]]) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pc.brier([], []), "no rows"),
        (lambda: pc.brier([0, 1], [0.5]), "one length"),
        (lambda: pc.brier([0, None], [0.5, 0.5]), "true value is missing in row 1"),
        (lambda: pc.brier([0, 1], [0.5, np.nan]), "prediction is missing in row 1"),
        (lambda: pc.brier(["a", "b"], ["a", "b"]), "must be numbers"),
        (lambda: pc.log_loss([0, 1], [0.5, 1.5]), "row 1 has"),
        (lambda: pc.log_loss([0, 1], [[0.5, 0.5], [0.5, 0.4]]), "row 1's make 0.9"),
        (lambda: pc.brier([0, 1], np.eye(3)[:2]), "classes=model.classes"),
        (lambda: pc.brier([0, 1, 2], [0.1, 0.2, 0.3]), "positive="),
        (lambda: pc.brier([0, 1], [0.1, 0.2], positive="1"), "positive must be one of"),
        (lambda: pc.brier([0, 1], np.eye(2), classes=["0", "1"]), "classes must list"),
        (lambda: pc.brier(pd.Series([0, 1]), pd.DataFrame(np.eye(2))[::-1]), "another order"),
        (lambda: pc.auc([0, 1], [0.1, 0.2], weights=[1, 0]), "all on one side"),
        (lambda: pc.poisson_deviance([1, -1], [1, 1]), "row 1 has -1"),
        (lambda: pc.poisson_deviance([1, 1], [1, 1], exposure=[1, 0]), "exposure must be above 0"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(pc.PurecartError, match=message):
        call()


@pytest.mark.parametrize("positive", [None, "b", "new"])
def test_evaluate_scores_the_probabilities_by_the_models_classes(positive):
    random = np.random.default_rng(0)
    tree = pc.grow(pc.classification(random.random((60, 2)), [*"abc"] * 20), pc.cart(min_leaf=8))
    test = pc.classification(random.random((30, 2)), ["b", "c", "new"] * 10, weights=random.random(30))
    scores, shares = pc.evaluate(tree, test, positive=positive), pc.predict_proba(tree, test)
    given = {"classes": (*tree.classes, "new"), "weights": test.weights}
    rows = test.labels, np.column_stack([shares, np.zeros(30)])
    expected = (
        pc.brier(*rows, **given),
        pc.log_loss(*rows, **given),
        pc.auc(*rows, **given, positive=positive),
    )
    assert (scores.brier, scores.log_loss, scores.auc) == approx(expected)
    assert f"Brier score {scores.brier:.4g}" in str(scores)


def test_evaluate_gives_rows_of_one_class_no_auc():
    tree, rows = pc.grow(pc.iris()), pc.iris().subset(slice(50))
    assert np.isnan(pc.evaluate(tree, rows).auc) and pc.evaluate(tree, rows) == pc.evaluate(tree, rows)


def test_evaluate_gives_the_deviance_of_rates():
    counts, years = [0, 1, 6, 9], [1, 3, 2, 2]
    data = pc.regression({"x": [1, 1, 2, 2]}, counts, exposure=years)
    scores = pc.evaluate(tree := pc.grow(data), data)
    assert scores.poisson_deviance == approx(
        pc.poisson_deviance(counts, pc.predict(tree, data), exposure=years)
    )
    assert str(scores).startswith("Poisson deviance")


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (pd.cut([1, 1, 9], [0, 5, 10]), pd.cut([1, 9, 9], [0, 5.0, 10])),
        ([0.1, 0.1, 0.7], np.float32([0.1, 0.7, 0.7])),
        (np.float32([0.1, 0.1, 0.7]), [0.1, 0.7, 0.7]),
    ],
)
def test_evaluate_knows_a_class_in_another_type(trained, given):
    table = {"x": [1, 2, 3]}
    tree = pc.grow(pc.classification(table, trained))
    found = pc.evaluate(tree, pc.classification(table, given), positive=tree.classes[1])
    assert (found.accuracy, found.precision, found.recall, found.auc) == approx((2 / 3, 1, 0.5, 0.75))


def test_poisson_deviance_keeps_its_digits_near_the_prediction():
    assert pc.poisson_deviance([1e9 + 1], [1e9]) == pytest.approx(1e-9 - 1e-18 / 3, rel=1e-12, abs=0)
