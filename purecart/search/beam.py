"""Beam search: keep the best few partial trees, and settle one more node of each at every step."""

import math
from collections.abc import Callable, Hashable, Iterator
from itertools import islice
from typing import NamedTuple, TypeAlias

from attrs import evolve, frozen
from toolz import unique

from purecart._support.threads import Report
from purecart.errors import OptionError
from purecart.learn.parts.estimation import estimated
from purecart.learn.risks import training_risk
from purecart.search.allowance import Allowance
from purecart.search.bounding.rounds import by_bounds
from purecart.search.drafts import Draft, Path, bare, graft, pruned
from purecart.search.frontiers import Subtree, nodes_of
from purecart.search.subproblems import Move, Problem, Subproblem
from purecart.tree.model import Tree
from purecart.tree.questions import features_of

Objective: TypeAlias = Callable[[Tree[object]], float]

WIDTH = 16
MOVES = 3  # the moves that a step tries, for each place in the beam
WORK = 250_000  # the work that a search may do, for each place in the beam
LONG = 1_000_000  # the work from which a search also tries a branch and bound
AFTERWARDS = 0.05  # the share of that work which it then gets


class Partial(NamedTuple):
    """A partial tree.

    Attributes:
        pending: The tips that are still to be settled, the next one first.
        tips: The number of tips, settled or not.
        elastic: The solved tips whose size depends on how many leaves the others leave them.
        likeness: A rough name for its questions, which trees with near-identical thresholds share.
    """

    draft: Draft
    pending: tuple[tuple[Path, Subproblem], ...]
    tips: int = 1
    elastic: frozenset[Subproblem] = frozenset()
    likeness: int = 0


class Judged(NamedTuple):
    """A partial tree, the best whole tree that it is known to lead to, and that tree's score and leaves."""

    standing: tuple[float, int]
    subtree: Subtree
    partial: Partial


