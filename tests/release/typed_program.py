# mypy: disallow-any-expr
"""A user's program for `mypy --strict`, which also fails if any `type: ignore` below is not needed."""

from typing import assert_never, assert_type

import numpy as np

import purecart as pc
import purecart.testing as pt
from purecart.sklearn import from_sklearn


def questions(node: pc.Node) -> int:
    match node:
        case pc.Leaf():
            return 0
        case pc.Branch(children=children):
            return 1 + sum(questions(child) for child in children)
        case _:
            assert_never(node)


def leaves(node: pc.Node, below: tuple[int, ...]) -> int:
    return sum(below) or 1


def main() -> float:
    small = pc.classification({"x": [1, 2, 3]}, ["a", "b", "b"])
    assert_type(pc.grow(small), pc.Tree[str])
    assert_type(pc.grow(small).classes, tuple[str, ...])
    assert_type(pc.grow_forest(small, trees=2), pc.Forest[str])
    assert_type(pc.prune(pc.grow(small), alpha=0.1), pc.Tree[str])
    assert_type(pc.beam_search(small), pc.Tree[str])

    train, test = pc.train_test_split(pc.iris(), test=0.3, seed=0)
    tree = pc.grow(train, pc.cart(criterion=pc.entropy, max_depth=3, missing="surrogates"))
    assert assert_type(pc.fold(leaves, tree.root), int) == questions(tree.root) + 1
    forest = pc.grow_forest(train, trees=20, rows=pc.bootstrap())
    print(pc.pruning_path(tree).alphas, pc.importance(tree), pc.rules(tree), pc.evaluate(tree, test))
    print(pc.predict_proba(forest, test), pc.leaf_of(forest, test), pc.out_of_bag(forest, train))
    print(pc.to_text(pc.from_json(pc.to_json(tree))), pc.to_sql(tree, dialect="sqlite"))
    assert_type(pt.check_tree(pc.grow(train), train).ok, bool)
    return pc.accuracy(test.labels, pc.predict(tree, test))


class TheirTree:
    def get_n_leaves(self) -> int:
        return 1


class TheirForest:
    n_estimators = 1


def imported(data: pc.Dataset[str], ends: "np.ndarray[tuple[int], np.dtype[np.intp]]") -> None:
    assert_type(from_sklearn(TheirTree()), pc.Tree[object])
    assert_type(from_sklearn(TheirForest()), pc.Forest[object])
    arrays = {"left": ends, "right": ends}
    assert_type(pt.from_arrays(arrays, data), pc.Tree[str])


def mistakes(data: pc.Dataset[str], tree: pc.Tree[str], forest: pc.Forest[str], leaf: pc.Leaf) -> None:
    pc.cart(max_dept=3)  # type: ignore[call-arg]
    pc.cart(max_depth="3")  # type: ignore[arg-type]
    pc.cart(criterion="gini")  # type: ignore[arg-type]
    pc.cart(missing="drop")  # type: ignore[arg-type]
    pc.grow(data, backend="fast")  # type: ignore[arg-type]
    pc.grow(tree)  # type: ignore[arg-type]
    pc.grow_forest(data, vote="best")  # type: ignore[arg-type]
    pc.to_sql(tree, dialect="excel")  # type: ignore[arg-type]
    pc.predict(data, tree)  # type: ignore[call-overload]
    pc.cart().max_depth = 3  # type: ignore[misc]
    tree.root = leaf  # type: ignore[misc]
    tree.depth = 0  # type: ignore[misc]
    tree.schema = data.schema  # type: ignore[misc]
    forest.trees = ()  # type: ignore[misc]
    leaf.summary = tree.root.summary  # type: ignore[misc]
