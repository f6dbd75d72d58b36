"""The judgement of a branch's surrogates."""

import math
from collections.abc import Iterator
from itertools import pairwise

from purecart.export.wording import counted
from purecart.testing.report import Fault, apart, asked, figure
from purecart.testing.samples import NO_ANSWER
from purecart.testing.split_checks import Finding, Split, Tie
from purecart.testing.summary_checks import CLOSE
from purecart.testing.surrogates import Primary
from purecart.tree.questions import Surrogate, arity, features_of


def judge_surrogates(split: Split) -> Iterator[Finding]:
    """They must be the best of distinct features, in order, and each must beat the majority."""
    sample, problem = split.sample, split.sample.problem
    most = problem.conventions.surrogates * (problem.recipe.missing == "surrogates")
    if len(split.surrogates) > most:
        yield split.fault(
            "surrogate", f"with {counted(len(split.surrogates), 'surrogate')}, of {most} allowed"
        )
    if most and split.separates and arity(split.question) == 2:
        primary = Primary.of(sample, split.question)
        yield from _given(split, primary)
        yield from _omitted(split, primary, most)
        if (primary.answers == NO_ANSWER).any() and len(primary.in_doubt):
            yield Tie()


def _words(split: Split, surrogate: Surrogate) -> str:
    return asked(surrogate.question, split.sample.problem.data.schema, has_missing=False)


def _given(split: Split, primary: Primary) -> Iterator[Fault]:
    slack, shares = split.sample.problem.tolerance, list(map(primary.agreement, split.surrogates))
    bests = {features_of(best.question): (share, best) for share, (best, *_) in primary.ranking}
    used = {primary.features}

    def fault(surrogate: Surrogate, problem: str) -> Fault:
        return split.fault("surrogate", f"whose surrogate {_words(split, surrogate)} {problem}")

    for share, surrogate in zip(shares, split.surrogates, strict=True):
        features, right = features_of(surrogate.question), primary.rated(surrogate)
        most, best = bests.get(features, (share, surrogate))
        if features in used:
            yield fault(surrogate, "asks about a feature again")
        elif most > share + slack:
            own, other = apart(share, most)
            yield fault(surrogate, f"agrees on {own} of the weight, but {_words(split, best)} on {other}")
        elif share <= primary.majority:
            yield fault(
                surrogate, f"agrees on {figure(share)} of the weight, which the heavier child has too"
            )
        said, wanted = ((s.agreement, s.adjusted) for s in (surrogate, right))
        if math.dist(said, wanted) > max(CLOSE, float(slack)) / (1 - primary.majority):
            yield fault(surrogate, f"records the agreement and adjusted agreement {said}, not {wanted}")
        used.add(features)
    for (earlier, _), (later, surrogate) in pairwise(zip(shares, split.surrogates, strict=True)):
        if later > earlier + slack:
            yield fault(
                surrogate, "agrees on {} of the weight, but follows one of {}".format(*apart(later, earlier))
            )


def _omitted(split: Split, primary: Primary, most: int) -> Iterator[Fault]:
    used = {features_of(surrogate.question) for surrogate in split.surrogates}
    bar = min(map(primary.agreement, split.surrogates)) if len(split.surrogates) >= most else primary.majority
    for share, (best, *_) in primary.ranking:
        if features_of(best.question) not in used and share > bar + split.sample.problem.tolerance:
            lack = f"but lacks the surrogate {_words(split, best)}, "
            yield split.fault("surrogate", f"{lack}which agrees on {figure(share)} of the weight")
            return
