"""All of a document but its trees: the types that it is checked against, and the values that it holds."""

import datetime as dt
from collections.abc import Callable, Sequence
from typing import Any, Literal

from attrs import asdict
from msgspec import Struct, field, to_builtins

from purecart.data.schema import MICROSECOND, Column, Impurity, Kind, Loss, Role, Schema, kind_of
from purecart.errors import ModelError
from purecart.export.storage.numbers import INFINITIES, spell
from purecart.export.storage.strict import refuse, typed
from purecart.tree.forest import Forest, Origin, Sampling, Vote
from purecart.tree.model import Tree

OPTIONAL = "even", "caps", "unweighted_fingerprint"  # the keys of an origin that are left out if empty
READERS: dict[str, Callable[[Any], object]] = {
    "text": lambda value: value,
    "number": lambda value: INFINITIES.get(value, value),
    "date": dt.date.fromisoformat,
    "datetime": dt.datetime.fromisoformat,
    "instant": dt.datetime.fromisoformat,
    "time": dt.time.fromisoformat,
    "duration": lambda count: typed(count, int, "a duration") * MICROSECOND,
}


class Saved(Struct, forbid_unknown_fields=True):
    """A JSON object, which has no keys but its fields."""


class SavedValues(Saved):
    type: str
    values: list[Any]


class SavedColumn(Saved):
    name: str
    kind: Kind
    categories: SavedValues | None = None
    blank: bool = False
    flag: bool = False


class SavedTarget(Saved):
    classes: SavedValues | None = None
    names: tuple[str, ...] = ()
    dtype: str | None = None
    costs: tuple[tuple[float, ...], ...] = ()
    prior_weights: tuple[float, ...] = ()
    loss: Loss | None = None
    criterion: Impurity | None = None
    monotonic: dict[str, int] = field(default_factory=dict)
    roles: dict[Role, str | None] = field(default_factory=dict)


class SavedSampling(Saved):
    replace: bool | Literal["by_weight"]
    least: int | float
    most: int | float
    balanced: bool | Literal["weights"]
    even: bool = False


class SavedOrigin(Saved):
    fingerprint: str
    sampling: SavedSampling
    seeds: tuple[int, ...]
    indexes: tuple[int, ...]
    caps: tuple[float, ...] = ()
    unweighted_fingerprint: str = ""


class SavedForest(Saved):
    vote: Vote
    weights: tuple[float, ...]
    origin: SavedOrigin | None = None


class Document(Saved, kw_only=True):
    format: str
    version: int
    columns: list[SavedColumn]
    target: SavedTarget
    forest: SavedForest | None = None
    trees: list[Any]


def _write_value(value: object) -> object:
    if isinstance(value, dt.timedelta):
        return value // MICROSECOND
    return value.isoformat() if isinstance(value, dt.date | dt.time) else spell(value)


def _write_values(values: Sequence[object], what: str) -> dict[str, object]:
    saved = SavedValues(str(kind_of(values[0])) if values else "text", list(map(_write_value, values)))
    if _read_values(saved, what) != list(values):
        raise ModelError(f"JSON cannot hold {what} exactly: round them to microseconds, or use pickle")
    return {"type": saved.type, "values": saved.values}


def _read_values(saved: SavedValues | None, what: str) -> list[Any]:
    if saved is None:
        return []
    if saved.type not in READERS:
        refuse(f"the type of {what} must be one of {', '.join(map(repr, READERS))}")
    try:
        values = list(map(READERS[saved.type], saved.values))
    except (OverflowError, TypeError, ValueError):
        values = [None]
    if any(kind_of(value) != saved.type for value in values):
        refuse(f"{what} must all be of type {saved.type!r}")
    return values


def write_column(column: Column, schema: Schema[object]) -> dict[str, object]:
    saved: dict[str, object] = {"name": column.name, "kind": column.kind}
    if column.is_categorical:
        saved["categories"] = _write_values(column.categories, f"the categories of {column.name!r}")
    marks = {"blank": column.is_blank, "flag": column.name in schema.flags}
    return saved | {key: True for key, holds in marks.items() if holds}


def write_target(schema: Schema[object]) -> dict[str, object]:
    target = {
        "classes": schema.classes and _write_values(schema.classes, "the classes"),
        "names": schema.targets,
        "dtype": schema.label_dtype,
        "costs": schema.costs,
        "prior_weights": schema.prior_weights,
        "loss": None if schema.classes and schema.loss == "squared_error" else schema.loss,
        "criterion": None if schema.criterion == "gini" else schema.criterion,
        "monotonic": {name: int(sign) for name, sign in schema.monotonic},
        "roles": dict(schema.roles),
    }
    return {key: value for key, value in target.items() if value}


def read_schema(columns: list[SavedColumn], target: SavedTarget) -> Schema[object]:
    if not (target.classes or target.loss):
        refuse("target needs 'classes' or a 'loss'")
    return Schema(
        [
            Column(c.name, c.kind, _read_values(c.categories, f"columns[{i}].categories"), is_blank=c.blank)
            for i, c in enumerate(columns)
        ],
        _read_values(target.classes, "target.classes"),
        targets=target.names,
        loss=target.loss or "squared_error",
        costs=target.costs,
        prior_weights=target.prior_weights,
        label_dtype=target.dtype,
        criterion=target.criterion or "gini",
        monotonic=target.monotonic.items(),
        roles=target.roles.items(),
        flags=[column.name for column in columns if column.flag],
    )


def write_forest(forest: Forest[object]) -> dict[str, object]:
    saved: dict[str, object] = {"vote": forest.vote, "weights": forest.weights}
    if forest.origin:
        saved["origin"] = asdict(forest.origin, filter=lambda key, value: value or key.name not in OPTIONAL)
    return saved


def read_forest(saved: SavedForest, trees: list[Tree[object]]) -> Forest[object]:
    fields = to_builtins(saved.origin)
    origin = fields and Origin(**fields | {"sampling": Sampling(**fields["sampling"])})
    return Forest(trees, vote=saved.vote, weights=saved.weights, origin=origin)
