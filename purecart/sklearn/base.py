"""What all four estimators share, and what the classifiers and the regressors do."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, NoReturn, Self, TypeAlias, TypeVar, cast

import numpy as np
from attrs import evolve
from scipy import sparse  # type: ignore[import-untyped, unused-ignore]
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from purecart._support import options
from purecart._support.arrays import Array, Floats, Ints, Labels
from purecart.criteria import Criterion, SplitCriterion, poisson
from purecart.data.dataset import Dataset
from purecart.data.read.tables import Table
from purecart.data.read.tasks import read_weights
from purecart.data.schema import Schema
from purecart.errors import KindError
from purecart.inspection.importances import feature_gains
from purecart.learn.recipes import Recipe
from purecart.learn.risks import risk_unit
from purecart.pruning.verbs import prune
from purecart.sklearn import indicators, inputs, parameters, scoring
from purecart.sklearn.parameters import Categorical, ClassWeight, MaxFeatures
from purecart.tree.encoding import encode_for
from purecart.tree.forest import Forest, trees_of
from purecart.tree.model import Tree
from purecart.tree.outline import depths_of, parents_of
from purecart.trees.prediction import leaf_of, outputs, predictions
from purecart.trees.reading import classification, regression

Fitted = TypeVar("Fitted", Tree[object], Forest[object])
Classes: TypeAlias = Array[Any] | list[Array[Any]]  # the labels, or those of each of several outputs


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(BaseEstimator, ABC, Generic[Fitted]):  # type: ignore[misc]
    """The parameters that every tree is grown with, and the steps from X and y to a model."""

    criterion: str | Criterion | SplitCriterion
    max_features: MaxFeatures
    n_jobs: int | None
    splitter: Literal["best", "random"] = "best"
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: Sequence[int] | None = None
    categorical_features: Categorical = None
    categories: Literal["guarded", "subsets", "one_vs_rest"] = "guarded"
    shrink: float = 1.0
    random_state: int | np.random.RandomState | None = None

    @abstractmethod
    def _dataset(self, table: Table, target: Any, **settings: Any) -> Dataset[object]: ...

    @abstractmethod
    def _grow(self, data: Dataset[object]) -> tuple[Fitted, Recipe]: ...

    def fit(self, X: Table, y: object, sample_weight: object = None) -> Self:
        """Grow `model_` on a data frame or a 2-D array, which may hold text, dates and gaps."""
        options.real("ccp_alpha", self.ccp_alpha)
        names, target = inputs.names_of(X), inputs.as_target(y)
        table = inputs.as_matrix(X) if names is None else X
        if names is not None and not all(isinstance(name, str) for name in names):
            table, names = inputs.renamed(X, [f"x{i}" for i in range(len(names))]), None
        data = self._read(table, target, inputs.as_weights(sample_weight, len(target)))
        model, recipe = self._grow(data)
        for stale in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, stale)
        self._keep(model, recipe, self._classes(data, target), names)
        self._assess(data)
        return self

    def _read(self, table: Table, target: object, weights: object) -> Dataset[object]:
        categorical = parameters.categorical_of(self.categorical_features, table)
        workers = parameters.workers_of(self.n_jobs)
        try:
            data = self._dataset(table, target, weights=weights, categorical=categorical, workers=workers)
        except KindError as error:
            if not str(error).startswith("column"):
                raise
            hint = "A cell of the X argument must be a string, a number, a date, a time or a gap"
            raise KindError(f"{error}. {hint}") from None  # scikit-learn's checks look for such words
        is_numeric = isinstance(table, np.ndarray) and table.dtype != object
        return data if is_numeric else inputs.open_to_any_kind(data)

    def _classes(self, data: Dataset[object], target: Any) -> Classes:
        return data.schema.labels()

    def _keep(self, model: Fitted, recipe: Recipe, classes: Classes, names: list[str] | None) -> None:
        self.model_: Fitted = model
        self.recipe_, self.n_features_in_ = recipe, len(model.features)
        self.n_outputs_ = len(classes if isinstance(classes, list) else model.schema.targets) or 1
        self._names, self._schema = names, model.schema
        if names is not None:
            self.feature_names_in_ = np.array(names, object)
        if len(classes):
            self.classes_: Any = classes
            self.n_classes_: Any = (
                np.array([*map(len, classes)]) if isinstance(classes, list) else len(classes)
            )

    def _assess(self, data: Dataset[object]) -> None:
        """Keep whatever else needs the training data."""

    def _criterion(self, data: Dataset[object]) -> Criterion | SplitCriterion:
        return parameters.criterion_of(self.criterion, bool(data.classes))

    def _impurity_unit(self, schema: Schema[object]) -> float:
        """scikit-learn's unit of impurity, in ours: it measures half the Poisson deviance."""
        return 2.0 if schema.loss == "poisson" else 1.0

    def _recipe(self, data: Dataset[object], *, is_random: bool, weight: float | None = None) -> Recipe:
        """The recipe for trees that are each grown on a sample of some weight: by default, the data's."""
        options.one_of("splitter", self.splitter, ("best", "random"))
        options.one_of("categories", self.categories, ("guarded", "subsets", "one_vs_rest"))
        criterion = self._criterion(data)
        schema = evolve(data.schema, loss="poisson") if criterion is poisson else data.schema
        lightest = options.real("min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0, 0.5)
        decrease = options.real("min_impurity_decrease", self.min_impurity_decrease)
        signs = parameters.signs_of(self.monotonic_cst, data)
        return Recipe(
            criterion=criterion,
            max_depth=parameters.limit_of("max_depth", self.max_depth),
            min_leaf=parameters.count_of("min_samples_leaf", self.min_samples_leaf, 1, len(data)),
            min_split=parameters.count_of("min_samples_split", self.min_samples_split, 2, len(data)),
            min_leaf_weight=lightest and lightest * (weight or math.fsum(data.weights)),
            min_gain=decrease * self._impurity_unit(schema),
            max_leaves=parameters.limit_of("max_leaf_nodes", self.max_leaf_nodes),
            thresholds="random" if self.splitter == "random" else "midpoints",
            categories=self.categories,
            shrink=self.shrink,
            monotonic=signs,
            monotonic_class=getattr(self, "monotonic_class", None) if signs else None,
            features=parameters.features_of(self.max_features, len(data.features)),
            seed=parameters.seed_of(self.random_state) if is_random else None,
        )

    def _pruned(self, tree: Tree[object], recipe: Recipe) -> Tree[object]:
        """scikit-learn's risk is the impurity, and at an alpha of 0 it keeps even the useless splits."""
        alpha = self.ccp_alpha * self._impurity_unit(tree.schema)
        return prune(tree, alpha=alpha, risk=parameters.impurity_of(recipe, tree.schema)) if alpha else tree

    def _table(self, X: Table) -> Table:
        """X under the model's names. Only what is unlike training goes through scikit-learn's slow checks."""
        if not hasattr(self, "model_"):
            check_is_fitted(self)
        names = None if type(X) is np.ndarray else inputs.names_of(X)
        if names is None:
            X = matrix = inputs.as_matrix(X)
            if self._names is None and matrix.shape[1] == self.n_features_in_:
                return X
        elif names == self._names:
            return X
        validate_data(self, X, reset=False, skip_check_array=True)
        return inputs.renamed(X, self._schema.features)

    def predict(self, X: Table) -> Labels:
        """The label or value for each row, or for each row and output."""
        table, workers = self._table(X), parameters.workers_of(self.n_jobs)
        found = predictions(self.model_, encode_for(self.model_, table), "auto", workers)
        return cast(Labels, self._answers(found))

    def _answers(self, found: Any) -> Any:
        """The model's targets or predictions, in the form of y."""
        return found

    def apply(self, X: Table) -> Ints:
        """The leaf that each row reaches, as a position in preorder. A forest has a column for each tree."""
        table = self._table(X)
        return leaf_of(self.model_, table, workers=parameters.workers_of(self.n_jobs))

    def _paths(self, X: Table) -> list[sparse.csr_matrix]:
        """For each tree, a matrix of rows by nodes with a 1 wherever the row passes."""
        reached = self.apply(X)
        return list(map(_climb, trees_of(self.model_), np.atleast_2d(reached.T)))

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of a tree's total gain, averaged over the trees that gain anything."""
        check_is_fitted(self)
        criterion = parameters.impurity_of(self.recipe_, self._schema)
        gains = [feature_gains(t, criterion, unit=risk_unit(t, criterion)) for t in trees_of(self.model_)]
        shares = [gain / gain.sum() for gain in gains if gain.any()]
        return np.asarray(np.mean(shares or gains, axis=0))

    def _refuse(self, attribute: str, cure: str) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} has no {attribute}: {cure}")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags


