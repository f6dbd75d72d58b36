"""The judgement of what a node records of its rows, and so predicts."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from attrs import evolve
from toolz import unique

from purecart.data.schema import Schema
from purecart.export.wording import show
from purecart.testing.report import Fault, apart
from purecart.testing.samples import Medians, Sample, Several, Steps
from purecart.testing.split_checks import Finding, Tie
from purecart.tree.summaries import ClassSummary, Summary, ValueSummary, VectorSummary, output, prediction

CLOSE = 1e-9  # the least relative error allowed in a sum of floats


def judge_summary(
    sample: Sample, summary: Summary, schema: Schema[object], is_leaf: bool
) -> Iterator[Finding]:
    """The findings on a node's summary. A wrong prediction hides the lesser faults behind it."""
    if isinstance(sample, Several) and isinstance(summary, VectorSummary):
        return _several(sample, summary, schema, is_leaf)
    return _one(sample, summary, schema, is_leaf)


def _several(
    sample: Several, summary: VectorSummary, schema: Schema[object], is_leaf: bool
) -> Iterator[Finding]:
    """Each fault once, for the first target that shows it."""
    found = (
        (name, fault)
        for name, one, part in zip(schema.targets, sample.each, summary.parts, strict=True)
        for fault in _one(one, part, schema, is_leaf)
        if isinstance(fault, Fault)
    )
    for name, fault in unique(found, key=lambda pair: pair[1].problem):
        yield evolve(fault, problem=f"for {show(name)}, {fault.problem}")


def _one(sample: Sample, summary: Summary, schema: Schema[object], is_leaf: bool) -> Iterator[Finding]:
    right, close = sample.summary, max(CLOSE, sample.problem.conventions.tolerance)
    is_bounded = not sample.bounds[0] < sample.level < sample.bounds[1]
    if summary.estimate is not None or is_bounded or (is_leaf and isinstance(sample, Steps)):
        yield from _estimate(sample, float(output(summary, schema)[-1]), close)
        summary = evolve(summary, estimate=None)
    if isinstance(summary, ClassSummary) and isinstance(right, ClassSummary):
        yield from _classes(sample, summary, right, schema, close, is_leaf)
    elif isinstance(summary, ValueSummary) and isinstance(right, ValueSummary):
        yield from _values(sample, summary, right, close)
    if summary.rows != right.rows:
        yield Fault("summary", f"it records {summary.rows} rows, but {right.rows} reach it")


def _estimate(sample: Sample, said: float, close: float) -> Iterator[Finding]:
    """A Poisson rate need not be shrunk, but one that is must be right."""
    largest, why = float(abs(sample.problem.root.targets).max()), "shrinkage"
    rounding = len(sample.problem.data) * math.ulp(largest)
    if isinstance(sample, Steps):
        base = sample.problem.base_score
        rounding, why = close * max(largest, abs(base)), f"a step from {show(base)} by l2 and learning_rate"
    if not math.isclose(said, sample.level, rel_tol=close, abs_tol=rounding):
        why = why if sample.bounds[0] < sample.level < sample.bounds[1] else "a monotonic constraint"
        yield Fault("prediction", f"it says {show(said)}, but {why} makes it {show(sample.level)}")


def best_classes(sample: Sample, right: ClassSummary, close: float = CLOSE) -> list[object]:
    """The classes of least expected cost."""
    problem = sample.problem
    shares = np.array(right.counts) * problem.prior_weights
    costs = -shares if problem.costs is None else np.where(problem.shares > 0, shares @ problem.costs, np.inf)
    return [problem.data.classes[i] for i in np.flatnonzero(costs <= costs.min() + close * abs(costs.min()))]


def _classes(
    sample: Sample,
    summary: ClassSummary,
    right: ClassSummary,
    schema: Schema[object],
    close: float,
    is_leaf: bool,
) -> Iterator[Finding]:
    def by_label(classes: tuple[object, ...], numbers: object) -> dict[object, float]:
        return {label: x for label, x in zip(classes, np.asarray(numbers).tolist(), strict=True) if x}

    def differ(given: dict[object, float], wanted: dict[object, float]) -> bool:
        pairs = ((given.get(label, 0), wanted.get(label, 0)) for label in given | wanted)
        return not all(math.isclose(*pair, rel_tol=close, abs_tol=1e-300) for pair in pairs)

    classes, predicted = sample.problem.data.classes, prediction(summary, schema)
    best = best_classes(sample, right, close)
    given, wanted = by_label(schema.classes, summary.counts), by_label(classes, right.counts)
    tilted = np.array(right.counts) * sample.problem.prior_weights
    said, shares = by_label(schema.classes, output(summary, schema)), by_label(classes, tilted / tilted.sum())
    if predicted not in best:
        yield Fault("prediction", f"it predicts {predicted!r}, but {wanted} calls for {best[0]!r}")
    elif differ(given, wanted):
        yield Fault("summary", f"it records the class weights {given}, but its rows have {wanted}")
    elif differ(said, shares):
        yield Fault("prediction", f"its probabilities are {said}, but the priors make them {shares}")
    if is_leaf and len(best) > 1:
        yield Tie()


def _values(sample: Sample, summary: ValueSummary, right: ValueSummary, close: float) -> Iterator[Finding]:
    rounding = (len(sample.rows) + 1) * math.ulp(float(abs(sample.targets).max()))
    with np.errstate(over="ignore"):
        is_narrow = sample.problem.conventions.float32 and np.float32(summary.value).item() == summary.value
    narrowing = math.ulp(float(abs(sample.targets).max())) * 2**29 * is_narrow
    is_right = abs(summary.value - right.value) <= rounding + narrowing + close * min(
        right.spread, abs(right.value)
    )
    if isinstance(sample, Medians) and not is_right:  # any median will do
        is_right = sample.distance(Fraction(summary.value)) / sample.mass <= right.spread * (1 + close)
    if not is_right:
        centre = "median" if isinstance(sample, Medians) else "mean"
        problem = f"it predicts {show(summary.value)}, but the {centre} of its rows is {show(right.value)}"
        yield Fault("prediction", problem)
    figures = {"weight": (summary.weight, right.weight, 0.0)}
    if sample.problem.conventions.spreads:
        figures["spread"] = (summary.spread, right.spread, rounding)
    for name, (given, wanted, allowance) in figures.items():
        if not math.isclose(given, wanted, rel_tol=close, abs_tol=allowance):
            shown = apart(Fraction(min(given, 1.7e308)), Fraction(min(wanted, 1.7e308)))
            yield Fault("summary", f"it records a {name} of {shown[0]}, but its rows have {shown[1]}")
