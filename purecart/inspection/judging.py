"""The rows that a model is judged on, from a Dataset or from any table that `predict` takes."""

from typing import NamedTuple

import numpy as np
from attrs import evolve

from purecart._support.arrays import Floats
from purecart.data.dataset import Dataset
from purecart.data.encode import encode_targets, with_targets_of
from purecart.data.read.tables import Table, check_present, columns_of
from purecart.data.read.tasks import targets_of
from purecart.data.schema import Schema
from purecart.errors import DataError, OptionError
from purecart.tree.encoding import encode_for
from purecart.tree.forest import Model, trees_of


class Judged(NamedTuple):
    """Rows as a model reads them. `data` has their labels and weights, but from a table no features."""

    matrix: Floats
    targets: Floats
    data: Dataset[object]


def sources_in(model: Model[object], table: Table, **given: object) -> dict[str, object]:
    """The target, weights and exposure that are given, or else in the columns that held them in training."""
    trees_of(model)  # refuses anything else
    given = {role: source for role, source in given.items() if source is not None}
    if isinstance(table, Dataset):
        if given:
            raise OptionError(f"a Dataset has its own target and weights: leave out {next(iter(given))}=")
        return {}
    if model.schema.task != "regression" and "exposure" in given:
        raise OptionError(f"exposure is for rates, but the model is for {model.schema.task}")
    names = columns_of(table)
    found: dict[str, object] = {role: name for role, name in model.schema.roles if name in names}
    if model.schema.targets and dict(model.schema.roles).get("target") in model.schema.targets:
        found["target"] = list(model.schema.targets)
    return found | given


def judged(model: Model[object], table: Table, sources: dict[str, object]) -> Judged:
    """The rows of a Dataset, or those of a table with its `sources_in`."""
    if isinstance(table, Dataset):
        table = with_targets_of(model.schema, table)
        return Judged(
            targets=encode_targets(model.schema, table), matrix=encode_for(model, table), data=table
        )
    matrix = encode_for(model, table)
    check_sources(model, table, sources)
    data = with_targets_of(model.schema, targets_of(table, bool(model.classes), **sources))
    return Judged(matrix, encode_targets(model.schema, data), data)


def check_sources(model: Model[object], table: Table, sources: dict[str, object]) -> None:
    """Refuse a table without the target, or without an exposure or time that training had."""
    trained = dict(model.schema.roles)
    for role in ("target", *filter(trained.__contains__, ("exposure", "time"))):
        if role not in sources:
            cure = f"pass {role}=, with a column's name or the values"
            cure = "make the rows a Dataset with survival()" if "time" in trained else cure
            if (name := trained.get(role)) is not None:
                check_present([name], columns_of(table), f"the {role} in training: add it, or {cure}")
            raise DataError(f"the model does not know which column holds its {role}: {cure}")


def without_target(model: Model[object], table: Table, sources: dict[str, object]) -> Judged:
    """The rows of a table that has no target, for which 0 stands in."""
    matrix = encode_for(model, table)
    data = targets_of(table, False, np.zeros(len(matrix)), **sources | {"time": None})
    return Judged(matrix, data.targets, data)


def with_features(rows: Judged, schema: Schema[object]) -> Dataset[object]:
    """A Dataset with the features too, by which a forest knows its rows. Unseen categories become gaps."""
    if rows.data.features:
        return rows.data
    codes, levels = np.empty(rows.matrix.shape[::-1], np.uint32), list[Floats]()
    for column, numbers, out in zip(schema.columns, rows.matrix.T, codes, strict=True):
        known = np.arange(len(column.categories)) if column.is_categorical else numbers[~np.isnan(numbers)]
        levels.append(np.append(np.unique(known + 0.0), np.nan))
        out[:] = levels[-1].searchsorted(numbers)
    return evolve(
        rows.data,
        schema=evolve(rows.data.schema, columns=schema.columns),
        codes=codes,
        all_levels=np.concatenate([np.empty(0), *levels]),
        starts=np.cumsum([0, *map(len, levels)]),
    )
