"""The rows that reach a node, found without any of the learner's code."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, assert_never

import numpy as np
from attrs import evolve, field, frozen

from purecart import criteria
from purecart._support import options
from purecart._support.arrays import Floats, Ints
from purecart.data.dataset import Dataset
from purecart.data.schema import Column, kind_of, to_number
from purecart.errors import DataError, ModelError, OptionError
from purecart.learn.recipes import Recipe
from purecart.learn.training import prepare
from purecart.testing import measures
from purecart.testing.conventions import Conventions
from purecart.testing.exact import Wholes, as_wholes, rounded
from purecart.testing.measures import Measure
from purecart.tree.questions import Oblique, Partition, Question, Surrogate, Threshold
from purecart.tree.summaries import ClassSummary, Summary, ValueSummary, VectorSummary

NO_ANSWER, UNSEEN = -1, -2
OWN_CRITERION = 1e-6  # the least tolerance for a user's criterion, which only runs in floats


class Draw(NamedTuple):
    """What one tree of a forest was given: a weight for each row of the data, and some of its features."""

    weights: Floats
    features: tuple[str, ...]


@frozen(eq=False)
class Problem:
    """What a learner was given, and the conventions that it follows.

    Attributes:
        thresholds: For each feature that was binned, the greatest value that each threshold sends first.
    """

    data: Dataset[object]
    recipe: Recipe
    conventions: Conventions
    thresholds: Mapping[str, Floats] = field(factory=dict)
    draw: Draw | None = None

    def __attrs_post_init__(self) -> None:
        prepare(self.data, self.recipe)  # only to refuse what `grow` would
        options.instance("conventions", self.conventions, Conventions, "from purecart.testing")
        if self.conventions.is_boosted and (
            self.criterion is not criteria.squared_error or self.data.schema.targets
        ):
            raise OptionError(
                "a boosted tree is a regression of one target by squared error: for another loss, make "
                "the data with regression(table, -gradients / hessians, weights=hessians), and base_score 0"
            )
        if (
            self.conventions.alpha is not None
            and self.conventions.risk == "impurity"
            and self.compares_children
        ):
            raise OptionError("that criterion compares two children, so it is no risk: use risk='loss'")

    @property
    def weights(self) -> Floats:
        return self.draw.weights if self.draw else self.data.weights

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """Those that the tree may ask about."""
        schema = self.data.schema
        return tuple(map(schema.column, self.draw.features)) if self.draw else schema.columns

    @cached_property
    def base_score(self) -> float:
        """The prediction that a boosted tree steps from."""
        given = self.conventions.base_score
        return self._sample(Means, self.data.weights).estimate if given is None else given

    @property
    def criterion(self) -> Any:
        usual = criteria.poisson if self.data.schema.loss == "poisson" else criteria.squared_error
        return self.recipe.criterion or (criteria.gini if self.data.classes else usual)

    @property
    def has_own_criterion(self) -> bool:
        return self.criterion not in measures.KNOWN

    @cached_property
    def compares_children(self) -> bool:
        return criteria.nodes_taken(self.criterion) == 2

    @cached_property
    def tolerance(self) -> Fraction:
        return Fraction(max(self.conventions.tolerance, OWN_CRITERION * self.has_own_criterion))

    @cached_property
    def shares(self) -> Floats:
        """Each class's share of the training weight."""
        labels, weights = self.data.targets, self.data.weights
        counts = np.array([math.fsum(weights[labels == label]) for label in range(len(self.data.classes))])
        return np.asarray(counts / math.fsum(counts))

    @cached_property
    def prior_weights(self) -> Floats:
        given, classes = self.recipe.priors, self.data.classes
        if given is None:
            return np.ones(len(classes))
        priors = [1 if isinstance(given, str) else dict(given).get(label, 0) for label in classes]
        return np.divide(priors, self.shares, out=np.zeros(len(classes)), where=self.shares > 0)

    @cached_property
    def costs(self) -> Floats | None:
        """The cost of each mistake, as true classes by predicted ones."""
        given, position = self.recipe.costs, self.data.classes.index
        if given is None:
            return None
        costs = (1 - np.eye(len(self.shares))) * (self.shares > 0)
        if isinstance(given, str):
            return costs / np.where(self.shares > 0, self.shares * np.count_nonzero(self.shares), 1)[:, None]
        for (true, predicted), cost in given:  # type: ignore[misc]
            costs[position(true), position(predicted)] = cost  # type: ignore[has-type]
        return costs

    @cached_property
    def altered_priors(self) -> Floats:
        """What growth multiplies each row's weight by: altered priors (Breiman et al., 1984, §4.4)."""
        factors = self.prior_weights * (1 if self.costs is None else self.costs.sum(axis=1))
        if len(set(factors[self.shares > 0])) <= 1:
            return np.ones(len(self.data))
        return np.asarray(factors / (factors @ self.shares))[self.data.targets.astype(np.intp)]

    @cached_property
    def draws(self) -> int:
        """The number of features that a node has to try."""
        width, wanted = len(self.columns), self.recipe.features
        if wanted == "auto":
            wanted = (
                "sqrt" if self.data.classes else width * (1 + any(map(self.sign, self.data.features))) // 3
            )
        if isinstance(wanted, str):
            wanted = int(math.sqrt(width) if wanted == "sqrt" else math.log2(width))
        return (
            width if wanted is None else max(1, int(wanted * width) if isinstance(wanted, float) else wanted)
        )

    @cached_property
    def many_valued(self) -> frozenset[str]:
        """The features that C4.5 leaves out of the average gain, for their many categories."""
        if self.recipe.categories != "multiway":
            return frozenset()
        least = self.root.mass * Fraction(3, 10) * (1 - self.tolerance)
        names = frozenset(c.name for c in self.data.weighted().schema.columns if len(c.categories) >= least)
        return names if len(names) < len(self.data.features) else frozenset()

    @cached_property
    def guarded(self) -> frozenset[str]:
        """The unordered features of over 12 values, if the recipe guards them."""
        is_on = self.recipe.categories == "guarded" and self.conventions.guard
        columns = self.data.weighted().schema.columns if is_on else ()
        return frozenset(c.name for c in columns if c.kind == "category" and len(c.categories) > 12)

    def sign(self, feature: str) -> int:
        """The way in which a feature must move the value, or the probability of the later class."""
        return int(dict(self.recipe.monotonic or ()).get(feature, 0)) * (-1 if self._is_about_first else 1)

    @cached_property
    def _is_about_first(self) -> bool:
        data, named = self.data.weighted(), self.recipe.monotonic_class
        return (data.highest_class if named is None else named) in data.classes[:-1]

    @cached_property
    def prior(self) -> tuple[Fraction, Fraction]:
        """The events that each node is credited with, and their exposure at the root's rate.

        They are `shrink` times one event, or times the mean of the rows that have any if that is less.
        """
        pairs = zip(self.whole.targets.tolist(), self.whole.weights.tolist(), strict=True)
        events = [Fraction(rate) * Fraction(exposure) for rate, exposure in pairs if rate]
        if not events:
            return Fraction(0), Fraction(0)
        credit = Fraction(self.recipe.shrink) * min(sum(events, Fraction()) / len(events), Fraction(1))
        rated = self.root if self.root.targets.any() else self.whole  # a bootstrap may miss every event
        assert isinstance(rated, Means)
        return credit, credit / rated.centre

    @cached_property
    def whole(self) -> "Sample":
        """All the rows, whichever a forest's tree drew."""
        kinds = {criteria.absolute_error: Medians, criteria.poisson: Rates}
        of_values = Means if self.has_own_criterion else kinds.get(self.criterion, Means)
        kind = Classes if self.data.classes else Steps if self.conventions.is_boosted else of_values
        return self._sample(Several if self.data.schema.targets else kind, self.data.weights)

    @cached_property
    def of_each_target(self) -> list["Problem"]:
        """For several targets, the problem of each alone."""
        schema = evolve(self.data.schema, targets=())
        return [
            evolve(self, data=evolve(self.data, schema=schema, targets=y.copy())) for y in self.data.targets.T
        ]

    @cached_property
    def root(self) -> "Sample":
        return self._sample(type(self.whole), self.draw.weights) if self.draw else self.whole

    def _sample(self, kind: type["Sample"], weights: Floats) -> "Sample":
        return kind(self, np.flatnonzero(weights), weights[weights > 0])


