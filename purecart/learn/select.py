"""Selection: which of the features' best questions a node asks."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from attrs import field, frozen

from purecart import criteria
from purecart._rules.conventions import tie_bar
from purecart._rules.quinlan import AVERAGE_SLACK
from purecart.tree.questions import Question

if TYPE_CHECKING:
    from purecart.learn.training import Training


@frozen(eq=False)
class Candidate:
    """The best question about one feature at a node.

    Attributes:
        gain: The fall in impurity, per unit of the node's weight.
        impurity: The node's own. Both are in the target's units, unless the impurity is outside 1e±280.
    """

    gain: float
    impurity: float
    _feature: str
    _training: "Training" = field(repr=False)
    _ask: Callable[[], Question] = field(repr=False)
    _split_information: Callable[[], float] = field(repr=False)

    @cached_property
    def question(self) -> Question:
        return self._ask()

    @property
    def split_information(self) -> float:
        """The entropy of the answers, in bits. A missing value that takes no one child is one more answer."""
        return self._split_information()

    @property
    def gain_ratio(self) -> float:
        """The gain for each bit of split information. A gain that is only rounding counts as none."""
        return self.gain / self.split_information if tie_bar(self.gain, self.impurity) > 0 else 0.0

    @property
    def slack(self) -> float:
        """How far the gain may fall short of the average and still count. C4.5 states that in bits."""
        return AVERAGE_SLACK if self._training.criterion is criteria.entropy else 0.0

    @property
    def is_many_valued(self) -> bool:
        """Whether the feature has so many categories that its gain would distort the average."""
        return self._feature in self._training.many_valued


Selector: TypeAlias = Callable[[Sequence[Candidate]], Candidate | None]
"""Picks one of the features' best questions, or None to make a leaf."""


def highest_gain(candidates: Sequence[Candidate]) -> Candidate | None:
    """The first candidate whose gain is tied with the highest."""
    best = max((candidate.gain for candidate in candidates), default=0.0)
    return next((c for c in candidates if c.gain >= tie_bar(best, c.impurity)), None)


def tied_across_axes(best: float, top: float, impurity: float) -> float:
    """If an axis's `best` gain ties with the node's `top`, so must its cut. Otherwise it ties with `best`."""
    bar = tie_bar(top, impurity)
    return bar if best >= bar else tie_bar(best, impurity)


def tied_within_an_axis(best: float, top: float, impurity: float) -> float:
    """An axis's cut must tie with its own `best` gain, whatever the other axes gain."""
    return tie_bar(best, impurity)


def highest_gain_ratio(candidates: Sequence[Candidate]) -> Candidate | None:
    """C4.5's rule: the first with the highest gain ratio, of those with at least the average gain.

    The gain alone favours questions with many answers, and the ratio alone those that nearly every row
    answers alike (Quinlan, 1993).

    >>> import purecart as pc
    >>> pc.grow(pc.iris(), pc.cart(criterion=pc.entropy, select=highest_gain_ratio)).n_leaves
    9
    """
    ratios = {candidate: candidate.gain_ratio for candidate in above_average(candidates)}
    best = max(ratios.values(), default=0.0)
    return next((c for c, ratio in ratios.items() if ratio >= tie_bar(best, c.impurity)), None)


def above_average(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The candidates with at least the average gain. If there are no gains to average, there are none."""
    gains = [c.gain for c in candidates if not c.is_many_valued]
    average = math.fsum(gains) / len(gains) if gains else math.inf
    return [c for c in candidates if c.gain + c.slack >= tie_bar(average, c.impurity)]
