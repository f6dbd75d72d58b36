"""A tree as one rule for each leaf."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, TypeAlias, TypeVar, assert_never, cast, overload

from attrs import evolve, frozen

from purecart._rules.conventions import TIE
from purecart._support.garbage import uncollected
from purecart._support.printing import printable
from purecart._support.tabular import Columns, Tabular
from purecart.data.schema import Label, Point, Schema, Value, is_boolean, to_number
from purecart.export import wording
from purecart.export.excerpts import outline, top_to_depth
from purecart.export.models import check_single
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch
from purecart.tree.questions import Oblique, Partition, Question, Surrogate, Threshold
from purecart.tree.summaries import Summary, output, prediction

Class = TypeVar("Class")

# A rule shows no sides to compare, so a condition that takes gaps by default points at one of these.
STAR = "* also takes a missing or unseen value."
SHARE = "[n%] is the share that it takes of a row without the value."


@frozen
class Interval:
    """`low < Σ coefficient · feature <= high`, where None is no bound.

    Attributes:
        terms: Each feature with its coefficient. A plain feature is the one term `(name, 1.0)`.
        missing: The share of a row without a value that passes: 0 or 1, unless rows are fractional.
    """

    terms: tuple[tuple[str, float], ...]
    low: Point | None = None
    high: Point | None = None
    missing: float = 1.0


@frozen
class Among:
    """`feature` is one of `values` or, if `negated`, any other. `missing` is as in `Interval`."""

    feature: str
    values: frozenset[Value] = frozenset()
    negated: bool = True
    missing: float = 1.0


@frozen
class Fallback:
    """A row that cannot answer `question` must be sent to `child` by the first surrogate that it can answer.

    If it can answer none, the share `otherwise` of it passes.
    """

    question: Question
    surrogates: tuple[Surrogate, ...]
    child: int
    otherwise: float


Condition: TypeAlias = Interval | Among | Fallback


@frozen(repr=False)
class Rule(Generic[Label]):
    """All the conditions on the way to a leaf, and what the leaf says.

    Attributes:
        leaf: Its position in `flatten(tree.root)`, as in `leaf_of`.
        support: Its share of the training weight.
        confidence: The probability that it gives its label. None for regression.
        clauses: Each condition in words.
        conclusion: The prediction and the leaf's figures, in words.
        notes: What the marks in the clauses mean, and how to read any flag. They print below `text`.
    """

    conditions: tuple[Condition, ...]
    prediction: Label
    leaf: int
    summary: Summary
    support: float
    confidence: float | None
    clauses: tuple[str, ...]
    conclusion: str
    notes: tuple[str, ...] = ()

    @property
    def premise(self) -> str:
        """The conditions in words, as `text` has them."""
        return all_of(self.clauses)

    @property
    def text(self) -> str:
        """The whole rule on one line."""
        return f"if {self.premise} then {self.conclusion}" if self.clauses else f"always {self.conclusion}"

    def __repr__(self) -> str:
        return "\n".join([self.text, *self.notes])

    def __str__(self) -> str:
        return printable(repr(self))


@frozen(repr=False)
class Rules(Tabular, Sequence[Rule[Label]]):
    """A sequence of rules that prints one to a line, and then each of their notes once."""

    all: tuple[Rule[Label], ...]

    @overload
    def __getitem__(self, index: int) -> Rule[Label]: ...
    @overload
    def __getitem__(self, index: slice) -> "Rules[Label]": ...
    def __getitem__(self, index: int | slice) -> "Rule[Label] | Rules[Label]":
        return Rules(self.all[index]) if isinstance(index, slice) else self.all[index]

    def __len__(self) -> int:
        return len(self.all)

    def _columns(self) -> Columns:
        return {
            "node": [rule.leaf for rule in self.all],
            "rule": [rule.premise for rule in self.all],
            "prediction": [rule.prediction for rule in self.all],
            "rows": [rule.summary.rows for rule in self.all],
            "support": [rule.support for rule in self.all],
            **({"confidence": sure} if None not in (sure := [rule.confidence for rule in self.all]) else {}),
        }

    def __repr__(self) -> str:
        return "\n".join([*(rule.text for rule in self.all), *notes_on(self)])


def notes_on(some: Iterable[Rule[object]]) -> list[str]:
    """Each of some rules' notes, once."""
    return sorted({note for rule in some for note in rule.notes})


