"""The laws of pruning and of monotonic constraints. Each raises an AssertionError that says what is wrong.

Risks are worked out afresh from the summaries, in exact arithmetic, and every pruning is tried.
"""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from itertools import pairwise, product
from typing import TypeAlias, assert_never

import numpy as np

from purecart.criteria import Criterion
from purecart.data.dataset import Dataset
from purecart.data.encode import encode
from purecart.data.read.tables import check_present
from purecart.data.schema import Schema, to_number
from purecart.errors import ModelError
from purecart.pruning import verbs as pruning
from purecart.pruning.paths import PruningPath
from purecart.testing.measures import deviance
from purecart.testing.report import require
from purecart.tree.forest import Model, trees_of
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch, Leaf, Node, fold, preorder
from purecart.tree.questions import Threshold
from purecart.tree.summaries import ClassSummary, Summary, ValueSummary, VectorSummary, prediction
from purecart.trees.prediction import outputs

Pruner: TypeAlias = Callable[[Tree[object], float], Tree[object]]

MOST_PRUNINGS = 100_000
SLACK = Fraction(1, 10**10)  # of the root's risk, for rounding


def is_pruning_of(small: Tree[object], large: Tree[object]) -> bool:
    """Whether one tree is the other with some branches, or none, turned into leaves."""
    pairs = [(small.root, large.root)]
    while pairs:
        kept, whole = pairs.pop()
        if kept.summary != whole.summary:
            return False
        if isinstance(kept, Branch):
            asked = isinstance(whole, Branch) and (whole.question, whole.surrogates)
            if isinstance(whole, Leaf) or asked != (kept.question, kept.surrogates):
                return False
            pairs += zip(kept.children, whole.children, strict=True)
    return small.schema == large.schema


def every_pruning(tree: Tree[object]) -> list[Node]:
    """The root of every pruning of a small tree.

    >>> import purecart as pc
    >>> len(every_pruning(pc.grow(pc.iris(), pc.cart(max_depth=3))))
    6
    """

    def combine(node: Node, below: tuple[list[Node], ...]) -> list[Node]:
        if isinstance(node, Leaf):
            return [node]
        if math.prod(map(len, below)) > MOST_PRUNINGS:
            raise ModelError(f"the tree has more than {MOST_PRUNINGS:,} prunings: try a smaller one")
        kept = (
            Branch(node.summary, node.question, children, node.surrogates) for children in product(*below)
        )
        return [Leaf(node.summary), *kept]

    return fold(combine, tree.root)


def check_prune(
    tree: Tree[object], alpha: float, *, risk: Criterion | None = None, prune: Pruner | None = None
) -> None:
    """Pruning a small tree gives the smallest minimiser of risk + alpha · leaves, and is idempotent.

    Args:
        tree: A tree of up to about 25 leaves.
        alpha: The price of a leaf.
        risk: As in `purecart.prune`.
        prune: Your own `prune(tree, alpha)`, to test in place of ours.

    >>> import purecart as pc
    >>> check_prune(pc.grow(pc.iris()), 0.01)
    >>> check_prune(pc.grow(pc.iris()), 0.01, prune=lambda tree, alpha: tree)
    Traceback (most recent call last):
    AssertionError: at alpha 0.01 it keeps 9 leaves, but a pruning with 4 is better
    """
    prune = prune or (lambda tree, alpha: pruning.prune(tree, alpha=alpha, risk=risk))
    pruned, measure = prune(tree, alpha), _measure(tree, risk)
    require(is_pruning_of(pruned, tree), f"at alpha {alpha} the result is not a pruning of the tree")
    ours, *others = (
        (total + Fraction(alpha) * leaves, leaves)
        for total, leaves in map(measure, [pruned.root, *every_pruning(tree)])
    )
    slack = SLACK * abs(measure(Leaf(tree.root.summary))[0])
    for cost, leaves in sorted(others):
        require(
            cost > ours[0] if leaves < ours[1] else cost >= ours[0] - slack,
            f"at alpha {alpha} it keeps {ours[1]} leaves, but a pruning with {leaves} is better",
        )
    require(prune(pruned, alpha) == pruned, f"pruning twice at alpha {alpha} cuts more than pruning once")


def check_pruning_path(
    tree: Tree[object], path: PruningPath[object], *, risk: Criterion | None = None
) -> None:
    """A path runs from alpha 0 to the root through nested trees, each taking over where its cost ties.

    Its alphas strictly increase, its leaves strictly fall, and its risks are right and never fall.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.iris())
    >>> check_pruning_path(tree, pc.pruning_path(tree, risk=pc.gini), risk=pc.gini)
    """
    measure, trees = _measure(tree, risk), list(path.trees)
    require(path.alphas[0] == 0 and path.n_leaves[-1] == 1, "the path must run from alpha 0 to one leaf")
    require(all(a < b for a, b in pairwise(path.alphas)), "the alphas must strictly increase")
    require(all(a > b for a, b in pairwise(path.n_leaves)), "the leaves must strictly fall")
    require(all(a <= b for a, b in pairwise(path.risks)), "the risks must never fall")
    require(all(is_pruning_of(b, a) for a, b in pairwise([tree, *trees])), "the trees must be nested")
    slack, before = SLACK * abs(measure(Leaf(tree.root.summary))[0]), measure(tree.root)
    for step, (alpha, stated, size, pruned) in enumerate(
        zip(path.alphas, path.risks, path.n_leaves, trees, strict=True)
    ):
        total, leaves = measure(pruned.root)
        require(leaves == size and abs(total - Fraction(stated)) <= slack, f"step {step} misstates its tree")
        excess = total - before[0] - Fraction(alpha) * (before[1] - leaves)
        is_tied = excess <= slack and (step == 0 or excess >= -slack)  # between estimates, a split can harm
        require(is_tied, f"step {step} does not tie with the tree before it at its alpha")
        is_best = pruned == pruning.prune(tree, alpha=alpha, risk=risk)
        require(is_best, f"step {step} is not the smallest best pruning at its alpha")
        before = total, leaves


