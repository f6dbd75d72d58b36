"""One tree as a few tables, each an object of equally long lists of numbers, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import evolve
from msgspec import Struct, defstruct, structs

from purecart._support.arrays import Array, Bools, Floats
from purecart.data.schema import Schema
from purecart.export.storage.numbers import as_array
from purecart.export.storage.strict import refuse, typed
from purecart.tree.counts import SparseMatrix
from purecart.tree.model import Tree, from_packed, packed_form
from purecart.tree.packed import EVERY_CHILD, OBLIQUE, Packed, check, check_sparse, weight_fields

NONE = -1  # the format's own mark for "no single column" and "no single child"


def _columns(*keys: str) -> type[Struct]:
    return defstruct("Table", [(key, np.ndarray) for key in keys], forbid_unknown_fields=True)


VALUE_NODES = _columns("children", "rows", "weight", "value", "spread")
VECTOR_NODES = _columns("children", "rows", "weight", "values", "spreads")
VECTOR_ESTIMATES = _columns("node", "values")
MATRICES = "counts", "values", "spreads"  # the keys that hold a list for each class or target
CLASS_NODES, SPARSE_NODES = _columns("children", "rows", "counts"), _columns("children", "rows", "classes")
TABLES = {
    "counts": _columns("class", "weight"),
    "questions": _columns("column", "missing"),
    "thresholds": _columns("value"),
    "partitions": _columns("size", "unseen"),
    "members": _columns("category", "child"),
    "sums": _columns("size"),
    "terms": _columns("column", "coefficient"),
    "surrogates": _columns("branch", "flipped", "agreement", "adjusted"),
    "estimates": _columns("node", "value"),
    "learned": _columns("question"),
}
SAVED_TREE = defstruct("Tree", ["nodes", *((name, Any, None) for name in TABLES)], forbid_unknown_fields=True)


def categorical_columns(schema: Schema[object]) -> Bools:
    """Whether each column has categories, and then False for the column of a sum."""
    return np.array([*(column.is_categorical for column in schema.columns), False])


def write_tree(tree: Tree[object], is_categorical: Bools) -> dict[str, object]:
    packed = packed_form(tree)
    is_sum = packed.feature == OBLIQUE
    column = np.where(is_sum, NONE, packed.feature.astype(np.intp))
    is_partition, in_sum = is_categorical[column], np.repeat(is_sum, packed.terms.astype(np.intp))
    estimated = np.unique(np.nonzero(packed.estimate == packed.estimate)[0])
    if len(packed.present):
        nodes = SPARSE_NODES(packed.arity, packed.rows, packed.present)
    elif tree.classes:
        nodes = CLASS_NODES(packed.arity, packed.rows, list(packed.weights.T))
    elif tree.schema.targets:
        figures = list(packed.value.T), list(packed.spread.T)
        nodes = VECTOR_NODES(packed.arity, packed.rows, packed.weights[:, 0], *figures)
    else:
        nodes = VALUE_NODES(packed.arity, packed.rows, packed.weights[:, 0], packed.value, packed.spread)
    tables: dict[str, Sequence[Array[Any]]] = {
        "counts": (packed.label, packed.count),
        "questions": (column, np.where(packed.missing == EVERY_CHILD, NONE, packed.missing.astype(np.intp))),
        "thresholds": (packed.threshold[~is_partition],),
        "partitions": (packed.terms[is_partition], packed.unseen[is_partition]),
        "members": (packed.term_key[~in_sum], packed.term_value[~in_sum].astype(np.intp)),
        "sums": (packed.terms[is_sum],),
        "terms": (packed.term_key[in_sum], packed.term_value[in_sum]),
        "surrogates": (packed.owner, packed.flipped, packed.agreement, packed.adjusted),
        "estimates": (estimated, packed.estimate[estimated]),
        "learned": (np.flatnonzero(packed.learned),),
    }
    written = {name: TABLES[name](*own) for name, own in tables.items() if len(own[0])}
    if tree.schema.targets and len(estimated):
        written["estimates"] = VECTOR_ESTIMATES(estimated, list(packed.estimate[estimated].T))
    return {"nodes": nodes, **written}


def compact(saved: dict[str, Any]) -> dict[str, Any]:
    """If an object is a tree, turn its lists into arrays, so that only one tree's lists are ever alive."""
    for table in saved.values() if "nodes" in saved else ():
        for key, values in table.items() if type(table) is dict else ():
            table[key] = _as_matrix(values) if key in MATRICES else as_array(values)
    return saved


def _as_matrix(lists: object) -> object:
    """Equally long lists of numbers as the columns of an array. Anything else stays, to be refused later."""
    arrays: list[Any] = list(map(as_array, lists)) if type(lists) is list else []
    is_matrix = set(map(type, arrays)) == {np.ndarray} and len(set(map(len, arrays))) == 1
    return np.stack(arrays, axis=1) if is_matrix else lists


def _table(
    saved: object, name: str, kind: type[Struct], length: int | np.integer | None = None
) -> tuple[Floats, ...]:
    """The columns of a table, which must hold `length` numbers each, or as many as the first."""
    keys = kind.__struct_fields__
    columns = (np.empty(0),) * len(keys) if saved is None else structs.astuple(typed(saved, kind, name))
    for key, column in zip(keys, columns, strict=True):
        if len(column) != (length := len(column) if length is None else length):
            refuse(f"{name}.{key} has {len(column):,} numbers where {length:,} are needed")
    return columns


