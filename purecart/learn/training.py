"""A recipe applied to a Dataset: all that stays the same from node to node, checked before any work."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve, field, frozen

from purecart import criteria
from purecart._rules import estimates, keys, quinlan
from purecart._rules.conventions import ENUMERATED, Limits
from purecart._support import options
from purecart._support.arrays import Bools, Floats, Ints
from purecart.criteria import Criterion
from purecart.data.dataset import Dataset
from purecart.data.read.tables import check_present
from purecart.data.schema import Column, Schema
from purecart.errors import DataWarning, OptionError, warn
from purecart.learn.costs import check_counts_errors, growth_factors, with_costs
from purecart.learn.ordering import canonical_order
from purecart.learn.recipes import Recipe

PLAIN_CART = Recipe()
DEGREES = (2, 1, 1, 0, 0)  # the power of the target's unit that impurity is measured in, for each loss


@frozen(eq=False, kw_only=True)
class Training:
    """The setting in which one tree grows. Both backends start from it.

    Attributes:
        schema: The schema of the tree to come.
        criterion: The recipe's, or the task's default.
        compares_children: Whether it is a function of both children, rather than an impurity.
        loss: How regression targets are measured: see `estimates`.
        unit: The unit of the targets at the root.
        limits: The stopping rules, with the minimum gain in the root's units.
        factors: What costs and priors multiply each class's weight by in growth.
        signs: The way in which each column must move the value or the second class's probability, or 0.
        is_guarded: Whether each column is guarded against fitting noise with its many categories.
        draws: How many candidates a node draws, or 0 to try every feature in order.
        spreads: Each column's standard deviation if it can be part of a sum, or 0.
        rows: The root's rows, in an order that makes every sum independent of the table's order.
        weights: The weights of those rows.
        pool: The columns that the tree may use.
        key: The root's random key.
        overall_rate: Under the Poisson loss, the whole table's events for each unit of exposure.
        prior_events: Under the Poisson loss, how many events at the root's rate each node is credited with.
            Both have an entry for each target, if there are several.
    """

    data: Dataset[object]
    recipe: Recipe
    schema: Schema[Any]
    criterion: Callable[..., float]
    compares_children: bool
    loss: int
    unit: float
    limits: Limits
    factors: Floats
    signs: Ints
    is_guarded: Bools
    draws: int
    spreads: Floats
    rows: Ints
    weights: Floats
    pool: Ints
    key: int
    overall_rate: float | Floats = 0.0
    prior_events: float | Floats = 0.0
    _values: dict[str, Floats] = field(factory=dict, init=False)

    @cached_property
    def whole_weights(self) -> Floats:
        """Each row's weight at the root, if the limits count a row by its share of that. Otherwise empty.

        C4.5's least number of cases bounds the tree by itself, so there a part of a row counts as a row.
        """
        if self.recipe.missing != "fractional" or self.recipe.min_cases >= 1:
            return np.empty(0)
        return np.asarray(np.bincount(self.rows, self.weights, len(self.data)), float)

    @cached_property
    def root_mass(self) -> float:
        """The total weight, as costs and priors tilt it."""
        labels = self.data.targets[self.rows].astype(np.intp) if self.schema.classes else None
        return float((self.weights if labels is None else self.weights * self.factors[labels]).sum())

    @property
    def shrinks(self) -> bool:
        """Whether rates are drawn towards the root's."""
        return bool(np.count_nonzero(self.prior_events))

    @property
    def has_estimates(self) -> bool:
        """Whether a node may predict something other than what its own rows say."""
        return self.shrinks or bool(self.schema.monotonic)

    @cached_property
    def many_valued(self) -> frozenset[str]:
        """The columns whose multiway gain C4.5 leaves out of the average, unless that would be all."""
        least, columns = quinlan.MANY_VALUES * self.root_mass, self.schema.columns
        found = {column.name for column in columns if quinlan.has_cases(len(column.categories), least)}
        return frozenset(found if self.recipe.categories == "multiway" and len(found) < len(columns) else ())

    def values_of(self, feature: str) -> Floats:
        """A feature's distinct values in order. A fold or a bootstrap sample has fewer than its Dataset."""
        if len(self.rows) == len(self.data):
            return self.data.levels(self.schema.positions[feature])
        if feature not in self._values:
            self._values[feature] = np.unique(self.data.numbers(feature, self.rows))
        return self._values[feature]

    def with_draw(self, draw: "Draw") -> "Training":
        """The setting of one tree of many."""
        kept = draw.weights.nonzero()[0]
        return evolve(self, rows=self.rows[kept], weights=draw.weights[kept], pool=draw.pool, key=draw.key)


class Draw(NamedTuple):
    """What one tree of a forest, or of a cross-validation, has of its own.

    Attributes:
        weights: For each of the training's rows, 0 if it is left out.
    """

    weights: Floats
    pool: Ints
    key: int


