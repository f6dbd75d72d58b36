"""Values, answers and summaries in words. Text, rules, DOT, HTML and plots all speak through this module.

Thresholds are always exact here. For a picture, `round_thresholds` first makes them shorter.
"""

import datetime as dt
import math
import re
from collections.abc import Collection, Sequence
from fractions import Fraction
from typing import NamedTuple, assert_never, cast

from purecart._rules.conventions import TIE
from purecart._support.limits import EXACT
from purecart._support.plurals import counted as counted
from purecart.data.schema import Column, Point, Schema, Value, is_boolean, to_number
from purecart.learn.predict import child_shares as child_shares
from purecart.tree.counts import present, weights_in
from purecart.tree.forest import Model, columns_used, trees_of
from purecart.tree.nodes import Branch
from purecart.tree.outline import shares_rows, weighs_rows
from purecart.tree.questions import Oblique, Partition, Question, Threshold
from purecart.tree.summaries import (
    ClassSummary,
    Summary,
    ValueSummary,
    VectorSummary,
    counts_of,
    heaviest,
    prediction,
)

DIGITS = 6  # of predicted values and weights, which route nothing
FLAG_CUT = 0.5  # the threshold between 0 and 1 that goes without saying
RISK_NOTE = "Predictions are relative risks: events over those expected of average rows, shrunk towards 1."
FLAG_NOTE = f"A flag is 1 if it is over {FLAG_CUT}, unless marked, and otherwise 0."
RESERVED = frozenset({"", "missing", "unseen"})
CONJUNCTION = re.compile(r"\b(or|and) ")
JOINERS = dict.fromkeys(map(ord, "\u200c\u200d"))  # unprintable to Python, but part of many scripts


def show(value: object) -> str:
    """A name, label, category or threshold, exactly and on one line. Text is quoted only if it must be.

    >>> [show(value) for value in (2.0, 0.1, "北京", "a, b", "", dt.date(2024, 2, 29))]
    ['2', '0.1', '北京', "'a, b'", "''", '2024-02-29']
    """
    if isinstance(value, float):
        # Whole numbers are compared exactly, so large ones need all of their digits.
        return str(int(value)) if value.is_integer() and abs(value) <= 2**64 else repr(float(value))
    if isinstance(value, str):
        return value if _is_clear(value) else repr(value)
    return f"-({-value})" if isinstance(value, dt.timedelta) and value.days < 0 else str(value)


def _is_clear(text: str) -> bool:
    """Whether text can be told from the words around it. The pattern is slow, so it is tried last."""
    if not (text.isprintable() or text.translate(JOINERS).isprintable()) or text in RESERVED:
        return False
    if text[0] in " '\"" or text.endswith((" ", "*", "%]")) or "," in text or "{" in text or "}" in text:
        return False
    return not (("or " in text or "and " in text) and CONJUNCTION.search(text))


def figure(number: float, digits: int | None = DIGITS) -> str:
    """A weight or a predicted value, to some significant digits. Those before the point are all kept.

    >>> figure(2 / 3), figure(1234567.8), figure(2 / 3, None)
    ('0.666667', '1234568', '0.6666666666666666')
    """
    if digits is None:
        return show(number)
    text = f"{number:.{digits}g}"
    return f"{number:.0f}" if "e" in text and 10**digits <= abs(number) < 1e15 else text


def digits_for(root: Summary, digits: int = DIGITS) -> int:
    """`digits`, and as many more as a large offset in the target takes up, so that leaves look different."""
    if isinstance(root, VectorSummary):
        return max(digits_for(part, digits) for part in root.parts)
    if isinstance(root, ValueSummary) and 0 < root.spread < abs(root.value):
        return min(digits + int(math.log10(abs(root.value)) - math.log10(root.spread)), 17)
    return digits


def percent(share: float) -> str:
    """A share, which reads 0% or 100% only if it is.

    >>> percent(0.25), percent(2 / 3), percent(0.99999)
    ('25%', '66.7%', '>99.9%')
    """
    if 0 < share < 1 and not 0.001 <= share <= 0.999:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{round(100 * share, 1):g}%"


class Bound(NamedTuple):
    """A threshold in words, with the signs that put a value below it and above it."""

    text: str
    below: str = "<="
    above: str = ">"


