"""The judgement of one node's question, or of its having none."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

import numpy as np
from attrs import evolve, frozen

from purecart._support.arrays import Ints
from purecart.data.schema import Column, Schema, to_number
from purecart.export.wording import show
from purecart.testing import constraints, enumeration, selection
from purecart.testing.candidates import Candidate, Search, search, search_all
from purecart.testing.enumeration import Groups
from purecart.testing.exact import rounded
from purecart.testing.measures import ROWS
from purecart.testing.report import Fault, Kind, apart, asked, figure
from purecart.testing.samples import Sample, parts, same_parts
from purecart.tree.questions import Oblique, Partition, Question, Surrogate, Threshold, arity, features_of


@frozen
class Unchecked:
    text: str


@frozen
class Note:
    text: str


@frozen
class Tie:
    """A sign that another right tree could differ here."""


Finding: TypeAlias = Fault | Unchecked | Note | Tie

OWN_STOP = Unchecked("the recipe's own `stop` decides which nodes are leaves")


def in_words(question: Question, sample: Sample, schema: Schema[object]) -> str:
    return asked(question, schema, bool(np.isnan(sample.axis(question)).any()))


def _untried(sample: Sample, found: Sequence[Search], gain: Fraction | None) -> Iterator[Finding]:
    """Whether a cut that the learner was not held to might beat its gain. None is no split at all."""
    for one in found:
        if one.ceiling is not None and (gain is None or one.ceiling > gain + sample.slack):
            yield Unchecked(one.obstacle)
        if one.ideal and (gain is None or one.ideal.gain > gain + sample.slack):
            name = show(one.groups.column.name)
            yield Note(f"a subset of {name} that is out of the order of the means would gain more")
            yield Tie()


def judge_leaf(sample: Sample) -> tuple[list[Finding], Candidate | None]:
    """The findings at a leaf, and the split that it must take unless it was cut back or ran out of leaves."""
    if constraints.stop(sample):
        return [], None
    found, recipe = search_all(sample), sample.problem.recipe
    if reason := selection.why_undecidable(sample, found):
        return [Unchecked(reason)] * any(o.best or o.ideal or o.ceiling is not None for o in found), None
    candidate = selection.guaranteed(sample, found)
    if not candidate or not selection.must_be_taken(sample, candidate.gain):
        is_open = candidate and not recipe.min_gain
        return [
            *_untried(sample, found, candidate.gain if candidate else None),
            *[Tie()] * bool(is_open),
        ], None
    if recipe.stop:
        return [OWN_STOP], None
    is_opaque = any(one.groups.has_own_splitter for one in found)
    if is_opaque and recipe.max_leaves:  # the excuse depends on the split that would win
        return list(_untried(sample, found, candidate.gain)), None
    return [], candidate


def stopped_early(candidate: Candidate, kind: Kind = "stopped early", because: str = "") -> Fault:
    sample = candidate.groups.sample
    gain, words = (
        sample.gain(candidate.children),
        in_words(candidate.question, sample, sample.problem.data.schema),
    )
    problem = f"it is a leaf, but {words} is allowed and gains {figure(gain)}{because}"
    if kind == "stopped early" and candidate.gain <= sample.slack:
        kind = "zero gain"
    return Fault(kind, problem, better=candidate.question, better_gain=float(rounded(gain)))


@frozen(eq=False)
class Split:
    """A branch's question, applied to its rows. `schema` is the tree's."""

    sample: Sample
    question: Question
    schema: Schema[object]
    surrogates: Sequence[Surrogate] = ()

    @cached_property
    def groups(self) -> Groups:
        numbers, question = self.sample.axis(self.question), self.question
        schema = self.sample.problem.data.schema
        column = Column("the sum") if isinstance(question, Oblique) else schema.column(question.feature)
        return Groups(self.sample, column, numbers)

    @cached_property
    def children(self) -> Ints:
        return self.sample.scored(self.question)

    @cached_property
    def separates(self) -> bool:
        return len(list(parts(self.children))) > 1

    @cached_property
    def sides(self) -> Ints:
        """The child of each value that is present, in order."""
        sides = np.zeros(self.groups.count + 1, np.intp)
        sides[self.groups.of_row] = self.children
        return sides[:-1]

    @property
    def cut(self) -> int:
        """The position of the last value on the lowest value's side."""
        return int((self.sides == self.sides[0]).sum()) - 1

    @property
    def sign(self) -> int:
        """The monotonic direction from the first child to the second."""
        is_flipped = self.groups.count and self.sides[0]
        return self.sample.problem.sign(features_of(self.question)[0]) * (-1 if is_flipped else 1)

    @cached_property
    def own(self) -> Search:
        is_drawn = self.sample.problem.recipe.thresholds == "random" and self.cut < self.groups.count - 1
        return search(self.groups, self.cut if is_drawn else None)

    @cached_property
    def share(self) -> Fraction:
        """How much of its gain counts. All of it does if it only asks whether the value is missing."""
        return constraints.counted_share(self.groups) if (self.sides != self.sides[:1]).any() else Fraction(1)

    @cached_property
    def gain(self) -> Fraction:
        price = self.own.price if constraints.is_priced(self.groups) else 0
        children = self.children
        reverse = [np.where(children < 0, children, children.max() - children)] * self.groups.is_reversible
        return (max(map(self.sample.gain, [children, *reverse])) - price) * self.share

    def fault(self, kind: Kind, problem: str) -> Fault:
        words = in_words(self.question, self.sample, self.schema)
        return Fault(kind, f"it splits {words}, {problem}", taken=self.question)

    def beaten(self, candidate: Candidate, kind: Kind = "gain", how: str = "") -> Fault:
        better = candidate.question
        if candidate.groups is self.groups and isinstance(self.question, Oblique):
            assert isinstance(better, Threshold)
            better = evolve(self.question, value=float(to_number(better.value)), missing=better.missing)
        own, other = apart(self.gain, candidate.gain)
        words = in_words(better, self.sample, self.sample.problem.data.schema)
        fault = self.fault(kind, f"which gains {own}, but {words} gains {other}{how}")
        return evolve(
            fault, better=better, gain=float(rounded(self.gain)), better_gain=float(rounded(candidate.gain))
        )