def _whole(numbers: Floats, where: str, least: int, most: int) -> Array[np.intp]:
    if not ((numbers >= least) & (numbers <= most) & (numbers == np.floor(numbers))).all():
        refuse(f"{where} must hold whole numbers from {least} to {most}")
    return numbers.astype(np.intp)


def _merged(chosen: Bools, where_true: Floats | float, where_false: Floats | float) -> Floats:
    merged = np.empty(len(chosen))
    merged[chosen], merged[~chosen] = where_true, where_false
    return merged


def _read_nodes(saved: object, schema: Schema[object], labels: Floats, counts: Floats) -> dict[str, Any]:
    if not (classes := len(schema.classes)):
        if len(labels):
            refuse("a regression tree has no counts")
        arity, rows, weight, value, spread = _table(
            saved, "nodes", VECTOR_NODES if schema.targets else VALUE_NODES
        )
        return {"arity": arity, "rows": rows, "weights": weight[:, None], "value": value, "spread": spread}
    arity, rows, third = _table(saved, "nodes", SPARSE_NODES if len(labels) else CLASS_NODES)
    if len(labels):
        whole = _whole(third, "nodes.classes", 1, classes), _whole(labels, "counts.class", 0, classes - 1)
        weights = weight_fields(check_sparse(SparseMatrix(*whole, counts, classes)))
    elif third.shape[1:] == (classes,):
        weights = weight_fields(third)
    else:
        refuse("nodes.counts needs a list for each class")
    return {"arity": arity, "rows": rows, **weights, "value": (), "spread": ()}


def _read_estimates(nodes: int, places: Floats, values: Floats) -> Floats:
    if (np.diff(places) <= 0).any():
        refuse("estimates.node must rise")
    estimates = np.full((nodes if len(places) else 0, *values.shape[1:]), np.nan)
    estimates[_whole(places, "estimates.node", 0, nodes - 1)] = values
    return estimates


def _read_learned(questions: int, places: Floats) -> Array[np.intp]:
    if (np.diff(places) <= 0).any():
        refuse("learned.question must rise")
    return np.bincount(_whole(places, "learned.question", 0, questions - 1), minlength=questions)


def read_tree(saved: object, schema: Schema[object], is_categorical: Bools) -> Tree[object]:
    found = structs.asdict(typed(saved, SAVED_TREE, "a tree"))

    def table(name: str, length: int | np.integer | None = None) -> tuple[Floats, ...]:
        return _table(found[name], name, TABLES[name], length)

    column, missing = table("questions")
    feature = _whole(column, "questions.column", NONE, len(schema.columns) - 1)
    is_partition, is_sum = is_categorical[feature], feature == NONE
    (threshold,) = table("thresholds", (~is_partition).sum())
    partition_size, unseen = table("partitions", is_partition.sum())
    sizes = _merged(is_partition, partition_size, 0)
    (sizes[is_sum],) = table("sums", is_sum.sum())
    terms = _whole(sizes, "the sizes of partitions and sums", 0, 2**31)
    category, child = table("members", terms[is_partition].sum())
    term_column, coefficient = table("terms", terms[is_sum].sum())
    _whole(term_column, "terms.column", 0, len(schema.columns) - 1)
    in_sum = np.repeat(is_sum, terms)
    owner, flipped, agreement, adjusted = table("surrogates")
    nodes = _read_nodes(found["nodes"], schema, *table("counts"))
    estimates = _table(
        found["estimates"], "estimates", VECTOR_ESTIMATES if schema.targets else TABLES["estimates"]
    )
    packed = Packed(
        **nodes,
        estimate=_read_estimates(len(nodes["arity"]), *estimates),
        feature=np.where(is_sum, OBLIQUE, feature),
        threshold=_merged(is_partition, 0, threshold),
        missing=np.where(missing == NONE, EVERY_CHILD, missing),
        unseen=_merged(is_partition, unseen, 0),
        terms=terms,
        term_key=_merged(in_sum, term_column, category),
        term_value=_merged(in_sum, coefficient, child),
        owner=owner,
        flipped=flipped,
        agreement=agreement,
        adjusted=adjusted,
        learned=_read_learned(len(feature), *table("learned")),
    )
    _check(packed, schema, in_sum)
    return from_packed(packed, schema)


def _check(packed: Packed, schema: Schema[object], in_sum: Bools) -> None:
    """Check a tree against the columns that it names alone, or a wide forest would take quadratic time."""
    if len(schema.columns) > packed.feature.size + packed.term_key.size:
        feature, key = packed.feature.astype(np.intp), packed.term_key.astype(float)
        used = np.union1d(feature[feature != OBLIQUE], key[in_sum].astype(np.intp))
        feature[feature != OBLIQUE] = used.searchsorted(feature[feature != OBLIQUE])
        key[in_sum] = used.searchsorted(key[in_sum])
        packed = evolve(packed, feature=feature, term_key=key)
        schema = evolve(
            schema, columns=[schema.columns[position] for position in used], costs=(), monotonic=()
        )
    check(packed, schema)
