"""Estimators that stand in for RandomForestClassifier and RandomForestRegressor."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar, Literal, NoReturn, cast

import numpy as np
from attrs import evolve
from scipy import sparse  # type: ignore[import-untyped, unused-ignore]
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from purecart._support import options
from purecart._support.arrays import Array, Floats, Ints
from purecart.criteria import Criterion, SplitCriterion
from purecart.data.dataset import Dataset
from purecart.data.read.tables import Table
from purecart.errors import OptionError, PurecartWarning, warn
from purecart.forests.bags import OutOfBag, out_of_bag
from purecart.forests.growth import MAX_TREES, grow_forest
from purecart.forests.leaves import leaf_for_classes, with_sizes
from purecart.forests.merging import merge_forests
from purecart.forests.plans import weight_of_a_draw
from purecart.forests.sampling import MAX_DRAWS, Balance, balance, bootstrap
from purecart.learn.recipes import Recipe
from purecart.learn.training import count_draws
from purecart.sklearn import indicators, parameters
from purecart.sklearn.base import Classifier, Estimator, Regressor
from purecart.sklearn.parameters import MaxFeatures
from purecart.sklearn.trees import TreeClassifier, TreeEstimator, TreeRegressor
from purecart.tree.forest import Forest, Sampling

Metric = Callable[[Array[np.generic], Array[np.generic]], float]


@dataclass(eq=False, repr=False)
class ForestEstimator(Estimator[Forest[object]]):
    n_estimators: int = 100
    _: KW_ONLY
    bootstrap: bool = True
    max_samples: int | float | None = None
    oob_score: bool | Metric = False
    warm_start: bool = False
    verbose: int = 0
    by_weight: bool | Literal["auto"] = "auto"

    _member: ClassVar[type[TreeEstimator]]

    @abstractmethod
    def _keep_votes(self, found: OutOfBag) -> Metric:
        """Keep what the trees said out of bag, and give the metric that judges it by default."""

    def _grow(self, data: Dataset[object]) -> tuple[Forest[object], Recipe]:
        wanted, rows = options.whole("n_estimators", self.n_estimators, 1, MAX_TREES), self._sampling(data)
        recipe = self._recipe(data, is_random=True, weight=self._sample_weight(data, rows))
        recipe = evolve(recipe, features=recipe.features or "all")
        tries_all = count_draws(recipe, len(data.features), True) == len(data.features)
        if self.by_weight == "auto" and rows.even and data.classes and (rows.replace or not tries_all):
            recipe = with_sizes(recipe, _leaf_for_weights(data.weighted(), rows))
        is_warm = parameters.flag_of("warm_start", self.warm_start) and hasattr(self, "model_")
        done = len(self.model_.trees) if is_warm else 0
        if wanted < done:
            raise OptionError(f"n_estimators={wanted} is fewer than the {done} trees that warm_start keeps")
        if wanted == done:
            warn("warm_start grows no trees, since n_estimators has not risen", PurecartWarning)
            return self.model_, self.recipe_
        workers = parameters.workers_of(self.n_jobs)
        forest = grow_forest(data, recipe, trees=range(done, wanted), rows=rows, workers=workers)
        if self.ccp_alpha:
            forest = evolve(forest, trees=[self._pruned(tree, recipe) for tree in forest.trees])
        if is_warm and forest.schema != self.model_.schema:
            raise OptionError("warm_start needs the columns, categories, classes and loss of the first fit")
        return merge_forests(self.model_, forest) if is_warm else forest, recipe

    def _sampling(self, data: Dataset[object]) -> Sampling:
        """scikit-learn's samples, but thinned ones for regression, extreme weights and random thresholds."""
        is_scored = callable(self.oob_score) or parameters.flag_of("oob_score", self.oob_score)
        is_auto = isinstance(self.by_weight, str) and self.by_weight == "auto"
        by_weight = is_auto or parameters.flag_of("by_weight, unless it is 'auto',", self.by_weight)
        if not parameters.flag_of("bootstrap", self.bootstrap):
            if is_scored or self.max_samples is not None:
                raise OptionError(f"{'oob_score' if is_scored else 'max_samples'} needs bootstrap=True")
            return Sampling(replace=False, even=not (is_auto and self.splitter == "random"))
        share = self._draws(data) / int(np.count_nonzero(data.weights))
        is_reweighted = getattr(self, "class_weight", None) == "balanced_subsample"
        balanced: Balance = "weights" if is_reweighted else False
        if share <= 1 or self.max_samples is None:  # only a draw by weight can be larger than the table
            if not by_weight:
                return bootstrap(min(share, 1.0), balanced=balanced, by_weight=False)
            if is_auto and (not data.classes or _are_extreme(data.weighted())):
                return bootstrap(min(share, 1.0), balanced=balanced)
        is_uneven = share > 1 or bool((data.weights != 1).any())
        return evolve(bootstrap(share, balanced=balanced, by_weight=is_uneven), even=True)

    def _sample_weight(self, data: Dataset[object], rows: Sampling) -> float:
        """What a tree's sample is expected to weigh."""
        if not rows.is_by_weight:
            return rows.least * float(data.weights.sum())
        each = weight_of_a_draw(data, self._criterion(data))
        return rows.least * int(np.count_nonzero(data.weights)) * each

    def _draws(self, data: Dataset[object]) -> int:
        """The size of a bootstrap sample. As a fraction, `max_samples` is of the total weight."""
        if self.max_samples is None:
            return len(data)
        if not parameters.is_share(self.max_samples):
            return options.whole("max_samples", self.max_samples, 1, max(MAX_DRAWS, len(data)))
        total = math.fsum(data.weights)
        draws = options.real("max_samples, as a fraction,", self.max_samples, 1e-9) * total
        cure = f"of the total weight, {total:.3g}, is {draws:.3g} rows a tree: give a whole number of rows"
        if draws > max(MAX_DRAWS, len(data)):
            raise OptionError(f"max_samples={self.max_samples} {cure}")
        if draws < 10 <= self.max_samples * len(data):
            warn(f"max_samples={self.max_samples} {cure}", PurecartWarning)
        return max(1, int(draws))

    def _assess(self, data: Dataset[object]) -> None:
        self._members: list[TreeEstimator] = []
        if not self.oob_score:
            return
        found = out_of_bag(self.model_, data, workers=parameters.workers_of(self.n_jobs))
        default, voted = self._keep_votes(found), found.votes > 0
        if not voted.all():
            message = f"oob_score_ leaves out {np.sum(~voted):,} rows that every tree saw: raise n_estimators"
            warn(message, PurecartWarning)
        metric, truth = self.oob_score if callable(self.oob_score) else default, data.labels[voted]
        said = found.predictions[voted].astype(truth.dtype)
        self.oob_score_ = metric(self._answers(truth), self._answers(said)) if voted.any() else np.nan

    @property
    def estimators_(self) -> list[TreeEstimator]:
        """Each tree as a fitted estimator. They are views: changing the list does not change the forest."""
        check_is_fitted(self)
        if not self._members:
            shared = {field.name: getattr(self, field.name) for field in fields(self._member)}
            for tree in self.model_.trees:
                self._members.append(member := self._member(**shared))
                member._keep(tree, self.recipe_, getattr(self, "classes_", np.empty(0)), self._names)
        return self._members

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, position: int) -> TreeEstimator:
        return self.estimators_[position]

    def __iter__(self) -> Iterator[TreeEstimator]:
        return iter(self.estimators_)

    @property
    def estimators_samples_(self) -> NoReturn:
        """Not supported."""
        self._refuse("estimators_samples_", "use oob_score=True, or purecart.out_of_bag on model_")

    def decision_path(self, X: Table) -> tuple[sparse.csr_matrix, Ints]:
        """The trees' `decision_path` matrices side by side, and the column at which each starts."""
        paths = self._paths(X)
        return sparse.hstack(paths, format="csr"), np.cumsum([0, *(path.shape[1] for path in paths)])