@uncollected()
def rules(tree: Tree[Class]) -> Rules[Class]:
    """A rule for each leaf, in order, with the conditions on each feature merged into one.

    Every row meets exactly one rule, or if it is fractional, several in shares that add up to 1. A
    condition says "or missing" if that was learned from gaps, and has a star if it takes them by default.

    >>> import purecart as pc
    >>> rules(pc.grow(pc.classification({"x": [1, 2, 3, 4, 5]}, ["a", "b", "b", "c", "c"])))
    if x <= 1.5 then a  (1 row, support 20%, confidence 100%)
    if 1.5 < x <= 3.5* then b  (2 rows, support 40%, confidence 100%)
    if x > 3.5 then c  (2 rows, support 40%, confidence 100%)
    * also takes a missing or unseen value.
    """
    check_single(tree, "rules")
    return Rules(tuple(_rules(tree)))


class Clause(NamedTuple):
    """A condition in words. `is_learned` is said of its route for gaps."""

    condition: Condition
    text: str
    notes: tuple[str, ...] = ()
    is_learned: bool = False


Known: TypeAlias = Mapping[object, Clause]  # the clauses so far, by what each is about


def _rules(tree: Tree[Class]) -> Iterator[Rule[Class]]:
    schema, root = tree.schema, tree.root.summary
    digits = wording.digits_for(root)
    waiting: list[Known] = [{}]
    for place in outline(top_to_depth(tree)):
        known, node, summary = waiting.pop(), place.node, place.node.summary
        if isinstance(node, Branch):
            shares = list(enumerate(wording.child_shares(node)))
            waiting += [_narrowed(known, node, child, share, schema) for child, share in reversed(shares)]
            continue
        said, support, confidence = prediction(summary, schema), summary.weight / root.weight, None
        figures = [wording.size(summary), f"support {wording.percent(support)}"]
        if schema.classes:
            confidence = float(output(summary, schema)[schema.classes.index(said)])
            figures.append(f"confidence {wording.percent(confidence)}")
        else:
            figures += wording.mix(summary, schema, digits)[-1:]
        if not summary.rows:
            support, figures = 0.0, figures[:1]
        clauses = known.values()
        texts = tuple(clause.text for clause in clauses)
        conclusion = f"{wording.predicted(summary, schema, digits)}  ({', '.join(figures)})"
        conditions = tuple(clause.condition for clause in clauses)
        notes = tuple(sorted({note for clause in clauses for note in clause.notes}))
        label = cast(Class, said)
        yield Rule(conditions, label, place.number, summary, support, confidence, texts, conclusion, notes)


def all_of(clauses: Sequence[str]) -> str:
    """A premise. It is written on demand, as thousands of leaves may share one long list of categories."""
    texts = (f"({text})" if len(clauses) > 1 and " or " in text else text for text in clauses)
    return " and ".join(texts) or "always"


def _narrowed(known: Known, branch: Branch, child: int, share: float, schema: Schema[object]) -> Known:
    """What is known of the rows that take one child."""
    question, subject = branch.question, wording.subject(branch.question)
    passes = share if question.missing is None else float(question.missing == child)
    own: Interval | Among
    match question:
        case Partition(feature, groups, _, unseen):
            named = groups[:child] + groups[child + 1 :] if child == unseen else [groups[child]]
            own = Among(feature, frozenset[Value]().union(*named), negated=child == unseen)
        case Threshold(feature, value):
            own = Interval(((feature, 1.0),), *((value, None) if child else (None, value)))
        case Oblique(features, coefficients, value):
            terms = tuple(zip(features, coefficients, strict=True))
            own = Interval(terms, *((value, None) if child else (None, value)))
        case _:
            assert_never(question)
    key = own.feature if isinstance(own, Among) else own.terms
    own = evolve(own, missing=1.0 if branch.surrogates else passes)
    merged = _both(known[key].condition, own) if key in known else own
    is_learned = question.learned or (key in known and known[key].is_learned)
    narrowed = {**known, key: _clause(merged, subject, is_learned, schema)}
    if branch.surrogates and merged.missing:
        fallback = Fallback(question, branch.surrogates, child, passes)
        words = _fallback_words(fallback, schema)
        questions = (surrogate.question for surrogate in branch.surrogates)
        notes = (wording.FLAG_NOTE,) * any(wording.is_flag(asked, schema) for asked in questions)
        narrowed[len(known), fallback] = Clause(fallback, words, notes)
    elif not merged.missing:  # no row without a value is left for earlier surrogates to send
        return {k: c for k, c in narrowed.items() if not _is_fallback_for(c.condition, subject)}
    return narrowed


