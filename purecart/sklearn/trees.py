"""Estimators that stand in for DecisionTreeClassifier and DecisionTreeRegressor."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from scipy import sparse  # type: ignore[import-untyped, unused-ignore]
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from purecart.criteria import Criterion, SplitCriterion
from purecart.data.dataset import Dataset
from purecart.data.read.tables import Table
from purecart.learn.recipes import Recipe
from purecart.learn.training import count_draws
from purecart.pruning.paths import pruning_path
from purecart.sklearn import parameters
from purecart.sklearn.base import Classifier, Estimator, Regressor
from purecart.sklearn.parameters import MaxFeatures
from purecart.tree.model import Tree
from purecart.trees.growing import grow


class TreeEstimator(Estimator[Tree[object]]):
    def _grow(self, data: Dataset[object]) -> tuple[Tree[object], Recipe]:
        is_random = (self.random_state, self.max_features, self.splitter) != (None, None, "best")
        recipe = self._recipe(data, is_random=is_random)
        return self._pruned(grow(data, recipe, workers=parameters.workers_of(self.n_jobs)), recipe), recipe

    def get_depth(self) -> int:
        """The number of questions on the longest path."""
        check_is_fitted(self)
        return self.model_.depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        check_is_fitted(self)
        return self.model_.n_leaves

    def decision_path(self, X: Table) -> sparse.csr_matrix:
        """A matrix of rows by nodes in preorder, with a 1 wherever the row passes."""
        return self._paths(X)[0]

    def cost_complexity_pruning_path(self, X: Table, y: object, sample_weight: object = None) -> Bunch:
        """The `ccp_alphas` at which the full tree shrinks, and its leaves' total `impurities` at each."""
        full = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        criterion = parameters.impurity_of(full.recipe_, full.model_.schema)
        path, unit = pruning_path(full.model_, risk=criterion), self._impurity_unit(full.model_.schema)
        return Bunch(ccp_alphas=np.array(path.alphas) / unit, impurities=np.array(path.risks) / unit)

    @property
    def max_features_(self) -> int:
        """The number of features that a node draws."""
        check_is_fitted(self)
        return (
            count_draws(self.recipe_, self.n_features_in_, bool(self.model_.classes)) or self.n_features_in_
        )

    @property
    def tree_(self) -> NoReturn:
        """Not supported."""
        self._refuse("tree_", "use model_, with its .root, or purecart.to_text, to_dot or flatten")


@dataclass(kw_only=True, eq=False, repr=False)
class TreeClassifier(Classifier[Tree[object]], TreeEstimator):
    """A classification tree (Breiman et al., 1984), with the parameters of `DecisionTreeClassifier`.

    X may hold text, dates and gaps, and y a column for each of several outputs or labels. `criterion` may
    also be "misclassification", "twoing", "hellinger" or a function. `categories`, `shrink` and
    `monotonic_class` are as in `cart`, and `n_jobs` limits the threads for a large table. After `fit`,
    `model_` is the immutable `Tree`, and `recipe_` is what it was grown with.

    >>> tree = TreeClassifier(max_depth=1).fit([["rain"], ["sun"], ["snow"]], ["in", "out", "in"])
    >>> tree.predict([["sun"]]).tolist(), tree.model_
    (['out'], <Tree: 2 leaves, depth 1, 1 feature, 2 classes>)
    """

    criterion: str | Criterion | SplitCriterion = "gini"
    max_features: MaxFeatures = None
    n_jobs: int | None = -1


@dataclass(kw_only=True, eq=False, repr=False)
class TreeRegressor(Regressor[Tree[object]], TreeEstimator):
    """A regression tree, with the parameters of `DecisionTreeRegressor`. See `TreeClassifier` for the rest.

    >>> TreeRegressor(max_depth=1).fit([[1], [2], [9]], [1, 2, 9]).predict([[0], [10]]).tolist()
    [1.5, 9.0]
    """

    criterion: str | Criterion | SplitCriterion = "squared_error"
    max_features: MaxFeatures = None
    n_jobs: int | None = -1