@frozen(eq=False)
class Sample(ABC):
    """The rows at a node, with their weights there.

    Attributes:
        bounds: What monotonic constraints allow the node to predict.
    """

    problem: Problem
    rows: Ints
    weights: Floats
    depth: int = 0
    bounds: tuple[float, float] = (-math.inf, math.inf)

    @cached_property
    def targets(self) -> Floats:
        return self.problem.data.targets[self.rows]

    @property
    def is_pure(self) -> bool:
        return bool((self.targets == self.targets[0]).all())

    @property
    @abstractmethod
    def summary(self) -> Summary:
        """What the node ought to record, correctly rounded."""

    @property
    @abstractmethod
    def estimate(self) -> float:
        """What a monotonic constraint acts on."""

    @property
    @abstractmethod
    def loss(self) -> Fraction:
        """What its rows cost in all if it is a leaf: their mistakes, or their loss about its `level`."""

    @property
    @abstractmethod
    def responses(self) -> list[tuple[Wholes, Fraction]]:
        """The numbers whose variance the guard on many categories analyses, each with its squares' worth."""

    @property
    @abstractmethod
    def has_order(self) -> bool:
        """Whether the means put categories in an order that holds the best subset, for our criteria."""

    @abstractmethod
    def _measure(self) -> Measure: ...

    @cached_property
    def level(self) -> float:
        """What it predicts within its bounds."""
        return min(max(self.estimate, self.bounds[0]), self.bounds[1])

    @cached_property
    def masses(self) -> tuple[Wholes, Fraction]:
        return as_wholes(self.weights * self.problem.altered_priors[self.rows])

    @cached_property
    def mass(self) -> Fraction:
        return int(self.masses[0].sum()) * self.masses[1]

    @cached_property
    def sizes(self) -> tuple[Wholes, Fraction]:
        """What each row counts as in `min_leaf` and `min_split`: its share, unless C4.5 counts cases."""
        if self.problem.recipe.missing != "fractional" or self.problem.recipe.min_cases >= 1:
            return np.ones(len(self.rows), object), Fraction(1)
        return as_wholes(self.weights / self.problem.weights[self.rows])

    @cached_property
    def measure(self) -> Measure:
        measure = self._measure()
        measure.tallies[measures.ROWS] = self.sizes[0]
        return measure

    @cached_property
    def slack(self) -> Fraction:
        """How far apart two gains may be and still be tied."""
        return abs(self.measure.impurity) * self.problem.tolerance

    def weighted(self, gain: Fraction) -> Fraction:
        return gain * self.mass / self.problem.root.mass

    def tally(self, chosen: Ints) -> Wholes:
        """The tally of some of the node's rows."""
        tally = self.measure.tallies[:, chosen].sum(axis=1)
        if self.measure.running:
            lasts = self.measure.running(chosen)[:, -1]
            tally[-len(lasts) :] = lasts
        return np.asarray(tally)

    def gain(self, children: Ints) -> Fraction:
        """The gain of sending each row to a child. Rows with NO_ANSWER count neither before nor after."""
        loss, known = self.measure.loss, np.flatnonzero(children >= 0)
        after = loss([self.tally(part) for part in parts(children)])
        return (loss([self.tally(known)]) - after) * self.measure.unit if len(known) else Fraction(0)

    def numbers(self, feature: str) -> Floats:
        """A feature as the learner sees it: NaN if it is missing, and a position for a category."""
        data = self.problem.data
        if feature not in data.schema.positions:
            raise DataError(
                f"the tree asks about {feature!r}, but the data's features are {data.features!r:.200}"
            )
        numbers = data.numbers(feature, self.rows)
        if self.problem.conventions.float32 and data.schema.column(feature).kind == "number":
            with np.errstate(over="ignore"):
                return numbers.astype(np.float32).astype(float)
        return numbers

    def axis(self, question: Question) -> Floats:
        """The numbers that a question is about."""
        if not isinstance(question, Oblique):
            return self.numbers(question.feature)
        total = np.zeros(len(self.rows))
        with np.errstate(over="ignore", invalid="ignore"):
            for feature, coefficient in zip(question.features, question.coefficients, strict=True):
                total = total + coefficient * self.numbers(feature)
        return total

    def answers(self, question: Question) -> Ints:
        """Each row's answer: a child's position, NO_ANSWER if it is missing, or UNSEEN if unlisted."""
        numbers, schema = self.axis(question), self.problem.data.schema
        values, inverse = np.unique(numbers, return_inverse=True)
        values = values[~np.isnan(values)]
        match question:
            case Threshold(feature, value):
                if categories := schema.column(feature).categories:  # booleans, to a learner without them
                    if kind_of(categories[0]) != "number":
                        raise ModelError(f"the tree has a threshold on {feature!r}, which holds categories")
                    values = np.array(categories, float)[values.astype(np.intp)]
                found = values > float(to_number(value))
            case Oblique():
                found = values > question.value
            case Partition(feature, groups):
                column = schema.column(feature)
                if not column.is_categorical:
                    raise ModelError(f"the tree treats {feature!r} as categories: name it in categorical=")
                child_of = {value: child for child, group in enumerate(groups) for value in group}
                found = np.array([child_of.get(column.categories[int(code)], UNSEEN) for code in values])
            case _:
                assert_never(question)
        return np.append(found, NO_ANSWER).astype(np.intp)[inverse]

    @property
    def votes(self) -> Floats:
        """What each row counts as when surrogates and the majority are chosen."""
        return self.weights if self.problem.conventions.agreement == "weight" else np.ones(len(self.rows))

    def helped(self, answers: Ints, surrogates: Sequence[Surrogate]) -> Ints:
        """The answers, with those of the first surrogate that has one where there is NO_ANSWER."""
        children = answers.copy()
        for surrogate in surrogates:
            second = self.answers(surrogate.question)
            helped = (children == NO_ANSWER) & (second >= 0)
            children[helped] = 1 - second[helped] if surrogate.flipped else second[helped]
        return children

    def route(self, question: Question, surrogates: Sequence[Surrogate] = ()) -> Ints:
        """The child that each row takes, or NO_ANSWER if it takes them all."""
        children = self.helped(self.answers(question), surrogates)
        if isinstance(question, Partition):
            children[children == UNSEEN] = question.unseen
        return children if question.missing is None else np.where(children < 0, question.missing, children)

    def scored(self, question: Question) -> Ints:
        """The children that a question's gain is judged by: only "learn" counts missing values."""
        children = self.route(question)
        if self.problem.recipe.missing != "learn":
            children[self.answers(question) == NO_ANSWER] = NO_ANSWER
        return children

    def below(self, children: Ints, sign: int = 0) -> dict[int, "Sample"]:
        """The sample of each child that has rows. A row with NO_ANSWER is shared by their weights."""
        shared, known = np.flatnonzero(children < 0), math.fsum(self.weights[children >= 0])
        samples = {}
        for own in parts(children):
            rows = np.concatenate([own, shared])
            weights = self.weights[rows]
            weights[len(own) :] *= math.fsum(self.weights[own]) / known
            kept = np.flatnonzero(weights)[np.argsort(rows[weights > 0])]
            samples[int(children[own[0]])] = evolve(
                self, rows=self.rows[rows[kept]], weights=weights[kept], depth=self.depth + 1
            )
        if sign and sorted(samples) == [0, 1]:
            middle, (lower, upper) = samples[0].level / 2 + samples[1].level / 2, (0, 1)[::sign]
            samples[lower] = evolve(samples[lower], bounds=(self.bounds[0], middle))
            samples[upper] = evolve(samples[upper], bounds=(middle, self.bounds[1]))
        return samples


