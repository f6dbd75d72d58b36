import dask
import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

import purecart as pc
from purecart.sklearn import ForestClassifier, ForestRegressor, TreeClassifier, TreeRegressor
from tests.partitions.tables import customers, cut

FRAME = customers().assign(is_high=lambda f: 1 * (f.amount > 0), is_odd=lambda f: f.weight % 2)
FRAME.loc[:39, "x"], FRAME.loc[40:59, "weight"] = np.nan, 0  # each is all of a partition
TABLE, FEATURES = cut(FRAME, 0, 40, 60, 61, 150), ["x", "town", "size", "since"]


@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        (ForestClassifier(3, max_depth=2), "kind"),
        (TreeClassifier(max_depth=2), ["is_high", "is_odd"]),
        (ForestRegressor(3, max_depth=2), "amount"),
        (TreeRegressor(max_depth=2), ["amount", "is_odd"]),
    ],
)
def test_scores_are_scikit_learns(estimator, target):
    estimator.fit(FRAME[FEATURES], FRAME[target])
    for weights in ([], ["weight"]):
        found, expected = (
            estimator.score(*(rows[names] for names in (FEATURES, target, *weights)))
            for rows in (TABLE, FRAME)
        )
        assert found == pytest.approx(expected, rel=1e-12) and 0 < found < 1


def test_columns_without_names_are_matched_by_position():
    frame = FRAME[["x", "is_new", "kind"]].set_axis([5, 3, 1], axis=1)
    tree, table = TreeClassifier(max_depth=2).fit(frame[[5, 3]], frame[1]), cut(frame, 99)
    assert tree.score(table[[5, 3]], table[1]) == pytest.approx(tree.score(frame[[5, 3]], frame[1]))


def test_faults_that_need_no_rows_are_found_at_once():
    tree = TreeRegressor(max_depth=1).fit(FRAME[FEATURES], FRAME.amount)
    with dask.config.set(scheduler=pytest.fail):
        with pytest.raises(NotFittedError):
            TreeRegressor().score(TABLE[FEATURES], TABLE.amount)
        with pytest.raises(ValueError, match="feature names should match"):
            tree.score(TABLE, TABLE.amount)
        with pytest.raises(pc.KindError, match="must be Dask's too"):
            tree.score(TABLE[FEATURES], FRAME.amount)
        with pytest.raises(pc.DataError, match="each output: 1, not 2"):
            tree.score(TABLE[FEATURES], TABLE[["amount", "x"]])
