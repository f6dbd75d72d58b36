"""The judgement of which subtrees a learner cut: by cost and complexity, or by C4.5's collapse."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from purecart import criteria
from purecart.testing import selection
from purecart.testing.candidates import Candidate
from purecart.testing.regrowth import Regrowth
from purecart.testing.report import Fault, apart, figure
from purecart.testing.samples import Sample
from purecart.testing.split_checks import Finding, Split, Unchecked, stopped_early
from purecart.testing.subtrees import Subtree
from purecart.testing.summary_checks import CLOSE

SUM_ROUNDING = Fraction(1, 2**48)
UNKNOWN_SUBTREE = Unchecked(
    "whether this leaf was rightly cut back, as the subtree that it had cannot be worked out: "
    "that depends on random draws, max_leaves, your own rules or too many ties"
)


def risk(sample: Sample) -> Fraction:
    """What a node costs as a leaf, per unit of the root's weight."""
    if sample.problem.conventions.risk == "loss":
        return sample.loss / sample.problem.root.mass
    return Fraction(0) if sample.is_pure else sample.weighted(sample.measure.impurity)


def _slack(sample: Sample, alpha: Fraction) -> Fraction:
    problem = sample.problem
    slack = (risk(sample) + alpha) * max(Fraction(CLOSE), problem.tolerance)
    is_variance = problem.conventions.risk == "impurity" and problem.criterion is criteria.squared_error
    if is_variance and not problem.conventions.spreads:
        # A learner that takes a variance from the sum of squares loses the last bits of those squares.
        slack += sample.weighted(Fraction(np.abs(sample.targets).max()) ** 2) * SUM_ROUNDING
    return slack


def excuse(candidate: Candidate) -> tuple[list[Finding], Candidate | None]:
    """The findings at a leaf that could have been split, and the split again if nothing excuses it."""
    sample = candidate.groups.sample
    recipe, alpha = sample.problem.recipe, sample.problem.conventions.alpha
    rules = []  # each with the saving that a subtree needs to stay
    if recipe.collapse:
        enough = selection.QUINLAN_SLACK * (1 + sample.problem.tolerance)
        rules.append((Regrowth(selection.errors, Fraction(0)), enough))
    if alpha is not None:
        rules.append((Regrowth(risk, Fraction(alpha)), _slack(sample, Fraction(alpha))))
    is_doubtful = False
    for regrowth, enough in rules:
        saving = regrowth.saving(sample, enough)
        if saving.amount <= enough and not saving.is_partial:
            return [], None
        is_doubtful |= saving.amount <= enough or regrowth.is_guess or recipe.max_leaves is not None
    if is_doubtful:
        return [UNKNOWN_SUBTREE], None
    if alpha is None:
        return [], candidate
    because = f", and a subtree here saves at least {figure(saving.amount)} more risk than its leaves cost"
    return [stopped_early(candidate, "pruning", because)], None


def judge_branches(subtrees: Sequence[Subtree]) -> Iterator[tuple[Subtree, list[Finding]]]:
    """Whether each branch is worth its leaves. `subtrees` has every parent before its children."""
    problem = subtrees[0].sample.problem
    alpha = Fraction(problem.conventions.alpha or 0)
    errors: dict[int, Fraction] = {}
    best: dict[int, tuple[Fraction, int]] = {}  # the risk and leaves of each node's best pruning
    for subtree in reversed(subtrees):
        sample, position = subtree.sample, subtree.position
        findings: list[Finding] = []
        if problem.recipe.collapse:
            own, below = selection.errors(sample), [errors[c] for c in subtree.node.children if c in errors]
            errors[position] = sum(below, Fraction(0)) if below else own
            if below and not sample.is_pure and errors[position] >= own * (1 - problem.tolerance):
                findings.append(_fault(subtree, "but its leaves make no fewer errors, so it must collapse"))
        if problem.conventions.alpha is not None:
            best[position] = risk(sample), 1
            if kept := [best[child] for child in subtree.node.children if child in best]:
                saved, added = risk(sample) - sum(r for r, _ in kept), sum(leaves for _, leaves in kept) - 1
                if saved > alpha * added:
                    best[position] = risk(sample) - saved, added + 1
                elif added and saved <= alpha * added - _slack(sample, alpha) * bool(alpha):
                    words = "but saves a risk of {} for each leaf that it adds: alpha is {}"
                    findings.append(_fault(subtree, words.format(*apart(saved / added, alpha))))
        yield subtree, findings


def _fault(subtree: Subtree, problem: str) -> Fault:
    assert subtree.node.question is not None
    return Split(subtree.sample, subtree.node.question, subtree.schema).fault("pruning", problem)
