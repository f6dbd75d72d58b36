"""A walk down a tree with its training rows, nearest the root first."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from attrs import frozen

from purecart._support import options
from purecart.data.dataset import Dataset
from purecart.data.schema import Schema
from purecart.errors import DataError
from purecart.learn.recipes import Recipe
from purecart.testing.conventions import Conventions, restate
from purecart.testing.imported import conventions_of
from purecart.testing.report import answer
from purecart.testing.samples import Problem, Sample
from purecart.testing.split_checks import Split
from purecart.tree.model import Tree
from purecart.tree.nodes import FlatNode, flatten


@frozen(eq=False)
class Subtree:
    """A node, by its position in the flat list, with the rows that reach it and the way there."""

    nodes: tuple[FlatNode, ...]
    schema: Schema[object]
    position: int
    sample: Sample
    parent: "Subtree | None" = None

    @property
    def node(self) -> FlatNode:
        return self.nodes[self.position]

    @property
    def rows(self) -> tuple[int, ...]:
        return tuple(self.sample.rows.tolist())

    @property
    def path(self) -> tuple[str, ...]:
        steps, subtree = [], self
        while (parent := subtree.parent) and (question := parent.node.question):
            has_missing = bool(np.isnan(parent.sample.axis(question)).any())
            steps.append(
                answer(question, self.schema, parent.node.children.index(subtree.position), has_missing)
            )
            subtree = parent
        return tuple(reversed(steps))

    def below(self) -> dict[int, "Subtree"]:
        """The subtree of each child that any row reaches."""
        node, sample = self.node, self.sample
        if node.question is None:
            return {}
        children = sample.route(node.question, node.surrogates)
        sign = Split(sample, node.question, self.schema).sign if sample.problem.recipe.monotonic else 0
        samples = sample.below(children, sign).items()
        return {i: Subtree(self.nodes, self.schema, node.children[i], rows, self) for i, rows in samples}


def start(
    tree: Tree[object], data: Dataset[object], recipe: Recipe | None, conventions: Conventions
) -> Subtree:
    """The whole tree, with all the rows."""
    options.instance("tree", tree, Tree, "from grow, from_sklearn, from_dicts or from_arrays")
    conventions = conventions_of(tree, conventions)
    problem = Problem(data, Recipe() if recipe is None else recipe, conventions)
    if bool(tree.classes) != bool(data.classes):
        task = "classification" if tree.classes else "regression"
        raise DataError(f"the tree is for {task}, so make the data with {task}()")
    return Subtree(flatten(restate(tree, conventions).root), tree.schema, 0, problem.root)


def walk(root: Subtree) -> Iterator[Subtree]:
    waiting = deque([root])
    while waiting:
        subtree = waiting.popleft()
        yield subtree
        waiting.extend(subtree.below().values())
