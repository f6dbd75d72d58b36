"""How well other features imitate a split (Breiman et al., 1984, §5.3), by brute force."""

from fractions import Fraction
from functools import cached_property

import numpy as np
from attrs import frozen

from purecart._support.arrays import Ints
from purecart.data.schema import Column
from purecart.testing.enumeration import Groups, question_for
from purecart.testing.exact import Wholes, as_wholes
from purecart.testing.samples import NO_ANSWER, UNSEEN, Sample
from purecart.tree.questions import Question, Surrogate, features_of

FEWEST = 2  # rows that a threshold must send each way before a learner has to consider it


@frozen(eq=False)
class Primary:
    """A primary split: the one that surrogates imitate.

    Attributes:
        features: Those that it asks about.
        answers: For each row 0 or 1, or NO_ANSWER. Only the rows with an answer count.
    """

    sample: Sample
    features: tuple[str, ...]
    answers: Ints

    @classmethod
    def of(cls, sample: Sample, question: Question) -> "Primary":
        return cls(sample, features_of(question), np.maximum(sample.answers(question), NO_ANSWER))

    @cached_property
    def sides(self) -> Wholes:
        """The weight that each row gives to the first child, and to the second."""
        weights = as_wholes(self.sample.votes)[0]
        return np.array([weights * (self.answers == child) for child in (0, 1)])

    @cached_property
    def heavier(self) -> int:
        return int(self.sides.sum(axis=1).argmax())

    @cached_property
    def majority(self) -> Fraction:
        """The agreement of sending every row to the heavier child."""
        return Fraction(self.sides[self.heavier].sum(), self.sides.sum() or 1)

    def agreement(self, surrogate: Surrogate) -> Fraction:
        """The share of weight that it sends the right way. A row that it cannot answer counts against it."""
        said = self.sample.answers(surrogate.question)
        agreed = sum(self.sides[child ^ surrogate.flipped][said == child].sum() for child in (0, 1))
        return Fraction(agreed, self.sides.sum() or 1)

    def rated(self, surrogate: Surrogate) -> Surrogate:
        """With the figures that it ought to record."""
        share = self.agreement(surrogate)
        adjusted = (share - self.majority) / (1 - self.majority) if self.majority < 1 else 0
        return Surrogate(surrogate.question, surrogate.flipped, float(share), float(adjusted))

    @cached_property
    def ranking(self) -> list[tuple[Fraction, list[Surrogate]]]:
        """Each feature that beats the majority, best first, with its agreement and the ways to reach that."""
        problem = self.sample.problem
        others = (c for c in problem.columns if (c.name,) != self.features and c.name not in problem.guarded)
        found = [(self.agreement(bests[0]), bests) for bests in map(self._bests, others) if bests]
        useful = [pair for pair in found if pair[0] > self.majority + problem.tolerance]
        return sorted(useful, key=lambda pair: -pair[0])

    def _bests(self, column: Column) -> list[Surrogate]:
        groups = Groups(self.sample, column, self.sample.numbers(column.name))
        first, second, rows = groups.summed(np.array([*self.sides, self.answers >= 0]))[:, : groups.count]
        if column.kind == "category":
            tied = (self.heavier, 1 - self.heavier)
            ways = [np.where(rows == 0, UNSEEN, np.where(first == second, t, second > first)) for t in tied]
            return [Surrogate(question_for(groups, sides, 0)) for sides in ways if {0, 1} <= set(sides)]
        lead, below = (first - second).cumsum(), rows.cumsum()
        cuts = np.flatnonzero((below >= FEWEST) & (rows.sum() - below >= FEWEST))
        agreed = np.column_stack([second.sum() + lead[cuts], first.sum() - lead[cuts]])
        return [
            Surrogate(question_for(groups, 1 * (np.arange(groups.count) > cuts[place]), 0), bool(is_flipped))
            for place, is_flipped in np.argwhere(agreed == agreed.max(initial=0))
        ]

    @cached_property
    def children(self) -> Ints:
        """The child of each row, by the best surrogates and then the majority if it has no answer."""
        kept = [bests[0] for _, bests in self.ranking[: self.sample.problem.conventions.surrogates]]
        children = self.sample.helped(self.answers, kept)
        return np.where(children == NO_ANSWER, self.heavier, children)

    @property
    def in_doubt(self) -> Ints:
        """The rows that another way of breaking the surrogates' ties might send to the other child."""
        problem = self.sample.problem
        doubts = np.zeros(len(self.answers), bool)
        answered_at = (2 * (self.answers >= 0)).astype(object)  # at what agreement, or 0 if not yet
        for share, bests in self.ranking:
            said = np.array([self.sample.helped(self.answers, [best]) for best in bests])
            is_asked = answered_at <= share + problem.tolerance
            doubts |= is_asked & (said == 1 - self.children).any(axis=0)
            rivals = sum(other >= share - problem.tolerance for other, _ in self.ranking)
            if rivals <= problem.conventions.surrogates:  # it is surely kept
                answered_at[(answered_at == 0) & (said[0] >= 0)] = share
        is_even = self.majority <= Fraction(1, 2) + problem.tolerance
        return np.flatnonzero(doubts | ((answered_at == 0) & (is_even | (self.children != self.heavier))))