class Classes(Sample):
    @property
    def summary(self) -> ClassSummary:
        labels = range(len(self.problem.data.classes))
        return ClassSummary(len(self.rows), [math.fsum(self.weights[self.targets == y]) for y in labels])

    @property
    def estimate(self) -> float:
        """The last class's probability."""
        weights = self.weights * self.problem.prior_weights[self.targets.astype(np.intp)]
        return math.fsum(weights[self.targets == self.problem.whole.targets.max()]) / math.fsum(weights)

    @property
    def loss(self) -> Fraction:
        problem, exactly = self.problem, np.frompyfunc(Fraction, 1, 1)
        (weights, grain), labels = as_wholes(self.weights), range(len(problem.shares))
        counts = np.array([int(weights[self.targets == y].sum()) * grain for y in labels])
        counts *= exactly(problem.prior_weights / (problem.prior_weights @ problem.shares))
        if problem.costs is None and self.level == self.estimate:
            return Fraction(counts.sum() - counts.max())
        present = np.flatnonzero(problem.shares)
        costs = (1 - np.eye(len(counts)) if problem.costs is None else problem.costs)[present][:, present]
        expected = counts[present] @ exactly(costs)
        if self.level == self.estimate:
            return Fraction(expected.min())
        return Fraction(expected[np.argmin(np.array([1 - self.level, self.level]) @ costs)])

    @property
    def responses(self) -> list[tuple[Wholes, Fraction]]:
        return [
            ((self.targets == label).astype(int).astype(object), Fraction(1))
            for label in np.unique(self.targets)
        ]

    @property
    def has_order(self) -> bool:
        return len(np.unique(self.targets)) <= 2

    def _measure(self) -> Measure:
        classes = len(self.problem.data.classes)
        return measures.of_classes(
            self.problem.criterion, self.targets.astype(np.intp), classes, *self.masses
        )