def prepare(data: Dataset[object], recipe: Recipe | None = None) -> Training:
    """Check that a recipe suits the data, and work out what follows from the two."""
    recipe = PLAIN_CART if recipe is None else recipe
    options.instance("data", data, Dataset, "from classification or regression")
    options.instance("recipe", recipe, Recipe, "from cart, id3 or c45")
    data = data.weighted()
    sums_are_exact = data.classes and has_whole_weights(data.weights)
    rows = canonical_order(data) if sums_are_exact else canonical_order(data, data.weights)
    criterion = _criterion(data, recipe)
    nodes = criteria.nodes_taken(criterion)
    loss = estimates.SQUARED if data.classes else _loss(criterion, nodes)
    unit = 1.0 if data.classes else _unit(data, rows)
    schema, factors = _target(data, recipe, rows, criterion)
    signs, flags = _signs(data, recipe), _flags(data)
    if recipe.collapse:
        check_counts_errors(schema, "collapse")
    min_gain = float(recipe.min_gain)
    for _ in range(DEGREES[loss] if min_gain else 0):
        min_gain = max(min_gain / unit, math.ulp(0))
    depth = 2**62 if recipe.max_depth is None else int(recipe.max_depth)
    return Training(
        data=data,
        recipe=recipe,
        schema=evolve(schema, monotonic=signs.items(), flags=flags) if signs or flags else schema,
        criterion=criterion,
        compares_children=nodes == 2,
        loss=loss,
        unit=unit,
        limits=Limits(
            depth, int(recipe.min_leaf), int(recipe.min_split), float(recipe.min_leaf_weight), min_gain
        ),
        factors=factors,
        signs=np.array([signs.get(name, 0) for name in data.features], np.intp),
        is_guarded=np.array([_needs_guard(column, recipe) for column in data.schema.columns], bool),
        draws=count_draws(recipe, len(data.features), bool(data.classes)),
        spreads=_spreads(data, rows) if recipe.terms > 1 else np.zeros(len(data.features)),
        rows=rows,
        weights=data.weights[rows],
        pool=np.arange(len(data.features)),
        key=keys.derive(int(recipe.seed or 0), keys.TREE, 0),
        **(_rate_priors(data, rows, recipe.shrink) if loss == estimates.POISSON else {}),
    )


def _unit(data: Dataset[object], rows: Ints) -> float:
    """Of several targets, only those that vary count."""
    if not data.schema.targets:
        return estimates.unit_of(data.targets[rows[0]], data.targets[rows[-1]])
    columns = np.ascontiguousarray(data.targets.T)  # numpy is slow along short rows
    low, high = columns.min(axis=1), columns.max(axis=1)
    return estimates.unit_of(low[low < high].min(initial=0), high[low < high].max(initial=0))


def _rate_priors(data: Dataset[object], rows: Ints, shrink: float) -> dict[str, Any]:
    each = [_rate_prior(rates, data.weights[rows], shrink) for rates in np.atleast_2d(data.targets[rows].T)]
    return dict(
        zip(("overall_rate", "prior_events"), np.transpose(each) if each[1:] else each[0], strict=True)
    )


def _rate_prior(rates: Floats, exposures: Floats, shrink: float) -> tuple[float, float]:
    """The prior is worth `shrink` events, or less in a table whose rows hold only fractions of one."""
    with np.errstate(over="ignore"):
        events = (rates * exposures)[rates > 0]
        worth = shrink * min(float(events.mean()), 1.0) if len(events) else 0.0
    return float((exposures / exposures.sum() * rates).sum()), worth


def has_whole_weights(weights: Floats) -> bool:
    """Whether sums along these weights, and of their squares, are exact in any order."""
    return bool(weights.sum(axis=-1).max() <= 9e7 and (weights == np.rint(weights)).all())


def _criterion(data: Dataset[object], recipe: Recipe) -> Any:
    for_classes = (*criteria.FOR_CLASSES, *criteria.FOR_SPLITS)
    suited, others = (for_classes, criteria.FOR_VALUES)[:: 1 if data.classes else -1]
    criterion: Any = recipe.criterion or (criteria.poisson if data.schema.loss == "poisson" else suited[0])
    if criterion in others:
        task = "classification" if data.classes else "regression"
        names = ", ".join(function.__name__ for function in suited)
        raise OptionError(f"criterion {criterion.__name__} is not for {task}: use one of {names}")
    if criterion is criteria.poisson and data.targets.min() < 0:
        row = int(np.unravel_index(data.targets.argmin(), data.targets.shape)[0])
        raise OptionError(
            f"criterion poisson needs targets of 0 or more, but row {row} has {data.targets.min()}"
        )
    return criterion


def _loss(criterion: Callable[..., float], nodes: int) -> int:
    if criterion in criteria.FOR_VALUES:
        return criteria.FOR_VALUES.index(criterion)
    # Centring keeps moments accurate, but only a criterion that ignores shifts may be given it.
    trials = [np.array([[0.0, 1.0, 5.0], [2.0, 7.0, 9.0]])[:nodes] + shift for shift in (1, 9, 300)]
    with np.errstate(all="ignore"), criteria.given_moments(criterion):
        first, *shifted = [criterion(*(np.array([3.0, y.sum(), y @ y]) for y in trial)) for trial in trials]
    return estimates.CENTRED if all(math.isclose(first, value) for value in shifted) else estimates.PLAIN