def _all_right(truth: Array[Any], said: Array[Any]) -> float:
    """The share of rows with every output right: `accuracy_score`, which takes only outputs of 0 and 1."""
    return float((truth == said).all(axis=1).mean())


def _are_extreme(data: Dataset[object]) -> bool:
    """Whether a draw by weight would put a few rows in every tree, or leave a class out of most."""
    weights = data.weights / data.weights.mean()
    classes = data.targets.astype(np.intp)
    has_few = np.mean(weights**2) > 4  # Kish's effective sample size is under a quarter of the rows
    return bool(has_few or (np.bincount(classes, weights) < np.bincount(classes) / 10).any())


def _leaf_for_weights(data: Dataset[object], rows: Sampling) -> int:
    """The leaf that lets a heavy class count in scikit-learn's samples. A draw by weight does half of it."""
    classes = data.targets.astype(np.intp)
    sizes, totals = np.bincount(classes).astype(float), np.bincount(classes, data.weights)
    draws = totals / totals.sum() * len(data) if rows.is_by_weight else sizes
    weights = 1 / draws if rows.balanced else totals / sizes
    ratio = weights.max() / weights.min() / (2 if rows.is_by_weight and not rows.balanced else 1)
    return leaf_for_classes(ratio, np.minimum(sizes, draws * rows.least))


