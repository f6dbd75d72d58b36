"""A walk down a tree with its training rows, nearest the root first."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from attrs import evolve, frozen

from purecart._support import options
from purecart._support.arrays import Floats
from purecart.data.dataset import Dataset
from purecart.data.read.tables import check_present
from purecart.data.schema import Point, Schema, to_number
from purecart.errors import DataError, OptionError
from purecart.export.wording import counted
from purecart.learn.recipes import Recipe
from purecart.testing.conventions import Conventions, restate
from purecart.testing.enumeration import Groups, may_be_binned
from purecart.testing.imported import conventions_of
from purecart.testing.report import answer
from purecart.testing.samples import Draw, Problem, Sample
from purecart.testing.split_checks import Split
from purecart.tree.model import Tree
from purecart.tree.nodes import FlatNode, flatten
from purecart.tree.questions import Threshold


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
    tree: Tree[object],
    data: Dataset[object],
    recipe: Recipe | None,
    conventions: Conventions,
    *,
    thresholds: Mapping[str, Iterable[Point]] | None = None,
    draw: Draw | None = None,
) -> Subtree:
    """The whole tree, with all the rows."""
    options.instance("tree", tree, Tree, "from grow or an importer; a Forest goes to check_forest")
    conventions = conventions_of(tree, conventions)
    problem = Problem(data, Recipe() if recipe is None else recipe, conventions, draw=draw)
    if thresholds is not None:
        options.instance("thresholds", thresholds, Mapping, "from a feature's name to its thresholds")
        check_present(thresholds, data.features, "a feature named in thresholds")
        read = {name: _boundaries(name, given, problem) for name, given in thresholds.items()}
        problem = evolve(problem, thresholds=read)
    if bool(tree.classes) != bool(data.classes):
        task = "classification" if tree.classes else "regression"
        raise DataError(f"the tree is for {task}, so make the data with {task}()")
    if tree.schema.n_outputs != data.schema.n_outputs and not data.classes:
        raise DataError(
            f"the tree has {counted(tree.schema.n_outputs, 'target')}, and the data {data.schema.n_outputs}"
        )
    return Subtree(flatten(restate(tree, conventions).root), tree.schema, 0, problem.root)


def _boundaries(feature: str, thresholds: Iterable[Point], problem: Problem) -> Floats:
    """Some thresholds in order, as the numbers that `restate` makes of them."""
    schema = problem.data.schema
    if schema.column(feature).kind == "category":
        raise OptionError(f"thresholds names {feature!r}, whose categories have no order")
    try:
        if isinstance(thresholds, str | Mapping):
            raise TypeError("its letters or keys are no thresholds")
        numbers = [float(to_number(value)) for value in thresholds]
    except (TypeError, ValueError) as error:
        raise OptionError(f"thresholds[{feature!r}] must list numbers, unlike {thresholds!r:.60}") from error
    if np.isnan(numbers).any():
        raise OptionError(f"thresholds[{feature!r}] holds NaN")
    return np.sort([problem.conventions.boundary_in(schema.column(feature), number) for number in numbers])


def used_thresholds(root: Subtree) -> dict[str, Floats]:
    """For each feature whose bins are unknown, the thresholds that the tree shows to be among them."""
    sample, asked = root.sample, [node.question for node in root.nodes]
    return {
        column.name: np.sort(
            [
                float(to_number(q.value))
                for q in asked
                if isinstance(q, Threshold) and q.feature == column.name
            ]
        )
        for column in sample.problem.columns
        if may_be_binned(Groups(sample, column, sample.numbers(column.name)))
    }


def walk(root: Subtree) -> Iterator[Subtree]:
    waiting = deque([root])
    while waiting:
        subtree = waiting.popleft()
        yield subtree
        waiting.extend(subtree.below().values())
