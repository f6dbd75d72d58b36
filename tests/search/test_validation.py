import numpy as np
import pytest

import purecart as pc

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(20, size=(120, 3))
FLIPPED = RANDOM.random(120) < 0.15
FOLDS = np.arange(120) % 4


@pytest.mark.parametrize("read", [pc.classification, pc.regression])
def test_a_risk_is_that_of_each_folds_own_tree_on_the_rows_that_it_never_saw(read):
    y, weights = ((X[:, 0] < 8) ^ FLIPPED).astype(int), 1 + X[:, 2] % 3
    data = read(X, y, weights=weights)
    result = pc.cross_validate_search(data, depths=[1, 2], prices=[0, 0.02], folds=FOLDS, backend="compiled")
    assert [trial[:2] for trial in result.table] == [(1, 0), (1, 0.02), (2, 0), (2, 0.02)]
    for trial, tree in zip(result.table, result.trees, strict=True):
        recipe, losses, shares = pc.cart(max_depth=trial.depth), np.zeros(120), weights / weights.sum()
        for held in np.arange(4)[:, None] == FOLDS:
            own = pc.optimal_search(data.subset(~held), recipe, price=trial.price).tree
            losses[held] = (pc.predict(own, X[held]) - y[held]) ** 2
        risk = shares @ losses
        assert (trial.cv_risk, trial.standard_error) == pytest.approx(
            (risk, np.linalg.norm(shares * (losses - risk)))
        )
        assert tree == pc.optimal_search(data, recipe, price=trial.price).tree and trial.is_proven


def test_it_chooses_the_depth_that_predicts_best_and_not_the_closest_fit():
    data = pc.classification(X, (X[:, 0] < 8) ^ (X[:, 1] < 12) ^ FLIPPED)
    result = pc.cross_validate_search(data, folds=FOLDS, backend="compiled")
    assert [trial.depth for trial in result.table] == [0, 1, 2, 3]
    assert result.table[3].training_risk < result.table[2].training_risk
    assert (result.best.depth, result.one_se.depth) == (2, 2)
    assert result.to_frame()["best"].tolist() == [False, False, True, False]


def test_a_trial_that_was_stopped_says_so():
    data = pc.classification(X, FLIPPED)
    result = pc.cross_validate_search(data, depths=[0, 4], folds=2, effort=0.001, backend="compiled")
    assert [trial.is_proven for trial in result.table] == [True, False]


@pytest.mark.parametrize(
    "option",
    [{"depths": 3}, {"depths": []}, {"depths": [-1]}, {"prices": 0.1}, {"prices": [-1]}, {"folds": 1}],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(pc.OptionError, match=next(iter(option))):
        pc.cross_validate_search(pc.iris(), **option)
