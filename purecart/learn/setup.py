"""From a recipe to its parts. Nothing else in the definition reads an option."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, get_args

from attrs import evolve

from purecart import criteria
from purecart._rules import estimates
from purecart._support.arrays import Floats, Ints
from purecart._support.options import arity
from purecart.data.dataset import Dataset
from purecart.data.schema import Kind
from purecart.learn.axis import Axis
from purecart.learn.measure import Measure
from purecart.learn.method import Filter, Grower, Method, MissingPolicy, Splitter
from purecart.learn.parts import axes, missing, restrictions, splitters
from purecart.learn.parts.best_first import best_first
from purecart.learn.parts.c45 import rules as c45
from purecart.learn.parts.c45.collapse import collapsing
from purecart.learn.parts.c45.fractions import in_a_fixed_order
from purecart.learn.parts.classes import as_classes
from purecart.learn.parts.estimation import estimating
from purecart.learn.parts.guard import guard
from purecart.learn.parts.own import checked_filter, checked_splitter
from purecart.learn.parts.scoring import Contrast, FallInImpurity, one_at_a_time
from purecart.learn.parts.several import as_several
from purecart.learn.parts.values import Means, Medians, Rates, Values
from purecart.learn.recipes import Recipe
from purecart.learn.sample import Sample
from purecart.learn.select import highest_gain, tied_across_axes, tied_within_an_axis
from purecart.learn.training import Training, prepare

MEASURES = {estimates.SQUARED: Means, estimates.POISSON: Rates, estimates.ABSOLUTE: Medians}
MISSING = {"learn": missing.LEARNED, "surrogates": missing.SURROGATES, "fractional": missing.FRACTIONAL}
SPLITTERS: dict[object, Splitter] = {
    "midpoints": splitters.midpoints,
    "random": splitters.at_random,
    "c45": c45.at_training_values,
    "guarded": splitters.best_subsets,
    "subsets": splitters.best_subsets,
    "one_vs_rest": splitters.one_against_rest,
    "multiway": splitters.multiway,
}


def start(data: Dataset[object], recipe: Recipe | None = None) -> Sample:
    """All of a Dataset's rows, ready to be split as a recipe says. The tree's schema is the sample's."""
    return root_of(prepare(data, recipe))


def root_of(training: Training) -> Sample:
    return Sample(training, method_of(training), training.rows, training.weights, training.key)


def method_of(training: Training) -> Method:
    recipe = training.recipe
    is_cart = recipe.select is highest_gain and recipe.categories != "multiway"
    return Method(
        target=_target(training),
        stops=list(_stops(training)),
        axes=_axes(training),
        splitters=_splitters(recipe),
        missing=_missing(training),
        filters=list(_filters(training)),
        tie_bar=tied_across_axes if is_cart else tied_within_an_axis,
        select=recipe.select,
        vetoes=list(_vetoes(training)),
        growers=list(_growers(training)),
    )


def _target(training: Training) -> Callable[[Training, Ints, Floats], Measure]:
    criterion: Any = estimates.relative_poisson if training.loss == estimates.POISSON else training.criterion
    takes_arrays = criterion in criteria.ON_ARRAYS
    scoring = Contrast if training.compares_children else FallInImpurity
    kind, schema = MEASURES.get(training.loss, Values), training.schema
    measure = as_classes if schema.classes else partial(as_several, kind) if schema.targets else kind.of
    return partial(measure, scoring(criterion if takes_arrays else partial(one_at_a_time, criterion)))


def _stops(training: Training) -> Iterable[Any]:
    recipe = training.recipe
    yield restrictions.is_pure
    counts_rows = recipe.min_split > 2 or recipe.min_leaf > 1 or recipe.missing == "fractional"
    if counts_rows or recipe.max_depth is not None:
        yield partial(restrictions.is_too_small_or_deep, training.limits)
    if recipe.stop and arity(recipe.stop) == 1:
        yield recipe.stop


def _vetoes(training: Training) -> Iterable[Any]:
    recipe = training.recipe
    if recipe.min_gain:
        yield partial(restrictions.gains_too_little, training.limits)
    if recipe.stop and arity(recipe.stop) == 2:
        yield recipe.stop


def _axes(training: Training) -> Callable[[Sample], Iterable[Sequence[Axis]]]:
    if training.recipe.terms > 1:
        return partial(axes.random_sums, training.draws, training.recipe.terms)
    return partial(axes.drawn_features, training.draws) if training.draws else axes.every_feature


def _splitters(recipe: Recipe) -> dict[Kind, Splitter]:
    ordered, unordered = (
        partial(checked_splitter, x) if callable(x) else SPLITTERS[x]
        for x in (recipe.thresholds, recipe.categories)
    )
    ordered = partial(splitters.at_quantiles, recipe.quantiles) if recipe.quantiles else ordered
    ranked = unordered if recipe.categories == "multiway" else ordered
    return dict.fromkeys(get_args(Kind), ordered) | {"category": unordered, "ordered": ranked}


def _missing(training: Training) -> MissingPolicy:
    policy = MISSING[training.recipe.missing]
    return evolve(policy, counts=missing.parts_of_rows) if len(training.whole_weights) else policy


def _filters(training: Training) -> Iterable[Filter]:
    recipe = training.recipe
    if recipe.categories == "multiway":
        yield partial(restrictions.two_large_children, training.limits)
    elif recipe.min_leaf > 1 or recipe.min_leaf_weight or recipe.missing == "fractional":
        yield partial(restrictions.large_children, training.limits)
    if training.schema.monotonic:
        yield partial(restrictions.monotonic, dict(training.schema.monotonic))
    if training.is_guarded.any():
        yield partial(guard, {training.schema.features[i] for i in training.is_guarded.nonzero()[0]})
    if recipe.min_cases:
        yield partial(c45.enough_cases, recipe.min_cases)
    if recipe.thresholds == "c45":
        yield partial(c45.priced, recipe.min_cases)
    yield from (partial(checked_filter, own) for own in recipe.filters)


def _growers(training: Training) -> Iterable[Callable[[Grower], Grower]]:
    recipe = training.recipe
    if recipe.max_leaves:
        yield partial(best_first, recipe.max_leaves)
    if recipe.missing == "fractional":
        yield in_a_fixed_order
    if recipe.collapse:
        yield collapsing
    if training.has_estimates:
        yield estimating
