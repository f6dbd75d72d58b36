"""The loss on held-out rows of every tree on the folds' pruning paths, without building any of them."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from types import ModuleType
from typing import NamedTuple

import numpy as np
from attrs import frozen

from purecart import learn, prediction
from purecart.arrays import Floats, Ints
from purecart.backends import Backend
from purecart.criteria import Criterion
from purecart.data.dataset import Dataset
from purecart.data.schema import Schema
from purecart.learn.risks import node_risks, row_losses, verdicts
from purecart.pruning.schedules import Schedule, loops, schedules_of
from purecart.scalar.links import loss_terms
from purecart.tree.grafting import grafted
from purecart.tree.model import Tree
from purecart.tree.nodes import preorder
from purecart.tree.outline import outputs_of, parents_of, shares_rows

BATCH = 8_000  # pairs of a row and a node: few enough to stay in the cache


class Sums(NamedTuple):
    """Σw·e, Σw²·e and Σw²·e² over the finite losses e, and the number of infinite ones."""

    losses: Floats
    cross: Floats
    squares: Floats
    infinite: Floats

    def mean_and_error(self, squared_weights: float) -> tuple[Floats, Floats]:
        """The mean loss and its standard error, given Σw², where the weights add up to 1."""
        mean = np.maximum(self.losses, 0)
        error = np.sqrt(np.maximum(self.squares - mean * (2 * self.cross - mean * squared_weights), 0))
        return np.where(self.infinite, np.inf, mean), np.where(self.infinite, np.inf, error)


@frozen(eq=False, kw_only=True)
class Judge:
    """How a fold's tree is pruned, and judged on the rows that the fold holds out.

    Attributes:
        alphas: Where the tree is pruned, by `risk` in multiples of `risk_unit`².
        shares: Each row's weight, in one fold.
        repeats: How many folds hold each row out. Holding it out again is no new evidence.
        unit: Errors are divided by this, and losses by `scale`, so that their squares stay within range.
    """

    data: Dataset[object]
    schema: Schema[object]
    alphas: Floats
    risk: Criterion | None
    risk_unit: float
    shares: Floats
    repeats: Floats
    unit: float
    scale: float
    backend: Backend

    def sums(self, trees: Sequence[Tree[object]], tests: Sequence[Ints]) -> Iterator[Floats]:
        """For each tree and its held-out rows, the `Sums` with a column for each alpha.

        The trees are measured and walked as one, since a small tree's arrays cost less than numpy's calls.
        """
        whole, sizes, matrix = grafted(trees), [tree.n_nodes for tree in trees], self._encode(tests)
        first = whole.n_nodes - sum(sizes)  # the nodes before the first tree's
        roots = list(accumulate(sizes, initial=first))
        risks = node_risks(whole, self.risk, self.risk_unit, np.repeat([0, *roots[:-1]], [first, *sizes]))
        schedules = schedules_of(parents_of(whole)[first:] - first, risks[first:], sizes, self.backend)
        leaves = prediction.leaves(whole, matrix[:, : len(whole.features)], self.backend)
        predicted = verdicts(np.asfortranarray(outputs_of(whole)), self.schema)  # short rows are slow
        is_fractional = shares_rows(whole)
        chosen = loops(self.backend, 3e-6 * len(leaves) * sizes[0].bit_length())
        spans = pairwise(accumulate(map(len, tests), initial=0))
        for tree, rows, schedule, root, span in zip(trees, tests, schedules, roots, spans, strict=False):
            own = slice(*span)
            if is_fractional and np.isnan(matrix[own]).any():
                sums = self._blended(tree, schedule, rows, matrix[own])
            else:
                sums = self._whole(chosen, schedule, rows, leaves[own] - root, predicted[root:])
            yield sums[:, schedule.alphas.searchsorted(self.alphas, "right") - 1]

    def _encode(self, tests: Sequence[Ints]) -> Floats:
        """The folds' held-out rows end to end, with each one's fold in a last column."""
        rows = np.concatenate(tests)
        columns = np.empty((len(self.data.features) + 1, len(rows)))
        for position, name in enumerate(self.data.features):
            columns[position] = self.data.numbers(name, rows)
        columns[-1] = np.arange(len(tests)).repeat(list(map(len, tests)))
        return columns.T

    def _losses(self, predicted: Floats, targets: Floats) -> Floats:
        return row_losses(predicted, targets, self.schema, self.unit) / self.scale

    def _whole(self, loops: ModuleType, schedule: Schedule, rows: Ints, leaves: Ints, said: Floats) -> Floats:
        """A row that reaches one leaf has a loss at each node above that, for the steps when it is a leaf."""
        targets, shares, repeats = self.data.targets[rows], self.shares[rows], self.repeats[rows]
        totals = np.zeros((len(schedule.parents), len(Sums._fields)))
        for at, nodes in _climb(loops, schedule, leaves):
            losses, sums = self._losses(said.take(nodes), targets.take(at)), np.zeros(totals.shape)
            loops.add_losses(at, nodes, losses, shares, repeats, sums)
            totals += sums
        return schedule.over_leaves(totals.T)

    def _blended(self, tree: Tree[object], schedule: Schedule, rows: Ints, matrix: Floats) -> Floats:
        """A fractional row's prediction blends several leaves, so it is made anew at each step."""
        positions = {id(node): position for position, node in enumerate(preorder(tree.root))}
        visits = learn.reach(tree.root, self.schema, matrix)
        nodes = np.repeat([positions[id(v.node)] for v in visits], [len(v.rows) for v in visits])
        at, parts = np.concatenate([v.rows for v in visits]), np.concatenate([v.shares for v in visits])
        targets, shares, repeats = self.data.targets[rows], self.shares[rows], self.repeats[rows]
        outputs, sums = outputs_of(tree), []
        for step in range(len(schedule.alphas)):
            while (gone := schedule.stops[nodes] <= step).any():
                nodes[gone] = schedule.parents[nodes[gone]]
            blends = np.stack(
                [np.bincount(at, parts * column[nodes]) for column in outputs.T], 1, dtype=float
            )
            losses = self._losses(verdicts(blends, self.schema), targets)
            terms = loss_terms(np.where(np.isinf(losses), 0, losses), shares, repeats)
            sums.append(np.sum([*terms, np.isinf(losses)], axis=1))
        return np.array(sums).T


def _climb(loops: ModuleType, schedule: Schedule, leaves: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Pair each row with every node that is its leaf at some step. Each batch overwrites the last."""
    is_ever_leaf, above = schedule.starts < schedule.stops, np.empty_like(schedule.parents)
    loops.skip_branches(schedule.parents, is_ever_leaf, above)
    count, enough = len(leaves), max(BATCH, len(above))
    at, nodes = pairs = np.empty((2, enough + 2 * count + 1), np.intp)
    at[:count], nodes[:count] = np.arange(count), np.where(is_ever_leaf[leaves], leaves, above[leaves])
    while count:
        start, stop = loops.climb(above, at, nodes, count, enough)
        yield at[:start], nodes[:start]
        count = stop - start
        pairs[:, :count] = pairs[:, start:stop]
