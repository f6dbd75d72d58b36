"""Editing a tree by hand: cut a node, force a question, or grow on. Each gives a new tree."""

from collections.abc import Sequence
from itertools import accumulate, pairwise, product
from typing import Any

import numpy as np
from attrs import evolve

from purecart._support import options
from purecart._support.loading import Backend
from purecart.data.dataset import Dataset
from purecart.data.encode import with_targets_of
from purecart.data.schema import Label, Schema
from purecart.errors import DataError, OptionError, warn
from purecart.learn.recipes import Recipe
from purecart.learn.risks import growth_criterion
from purecart.learn.sample import Sample
from purecart.learn.setup import start
from purecart.learn.split import split
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch, Leaf, Node, children_of, preorder, with_children
from purecart.tree.outline import ends_of, parents_of
from purecart.tree.questions import Question, arity
from purecart.tree.recursion import Step, descend, done, unfold
from purecart.trees.growing import grow_from
from purecart.trees.refitting import refit


def cut_node(tree: Tree[Label], node: Node | int) -> Tree[Label]:
    """Make a node a leaf. It is given as itself, or by its number: its position in preorder.

    >>> import purecart as pc
    >>> cut_node(pc.grow(pc.iris()), 2).n_leaves
    2
    """
    path, nodes = path_to(tree, node)
    return _replaced(tree, path, nodes, Leaf(nodes[-1].summary))


def force_question(
    tree: Tree[Label],
    data: Dataset[object],
    node: Node | int,
    question: Question,
    *,
    keep_children: bool = False,
) -> Tree[Label]:
    """Make a node ask a question, with a leaf for each answer, and `refit` the tree to some data.

    Args:
        tree: Any tree.
        data: Usually the rows that it was grown on.
        node: One of its nodes, or a node's number.
        question: A `Threshold`, `Partition` or `Oblique`.
        keep_children: Keep the questions below it, as when a threshold is moved to a round number.

    >>> import purecart as pc
    >>> forced = force_question(pc.grow(pc.iris()), pc.iris(), 0, pc.Threshold("sepal_length", 6))
    >>> [child.summary.rows for child in forced.root.children]
    [89, 61]
    """
    if not isinstance(question, Question):
        raise OptionError(f"question must be a Threshold, a Partition or an Oblique, not {question!r:.60}")
    path, nodes = path_to(tree, node)
    summary, children = nodes[-1].summary, children_of(nodes[-1])
    if keep_children and len(children) != arity(question):
        raise OptionError(
            f"the node has {len(children)} children to keep, and the question {arity(question)} answers"
        )
    branch = Branch(summary, question, children if keep_children else [Leaf(summary)] * arity(question))
    edited = refit(_replaced(tree, path, nodes, branch), data)
    if not all(child.summary.rows for child in children_of(_along(edited.root, path)[-1])):
        warn(f"no row at that node gives one of the answers to {question}, which so predicts as its parent")
    return edited


def grow_below(
    tree: Tree[Label],
    data: Dataset[object],
    node: Node | int = 0,
    recipe: Recipe | None = None,
    *,
    backend: Backend = "auto",
) -> Tree[Label]:
    """Grow on from every leaf below a node, keeping the questions that are there, and `refit` the tree.

    Args:
        tree: Any tree.
        data: Rows with the tree's own columns, categories and classes: usually those that it was grown on.
        node: One of its nodes, or a node's number. By default the root, so every leaf grows.
        recipe: `max_depth` counts from the tree's root, and `max_leaves` is for each leaf that grows. The
            tree keeps its costs, priors, loss and constraints, and by default its criterion.
        backend: "definition" or "compiled" forces one. They give equal trees.

    >>> import purecart as pc
    >>> stump = pc.grow(pc.iris(), pc.cart(max_depth=1))
    >>> grow_below(stump, pc.iris(), 2, pc.cart(max_depth=3)) == pc.grow(pc.iris(), pc.cart(max_depth=3))
    True
    """
    path, nodes = path_to(tree, node)
    recipe = Recipe() if recipe is None else recipe
    options.instance("recipe", recipe, Recipe, "from cart, id3 or c45")
    options.instance("data", data, Dataset, "from classification or regression")
    data = with_targets_of(tree.schema, data)
    if (data.weighted().schema.columns, data.weighted().classes) != (tree.schema.columns, tree.classes):
        raise DataError(
            "the data's columns, categories or classes are not the tree's: pass the rows that it was grown on"
        )

    def step(seed: tuple[Node, Sample]) -> Step[tuple[Node, Sample], Node]:
        node, sample = seed
        if not len(sample.rows):
            return done(node)
        if isinstance(node, Leaf):
            return done(grow_from(sample, backend).root)
        below = zip(node.children, split(sample, node.question, node.surrogates), strict=True)
        return descend(below, lambda children: with_children(node, children))

    sample = sample_at(_start_like(tree, data, recipe), path, nodes)
    return refit(_replaced(tree, path, nodes, unfold(step, (nodes[-1], sample))), data, backend=backend)


