"""Subproblems: the nodes that a search has met. Each is worked on once, however it was reached."""

import hashlib
import math
from collections.abc import Hashable, Iterator
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple, TypeAlias

import numpy as np
from attrs import define, field, frozen

from purecart._rules import estimates
from purecart._support.loading import Backend
from purecart.learn.choose import choose
from purecart.learn.parts.c45.fractions import in_canonical_order
from purecart.learn.risks import measure
from purecart.learn.sample import Sample
from purecart.learn.select import highest_gain
from purecart.learn.setup import root_of
from purecart.learn.training import Training
from purecart.search.exploration import Family, explore, families_of
from purecart.search.frontiers import Assemble, Frontier, Pricing, Subtree
from purecart.search.shallow import Scanner
from purecart.search.tables import can_be_bounded, encode, question_of
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch, Leaf
from purecart.tree.outline import Summaries, stack, summaries_of
from purecart.tree.questions import Question, features_of
from purecart.tree.summaries import ValueSummary
from purecart.trees.growing import as_root, grow_from

DEEP = 4  # within this many levels of the depth limit, greedy questions are finished with lookahead too
AFFORDABLE = 1e7  # in deeper trees, two levels are solved on tables of up to this many rows × features²
LOOKAHEAD = 4e6  # the most work that the lookaheads of one level of a tree may do
FEW = 6  # the most categories of which lookahead tries every subset

Split: TypeAlias = "tuple[Assemble, tuple[Subproblem, ...]]"  # how to build a branch, and its children


class Lookahead(NamedTuple):
    """The first question of the best tree found, if it asks any; and whether every tree was in view."""

    question: Question | None
    is_exact: bool


class Move(NamedTuple):
    """A question, the subproblems that it leads to, and the best known ways to finish them."""

    question: Question
    assemble: Assemble
    children: "tuple[Subproblem, ...]"
    frontier: Frontier


@define(eq=False)
class Problem:
    """What the subproblems of one search share. Only a memo and a count of the work done ever change.

    Attributes:
        work: A count that stands in for time, about a unit a microsecond, but is the same on any machine.
    """

    training: Training
    price: float
    backend: Backend
    work: float = 0.0
    subproblems: "dict[Hashable, Subproblem]" = field(factory=dict)

    @cached_property
    def root(self) -> "Subproblem":
        sample = root_of(self.training)
        return self.subproblem(
            in_canonical_order(sample) if sample.recipe.missing == "fractional" else sample
        )

    @cached_property
    def unit(self) -> float:
        """Risks are in multiples of its square, which keeps them in range."""
        summary = self.root.sample.summary
        is_squared = isinstance(summary, ValueSummary) and self.training.schema.loss == "squared_error"
        return estimates.unit_of(0, float(np.max(summary.spread)) or 1.0) if is_squared else 1.0  # type: ignore[union-attr]

    @cached_property
    def weight(self) -> float:
        return float(measure(stack([self.root.sample.summary]), self.training.schema, None, self.unit)[0][0])

    def risks(self, summaries: Summaries) -> list[float]:
        """Each summary's risk as a leaf, per unit of the root's weight. Estimates wait for the whole tree."""
        own = summaries._replace(estimates=summaries.estimates[:0])
        weights, losses = measure(own, self.training.schema, None, self.unit)
        return list((weights / self.weight * losses).tolist())

    def prunings(self, tree: Tree[object]) -> Frontier:
        return self.pricing.prunings(tree, self.risks(summaries_of(tree)))

    @cached_property
    def pricing(self) -> Pricing:
        risk = self.root.leaf.risk
        price = min(self.price / self.unit / self.unit, 2 * risk)  # no question is worth more
        return Pricing(price, self.training.recipe.max_leaves, risk)

    @cached_property
    def lookahead(self) -> int:
        """How many of the last levels are scanned for the best subtree."""
        size = len(self.training.rows) * len(self.training.pool) ** 2
        return 0 if not can_be_bounded(self.training) else 1 + (size <= AFFORDABLE or self.root.levels == 2)

    @cached_property
    def has_own_parts(self) -> bool:
        """Whether the recipe holds a user's function that may look at a node's place in the tree."""
        recipe = self.training.recipe
        return bool(
            recipe.stop or recipe.filters or callable(recipe.thresholds) or callable(recipe.categories)
        )

    def subproblem(self, sample: Sample) -> "Subproblem":
        recipe = self.training.recipe
        is_random = self.training.draws or recipe.thresholds == "random"
        depth = None if recipe.max_depth is None and recipe.max_leaves is None else sample.depth
        rows = hashlib.blake2b(sample.rows.tobytes() + sample.weights.tobytes()).digest()
        self.work += 100 + len(sample.rows) / 4
        place = (
            (sample.depth, sample.key, sample.used)
            if self.has_own_parts
            else (depth, is_random and sample.key)
        )
        return self.subproblems.setdefault((rows, place), Subproblem(self, sample))

    def greedy_tree(self, sample: Sample) -> Tree[object]:
        """The greedy tree on a sample, counting the work."""
        training, tree, recipe = self.training, grow_from(sample, self.backend), self.training.recipe
        is_compiled = recipe.missing == "learn" and recipe.select is highest_gain and as_root(sample)
        reads = len(sample.rows) * len(training.pool) * math.log2(tree.n_nodes + 1)
        self.work += 500 + reads / 200 + tree.n_nodes * (10 if is_compiled else 100 * len(training.pool))
        return tree


