"""The loss on held-out rows of every tree on the folds' pruning paths, without building any of them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from itertools import accumulate, pairwise
from threading import Event
from types import ModuleType
from typing import NamedTuple

import numpy as np
from attrs import frozen

from purecart import learn
from purecart._rules.links import loss_terms
from purecart._support.arrays import Floats, Ints
from purecart._support.loading import Backend
from purecart.criteria import Criterion
from purecart.data.dataset import Dataset
from purecart.learn.risks import node_risks
from purecart.metrics.histories import History
from purecart.metrics.losses import Loss, Losses
from purecart.metrics.scorers import Score
from purecart.pruning.schedules import Schedule, loops, schedules_of
from purecart.tree.grafting import grafted
from purecart.tree.model import Tree, packed_form
from purecart.tree.nodes import preorder
from purecart.tree.outline import outputs_of, parents_of, shares_rows
from purecart.trees import prediction

BATCH = 8_000  # pairs of a row and a node: few enough to stay in the cache
RANKINGS = 10  # of a row, that cost about as much as a pair of a row and a node in a History
TERMS = 4  # Σw·e, Σw²·e and Σw²·e² over the finite losses e, and the number of infinite ones


class HeldOut(NamedTuple):
    """A fold's tree, and the rows that it is judged on.

    Attributes:
        steps: The step of its own schedule that stands for each tree of the whole table's path.
        leaves: The leaf of each row, or None if some row is shared among several.
        root: Its root's position among the nodes of the trees that were walked with it.
    """

    tree: Tree[object]
    schedule: Schedule
    steps: Ints
    rows: Ints
    matrix: Floats
    leaves: Ints | None
    root: int

    def outputs(self, stop: Event) -> Iterator[Floats]:
        """The rows' outputs at each of the distinct `steps`, in order. A shared row's is a blend."""
        outputs, nodes, at, parts = outputs_of(self.tree), self.leaves, None, None
        if nodes is None:
            positions = {id(node): position for position, node in enumerate(preorder(self.tree.root))}
            visits = learn.reach(self.tree.root, self.tree.schema, self.matrix)
            nodes = np.repeat([positions[id(v.node)] for v in visits], [len(v.rows) for v in visits])
            at, parts = np.concatenate([v.rows for v in visits]), np.concatenate([v.shares for v in visits])
        for step in np.unique(self.steps):
            if stop.is_set():
                raise CancelledError
            while (gone := self.schedule.stops[nodes] <= step).any():
                nodes = np.where(gone, self.schedule.parents[nodes], nodes)
            if at is None:
                yield outputs.take(nodes, axis=0)
            else:
                blends = np.stack([np.bincount(at, parts * own[nodes]) for own in outputs.T], 1, dtype=float)
                yield blends.round(13) if self.tree.classes else blends  # or rounding would break AUC's ties

    def history(self, backend: Backend, stop: Event) -> History | None:
        """What `outputs` says, if rows are whole, and change leaves so seldom that this is quicker."""
        if self.leaves is None or not len(self.rows):
            return None
        chosen = loops(backend, len(self.rows) * self.tree.n_nodes.bit_length())
        room, batches = len(np.unique(self.steps)) * len(self.rows) / RANKINGS, []
        for at, nodes in _climb(chosen, self.schedule, self.leaves):
            if (room := room - len(at)) < 0:
                return None
            batches.append(np.array([at, nodes]))
        at, nodes = np.concatenate(batches, axis=1)
        starts, stops = self.schedule.starts, self.schedule.stops
        return History(at, nodes, outputs_of(self.tree), starts, stops, stop, partial(loops, backend))

    def along_path(self, found: Sequence[object]) -> Floats:
        """What was found for each of `outputs`, with a last axis for the trees of the whole table's path."""
        return np.array(found, float).T[..., np.unique(self.steps, return_inverse=True)[1]]