@dataclass(kw_only=True, eq=False, repr=False)
class ForestClassifier(Classifier[Forest[object]], ForestEstimator):
    """A random forest (Breiman, 2001), with the parameters of `RandomForestClassifier`.

    X may hold text, dates and gaps. `splitter="random", bootstrap=False` gives extremely randomised trees.
    After `fit`, `model_` is the immutable `Forest`, and `recipe_` is what it was grown with.

    So that weights move it as they move a tree, leaves may be larger or light rows thinned. `by_weight=True`
    does only what scikit-learn does, which is to draw rows by weight, and False draws all rows alike.

    >>> ForestClassifier(5, random_state=0).fit([[1], [2], [8], [9]], list("aabb")).predict([[0]]).tolist()
    ['a']
    """

    criterion: str | Criterion | SplitCriterion = "gini"
    max_features: MaxFeatures = "sqrt"
    n_jobs: int | None = None

    _member = TreeClassifier

    def _weights(self, data: Dataset[object], class_weight: object) -> Floats:
        """Unlike a tree, a forest balances the classes' weights, and not their numbers of rows."""
        if not isinstance(class_weight, str):
            return super()._weights(data, class_weight)
        options.one_of("class_weight", class_weight, ("balanced", "balanced_subsample"))
        is_for_each_tree = class_weight == "balanced_subsample" and self.bootstrap
        return data.weights if is_for_each_tree else balance(data.weights, data.targets.astype(np.intp))

    def _keep_votes(self, found: OutOfBag) -> Any:
        if self.n_outputs_ == 1:
            self.oob_decision_function_ = self._widened(found.probabilities.copy())
            return accuracy_score
        each = indicators.probabilities(cast(Floats, found.predictions), self.classes_)
        shape = len(found.votes), max(self.n_classes_), self.n_outputs_  # an output may have fewer classes
        self.oob_decision_function_ = np.zeros(shape)
        for output, shares in enumerate(each):
            self.oob_decision_function_[:, : shares.shape[1], output] = shares
        return _all_right


@dataclass(kw_only=True, eq=False, repr=False)
class ForestRegressor(Regressor[Forest[object]], ForestEstimator):
    """A random forest with the parameters of `RandomForestRegressor`. See `ForestClassifier` for the rest.

    >>> ForestRegressor(5, bootstrap=False).fit([[1], [9]], [10, 90]).predict([[0]]).tolist()
    [10.0]
    """

    criterion: str | Criterion | SplitCriterion = "squared_error"
    max_features: MaxFeatures = 1.0
    n_jobs: int | None = None

    _member = TreeRegressor

    def _keep_votes(self, found: OutOfBag) -> Any:
        self.oob_prediction_ = found.predictions.copy()
        return r2_score
