"""One target's part of a model of several."""

from typing import overload

from attrs import evolve

from purecart._support import options
from purecart.data.read.targets import are_unnamed
from purecart.errors import ModelError
from purecart.tree.forest import Forest, Model, trees_of
from purecart.tree.model import Tree, from_packed, packed_form


@overload
def one_target(model: Tree[float], name: str) -> Tree[float]: ...
@overload
def one_target(model: Forest[float], name: str) -> Forest[float]: ...
def one_target(model: Model[float], name: str) -> Model[float]:
    """The same questions, predicting just one of a model's several targets.

    It serves whatever takes a single target, such as `to_sql`, `explain` or `partial_dependence`. A forest's
    rows were drawn with all the targets, so the result has none out of bag.

    >>> import purecart as pc
    >>> table = {"age": [4, 9], "height": [102, 133], "mass": [16, 29]}
    >>> pc.predict(one_target(pc.grow(pc.regression(table, ["height", "mass"])), "mass"), table).tolist()
    [16.0, 29.0]
    """
    trees, whole = trees_of(model), model.schema
    if not whole.targets:
        raise ModelError("one_target takes a model of several targets, and this has only one")
    options.one_of("name", name, whole.targets)
    roles = dict(whole.roles)
    if roles.get("target") or are_unnamed(whole.targets):  # a frame's column may be unlike the table's
        roles["target"] = name
    schema, position = evolve(whole, targets=(), roles=roles.items()), whole.targets.index(name)

    def narrowed(tree: Tree[object]) -> Tree[float]:
        packed = packed_form(tree)
        figures = {field: getattr(packed, field) for field in ("value", "spread", "estimate")}
        own = {field: array[:, position] for field, array in figures.items() if array.size}
        return from_packed(evolve(packed, **own), schema)

    if isinstance(model, Tree):
        return narrowed(model)
    return evolve(model, trees=map(narrowed, trees), origin=None)