class Means(Sample):
    has_order = True

    @property
    def centre(self) -> Fraction:
        masses, (values, step) = self.masses[0], as_wholes(self.targets)
        return Fraction(int(masses @ values), int(masses.sum())) * step

    @property
    def spread(self) -> float:
        variance = measures.of_values(criteria.squared_error, self.targets, *self.masses).impurity
        return float(rounded(variance).sqrt())

    @property
    def summary(self) -> ValueSummary:
        spread = 0.0 if self.is_pure else self.spread
        return ValueSummary(len(self.rows), float(self.mass), float(self.centre), spread)

    @property
    def estimate(self) -> float:
        return float(self.centre)

    @property
    def loss(self) -> Fraction:
        variance = measures.of_values(criteria.squared_error, self.targets, *self.masses).impurity
        is_moved = self.level != float(self.centre)
        return self.mass * (variance + (self.centre - Fraction(self.level)) ** 2 * is_moved)

    @property
    def responses(self) -> list[tuple[Wholes, Fraction]]:
        values, step = as_wholes(self.targets)
        return [(values, step * step)]

    def _measure(self) -> Measure:
        return measures.of_values(self.problem.criterion, self.targets, *self.masses)


class Medians(Means):
    has_order = False

    @property
    def centre(self) -> Fraction:
        """The middle one of the medians."""
        masses, order = self.masses[0], np.argsort(self.targets)
        doubled = 2 * masses[order].cumsum()
        ends = (np.argmax(doubled >= masses.sum()), np.argmax(doubled > masses.sum()))
        return sum(Fraction(self.targets[order[end]]) for end in ends) / Fraction(2)

    @property
    def spread(self) -> float:
        return float(rounded(self.measure.impurity))

    @property
    def loss(self) -> Fraction:
        return self.distance(self.centre if self.level == self.estimate else Fraction(self.level))

    def distance(self, value: Fraction) -> Fraction:
        """Σ weight · |target − value|"""
        pairs = zip(self.masses[0].tolist(), self.targets.tolist(), strict=True)
        return sum((mass * abs(Fraction(y) - value) for mass, y in pairs), Fraction()) * self.masses[1]

    @property
    def responses(self) -> list[tuple[Wholes, Fraction]]:
        return [
            (np.sign(self.targets - float(self.centre)).astype(int).astype(object), self.measure.impurity)
        ]