def path_to(tree: Tree[object], node: Node | int) -> tuple[list[int], list[Node]]:
    """The child that is taken at each branch on the way to a node, and the nodes from the root to it."""
    options.instance("tree", tree, Tree, "from grow")
    if isinstance(node, int | np.integer) and not isinstance(node, bool):
        numbers = [int(node) if 0 <= node < tree.n_nodes else -1]
    else:
        numbers = [next((number for number, own in enumerate(preorder(tree.root)) if own is node), -1)]
    if numbers == [-1]:
        raise OptionError(
            f"node must be one of the tree's own nodes, such as tree.root.children[0], or a position from 0 "
            f"to {tree.n_nodes - 1}, not {node!r:.60}"
        )
    parents, ends, path = parents_of(tree), ends_of(tree), list[int]()
    while numbers[-1]:
        numbers.append(int(parents[numbers[-1]]))
    for parent, child in pairwise(reversed(numbers)):
        position, sibling = 0, parent + 1
        while sibling < child:
            position, sibling = position + 1, ends[sibling]
        path.append(position)
    return path, _along(tree.root, path)


def sample_at(sample: Sample, path: Sequence[int], nodes: Sequence[Node]) -> Sample:
    """The part of the root's sample that follows a path."""
    for node, child in zip(nodes, path, strict=False):
        assert isinstance(node, Branch)
        sample = split(sample, node.question, node.surrogates)[child] if len(sample.rows) else sample
    if not len(sample.rows):
        raise DataError("no row reaches that node: pass the rows that the tree was grown on")
    return sample


def _along(root: Node, path: Sequence[int]) -> list[Node]:
    return list(accumulate(path, lambda node, child: children_of(node)[child], initial=root))


def _replaced(tree: Tree[Label], path: Sequence[int], nodes: Sequence[Node], new: Node) -> Tree[Label]:
    for node, child in zip(nodes[-2::-1], path[::-1], strict=True):
        children = children_of(node)
        new = with_children(node, (*children[:child], new, *children[child + 1 :]))
    return tree.with_root(new)


def _start_like(tree: Tree[object], data: Dataset[object], recipe: Recipe) -> Sample:
    """The root's sample under a recipe, where the tree's schema fills in what the recipe leaves out."""
    schema, own = tree.schema, _options_of(tree.schema, data.weighted())
    sample = start(data, evolve(recipe, **{name: own[name] for name in own if getattr(recipe, name) is None}))
    for name in ("costs", "prior_weights", "monotonic", "loss"):
        given, kept = getattr(sample.schema, name), getattr(schema, name)
        if given != kept and not (name == "prior_weights" and kept and _are_alike(given, kept)):
            raise OptionError(
                f"the recipe's {name.replace('_weight', '')} must be the tree's own, or be left out"
            )
    return sample


def _are_alike(first: Sequence[float], second: Sequence[float]) -> bool:
    return bool(np.allclose(np.divide(first, sum(first)), np.divide(second, sum(second)), atol=0))


def _options_of(schema: Schema[object], data: Dataset[object]) -> dict[str, Any]:
    own: dict[str, Any] = {"criterion": growth_criterion(schema, None)}
    if schema.costs:
        own["costs"] = dict(
            zip(product(schema.classes, repeat=2), np.ravel(schema.costs).tolist(), strict=True)
        )
    if schema.prior_weights:
        priors = np.bincount(data.targets.astype(np.intp), data.weights) * schema.prior_weights
        own["priors"] = dict(zip(schema.classes, priors.tolist(), strict=True))
    if schema.monotonic:
        own |= {
            "monotonic": dict(schema.monotonic),
            "monotonic_class": schema.classes[-1] if schema.classes else None,
        }
    return own
