"""Recipes that suit a table. Hypothesis or a seeded generator makes the choices."""

from collections.abc import Collection, Sequence
from inspect import signature
from itertools import permutations
from typing import Any

from attrs import evolve

from purecart import criteria
from purecart._support import options
from purecart.data.dataset import Dataset
from purecart.learn.recipes import Recipe, cart
from purecart.testing.cases.small import Pick

NOT_DRAWN = ("select", "stop", "filters", "monotonic_class")  # the last is drawn with `monotonic`
SOME_CRITERIA = ("split_criterion", "entropy")
OPTIONS = (*(name for name in signature(cart).parameters if name not in NOT_DRAWN), *SOME_CRITERIA)
MOST_OPTIONS = 4  # in one recipe, besides the criterion
KEYED = ("costs", "priors", "monotonic")  # whose mappings are only drawn if they are chosen
AMOUNTS = (2.0, 5.0, 0.3)


def fields_of(vary: Collection[str]) -> set[str]:
    """The fields of a recipe that some of `OPTIONS` set."""
    for name in vary:
        options.one_of("each of vary", name, OPTIONS)
    named = {"criterion" if name in SOME_CRITERIA else name for name in vary}
    return named | ({"monotonic_class"} if "monotonic" in named else set())


def varied(pick: Pick, data: Dataset[object], vary: Collection[str], base: Recipe) -> Recipe:
    """`base`, with other values for some of the options that are named in `vary`."""
    fields_of(vary)
    data = data.weighted()
    values = _values(pick, data)
    names = [name for name in OPTIONS if name in vary and name in values and name != "criterion"]
    chosen = ["criterion"] * ("criterion" in vary)
    for _ in range(pick(range(min(len(names), MOST_OPTIONS) + 1))):
        chosen.append(pick([name for name in names if name not in chosen]))
    given = {"criterion" if name in SOME_CRITERIA else name: pick(values[name]) for name in chosen}
    given = {name: value() if name in KEYED and callable(value) else value for name, value in given.items()}
    if "thresholds" in given:
        given.pop("quantiles", None)
    if "missing" in given or given.get("criterion") is criteria.absolute_error:
        given.pop("monotonic", None)
    if "monotonic" in given and data.classes:
        given["monotonic_class"] = pick(data.classes)
    return evolve(base, **given)


def _values(pick: Pick, data: Dataset[object]) -> dict[str, Sequence[Any]]:
    def some(keys: Sequence[object], values: Sequence[float]) -> dict[object, float]:
        return {pick(keys): pick(values) for _ in range(pick(range(1, 4)))}

    is_rate = data.schema.loss == "poisson"
    may_count = not data.classes and data.targets.min() >= 0
    suited = () if is_rate else criteria.FOR_CLASSES if data.classes else criteria.FOR_VALUES
    values: dict[str, Sequence[Any]] = {
        "criterion": [None, *(c for c in suited[1:] if c is not criteria.poisson or may_count)],
        "max_depth": [1, 2, 3, 4, 0],
        "min_leaf": range(2, 5),
        "min_split": range(3, 9),
        "min_leaf_weight": [2.0, 0.5, 3.5],
        "min_gain": [0.125, 0.03, 1e-9, 1.0],
        "max_leaves": [3, 2, 4, 5, 7, 1],
        "quantiles": range(2, 7),
        "thresholds": ["random"],
        "categories": ["one_vs_rest"],
        "missing": ["surrogates", "fractional"],
        "features": range(1, len(data.features) + 1),
        "seed": range(100),
    }
    if len(data.classes) > 1:
        values["entropy"] = [criteria.entropy]
        values["split_criterion"] = criteria.FOR_SPLITS
        values["costs"] = [lambda: some(list(permutations(data.classes, 2)), AMOUNTS), "balanced"]
        values["priors"] = [lambda: {label: pick(AMOUNTS) for label in data.classes}, "balanced"]
    if may_count:
        values["shrink"] = [0.0, 3.0]
    ordered = [column.name for column in data.schema.columns if column.kind != "category"]
    if ordered and len(data.classes) <= 2 and not data.schema.targets:
        values["monotonic"] = [lambda: some(ordered, [1, -1])]
    return values