class Rates(Means):
    spread = Medians.spread  # the impurity itself, with no square root

    @property
    def estimate(self) -> float:
        """The rate, shrunk towards the root's."""
        events, exposure = self.problem.prior
        return float((self.centre * self.mass + events) / (self.mass + exposure))

    @property
    def responses(self) -> list[tuple[Wholes, Fraction]]:
        """A count's variance is its mean."""
        return [(values, worth / (self.centre or 1)) for values, worth in super().responses]

    @property
    def loss(self) -> Fraction:
        rate = self.centre if self.level == float(self.centre) else Fraction(self.level)
        return self.mass * (self.measure.impurity + measures.deviance(self.centre, rate))


class Steps(Means):
    """A node of a boosted tree, which takes a penalised step from the base score towards its mean."""

    @property
    def penalty(self) -> Fraction:
        return Fraction(self.problem.conventions.l2 or 0)

    @property
    def estimate(self) -> float:
        base, rate = Fraction(self.problem.base_score), self.problem.conventions.learning_rate
        step = (self.centre - base) * self.mass / (self.mass + self.penalty)
        return float(base + step * Fraction(1 if rate is None else rate))

    def _measure(self) -> Measure:
        return measures.of_steps(self.targets, self.problem.base_score, self.penalty, *self.masses)