def _named(schema: Schema[object], criterion: Criterion) -> Schema[object]:
    """The schema with the name of a built-in criterion, or of the default one in place of a user's."""
    key, suited = ("criterion", criteria.FOR_CLASSES) if schema.classes else ("loss", criteria.FOR_VALUES)
    name: Any = (criterion if criterion in suited else suited[0]).__name__
    return schema if getattr(schema, key) == name else evolve(schema, **{key: name})


def _target(
    data: Dataset[object], recipe: Recipe, rows: Ints, criterion: Criterion
) -> tuple[Schema[object], Floats]:
    schema = _named(data.schema, criterion)
    if recipe.costs is None and recipe.priors is None:
        return schema, np.ones(len(data.classes))
    if not data.classes:
        raise OptionError("costs and priors are for classification: weight the rows of a regression instead")
    counts = np.bincount(data.targets[rows].astype(np.intp), data.weights[rows]).astype(float)
    schema = with_costs(schema, recipe, counts)
    return schema, growth_factors(schema, counts)


def _needs_guard(column: Column, recipe: Recipe) -> bool:
    return (
        len(column.categories) > ENUMERATED and column.kind == "category" and recipe.categories == "guarded"
    )


def _flags(data: Dataset[object]) -> list[str]:
    """The columns of numbers whose levels are 0, 1 and the one for gaps."""
    pairs = (data.starts[1:] - data.starts[:-1] == 3).nonzero()[0].tolist()
    columns = (data.schema.columns[i] for i in pairs if data.levels(i)[:2].tolist() == [0, 1])
    return [column.name for column in columns if column.kind == "number"]


def _signs(data: Dataset[object], recipe: Recipe) -> dict[str, int]:
    given = {str(name): int(sign) for name, sign in recipe.monotonic or () if sign}
    check_present(given, data.features, "a feature named in monotonic=")
    obstacles = {
        "several targets": bool(data.schema.targets),
        "more than two classes": len(data.classes) > 2,
        "absolute_error": recipe.criterion is criteria.absolute_error,
        f"missing={recipe.missing!r}": recipe.missing != "learn",
        f"categories={recipe.categories!r}": recipe.categories == "multiway",
        "sums of features": recipe.terms > 1,
        **{f"the unordered column {name!r}": data.schema.column(name).kind == "category" for name in given},
    }
    if given and (obstacle := next(filter(obstacles.get, obstacles), None)):
        raise OptionError(f"monotonic constraints do not work with {obstacle}")
    is_first = bool(given) and _constrained_class(data, recipe.monotonic_class) in data.classes[:-1]
    return {name: -sign if is_first else sign for name, sign in given.items()}


def _constrained_class(data: Dataset[object], named: object) -> object:
    """The class whose probability the constraints are about. Their sorted order says nothing of text."""
    if named is not None and named not in data.classes and len(data.classes) != 1:
        among = f"not among the classes {data.classes!r}" if data.classes else "but this is a regression"
        raise OptionError(f"monotonic_class is {named!r}, {among}")
    label = data.highest_class if named is None else named
    if label is None and len(data.classes) == 2 and isinstance(data.classes[0], str):
        first, second = data.classes
        warn(
            f"monotonic= is taken to constrain the probability of {second!r}, which merely sorts last: "
            f"say which you mean, with monotonic_class={second!r} or monotonic_class={first!r}",
            DataWarning,
        )
    return label


def count_draws(recipe: Recipe, columns: int, is_classification: bool) -> int:
    """How many candidates a node draws from so many columns, or 0 to try them all in order."""
    wanted = recipe.features
    if wanted is None:
        return columns if recipe.seed is not None or recipe.terms > 1 else 0
    if isinstance(wanted, str):
        counts = {"sqrt": math.isqrt(columns), "log2": columns.bit_length() - 1}
        thirds = 2 if any(dict(recipe.monotonic or ()).values()) else 1  # free features can then stand in
        return max(1, counts.get(wanted, counts["sqrt"] if is_classification else thirds * columns // 3))
    if isinstance(wanted, float):
        return max(1, int(wanted * columns))
    if wanted > columns and recipe.terms == 1:
        raise OptionError(f"features={wanted} is more than the {columns} that the data has")
    return int(wanted)


def _spreads(data: Dataset[object], rows: Ints) -> Floats:
    spreads = np.zeros(len(data.features))
    for position, column in enumerate(data.schema.columns):
        levels = data.levels(position)[:-1]
        if column.kind == "number" and len(levels) > 1 and np.isfinite(levels).all():
            weights = np.bincount(data.codes[position][rows], data.weights[rows])[: len(levels)]
            unit = estimates.unit_of(levels[0], levels[-1])
            centred = levels / unit - np.average(levels / unit, weights=weights)
            spreads[position] = math.sqrt(np.average(centred**2, weights=weights)) * unit
    return np.where(spreads > 1e-300, spreads, 0.0)
