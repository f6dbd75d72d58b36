"""A whole search: rounds of widening and of proving take turns, and the best plan becomes nodes."""

import math
from functools import partial
from typing import TypeAlias

import numpy as np

from purecart._rules.spans import SURCHARGE
from purecart._rules.stumps import Layout
from purecart._support.arrays import Ints
from purecart.backends.choice import compiles_search
from purecart.learn.sample import Sample
from purecart.search.allowance import Allowance
from purecart.search.bounding.nodes import Nodes, Plan
from purecart.search.bounding.proving import prove
from purecart.search.bounding.widening import widen
from purecart.search.recursion import run
from purecart.search.shallow import Scanner
from purecart.search.subproblems import Problem
from purecart.search.tables import Encoding, encode, question_of
from purecart.tree.nodes import Branch, Leaf, Node
from purecart.tree.recursion import Step, descend, done, unfold

RESERVE = 0.15  # the share of the work that is kept for the lower bound

Seed: TypeAlias = tuple[Sample, Ints, Layout, Plan | int]


def by_bounds(problem: Problem, allowance: Allowance) -> tuple[Node, float | None]:
    """A tree, and a lower bound on any tree's cost in the problem's units, or None if it is the best."""
    sample, pricing, levels = problem.root.sample, problem.pricing, problem.root.levels
    if not levels or pricing.root_risk <= pricing.price:
        return Leaf(sample.summary), None
    encoding = encode(sample, pricing.price / pricing.root_risk)
    scanner, (axes, rows) = Scanner(encoding.table, problem.backend, allowance), encoding.table.ranks.shape
    if levels > 2:  # so that a long search starts on the engine
        compiles_search(problem.backend, min(axes * rows * axes * min(rows, 100), 500 * allowance.most))
    layout, nodes = scanner.whole_layout(), Nodes(scanner, allowance, levels, pricing.max_leaves)
    if nodes.root.levels > 2:
        _take_turns(nodes, layout)
    else:
        nodes.solve_shallow([(nodes.root, math.inf)], layout)
    seed: Seed = sample, np.arange(rows), layout, nodes.root.plan
    share = (nodes.root.lower + encoding.unavoidable) / encoding.risk - SURCHARGE * min(
        nodes.root.leaves, rows
    )
    lower = None if nodes.root.is_solved else max(share * pricing.root_risk, pricing.price)
    return unfold(partial(_step, encoding, scanner), seed), lower


def _take_turns(nodes: Nodes, layout: Layout) -> None:
    """Each round is twice as wide as the last. Under a limit, proving gets more work as widening finds less.

    A whole proof may long leave the lower bound at nothing. So the last of the work raises it in small steps.
    """
    root, allowance, width, idle = nodes.root, nodes.allowance, 1, 0
    with allowance.keeping_back(RESERVE):
        run(widen(nodes, root, layout, width))
        while not (root.is_solved or allowance.is_spent):
            start, cost, width = allowance.work, root.cost, 2 * width
            run(widen(nodes, root, layout, width))
            idle = idle + 1 if root.cost == cost else 0
            patience = 8 if allowance.most == math.inf else 2.0 ** min(idle - 1, 10)
            pause = allowance.work + patience * (allowance.work - start + 1000)
            run(prove(nodes, root, layout, math.inf, pause))
    while not (root.is_solved or allowance.is_spent):
        bar = root.lower + root.cost / 16 if 2 * root.lower < root.cost else math.inf
        run(prove(nodes, root, layout, bar, math.inf))


def _step(encoding: Encoding, scanner: Scanner, seed: Seed) -> Step[Seed, Node]:
    """A node from its sample, its rows in the table, its parent's layout, and its plan or else its leaves."""
    sample, rows, layout, plan = seed
    if plan == 1 or sample.is_final:
        return done(Leaf(sample.summary))
    if len(rows) < layout.orders.shape[1]:
        is_member = np.zeros(len(encoding.table.stakes), bool)
        is_member[rows] = True
        layout = scanner.layout(layout.orders, is_member, len(rows))
    if isinstance(plan, int):
        plan = Plan(scanner.solve(layout, plan, math.inf, lambda *_: True).turn, plan)
    axis, cut, share = plan.turn
    if axis < 0:
        return done(Leaf(sample.summary))
    is_first = scanner.first_side(layout, axis, cut)[rows]
    choice = sample.method.missing.choice(sample, question_of(sample, encoding.columns[axis], ~is_first), 0.0)
    plans: tuple[Plan | int, ...] = plan.sides or (share, plan.leaves - share)
    sides = [*zip((rows[is_first], rows[~is_first]), plans, strict=True)]
    if choice.children[0].rows[0] != sample.rows[is_first.argmax()]:  # the question has them the other way
        sides.reverse()
    seeds = [(child, own, layout, below) for child, (own, below) in zip(choice.children, sides, strict=True)]
    return descend(seeds, partial(Branch, sample.summary, choice.question, surrogates=choice.surrogates))