def bound(value: Point) -> Bound:
    """The briefer of `x <= t` and `x < u`, where u is the float after t. They agree on every value.

    >>> bound(2.45), bound((1.1 + 4.1) / 2)
    (Bound(text='2.45', below='<=', above='>'), Bound(text='2.6', below='<', above='>='))
    """
    text = show(value)
    # A float next to a much briefer one has a run of nines or zeros, unless it is subnormal.
    if ("999" in text or "000" in text or "e-3" in text) and isinstance(value, float) and abs(value) < EXACT:
        after = show(math.nextafter(value, math.inf))
        if len(after) + 4 < len(text):
            return Bound(after, "<", ">=")
    return Bound(text)


def subject(question: Question) -> str:
    """What a question is about: a feature, or a sum of features.

    >>> subject(Oblique(("x", "y"), (0.5, -2.0), 1.0))
    '0.5 * x - 2 * y'
    """
    match question:
        case Threshold() | Partition():
            return show(question.feature)
        case Oblique():
            first, *others = zip(question.coefficients, map(show, question.features), strict=True)
            rest = (f" {'-' if factor < 0 else '+'} {show(abs(factor))} * {name}" for factor, name in others)
            return f"{show(first[0])} * {first[1]}{''.join(rest)}"
        case _:
            assert_never(question)


def in_order(values: Collection[Value], column: Column) -> list[Value]:
    """Some of a column's categories, in its order and of its type."""
    return [column.categories[code] for code in sorted(column.codes[value] for value in values)]


def listing(values: Collection[Value], column: Column, most: int | None = None) -> str:
    """A set of categories, or the first `most` of them and a count of the others."""
    shown = [show(value) for value in in_order(values, column)[:most]]
    more = [f"… {len(values) - len(shown):,} more"] if len(shown) < len(values) else []
    return "{" + ", ".join(shown + more) + "}"


def membership(values: Collection[Value], column: Column, most: int | None = None) -> str:
    """`= a`, `in {a, b}`, or of a boolean `is True`."""
    listed = listing(values, column, most)
    return f"{'is' if is_boolean(column) else '='} {listed[1:-1]}" if len(values) == 1 else f"in {listed}"


def is_flag(question: Question, schema: Schema[object]) -> bool:
    """Whether a question tells 0 from 1, in a column that held nothing else."""
    return (
        isinstance(question, Threshold)
        and question.feature in schema.flags
        and 0 <= to_number(question.value) < 1
    )


def outcomes(question: Question, schema: Schema[object], most: int | None = None) -> list[str]:
    """Each answer for a present, known value, without its subject: "" if no such value gives it."""
    match question:
        case Threshold() | Oblique():
            text, below, above = bound(question.value)
            sides = [f"{below} {text}", f"{above} {text}"]
            if is_flag(question, schema):
                return [f"is {i}" + f" ({sides[i]})" * (question.value != FLAG_CUT) for i in (0, 1)]
            return ["is present", ""] if question.value == math.inf else sides
        case Partition(feature, groups):
            return [membership(group, schema.column(feature), most) if group else "" for group in groups]
        case _:
            assert_never(question)


def alternatives(outcome: str, others: Sequence[str]) -> str:
    """An outcome, or else "missing" and the like."""
    return " or ".join([outcome, *others]) if outcome else f"is {' or '.join(others) or 'never here'}"


def heavier(branch: Branch, digits: int | None = DIGITS) -> int | None:
    """The child of most weight, or the first if tied. None if weights to so many digits suggest another."""
    summaries = [child.summary for child in branch.children]
    weights = [summary.weight if summary.rows else 0 for summary in summaries]
    second, first = sorted(weights)[-2:]
    if first - second > first * 10.0 ** (1 - min(digits or 9, 9)):  # more than rounding can hide
        return weights.index(first)
    found, printed = heaviest(weights), [_printed_weight(summary, digits) for summary in summaries]
    return found if found == printed.index(max(printed)) else None


def _printed_weight(summary: Summary, digits: int | None) -> Fraction | int:
    parts = weights_in(counts_of(summary)) if isinstance(summary, ClassSummary) else [summary.weight]
    texts = [figure(part, digits) for part in parts] if summary.rows else []
    return sum(int(text) if text.isdigit() else Fraction(text) for text in texts)


