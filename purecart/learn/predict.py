"""Predict: send each row down the tree, and read the leaf that it reaches."""

from typing import NamedTuple

import numpy as np

from purecart._support.arrays import Floats, Ints
from purecart.data.schema import Schema
from purecart.learn.split import deal, route
from purecart.tree.nodes import Branch, Leaf, Node
from purecart.tree.recursion import Step, descend, unfold
from purecart.tree.summaries import output


class Visit(NamedTuple):
    """The rows that reach a node, and the share of each that does: all of it, unless rows are fractional."""

    node: Node
    rows: Ints
    shares: Floats


def predict(root: Node, schema: Schema[object], matrix: Floats) -> Floats:
    """For each row of an encoded table, the probability of each class, or the value of each target.

    >>> import purecart as pc
    >>> from purecart.learn import encode
    >>> tree = pc.grow(pc.classification({"sky": ["sun", "rain", "rain"]}, ["out", "in", "out"]))
    >>> predict(tree.root, tree.schema, encode(tree.schema, {"sky": ["rain", "sun"]})).tolist()
    [[0.5, 0.5], [0.0, 1.0]]
    """
    outputs = np.zeros((len(matrix), schema.n_outputs))
    for leaf, rows, shares in reach(root, schema, matrix):
        outputs[rows] += shares[:, None] * output(leaf.summary, schema)
    return outputs


def reach(root: Node, schema: Schema[object], matrix: Floats) -> list[Visit]:
    """The leaves that the rows of an encoded table reach."""
    arrivals: list[Visit] = []

    def step(visit: Visit) -> Step[Visit, None]:
        if isinstance(visit.node, Leaf):
            arrivals.append(visit)
        return descend((below for below in follow(visit, schema, matrix) if len(below.rows)), lambda _: None)

    unfold(step, Visit(root, np.arange(len(matrix)), np.ones(len(matrix))))
    return arrivals


def follow(visit: Visit, schema: Schema[object], matrix: Floats) -> list[Visit]:
    """One step down: the visit to each child of a node."""
    node, rows, shares = visit
    if isinstance(node, Leaf):
        return []
    children = route(
        node.question, node.surrogates, lambda name: matrix[rows, schema.positions[name]], schema
    )
    dealt = zip(node.children, deal(children, shares, child_shares(node)), strict=True)
    return [Visit(child, rows[places], part) for child, (places, part) in dealt]


def child_shares(branch: Branch) -> list[float]:
    """How a row that takes every child is divided: as the weight was in training."""
    weights = np.array([child.summary.weight for child in branch.children], float)
    shares: list[float] = (weights / weights.sum()).tolist()
    return shares