def check_monotonic(model: Model[object], data: Dataset[object], monotonic: Mapping[str, int]) -> None:
    """As a feature rises, with the rest of any row held still, the output never moves against its sign.

    The output is the predicted value, or the last class's probability. Every threshold is crossed.

    >>> import purecart as pc
    >>> data = pc.regression({"x": [1, 2, 3]}, [1, 3, 2])
    >>> check_monotonic(pc.grow(data, pc.cart(monotonic={"x": 1})), data, {"x": 1})
    >>> check_monotonic(pc.grow(data), data, {"x": 1})
    Traceback (most recent call last):
    AssertionError: for row 0, the output goes from 3.0 to 2.0 as 'x' rises
    """
    questions = [n.question for tree in trees_of(model) for n in preorder(tree.root) if isinstance(n, Branch)]
    matrix = encode(model.schema, data)
    check_present(monotonic, model.features, "a feature named in monotonic")
    for name, sign in monotonic.items():
        cuts = {
            float(to_number(q.value)) for q in questions if isinstance(q, Threshold) and q.feature == name
        }
        categories = model.schema.column(name).categories
        values = np.arange(len(categories)) if categories else np.append(sorted(cuts), math.inf)
        is_swept = np.array(model.features) == name
        swept = (outputs(model, np.where(is_swept, value, matrix))[:, -1] for value in values)
        for low, high in pairwise(swept):
            row = int(np.argmax(sign * high < sign * low))
            fault = f"for row {row}, the output goes from {low[row]} to {high[row]} as {name!r} rises"
            require(sign * high[row] >= sign * low[row], fault)


def _measure(tree: Tree[object], risk: Criterion | None) -> Callable[[Node], tuple[Fraction, int]]:
    """A function that gives the risk and the leaves of any pruning of a tree."""
    known = {node.summary: _weigh(node.summary, tree.schema, risk) for node in preorder(tree.root)}
    risks = {
        summary: weight * loss / known[tree.root.summary][0] for summary, (weight, loss) in known.items()
    }

    def measure(root: Node) -> tuple[Fraction, int]:
        found = [risks[node.summary] for node in preorder(root) if isinstance(node, Leaf)]
        return sum(found, Fraction()), len(found)

    return measure


def _weigh(summary: Summary, schema: Schema[object], risk: Criterion | None) -> tuple[Fraction, Fraction]:
    """A node's weight, and its loss as a leaf per unit of that."""
    match summary:
        case ValueSummary(_, weight, value, spread, estimate):
            if risk is None and estimate is not None:
                return Fraction(weight), _loss_about(schema.loss, *map(Fraction, (estimate, value, spread)))
            if risk is None or risk.__name__ == schema.loss:
                return Fraction(weight), Fraction(spread) ** (2 if schema.loss == "squared_error" else 1)
            return Fraction(weight), Fraction(risk(weight * np.array([1, value, value**2 + spread**2])))
        case VectorSummary():
            losses = [_weigh(part, schema, risk)[1] for part in summary.parts]
            return Fraction(summary.weight), sum(losses, Fraction()) / len(losses)
        case ClassSummary(_, counts):
            priors = schema.prior_weights or [1] * len(counts)
            costs = [list(map(Fraction, row)) for row in schema.costs or (1 - np.eye(len(counts))).tolist()]
            masses = [Fraction(count) * Fraction(prior) for count, prior in zip(counts, priors, strict=True)]
            if risk is None:
                expected = np.array(masses, object) @ np.array(costs, object)
                called = schema.classes.index(prediction(summary, schema))
                cost = min(expected) if summary.estimate is None else expected[called]
                return sum(masses, Fraction()), cost / sum(masses)
            if schema.costs and len(set(map(sum, costs))) > 1:
                masses = [mass * sum(row) for mass, row in zip(masses, costs, strict=True)]
            return sum(masses, Fraction()), Fraction(risk(np.array(masses, float)))
        case _:
            assert_never(summary)


def _loss_about(loss: str, estimate: Fraction, mean: Fraction, spread: Fraction) -> Fraction:
    """The mean loss of rows with some mean and spread, when `estimate` is predicted for them."""
    if loss != "poisson":
        return spread**2 + (mean - estimate) ** 2
    return spread + deviance(mean, estimate)
