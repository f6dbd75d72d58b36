"""What the subtree that a leaf has lost would have saved, however its learner broke the ties in it."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np
from attrs import Factory, define

from purecart._support.arrays import Ints
from purecart.testing import constraints, selection
from purecart.testing.candidates import Candidate, search_all
from purecart.testing.samples import Sample, parts
from purecart.testing.surrogates import Primary

MOST_NODES = 2000  # that are searched below one leaf
MOST_LEVELS = 200
MOST_DOUBTS = 4  # rows of a node that are tried in both children


class Saving(NamedTuple):
    """A fall in risk, less the price of the leaves that it takes.

    Attributes:
        amount: The least that the learner's subtree can have saved.
        is_partial: Whether some of the subtree was not grown, so that it may have had to save more.
    """

    amount: Fraction
    is_partial: bool = False


NONE, UNKNOWN = Saving(Fraction(0)), Saving(Fraction(0), True)


@define
class Regrowth:
    """The search below one leaf.

    Attributes:
        risk: Of a node as a leaf.
        price: Of each further leaf.
        is_guess: Whether the learner may have had a subtree that the search did not try.
    """

    risk: Callable[[Sample], Fraction]
    price: Fraction
    is_guess: bool = False
    _searched: int = 0
    _known: dict[object, Saving] = Factory(dict)

    def saving(self, sample: Sample, enough: Fraction, level: int = 0) -> Saving:
        """That of a node's best pruning. The search ends once it is sure of more than `enough`."""
        if constraints.stop(sample) or self.risk(sample) <= self.price:
            return NONE
        key = sample.rows.tobytes(), sample.weights.tobytes(), sample.depth, sample.bounds
        if key in self._known:
            return self._known[key]
        self._searched += 1
        if self._searched > MOST_NODES or level > MOST_LEVELS:
            return UNKNOWN
        found = search_all(sample)
        if (choices := selection.choices(sample, found)) is None:
            return UNKNOWN
        self.is_guess |= any(o.ideal and (not o.best or o.ideal.gain > o.best.gain) for o in found)
        least = None
        for children in self._divisions(sample, choices):
            saved = self._through(sample, children, min(enough, least.amount) if least else enough, level)
            least = min(least or saved, saved)
            if least == NONE:
                break
        if least and least.amount <= enough:
            self._known[key] = least
        return least or NONE

    def _through(self, sample: Sample, children: list[Sample], enough: Fraction, level: int) -> Saving:
        """The saving if a node has these children."""
        saved = self.risk(sample) - sum(map(self.risk, children)) - self.price * (len(children) - 1)
        is_partial = False
        for child in children:
            if saved <= enough:
                below = self.saving(child, enough - saved, level + 1)
                saved, is_partial = saved + below.amount, is_partial or below.is_partial
        return Saving(max(saved, Fraction(0)), is_partial)

    def _divisions(self, sample: Sample, choices: list[Candidate]) -> Iterator[list[Sample]]:
        """The children that each choice makes, once for all the choices that make the same."""
        seen = set[object]()
        for choice in choices:
            name = choice.groups.column.name
            sign = sample.problem.sign(name)
            for children in self._routings(sample, choice):
                key = frozenset(part.tobytes() for part in parts(children)), sign and name
                if key not in seen:
                    seen.add(key)
                    yield list(sample.below(children, sign).values())

    def _routings(self, sample: Sample, choice: Candidate) -> Iterator[Ints]:
        """The child of each row, for each way in which the choice's surrogates may have tied."""
        if sample.problem.recipe.missing != "surrogates" or np.all(choice.children >= 0):
            yield choice.children
            return
        primary = Primary(sample, (choice.groups.column.name,), choice.children)
        yield primary.children
        rows = primary.in_doubt
        self.is_guess |= len(rows) > MOST_DOUBTS
        for sides in product((0, 1), repeat=len(rows)) if len(rows) <= MOST_DOUBTS else ():
            children = primary.children.copy()
            children[rows] = sides
            yield children
