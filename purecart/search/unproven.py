"""A good tree where no proof can be had, since a column has too many subsets of categories to try."""

from purecart.errors import warn
from purecart.search.allowance import Allowance
from purecart.search.beam import beam_within
from purecart.search.bounding.rounds import by_bounds
from purecart.search.frontiers import nodes_of
from purecart.search.subproblems import Problem
from purecart.search.tables import can_be_bounded, unlisted_columns
from purecart.tree.model import Tree
from purecart.tree.nodes import Leaf, Node


def without_proof(problem: Problem, allowance: Allowance) -> tuple[Node, float | None]:
    """The better of a branch and bound on the other columns, and a beam search on them all."""
    root, pricing = problem.root, problem.pricing
    if not root.levels or pricing.root_risk <= pricing.price:
        return Leaf(root.sample.summary), None
    for name in unlisted_columns(problem.training):
        warn(
            f"column {name!r} has too many categories to try every subset, so no tree can be proven the "
            "best: for a proof, drop it, give it an order, or use cart(categories='one_vs_rest')"
        )
    found = []
    if can_be_bounded(problem.training):
        with Allowance(allowance.most / 2, allowance.workers, allowance.report) as own:
            found.append(problem.prunings(Tree(by_bounds(problem, own)[0], problem.training.schema))[0])
        allowance.work += own.work
    found.append(beam_within(problem, allowance, 1.0))
    return nodes_of(min(found, key=pricing.standing)), pricing.least_cost