def judge_split(split: Split) -> list[Finding]:
    """The findings at a branch. No fault hides another, as long as the question has a gain to judge."""
    sample = split.sample
    findings: list[Finding] = [
        split.fault("pure", "but must be a leaf: its targets are all equal")
    ] * sample.is_pure
    if reason := constraints.limit(sample):
        findings.append(split.fault("limit", f"but must be a leaf: {reason}"))
    if not split.separates:
        return [*findings, split.fault("question", "which does not separate its rows")]
    if sample.is_pure:
        return findings
    if problem := _malformation(split):
        findings.append(split.fault("question", problem))
    findings += [OWN_STOP] * bool(sample.problem.recipe.stop)
    return [*findings, *_limits(split), *_placement(split), *_defaults(split), *_comparison(split)]


def _malformation(split: Split) -> str | None:
    recipe, groups, question = split.sample.problem.recipe, split.groups, split.question
    used, sizes = len(list(parts(split.children))), np.bincount(split.sides, minlength=2)
    if (question.missing is None) != (recipe.missing == "fractional") and np.isnan(groups.numbers).any():
        return f"but treats missing values otherwise than missing={recipe.missing!r} says"
    if strangers := set(features_of(question)) - {column.name for column in split.sample.problem.columns}:
        return f"but the tree did not draw {show(min(strangers))}"
    if isinstance(question, Oblique) and len(question.features) > recipe.terms:
        return f"a sum of more than {recipe.terms} of the features"
    if groups.has_own_splitter:
        return None
    if groups.is_multiway:
        return "but every value needs a child of its own" if used < groups.count else None
    if arity(question) > 2:
        return "but the recipe only asks two-way questions"
    if not split.share:
        return "whose values differ no more than chance explains (categories='subsets' has no such guard)"
    if not groups.is_ordered:
        return "which is not one value against the rest" * bool(
            recipe.categories == "one_vs_rest" and sizes.min() > 1
        )
    if np.count_nonzero(np.diff(split.sides)) > 1:
        return "which breaks the order of the values"
    if sizes.all() and not enumeration.binned_gaps(groups)[split.cut]:
        return "but none of the given thresholds parts the rows so"
    if sizes.all() and not enumeration.quantile_gaps(groups)[split.cut]:
        return f"which does not follow one of the {recipe.quantiles} quantiles"
    return None


def _limits(split: Split) -> Iterator[Finding]:
    sample, problem = split.sample, split.sample.problem
    members = list(parts(split.children))
    sides = [sample.tally(part)[:, None] for part in members]
    for rule, kept in constraints.rules(split.groups, sides, split.sign, lenient=True).items():
        if not kept[0]:
            sizes = " and ".join(f"{float(side[ROWS, 0] * sample.sizes[1]):.10g}" for side in sides)
            yield split.fault("limit", f"into {sizes} rows, which breaks {rule}")
    if problem.recipe.filters:  # they may change its gain
        return
    least = Fraction(problem.recipe.min_gain)
    if least and sample.weighted(split.gain + sample.slack) < least:
        own, bar = apart(sample.weighted(split.gain), least)
        yield split.fault("limit", f"whose gain, weighted by the node's share, is {own}: min_gain is {bar}")
    elif split.gain <= 0 and (least or problem.conventions.zero_gain == "refused"):
        yield split.fault("zero gain", "which gains nothing")
    elif problem.conventions.is_boosted and split.gain < -sample.slack:
        yield split.fault("gain", f"which loses {figure(-split.gain)} once l2 is paid")