@frozen(eq=False, kw_only=True)
class Judge:
    """How a fold's tree is pruned, and judged on the rows that the fold holds out.

    Attributes:
        alphas: Where the tree is pruned, by `risk` in multiples of `risk_unit`².
        shares: Each row's share of all the held-out weight, in one fold.
        repeats: How many folds hold each row out. Holding it out again is no new evidence.
        exposure: The mean exposure of a row, if the rows' weights are exposures.
    """

    data: Dataset[object]
    alphas: Floats
    risk: Criterion | None
    risk_unit: float
    shares: Floats
    repeats: Floats
    exposure: float | None
    backend: Backend

    def sums(
        self, loss: Loss, trees: Sequence[Tree[object]], tests: Sequence[Ints], stop: Event
    ) -> Iterator[Floats]:
        """For each tree and its held-out rows, the `TERMS` of a loss, with a column for each alpha."""
        whole = grafted(trees)
        losses = loss(whole)
        chosen = loops(self.backend, sum(map(len, tests)) * trees[0].n_nodes.bit_length())
        for fold in self._walk(whole, trees, tests):
            if fold.leaves is None:
                yield fold.along_path([self._terms(loss(said), fold.rows) for said in fold.outputs(stop)])
            else:
                yield self._climbed(chosen, losses, fold, fold.leaves)[:, fold.steps]

    def mean_and_error(self, sums: Floats) -> tuple[Floats, Floats]:
        """The mean loss and its standard error, from the `TERMS` of all the folds."""
        losses, cross, squares, infinite = sums
        mean = np.maximum(losses, 0)
        if self.exposure:  # a row's deviance is about 1 whatever its exposure, so rows are the observations
            variance = squares - mean**2 / np.count_nonzero(self.repeats)
        else:
            squared_weights = np.square(self.shares * self.repeats).sum()  # BLAS's bits depend on its threads
            variance = squares - mean * (2 * cross - mean * squared_weights)
        return np.where(infinite, np.inf, mean), np.where(infinite, np.inf, np.sqrt(np.maximum(variance, 0)))

    def scores(
        self, score: Score, trees: Sequence[Tree[object]], tests: Sequence[Ints], stop: Event
    ) -> Iterator[Floats]:
        """For each tree, the score of its held-out rows at each alpha."""
        for fold in self._walk(grafted(trees), trees, tests):
            targets, weights = score.truth_in(self.data.targets)[fold.rows], self.data.weights[fold.rows]
            if factors := fold.tree.schema.prior_weights:
                weights = weights * np.take(factors, targets.astype(np.intp))
            if score.at_each_step and (history := fold.history(self.backend, stop)):
                yield score.at_each_step(history, targets, weights)[fold.steps]
            else:
                yield fold.along_path([score.measure(said, targets, weights) for said in fold.outputs(stop)])

    def _walk(
        self, whole: Tree[object], trees: Sequence[Tree[object]], tests: Sequence[Ints]
    ) -> Iterator[HeldOut]:
        """The trees are measured and walked as one, as a small tree's arrays cost less than numpy's calls."""
        sizes, matrix = [tree.n_nodes for tree in trees], self._encode(tests)
        first = whole.n_nodes - sum(sizes)  # the nodes before the first tree's
        roots = list(accumulate(sizes, initial=first))
        risks = node_risks(whole, self.risk, self.risk_unit, np.repeat([0, *roots[:-1]], [first, *sizes]))
        schedules = schedules_of(parents_of(whole)[first:] - first, risks[first:], sizes, self.backend)
        leaves = prediction.leaves(whole, matrix[:, : len(whole.features)], self.backend)
        is_fractional = shares_rows(whole)
        spans = pairwise(accumulate(map(len, tests), initial=0))
        for tree, rows, schedule, root, span in zip(trees, tests, schedules, roots, spans, strict=False):
            own, steps = slice(*span), schedule.alphas.searchsorted(self._alphas_of(tree), "right") - 1
            is_shared = is_fractional and np.isnan(matrix[own]).any()
            yield HeldOut(
                tree, schedule, steps, rows, matrix[own], None if is_shared else leaves[own] - root, root
            )

    def _alphas_of(self, tree: Tree[object]) -> Floats:
        """An alpha is per unit of weight. With exposures, a leaf keeps its price per row in every fold."""
        if not self.exposure:
            return self.alphas
        packed = packed_form(tree)
        return self.alphas * (self.exposure / (float(packed.weights[0, 0]) / int(packed.rows[0])))

    def _encode(self, tests: Sequence[Ints]) -> Floats:
        """The folds' held-out rows end to end, with each one's fold in a last column."""
        rows = np.concatenate(tests)
        columns = np.empty((len(self.data.features) + 1, len(rows)))
        for position, name in enumerate(self.data.features):
            columns[position] = self.data.numbers(name, rows)
        columns[-1] = np.arange(len(tests)).repeat(list(map(len, tests)))
        return columns.T

    def _climbed(self, loops: ModuleType, losses: Losses, fold: HeldOut, leaves: Ints) -> Floats:
        """A row that reaches one leaf has a loss at each node above that, for the steps when it is a leaf."""
        targets, shares, repeats = (
            self.data.targets[fold.rows],
            self.shares[fold.rows],
            self.repeats[fold.rows],
        )
        totals = np.zeros((len(fold.schedule.parents), TERMS))
        for at, nodes in _climb(loops, fold.schedule, leaves):
            sums = np.zeros(totals.shape)
            loops.add_losses(
                at, nodes, losses(nodes + fold.root, targets.take(at, axis=0)), shares, repeats, sums
            )
            totals += sums
        return fold.schedule.over_leaves(totals.T)

    def _terms(self, losses: Losses, rows: Ints) -> Floats:
        """The `TERMS` of rows that each have their own output."""
        lost = losses(np.arange(len(rows)), self.data.targets[rows])
        terms = loss_terms(np.where(np.isinf(lost), 0, lost), self.shares[rows], self.repeats[rows])
        return np.asarray(np.sum([*terms, np.isinf(lost)], axis=1))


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