@frozen(eq=False)
class Subproblem:
    """A set of rows at a place in the tree."""

    problem: Problem
    sample: Sample
    _moves: list[tuple[Move, tuple[int, ...]]] = field(factory=list)

    @cached_property
    def leaf(self) -> Subtree:
        leaf = Leaf(self.sample.summary)
        return Subtree(self.problem.risks(stack([leaf.summary]))[0], 1, lambda _: leaf)

    @cached_property
    def levels(self) -> int:
        """The most questions that a path from here may still ask."""
        depth, leaves = self.sample.training.limits.max_depth, self.sample.recipe.max_leaves
        return 0 if self.sample.is_final else min(depth, (leaves or 2**62) - 1) - self.sample.depth

    @cached_property
    def greedy(self) -> Tree[object]:
        return self.problem.greedy_tree(self.sample)

    @cached_property
    def prunings(self) -> Frontier:
        return self.problem.prunings(self.greedy)

    @cached_property
    def lookahead(self) -> Lookahead | None:
        if not (0 < self.levels <= self.problem.lookahead and self.leaf.risk > self.problem.pricing.price):
            return None
        problem, sample = self.problem, self.sample
        encoding = encode(sample, problem.pricing.price / self.leaf.risk, FEW)
        scanner, most = (
            Scanner(encoding.table, problem.backend),
            LOOKAHEAD * len(sample.rows) / len(sample.training.rows),
        )
        layout = scanner.whole_layout()
        found = scanner.solve(layout, 2**self.levels, math.inf, lambda work, _: work < most)
        problem.work += 400 + found.work + layout.orders.size / 100
        (axis, cut, _), is_exact = found.turn, found.is_solved and encoding.is_complete
        if axis < 0:
            return Lookahead(None, is_exact)
        return Lookahead(
            question_of(sample, encoding.columns[axis], ~scanner.first_side(layout, axis, cut)), is_exact
        )

    @cached_property
    def is_solved(self) -> bool:
        """Whether its frontier is known to hold the subtrees of least cost."""
        if self.levels == 0 or self.leaf.risk <= self.problem.pricing.price:
            return True
        is_exact = self.lookahead is not None and self.lookahead.is_exact
        return is_exact and (self.levels == 1 or self.sample.recipe.max_leaves is None)

    @cached_property
    def lead(self) -> Move | None:
        """The most promising move: the one that lookahead finds, or else the greedy one."""
        if self.lookahead and self.lookahead.question:
            return self.move(self.lookahead.question)
        if self.levels <= DEEP and not self.is_solved and isinstance(root := self.greedy.root, Branch):
            self.problem.work += self._scoring
            return self.move(root.question)  # its frontier needs the greedy tree in any case
        return self.move(self.greedy_question) if self.greedy_question else None

    @cached_property
    def greedy_question(self) -> Question | None:
        self.problem.work += self._scoring
        choice = choose(self.sample)
        return choice.question if choice else None

    @property
    def ruled_out(self) -> set[str]:
        """The search compares training risks, so a guarded column must first win on its discounted gain."""
        training = self.sample.training
        guarded = set(compress(training.schema.features, training.is_guarded))
        return guarded.difference(
            features_of(self.greedy_question) if guarded and self.greedy_question else ()
        )

    @cached_property
    def frontier(self) -> Frontier:
        """Its best known subtrees: a leaf, prunings of the greedy tree, and one that ends in lookahead."""
        subtrees = [self.leaf]
        if not self.is_solved:
            subtrees += self.prunings
        is_near_end = self.problem.lookahead and self.levels <= DEEP and not self.is_solved
        if (is_near_end or (self.lookahead and self.lookahead.question)) and self.lead:
            subtrees += self.lead.frontier
        return self.problem.pricing.frontier(subtrees)

    def split(self, question: Question) -> Split:
        choice = self.sample.method.missing.choice(self.sample, question, 0.0)
        self.problem.work += self._scoring if self.sample.recipe.missing == "surrogates" else 0
        assemble = partial(Branch, self.sample.summary, choice.question, surrogates=choice.surrogates)
        return assemble, tuple(map(self.problem.subproblem, choice.children))

    def splits(self) -> Iterator[tuple[float, Split]]:
        """Every split, in the order that settles ties, each after the share of them that came before."""
        positions = self.sample.schema.positions

        def turn(family: Family) -> tuple[int, bool]:
            return positions[family.offers.axis.column.name], family.missing == 0

        families = sorted(self._families(), key=turn)
        cuts = [(family, place) for family in families for place in range(len(family.gains))]
        for done, (family, place) in enumerate(cuts):
            self.problem.work += 200
            if question := self._allowed(family, place):
                yield done / len(cuts), self.split(question)

    def move(self, question: Question) -> Move:
        assemble, children = self.split(question)
        frontier = self.problem.pricing.join(assemble, [child.frontier for child in children])
        return Move(question, assemble, children, frontier)

    def moves(self, allowance: float) -> Iterator[tuple[Move, tuple[int, ...]]]:
        """Every move, the lead first, each with a rough name that similar ones share.

        New ones are tried only while the search's work is within an allowance.
        """
        yield from self._moves
        while self.problem.work < allowance and (fresh := next(self._untried, None)):
            self._moves.append(fresh)
            yield fresh

    @property
    def _scoring(self) -> float:
        return len(self.sample.training.pool) * (150 + len(self.sample.rows) / 4)

    @cached_property
    def _untried(self) -> Iterator[tuple[Move, tuple[int, ...]]]:
        if self.lead:
            yield self.lead, (-1,)
        pricing, costs = self.problem.pricing, dict[tuple[int, int], float]()
        families = [
            f.with_similar_cuts_together() for f in sorted(self._families(), key=lambda f: -f.gains.max())
        ]
        for number, place in explore(
            [len(family.gains) for family in families],
            lambda number, start, stop: families[number].best_near_middle(start, stop),
            pricing.cost(self.frontier[0]),
            lambda *cut: costs.pop(cut),
        ):
            question = self._allowed(families[number], place)
            move = self.move(question) if question else None
            costs[number, place] = pricing.cost(move.frontier[0] if move and move.frontier else self.leaf)
            if move:
                yield move, (number, 8 * place // len(families[number].gains))

    def _families(self) -> list[Family]:
        self.problem.work += self._scoring
        return families_of(self.sample, self.ruled_out)

    def _allowed(self, family: Family, place: int) -> Question | None:
        """A cut as a question, unless the user's own rule would veto it."""
        sample, method, question = self.sample, self.sample.method, family.question(place)
        if not self.problem.has_own_parts:
            return question
        self.problem.work += self._scoring
        choice = method.missing.choice(
            sample, question, family.gains[place] / 1e10 * abs(sample.measure.impurity)
        )
        return None if any(veto(sample, choice) for veto in method.vetoes) else question