def exceptions(branch: Branch, schema: Schema[object], usual: int | None, shared: bool) -> tuple[bool, bool]:
    """Whether a branch must say where missing values go, and unseen ones, beyond what `conventions` says.

    It must if the route was learned, if it is not the stated one, or if no other value takes it.
    `usual` is the child that a reader would take for the heavier.
    """
    question = branch.question
    if isinstance(question, Partition):
        is_empty = [not group for group in question.groups]
        # No rule is stated for booleans, which have nothing unseen unless a question leaves one out.
        is_plain = question.unseen == usual and not is_empty[question.unseen]
        is_flagged = is_boolean(schema.column(question.feature))
        unseen = sum(map(len, question.groups)) < 2 if is_flagged else not is_plain
    else:
        is_empty, unseen = [question.value == math.inf], False
    if question.missing is not None:
        return question.learned or shared or question.missing != usual or any(is_empty), unseen
    shares = zip(branch.children, child_shares(branch), strict=True)
    is_hidden = any(share > TIE and not child.summary.rows for child, share in shares)
    return not shared or is_hidden or any(is_empty), unseen


def answers(
    branch: Branch,
    schema: Schema[object],
    most: int | None = None,
    *,
    shared: bool = False,
    digits: int | None = DIGITS,
) -> list[str]:
    """For each child, what leads to it, without the subject. With `conventions`, that is every route.

    Args:
        branch: A branch of some model.
        schema: The model's.
        most: Cuts long sets of categories.
        shared: `is_shared` of the model.
        digits: Those to which the children's weights are shown.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.classification({"home": ["own", "own", "rent", None]}, [0, 0, 1, 1]))
    >>> subject(tree.root.question), answers(tree.root, tree.schema)
    ('home', ['= own', '= rent or missing'])
    """
    marks = exceptions(branch, schema, heavier(branch, digits), shared)
    return marked(branch, outcomes(branch.question, schema, most), *marks)


def marked(branch: Branch, plain: Sequence[str], missing: bool, unseen: bool) -> list[str]:
    """A branch's `outcomes`, with the marks that its `exceptions` call for."""
    question, found = branch.question, list(plain)
    if missing and question.missing is not None:
        found[question.missing] = alternatives(found[question.missing], ["missing"])
    if unseen and isinstance(question, Partition):
        found[question.unseen] = alternatives(found[question.unseen], ["unseen"])
    if missing and question.missing is None:
        shares = ([f"{percent(share)} of missing"] * (share > TIE) for share in child_shares(branch))
        return list(map(alternatives, found, shares))
    return found if all(found) else [alternatives(text, []) for text in found]


def is_shared(model: Model[object]) -> bool:
    """Whether the rule that is stated for a model is that missing values take every side."""
    return any(map(shares_rows, trees_of(model)))


def exposure_name(schema: Schema[object]) -> str:
    """What the weight of a Poisson node is."""
    return "expected events" if schema.task == "survival" else "exposure"


def conventions(model: Model[object]) -> list[str]:
    """What `answers` leaves unsaid, to be stated once for a whole model.

    >>> import purecart as pc
    >>> conventions(pc.grow(pc.iris()))
    ['Unless marked, a missing value takes the side with most rows (the first, if tied).']
    """
    trees, used = trees_of(model), [model.schema.columns[position] for position in columns_used(model)]
    legend = [RISK_NOTE] * (model.schema.task == "survival")
    if not used:
        return legend
    unit = "weight" if any(map(weighs_rows, trees)) else "rows"
    weight = exposure_name(model.schema) if model.schema.loss == "poisson" else unit
    side = f"the side with most {weight} (the first, if tied)"
    has_unseen = any(column.is_categorical and not is_boolean(column) for column in used)
    if is_shared(model):
        lines = [f"Unless marked, a missing value is shared among the sides in proportion to their {weight}."]
        lines += [f"Unless marked, an unseen category takes {side}."] * has_unseen
    else:
        lines = [f"Unless marked, a missing {'or unseen ' * has_unseen}value takes {side}."]
    flags = frozenset[str]().union(*{tree.schema.flags for tree in trees})
    return legend + lines + [FLAG_NOTE] * any(column.name in flags for column in used)


def surrogate_lines(branch: Branch, schema: Schema[object], most: int | None = None) -> list[str]:
    """A sentence for each of a branch's surrogates, in the order that they are tried."""
    sentences = []
    for rank, surrogate in enumerate(branch.surrogates):
        name, own = subject(surrogate.question), outcomes(surrogate.question, schema, most)
        sides = zip(("first", "second"), own[::-1] if surrogate.flipped else own, strict=True)
        routes = ", ".join(f"{side} if {name} {outcome}" for side, outcome in sides if outcome)
        opening = "failing that" if rank else f"if {subject(branch.question)} is missing"
        sentences.append(f"{opening}: {routes} ({percent(surrogate.agreement)} agreement)")
    return sentences


