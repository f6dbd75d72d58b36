"""Which of the features' candidates a learner is bound to take."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from attrs import evolve

from purecart import criteria
from purecart._support.arrays import Ints
from purecart.learn.select import highest_gain, highest_gain_ratio
from purecart.testing.candidates import Candidate, Search, split_information
from purecart.testing.samples import Sample

QUINLAN_SLACK = Fraction(1, 1000)  # C4.5's allowance below the average gain, and for a fall in errors


def by_ratio(sample: Sample) -> bool:
    return sample.problem.recipe.select is highest_gain_ratio


def why_undecidable(sample: Sample, found: Sequence[Search]) -> str | None:
    """Why the choice among features cannot be judged, if it cannot."""
    if sample.problem.recipe.select is highest_gain:
        return None
    if not by_ratio(sample):
        return "the recipe's own `select` chooses among the features, and the checker does not know its rule"
    if is_random(sample):
        return "the gain ratio's average depends on random draws"
    if any(o.ceiling is not None or (o.ideal and (not o.best or o.ideal.gain > o.best.gain)) for o in found):
        return "the gain ratio's average depends on a search that the checker does not repeat"
    return None


def average_bar(sample: Sample, found: Sequence[Search]) -> Fraction | None:
    """The gain that a split needs before its ratio counts. None if no feature counts towards the average."""
    many = sample.problem.many_valued
    gains = [o.best.gain for o in found if o.best and o.groups.column.name not in many]
    allowance = QUINLAN_SLACK * (sample.problem.criterion is criteria.entropy)
    return sum(gains, -allowance * len(gains)) / len(gains) if gains else None


def ratio(sample: Sample, gain: Fraction, children: Ints) -> Fraction:
    return gain / split_information(sample, children) if gain > sample.slack else Fraction(0)


def ratio_candidates(sample: Sample, found: Sequence[Search]) -> list[tuple[Fraction, Candidate]]:
    """Each feature of at least the average gain, with the lowest ratio among its tied splits."""
    bar = average_bar(sample, found)
    passed = [o for o in found if o.best and bar is not None and o.best.gain >= bar - sample.slack / 4]
    return [min(((ratio(sample, r.gain, r.children), r) for r in o.tied), key=lambda x: x[0]) for o in passed]


def guaranteed(sample: Sample, found: Sequence[Search]) -> Candidate | None:
    """A split that the learner's choice must match in gain, whichever features it drew."""
    problem = sample.problem
    if by_ratio(sample):
        ranked = ratio_candidates(sample, found)
        top = (
            max((value for value, _ in ranked), default=Fraction(0)) * (1 - problem.tolerance) - sample.slack
        )
        return min(
            (candidate for value, candidate in ranked if value >= top), key=lambda r: r.gain, default=None
        )
    bests = sorted((o.best for o in reversed(found) if o.best), key=lambda candidate: candidate.gain)
    # The worst draw leaves out the best features. If it finds no split at all, the node draws on.
    left_out = len(found) - (problem.draws if problem.recipe.terms == 1 else 0)
    if left_out < len(bests):
        return bests[-1 - left_out]
    return evolve(bests[0], gain=min(bests[0].gain, Fraction(0))) if bests else None


def must_be_taken(sample: Sample, gain: Fraction) -> bool:
    """Whether a gain is surely enough for a split."""
    problem, least = sample.problem, Fraction(sample.problem.recipe.min_gain)
    if not least and problem.conventions.zero_gain == "taken":
        return gain >= 0 or not problem.conventions.is_boosted
    return gain > sample.slack and sample.weighted(gain) >= least


def errors(sample: Sample) -> Fraction:
    """The weight outside a node's largest class."""
    masses, grain = sample.masses
    return (
        sample.mass - max(int(masses[sample.targets == y].sum()) for y in np.unique(sample.targets)) * grain
    )


def is_random(sample: Sample) -> bool:
    """Whether the learner tried only the features, sums or thresholds that it drew."""
    problem, recipe = sample.problem, sample.problem.recipe
    return problem.draws < len(problem.columns) or recipe.terms > 1 or recipe.thresholds == "random"


def choices(sample: Sample, found: Sequence[Search]) -> list[Candidate] | None:
    """Every split that a right learner may take: none if it may stop, and None if they cannot be listed."""
    if sample.problem.recipe.stop or is_random(sample) or why_undecidable(sample, found):
        return None
    least = guaranteed(sample, found)
    if any(o.ceiling is not None and (not least or o.ceiling > least.gain + sample.slack) for o in found):
        return None
    if not least or not must_be_taken(sample, least.gain):
        return []
    able = [c for o in found for c in o.tied if c.gain >= least.gain - sample.slack]
    if not by_ratio(sample):
        return able
    bar = ratio(sample, least.gain, least.children) * (1 - sample.problem.tolerance) - sample.slack
    return [c for c in able if ratio(sample, c.gain, c.children) >= bar]