class Several(Sample):
    """A node of several targets, whose impurity and loss are the means of theirs."""

    estimate = 0.0  # nothing constrains it

    @cached_property
    def each(self) -> list[Sample]:
        """The same rows, with one target at a time."""
        return [evolve(p.root, rows=self.rows, weights=self.weights) for p in self.problem.of_each_target]

    @cached_property
    def _varying(self) -> list[Sample]:
        return [one for one in self.each if not one.is_pure] or self.each[:1]

    @property
    def summary(self) -> VectorSummary:
        each = [one.summary for one in self.each if isinstance(one, Means)]
        return VectorSummary(
            len(self.rows), float(self.mass), [s.value for s in each], [s.spread for s in each]
        )

    @property
    def loss(self) -> Fraction:
        return sum((one.loss for one in self.each), Fraction(0)) / len(self.each)

    @property
    def responses(self) -> list[tuple[Wholes, Fraction]]:
        return [response for one in self._varying for response in one.responses]

    @property
    def has_order(self) -> bool:
        return len(self._varying) == 1 and self._varying[0].has_order

    def _measure(self) -> Measure:
        return measures.of_several([one.measure for one in self._varying], len(self.each))


def parts(children: Ints) -> Iterator[Ints]:
    """The positions of the rows that each child takes, for the children that take any."""
    order = np.argsort(children, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(children[order])) + 1)
    return (group for group in groups if children[group[0]] >= 0)


def same_parts(first: Ints, second: Ints) -> bool:
    """Whether two ways of sending rows to children differ at most in the children's order."""
    pairs = set(zip(first.tolist(), second.tolist(), strict=True))
    is_one_to_one = len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})
    return is_one_to_one and all((a < 0) == (b < 0) for a, b in pairs)