def values_of(summary: VectorSummary, schema: Schema[object], digits: int | None) -> list[str]:
    """What a node predicts for each of several targets."""
    pairs = zip(schema.targets, summary.predicted, strict=True)
    return [f"{show(name)} = {figure(value, digits)}" for name, value in pairs]


def predicted(summary: Summary, schema: Schema[object], digits: int | None = DIGITS) -> str:
    """What a node predicts."""
    if isinstance(summary, VectorSummary):
        return ", ".join(values_of(summary, schema, digits))
    said = prediction(summary, schema)
    return show(said) if schema.classes else figure(cast(float, said), digits)


CENTRES = {"squared_error": "mean", "absolute_error": "median"}
SPREADS = {"squared_error": "sd", "absolute_error": "deviation", "poisson": "deviance"}


def size(summary: Summary) -> str:
    """A node's number of rows."""
    return counted(summary.rows, "row") if summary.rows else "no rows"


def mix(summary: Summary, schema: Schema[object], digits: int | None = DIGITS) -> list[str]:
    """The weight of each class that is present, the events and exposure, or the centre and spread.

    A node with no rows has none of these: its trace of weight only says what it predicts.
    """
    if not summary.rows:
        return []
    match summary:
        case ClassSummary():
            pairs = present(counts_of(summary))
            counts = [f"{show(schema.classes[label])}: {figure(count, digits)}" for label, count in pairs]
            if summary.estimate is None:
                return counts
            return [*counts, f"P({show(schema.classes[1])}) held at {figure(summary.estimate, digits)}"]
        case ValueSummary():
            return _moments(summary, schema, digits)
        case VectorSummary():
            weight = "exposure" if schema.loss == "poisson" else "weight" * (summary.weight != summary.rows)
            spreads = " / ".join(figure(spread, digits and min(digits, 3)) for spread in summary.spread)
            return [f"{weight} {figure(summary.weight, digits)}"] * bool(weight) + [
                f"{SPREADS[schema.loss]} {spreads}"
            ]
        case _:
            assert_never(summary)


def _moments(summary: ValueSummary, schema: Schema[object], digits: int | None) -> list[str]:
    spread = f"{SPREADS[schema.loss]} {figure(summary.spread, digits and min(digits, 3))}"
    if schema.loss == "poisson":
        events = figure(summary.value * summary.weight, digits or 15)  # the last digits are only rounding
        name = "expected" if schema.task == "survival" else "exposure"
        return [f"events {events}", f"{name} {figure(summary.weight, digits)}", spread]
    centre = f"{CENTRES[schema.loss]} {figure(summary.value, digits)}"
    if summary.weight == summary.rows:
        return [centre, spread]
    return [f"weight {figure(summary.weight, digits)}", centre, spread]


def evidence(
    summary: Summary, schema: Schema[object], digits: int | None = DIGITS, most: int | None = None
) -> str:
    """The training rows behind a node. `most` cuts a long list of classes.

    >>> evidence(ClassSummary(5, (2, 3)), Schema((), ("no", "yes")))
    '5 rows; no: 2, yes: 3'
    """
    parts = mix(summary, schema, digits)
    if most is not None and len(parts) > most:
        total = f", weight {figure(summary.weight, digits)}" * (summary.weight != summary.rows)
        return f"{size(summary)}{total}; {', '.join(parts[:most])} …"
    return f"{size(summary)}; {', '.join(parts)}" if parts else size(summary)


def terms_of_decision(schema: Schema[object], digits: int | None = 4) -> list[str]:
    """The costs, priors and constraints, without which a leaf's rows do not explain its prediction."""
    labels = list(map(show, schema.classes))
    costs = [
        f"{labels[true]} called {labels[called]}: {figure(cost, digits)}"
        for true, row in enumerate(schema.costs)
        for called, cost in enumerate(row)
        if cost != (true != called)
    ]
    priors = [f"{label}: {figure(w, digits)}" for label, w in zip(labels, schema.prior_weights, strict=False)]
    level = f"P({labels[-1]})" if labels else "the prediction"
    signs = [
        f"{level} never {'falls' if sign > 0 else 'rises'} as {show(name)} rises"
        for name, sign in schema.monotonic
    ]
    parts = (
        ("costs (other mistakes cost 1)", costs),
        ("priors multiply the counts", priors),
        ("monotonic", signs),
    )
    return [f"{title}; {', '.join(items)}" for title, items in parts if items]
