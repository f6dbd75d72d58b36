"""scikit-learn's parameters, in purecart's terms. Errors name the parameter that the user wrote."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, TypeAlias

import numpy as np
from sklearn.utils import check_random_state

from purecart import criteria
from purecart._support import options
from purecart._support.arrays import Floats
from purecart._support.threads import worker_count
from purecart.criteria import Criterion, SplitCriterion
from purecart.data.dataset import Dataset
from purecart.data.read.columns import is_declared
from purecart.data.read.tables import Table, check_present, columns_of
from purecart.data.schema import Schema
from purecart.errors import OptionError
from purecart.learn.recipes import Features, Recipe
from purecart.learn.risks import growth_criterion

MaxFeatures: TypeAlias = int | float | Literal["sqrt", "log2"] | None
ClassWeight: TypeAlias = Mapping[Any, float] | Literal["balanced", "balanced_subsample"] | None
Categorical: TypeAlias = Sequence[bool] | Sequence[int] | Sequence[str] | Literal["from_dtype"] | None

CLASS_CRITERIA: Mapping[str, Any] = {
    **{criterion.__name__: criterion for criterion in (*criteria.FOR_CLASSES, *criteria.FOR_SPLITS)},
    "log_loss": criteria.entropy,
}
VALUE_CRITERIA: Mapping[str, Criterion] = {
    **{criterion.__name__: criterion for criterion in criteria.FOR_VALUES},
    "friedman_mse": criteria.squared_error,  # it ranks a node's splits in the same order
}


def criterion_of(given: str | Criterion | SplitCriterion, of_classes: bool) -> Criterion | SplitCriterion:
    if callable(given):
        return given
    named = CLASS_CRITERIA if of_classes else VALUE_CRITERIA
    options.one_of("criterion", given, named)
    return named[given]


def impurity_of(recipe: Recipe, schema: Schema[object]) -> Criterion:
    """What importances and `ccp_alpha` are in: Gini or the variance, for a function of both children."""
    own: Any = recipe.criterion
    return growth_criterion(schema, own if criteria.nodes_taken(own) == 1 else None)


def is_share(value: object) -> bool:
    return isinstance(value, float | np.floating)


def share_of(name: str, value: object) -> float:
    return options.real(f"{name}, as a fraction,", value, 1e-9, 1)


def count_of(name: str, value: object, least: int, rows: int) -> int:
    """A number of rows, or a fraction of them rounded up."""
    if is_share(value):
        return max(least, math.ceil(share_of(name, value) * rows))
    return options.whole(name, value, least)


def limit_of(name: str, value: object) -> int | None:
    return None if value is None else options.whole(name, value, 1)


def flag_of(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_ | int) or value not in (0, 1):
        raise OptionError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def features_of(given: MaxFeatures, columns: int) -> Features:
    if given is None:
        return None
    if isinstance(given, str):
        options.one_of("max_features", given, ("sqrt", "log2"))
        return given
    if is_share(given):
        return share_of("max_features", given)
    return min(options.whole("max_features", given, 1), columns)


def seed_of(random_state: object) -> int:
    """A whole number is the seed itself. None draws one from numpy's global generator."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    return options.whole("random_state, unless it is None or a RandomState,", random_state, 0)


def workers_of(n_jobs: int | None) -> int | None:
    """None means one thread, -1 one for each core, -2 all but one, and so on."""
    if n_jobs is None:
        return 1
    if n_jobs == -1:
        return None
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise OptionError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    return int(n_jobs if n_jobs > 0 else max(1, worker_count(None) + 1 + n_jobs))


def signs_of(given: Sequence[int] | None, data: Dataset[object]) -> dict[str, int] | None:
    if given is None:
        return None
    signs, columns = np.asarray(given), data.schema.columns
    if signs.shape != (len(columns),) or not set(signs.tolist()) <= {-1, 0, 1}:
        raise OptionError(
            f"monotonic_cst must hold -1, 0 or 1 for each of the {len(columns)} features, not {given!r:.60}"
        )
    # A column of only gaps is never asked about, whatever its kind.
    asked = zip(data.features, signs.tolist(), np.diff(data.starts) > 1, strict=True)
    return {name: int(sign) for name, sign, has_values in asked if sign and has_values}


def categorical_of(given: Categorical, table: Table) -> list[str]:
    """The names of the columns that a mask, positions, names or "from_dtype" pick."""
    if given is None:
        return []
    columns = columns_of(table)
    if isinstance(given, str) and given == "from_dtype":
        return [name for name, column in columns.items() if is_declared(column)]
    picks = np.asarray(given)
    if picks.ndim == 1 and all(isinstance(pick, str) for pick in given):
        check_present(picks.tolist(), columns, "a feature named in categorical_features")
        return list(picks.tolist())
    is_mask = picks.dtype == bool and len(picks.flat) == len(columns)
    if picks.ndim == 1 and (is_mask or (picks.dtype.kind in "iu" and set(picks) <= set(range(len(columns))))):
        return list(np.array(list(columns), object)[picks])
    raise OptionError(
        f"categorical_features must be 'from_dtype', or the names, the positions or a mask of some of the "
        f"{len(columns)} features, not {given!r:.60}"
    )


def for_each_output(class_weight: object, outputs: int) -> Sequence[object]:
    """The `class_weight` of each of several outputs, or none at all."""
    if class_weight is None:
        return []
    if isinstance(class_weight, str) and class_weight == "balanced":
        return [class_weight] * outputs
    if not isinstance(class_weight, list | tuple) or len(class_weight) != outputs:
        raise OptionError(
            f"for {outputs} outputs, class_weight must be 'balanced' or a list of {outputs} dicts, "
            f"not {class_weight!r:.60}"
        )
    return class_weight


def class_weights_of(given: object, data: Dataset[object]) -> Floats:
    """The weight that each row gets from its class."""
    positions = data.targets.astype(np.intp)
    if isinstance(given, str) and given == "balanced":
        return (len(data) / (len(data.classes) * np.bincount(positions)))[positions]
    if not isinstance(given, Mapping):
        raise OptionError(f"class_weight={given!r:.60} is not supported: use 'balanced' or {{label: weight}}")
    weights = {label: options.real(f"class_weight[{label!r}]", weight) for label, weight in given.items()}
    strangers = [label for label in weights if label not in data.classes]
    # A fold may lack a class, so a stranger is taken for a slip only while some class has no weight.
    if strangers and (plain := [label for label in data.classes if label not in weights]):
        raise OptionError(
            f"class_weight names {strangers[0]!r}, which is not in y, and leaves out {plain[0]!r}, which is: "
            "give every class a weight"
        )
    return np.array([weights.get(label, 1.0) for label in data.classes])[positions]
