"""Subproblems: the nodes that a search has met. Each is worked on once, however it was reached."""

import hashlib
import math
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple

from attrs import define, field, frozen

from purecart._rules import estimates
from purecart.learn.choose import choose
from purecart.learn.parts.c45.fractions import in_canonical_order
from purecart.learn.risks import measure
from purecart.learn.sample import Sample
from purecart.learn.select import highest_gain
from purecart.learn.setup import root_of
from purecart.learn.training import Training
from purecart.search.exploration import explore, families_of
from purecart.search.frontiers import Assemble, Frontier, Pricing, Subtree
from purecart.search.lookahead import Lookahead, Scanner, can_look_ahead, look_ahead
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch, Leaf
from purecart.tree.outline import Summaries, stack, summaries_of
from purecart.tree.questions import Question, features_of
from purecart.tree.summaries import ValueSummary
from purecart.trees.growing import as_root

DEEP = 4  # within this many levels of the depth limit, greedy questions are finished with lookahead too
AFFORDABLE = 1e7  # two levels are solved exactly on tables of up to this many rows × features²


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
        grow: Grows a greedy subtree from any node, as `build` would.
        scanner: Runs `stumps.best_cut`.
        work: A count that stands in for time, about a unit a microsecond, but is the same on any machine.
    """

    training: Training
    price: float
    grow: Callable[[Sample], Tree[object]]
    scanner: Scanner
    work: float = 0.0
    _subproblems: "dict[Hashable, Subproblem]" = field(factory=dict)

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
        return estimates.unit_of(0, summary.spread or 1.0) if is_squared else 1.0  # type: ignore[union-attr, arg-type]

    @cached_property
    def weight(self) -> float:
        return float(measure(stack([self.root.sample.summary]), self.training.schema, None, self.unit)[0][0])

    def risks(self, summaries: Summaries) -> list[float]:
        """Each summary's risk as a leaf, per unit of the root's weight. Estimates wait for the whole tree."""
        own = summaries._replace(estimates=summaries.estimates[:0])
        weights, losses = measure(own, self.training.schema, None, self.unit)
        return list((weights / self.weight * losses).tolist())

    @cached_property
    def pricing(self) -> Pricing:
        risk = self.root.leaf.risk
        price = min(self.price / self.unit / self.unit, 2 * risk)  # no question is worth more
        return Pricing(price, self.training.recipe.max_leaves, risk)

    @cached_property
    def lookahead(self) -> int:
        """How many of the last levels are scanned for the best subtree."""
        size = len(self.training.rows) * len(self.training.pool) ** 2
        return 0 if not can_look_ahead(self.training) else 2 if size <= AFFORDABLE else 1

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
        return self._subproblems.setdefault((rows, place), Subproblem(self, sample))

    def greedy_tree(self, sample: Sample) -> Tree[object]:
        """The greedy tree on a sample, counting the work."""
        training, tree, recipe = self.training, self.grow(sample), self.training.recipe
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
        return self.problem.pricing.prunings(self.greedy, self.problem.risks(summaries_of(self.greedy)))

    @cached_property
    def lookahead(self) -> Lookahead | None:
        if not (0 < self.levels <= self.problem.lookahead and self.leaf.risk > self.problem.pricing.price):
            return None
        share = self.problem.pricing.price / self.leaf.risk
        found = look_ahead(self.sample, self.levels, share, self.problem.scanner)
        self.problem.work += 30 * len(self.sample.training.pool) + found.reads / 250
        return found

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

    def move(self, question: Question) -> Move:
        choice = self.sample.method.missing.choice(self.sample, question, 0.0)
        self.problem.work += self._scoring if self.sample.recipe.missing == "surrogates" else 0
        children = tuple(map(self.problem.subproblem, choice.children))
        assemble = partial(Branch, self.sample.summary, choice.question, surrogates=choice.surrogates)
        return Move(
            question,
            assemble,
            children,
            self.problem.pricing.join(assemble, [child.frontier for child in children]),
        )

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
        pricing = self.problem.pricing

        def attempt(question: Question, merit: float) -> tuple[Move | None, float]:
            if self.problem.has_own_parts and self._is_vetoed(question, merit / 1e10):
                return None, pricing.cost(self.leaf)
            move = self.move(question)
            return move, pricing.cost(move.frontier[0] if move.frontier else self.leaf)

        if self.lead:
            yield self.lead, (-1,)
        self.problem.work += self._scoring
        tried = explore(families_of(self.sample, self.ruled_out), pricing.cost(self.frontier[0]), attempt)
        yield from ((move, name) for move, name in tried if move)

    def _is_vetoed(self, question: Question, share: float) -> bool:
        sample, method = self.sample, self.sample.method
        self.problem.work += self._scoring
        choice = method.missing.choice(sample, question, share * abs(sample.measure.impurity))
        return any(veto(sample, choice) for veto in method.vetoes)