def _placement(split: Split) -> Iterator[Finding]:
    """Routing has put the threshold in its gap. Is it where the conventions put it within that gap?"""
    problem, groups, question = split.sample.problem, split.groups, split.question
    conventions, rule = problem.conventions, problem.recipe.thresholds
    if isinstance(question, Partition) or groups.column.is_categorical or split.cut == groups.count - 1:
        return
    if (given := problem.thresholds.get(groups.column.name)) is not None:
        if enumeration.binned_gaps(groups)[split.cut] and to_number(question.value) not in given:
            yield split.fault(
                "threshold", "which parts the rows as a given threshold does, but is none of them"
            )
        return
    if conventions.placement == "anywhere" or rule == "random" or callable(rule):
        return
    low, high = groups.values[split.cut : split.cut + 2].tolist()
    middle = low / 2 + high / 2 if math.isfinite(low) and math.isfinite(high) else low
    largest = max((abs(value) for value in (low, high) if math.isfinite(value)), default=0.0)
    rounding = 2 * (max(math.ulp(largest) * 2**29, 2.0**-149) if conventions.float32 else math.ulp(largest))
    spots = [{"midpoint": middle, "lower": low, "upper": high}[conventions.placement]]
    if rule == "c45" and not isinstance(question, Oblique):
        values = problem.root.numbers(question.feature)
        spots = [float(values[values <= max(low, middle + s * rounding)].max()) for s in (-1, 0, 1)]
    value = float(to_number(question.value))
    if not any(value == spot or abs(value - spot) <= rounding + groups.column.grain for spot in spots):
        ends = " and ".join(show(groups.column.point(end)) for end in (low, high))
        wanted = show(groups.column.point(spots[len(spots) // 2]))
        why = "C4.5" if rule == "c45" else f"placement={conventions.placement!r}"
        yield split.fault("threshold", f"but between {ends}, {why} puts the threshold at {wanted}")


def _defaults(split: Split) -> Iterator[Finding]:
    """Where the values go that the node never saw."""
    sample, question = split.sample, split.question
    if sample.problem.conventions.unseen == "anywhere":
        return
    defaults = {} if split.groups.routes_missing else {"missing values": (question.missing, split.children)}
    if isinstance(question, Partition) and not split.groups.is_ordered:
        defaults["unseen categories"] = (question.unseen, sample.route(question, split.surrogates))
    for what, (child, children) in defaults.items():
        weights = np.bincount(children[children >= 0], sample.weights[children >= 0], arity(question))
        if child is not None and weights[child] < weights.max() * (1 - float(sample.problem.tolerance)):
            lighter = (
                f"child {child}, of weight {weights[child]:g}, and not the heavier, of {weights.max():g}"
            )
            yield split.fault("default", f"and sends {what} to {lighter}")


def _comparison(split: Split) -> Iterator[Finding]:
    sample, problem, recipe = split.sample, split.sample.problem, split.sample.problem.recipe
    found = search_all(sample)
    reason = selection.why_undecidable(sample, found)
    candidates = [split.own.best]
    if not reason and not selection.by_ratio(sample) and recipe.terms == 1:
        candidates.insert(0, selection.guaranteed(sample, found))
    if better := next(
        (candidate for candidate in candidates if candidate and candidate.gain > split.gain + sample.slack),
        None,
    ):
        yield split.beaten(better)
        return
    if reason:
        yield Unchecked(reason)
    elif selection.by_ratio(sample):
        yield from _ratio_comparison(split, found)
    yield from _untried(sample, found, split.gain)
    tied = [
        candidate
        for one in found
        for candidate in one.tied
        if abs(candidate.gain - split.gain) <= sample.slack
    ]
    is_random = selection.is_random(sample)
    if is_random or any(not same_parts(candidate.children, split.children) for candidate in tied):
        yield Tie()
    is_in_order = recipe.seed is None and recipe.features is None and not (is_random or reason)
    if problem.conventions.ties == "first" and is_in_order and not selection.by_ratio(sample):
        earlier = (
            candidate for candidate in tied if candidate.gain >= split.gain and _is_earlier(candidate, split)
        )
        if first := next(earlier, None):
            yield split.beaten(first, "tie", " too, and comes first")


def _is_earlier(candidate: Candidate, split: Split) -> bool:
    positions = split.sample.problem.data.schema.positions
    theirs, ours = positions[candidate.groups.column.name], positions[split.groups.column.name]
    is_lower = split.groups.is_ordered and int((candidate.sides[:-1] == 0).sum()) - 1 < split.cut
    return theirs < ours or (theirs == ours and is_lower)


def _ratio_comparison(split: Split, found: Sequence[Search]) -> Iterator[Finding]:
    sample, bar = split.sample, selection.average_bar(split.sample, found)
    if bar is None:
        yield split.fault("limit", "but must be a leaf: no feature counts towards the average gain")
    elif split.gain < bar - 2 * sample.slack:
        own, needed = apart(split.gain, bar)
        yield split.fault("gain", f"which gains {own}, short of the {needed} that the average gain demands")
    elif ranked := selection.ratio_candidates(sample, found):
        taken = selection.ratio(sample, split.gain, split.children)
        best, candidate = max(ranked, key=lambda pair: pair[0])
        if best * (1 - sample.problem.tolerance) - sample.slack > taken:
            yield split.beaten(
                candidate, "gain", ", with a gain ratio of {1} against {0}".format(*apart(taken, best))
            )