def _climb(tree: Tree[object], leaves: Ints) -> sparse.csr_matrix:
    """Each row's path is written from its leaf backwards."""
    parents, bounds = parents_of(tree), np.append(0, (depths_of(tree)[leaves] + 1).cumsum())
    paths, places, nodes = np.zeros(bounds[-1], np.int32), bounds[1:] - 1, leaves
    while len(nodes):
        paths[places] = nodes
        climbing = np.flatnonzero(nodes)
        places, nodes = places[climbing] - 1, parents[nodes[climbing]]
    return sparse.csr_matrix((np.ones(len(paths), np.intp), paths, bounds), (len(leaves), tree.n_nodes))


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassifierMixin, Estimator[Fitted]):  # type: ignore[misc]
    class_weight: ClassWeight | Sequence[ClassWeight] = None
    monotonic_class: object = None

    def _dataset(self, table: Table, target: Any, **settings: Any) -> Dataset[object]:
        inputs.check_discrete(target)
        if len(target.shape) == 2:
            return self._indicators(table, target, **settings)
        data = classification(table, target, **settings)
        if self.class_weight is None:
            return data
        weights = self._weights(data, self.class_weight)
        return evolve(data, weights=read_weights("the weights, with class_weight,", weights))

    def _weights(self, data: Dataset[object], class_weight: object) -> Floats:
        """The rows' weights under one output's `class_weight`."""
        return data.weights * parameters.class_weights_of(class_weight, data)

    def _indicators(self, table: Table, y: Any, *, weights: object, **settings: Any) -> Dataset[object]:
        """Several outputs as a regression. A row's class weights multiply."""
        each = indicators.outputs_in(y, weights)
        product = own_weights = each[0].weights
        for output, given in zip(
            each, parameters.for_each_output(self.class_weight, len(each)), strict=False
        ):
            product = product * (self._weights(output, given) / np.where(own_weights, own_weights, 1))
        criterion = indicators.stand_in(parameters.criterion_of(self.criterion, True))
        named = indicators.indicated([output.schema.labels() for output in each], criterion)
        columns = {name: 1.0 * (each[output].targets == label) for name, (output, label) in named.items()}
        return regression(table, columns, weights=product, **settings)

    def _classes(self, data: Dataset[object], target: Any) -> Classes:
        if not data.schema.targets:
            return data.schema.labels()
        return [output.schema.labels() for output in indicators.outputs_in(target)]

    def _criterion(self, data: Dataset[object]) -> Criterion | SplitCriterion:
        criterion = parameters.criterion_of(self.criterion, True)
        return indicators.stand_in(criterion) if data.schema.targets else criterion

    def _impurity_unit(self, schema: Schema[object]) -> float:
        return indicators.impurity_unit(schema) if schema.targets else 1.0

    def _recipe(self, data: Dataset[object], *, is_random: bool, weight: float | None = None) -> Recipe:
        recipe = super()._recipe(data, is_random=is_random, weight=weight)
        return evolve(recipe, shrink=0.0) if data.schema.targets else recipe  # probabilities are not rates

    def _answers(self, found: Any) -> Any:
        return indicators.labels(found, self.classes_) if self.n_outputs_ > 1 else found

    def score(self, X: Table, y: object, sample_weight: object = None) -> float:
        """The accuracy. A Dask DataFrame is scored partition by partition, against a Dask y."""
        if scoring.needs_partitions(X, y, sample_weight):
            return scoring.accuracy(self, X, y, sample_weight)
        return float(super().score(X, y, sample_weight))

    def predict_proba(self, X: Table) -> Floats | list[Floats]:
        """The probability of each of `classes_`, for each row. Several outputs give a list of such arrays."""
        table, workers = self._table(X), parameters.workers_of(self.n_jobs)
        found = outputs(self.model_, encode_for(self.model_, table), "auto", workers)
        return indicators.probabilities(found, self.classes_) if self.n_outputs_ > 1 else self._widened(found)

    def predict_log_proba(self, X: Table) -> Floats | list[Floats]:
        """The natural logarithm of `predict_proba`."""
        found = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, found)) if isinstance(found, list) else np.log(found)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _widened(self, probabilities: Floats) -> Floats:
        """Add a column for each class whose rows had no weight, and which the model so never saw."""
        if probabilities.shape[1] == self.n_classes_:
            return probabilities
        wide, seen = np.zeros((len(probabilities), self.n_classes_)), set(self._schema.classes)
        wide[:, [label in seen for label in self.classes_.tolist()]] = probabilities
        return wide


class Regressor(RegressorMixin, Estimator[Fitted]):  # type: ignore[misc]
    def _dataset(self, table: Table, target: Any, **settings: Any) -> Dataset[object]:
        return regression(table, target, **settings)

    def score(self, X: Table, y: object, sample_weight: object = None) -> float:
        """R². A Dask DataFrame is scored partition by partition, against a Dask y."""
        if scoring.needs_partitions(X, y, sample_weight):
            return scoring.r2(self, X, y, sample_weight)
        return float(super().score(X, y, sample_weight))