def _is_fallback_for(condition: Condition, subject: str) -> bool:
    return isinstance(condition, Fallback) and wording.subject(condition.question) == subject


def _both(old: Condition, new: Interval | Among) -> Interval | Among:
    if isinstance(old, Interval) and isinstance(new, Interval):
        low = max((v for v in (old.low, new.low) if v is not None), key=to_number, default=None)
        high = min((v for v in (old.high, new.high) if v is not None), key=to_number, default=None)
        return Interval(old.terms, low, high, old.missing * new.missing)
    assert isinstance(old, Among) and isinstance(new, Among)
    if old.negated and new.negated:
        values = old.values | new.values
    elif old.negated or new.negated:
        values = new.values - old.values if old.negated else old.values - new.values
    else:
        values = old.values & new.values
    return Among(old.feature, values, old.negated and new.negated, old.missing * new.missing)


def _clause(condition: Interval | Among, subject: str, is_learned: bool, schema: Schema[object]) -> Clause:
    if isinstance(condition, Interval):
        (start, outcome), unseen = _span(condition, schema), False
    else:
        start, (outcome, unseen) = "", _members(condition, schema)
    share = condition.missing if condition.missing > TIE else 0
    is_spelled = is_learned or outcome in ("", "is present")
    if isinstance(condition, Among) and not (
        condition.negated or is_boolean(schema.column(condition.feature))
    ):
        is_spelled |= share == 1  # a star would claim the unseen categories too
    has_star = bool(outcome and share and (unseen or (share == 1 and not is_spelled)))
    has_share = 0 < share < 1 and not is_spelled
    marked = outcome + "*" * has_star + f" [{wording.percent(share)}]" * has_share
    missing = "missing" if share == 1 else f"{wording.percent(share)} of missing"
    others = [missing] * bool(share and is_spelled) + ["unseen"] * (unseen and not has_star)
    text = f"{start}{subject} {wording.alternatives(marked, others)}"
    is_flag = outcome.startswith(("is 0", "is 1"))
    notes = (STAR,) * has_star + (SHARE,) * has_share + (wording.FLAG_NOTE,) * is_flag
    return Clause(condition, text, notes, is_learned)


def _members(among: Among, schema: Schema[object]) -> tuple[str, bool]:
    """The words after a set's subject, and whether it takes unseen categories that they leave out."""
    column, values = schema.column(among.feature), among.values
    if among.negated and 2 * len(values) < len(column.categories):
        return f"not in {wording.listing(values, column)}" if values else "is present", False
    if among.negated:  # it is shorter to name the others
        values = frozenset(column.categories) - values
    return wording.membership(values, column) if values else "", among.negated and not is_boolean(column)


def _span(interval: Interval, schema: Schema[object]) -> tuple[str, str]:
    """The words before an interval's subject, and after it."""
    low, high = interval.low, None if interval.high == math.inf else interval.high
    (name, factor), *others = interval.terms
    ends = [(side, end) for side, end in enumerate((high, low)) if end is not None]
    if factor == 1 and not others and len(ends) == 1:
        side, question = ends[0][0], Threshold(name, ends[0][1])
        if wording.is_flag(question, schema):
            return "", wording.outcomes(question, schema)[side]
    if low is None:
        return "", "is present" if high is None else "{1} {0}".format(*wording.bound(high))
    if to_number(low) >= (math.inf if high is None else to_number(high)):
        return "", ""
    lower = wording.bound(low)
    if high is None:
        return "", f"{lower.above} {lower.text}"
    upper = wording.bound(high)
    return f"{lower.text} {lower.above.replace('>', '<')} ", f"{upper.below} {upper.text}"


def _fallback_words(fallback: Fallback, schema: Schema[object]) -> str:
    tests = []
    for surrogate in fallback.surrogates:
        outcomes, side = wording.outcomes(surrogate.question, schema), fallback.child ^ surrogate.flipped
        other = outcomes[1 - side] if isinstance(surrogate.question, Partition) else ""
        test = f"{wording.subject(surrogate.question)} {wording.alternatives(outcomes[side], [])}"
        tests.append(f"{test} rather than {other.partition(' ')[2]}" if other else test)
    last = {0: "no", 1: "yes"}.get(fallback.otherwise, wording.percent(fallback.otherwise))  # type: ignore[call-overload]
    return f"[if {wording.subject(fallback.question)} is missing: {'; failing that, '.join([*tests, last])}]"