@frozen
class Search:
    """A search of `width` under an objective (None for risk plus price). A width of None tries all trees."""

    problem: Problem
    width: int | None
    objective: Objective | None
    effort: float
    report: Report
    most_work: float = math.inf

    def run(self, wanted: int) -> Iterator[Tree[object]]:
        """Up to so many distinct trees of the final beam, the best first."""
        return islice(unique(self.tree(judged.subtree) for judged in self.final(wanted)), wanted)

    def final(self, wanted: int) -> list[Judged]:
        root = self.problem.root
        is_open = (
            self.is_open(root) if wanted == 1 and not self.problem.training.has_estimates else root.levels
        )
        start = Partial(Draft(root, root.frontier), (((), root),) if is_open else ())
        beam = [self.judge(start)]
        allowance = min(self.effort * (self.width or math.inf) * max(WORK, self.problem.work), self.most_work)
        best = _best(beam[0], *self.greedy(start))
        while any(judged.partial.pending for judged in beam) and self.problem.work < allowance:
            beam = self.select(_ranked(*self.successors(beam, allowance)))
            best = _best(best, beam[0])
        best = _best(best, *self.bounded(start))
        final = [
            judged for judged in _ranked(*map(self.tidy, [best, *beam])) if judged.standing[0] < math.inf
        ]
        if not final:
            raise OptionError(
                "objective ruled out every tree that was tried, even a single leaf: give such trees a finite "
                "penalty, so that the search can work towards better ones"
            )
        if not self.objective and self.problem.training.has_estimates:
            whole = evolve(self, objective=training_risk)  # only a whole tree has its estimates
            final = _ranked(*(whole.score(j.subtree, j.partial) for j in final), *whole.greedy(start))
        return final

    def successors(self, beam: list[Judged], allowance: float) -> Iterator[Judged]:
        """Each way to settle each tree's next tip. The k-th best tree gets 1/k as many moves as the best."""
        shares = sum(1 / rank for rank, judged in enumerate(beam, start=1) if judged.partial.pending)
        for rank, judged in enumerate(beam, start=1):
            if not judged.partial.pending or self.problem.work >= allowance:
                yield judged
                continue
            yield self.judge(self.settle(judged.partial, None, ()))
            moves = unique(judged.partial.pending[0][1].moves(allowance), lambda pair: self.effect(pair[0]))
            for move, name in islice(moves, self.width and 1 + math.ceil(MOVES * self.width / shares / rank)):
                if judged.partial.tips + len(move.children) - 1 <= (
                    self.problem.pricing.max_leaves or math.inf
                ):
                    yield self.judge(self.settle(judged.partial, move, name))
                self.report(self.problem.work, allowance)
                if self.problem.work >= allowance:
                    break

    def effect(self, move: Move) -> Hashable:
        """Moves that divide the rows alike count once, unless an objective may tell features apart."""
        return frozenset(move.children), features_of(move.question) if self.objective else ()

    def settle(self, partial: Partial, move: Move | None, name: tuple[int, ...]) -> Partial:
        """Make the next tip a branch, or a leaf. Taking tips in one order reaches each tree only once."""
        (path, subproblem), *pending = partial.pending
        children = move.children if move else ()
        below = tuple(Draft(child, child.frontier) for child in children)
        draft = graft(
            partial.draft, path, Draft(subproblem, move.frontier if move else (subproblem.leaf,), move, below)
        )
        self.problem.work += 20 + len(pending) + 10 * len(path) * len(draft.frontier)
        tips = partial.tips + max(len(children) - 1, 0)
        pending[:0] = [((*path, place), child) for place, child in enumerate(children) if self.is_open(child)]
        if self.width:  # the most is at stake high in the tree
            pending.sort(key=lambda tip: -len(tip[1].sample.rows))
        elastic = partial.elastic.union(c for c in children if len(c.frontier) > 1 and not self.is_open(c))
        is_full = tips == self.problem.pricing.max_leaves
        return Partial(
            draft, () if is_full else tuple(pending), tips, elastic, hash((partial.likeness, name))
        )

    def is_open(self, subproblem: Subproblem) -> bool:
        return subproblem.levels > 0 if self.objective else not subproblem.is_solved

    def judge(self, partial: Partial) -> Judged:
        """Score a partial tree by its best completion. An objective may prefer it just as it stands."""
        completed = partial.draft.frontier[0]
        if not self.objective:
            return self.score(completed, partial)
        plain = bare(partial.draft)
        return _best(*(self.score(o, partial) for o in unique([plain, completed], lambda o: o.leaves)))

    def score(self, subtree: Subtree, partial: Partial) -> Judged:
        if not self.objective:
            return Judged(self.problem.pricing.standing(subtree), subtree, partial)
        self.problem.work += 300 + 50 * subtree.leaves
        value = self.objective(self.tree(subtree)) + self.problem.price * subtree.leaves
        return Judged((value, subtree.leaves), subtree, partial)

    def greedy(self, start: Partial) -> list[Judged]:
        """The greedy tree as `grow` gives it, and at its best pruning: the result must beat or match both."""
        tree, best = self.problem.root.greedy, self.problem.root.prunings[0]
        whole = [Subtree(math.nan, tree.n_leaves, lambda _: tree.root)] if self.objective else []
        return [self.finished(subtree, start) for subtree in (best, *whole)]

    def bounded(self, start: Partial) -> list[Judged]:
        """After a long search, the best tree that a branch and bound finds with a little more work."""
        problem = self.problem
        if self.objective or problem.work < LONG or not problem.lookahead:
            return []
        tree = Tree(by_bounds(problem, Allowance(problem.work * AFTERWARDS))[0], problem.training.schema)
        return [self.finished(problem.prunings(tree)[0], start)]

    def finished(self, subtree: Subtree, start: Partial) -> Judged:
        return self.score(subtree, start._replace(draft=Draft(self.problem.root, (subtree,))))

    def select(self, ranked: list[Judged]) -> list[Judged]:
        """The next beam. A tree that is like a better one only gets a place that is left over."""
        if self.width is None:
            return ranked
        distinct = ranked if self.objective else unique(ranked, lambda j: (_opening(j), self.future(j)))
        varied = unique(distinct, lambda judged: judged.partial.likeness)
        return _ranked(*islice(unique([*varied, *ranked], id), self.width))

    def future(self, judged: Judged) -> Hashable:
        """What is left to choose. Costs add up, so of the trees with one future the best stays the best."""
        partial = judged.partial
        room = (partial.tips, partial.elastic) if self.problem.pricing.max_leaves else ()
        return tuple(subproblem for _, subproblem in partial.pending), room

    def tidy(self, judged: Judged) -> Judged:
        """Drop the questions that never came to pay."""
        return judged if self.objective else self.score(pruned(judged.partial.draft)[0], judged.partial)

    def tree(self, subtree: Subtree) -> Tree[object]:
        return estimated(Tree(nodes_of(subtree), self.problem.training.schema), self.problem.training)


def beam_within(problem: Problem, allowance: Allowance, effort: float) -> Subtree:
    """The best tree that a beam of the usual width finds with an effort, or with half of an allowance."""
    search = Search(problem, WIDTH, None, effort, lambda work, _: allowance.show(0, work), allowance.most / 2)
    return search.final(1)[0].subtree


def _opening(judged: Judged) -> tuple[Subproblem, ...]:
    return tuple(child.subproblem for child in judged.partial.draft.children)


def _ranked(*trees: Judged) -> list[Judged]:
    return sorted(trees, key=lambda judged: judged.standing)


def _best(*trees: Judged) -> Judged:
    return _ranked(*trees)[0]
