"""What the checker finds, as values that also read as sentences."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, TypeAlias, get_args

from attrs import evolve, frozen
from toolz import unique

from purecart.data.schema import Schema
from purecart.export.wording import alternatives, counted, outcomes, subject
from purecart.testing.exact import rounded
from purecart.tree.questions import Question

Kind: TypeAlias = Literal[
    "gain",
    "tie",
    "question",
    "threshold",
    "limit",
    "pure",
    "zero gain",
    "stopped early",
    "order",
    "pruning",
    "surrogate",
    "default",
    "summary",
    "prediction",
]

KINDS: tuple[Kind, ...] = get_args(Kind)

SHOWN = 5  # faults in a report's text, unless there are more kinds
LISTED = 12  # rows, steps of a path, or categories in a fault's text


@frozen
class Fault:
    """One thing that is wrong at one node.

    Attributes:
        kind: What went wrong, in a word that stays the same in every release: see docs/checking.md.
        problem: The same in a sentence.
        node: The node's position in `flatten(tree.root)`.
        path: The answers that lead to it from the root.
        rows: The positions in the data of the rows that reach it.
        taken: Its question, or None at a leaf.
        better: A question that it should have preferred, if that is the fault.
        gain: The gain of `taken`, per unit of the node's weight.
        better_gain: The gain of `better`.
        tree: In a forest, the tree's position.
    """

    kind: Kind
    problem: str
    node: int = 0
    path: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()
    taken: Question | None = None
    better: Question | None = None
    gain: float | None = None
    better_gain: float | None = None
    tree: int | None = None

    def __str__(self) -> str:
        tree = "" if self.tree is None else f"Tree {self.tree}. "
        return f"{tree}{location(self.path, self.rows)}:\n  {self.problem} ({self.kind})"


@frozen(kw_only=True)
class Report:
    """The checker's findings on one tree, or on all of a forest's.

    Attributes:
        faults: What is wrong, nearest the root first: up to 100 of each kind in a tree.
        waived: The same for the kinds that the conventions waive. They do not count against `ok`.
        unchecked: What the checker could not decide. A report with any of these is not `ok`.
        notes: What is allowed, but worth knowing.
        nodes: The number of nodes visited.
        ties: At how many of them another right tree could have differed in its training predictions.
    """

    faults: tuple[Fault, ...] = ()
    waived: tuple[Fault, ...] = ()
    unchecked: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    nodes: int = 0
    ties: int = 0

    @property
    def ok(self) -> bool:
        """Whether the tree is shown to be right."""
        return not self.faults and not self.unchecked

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """Each distinct kind among the `faults`, in their order."""
        return tuple(unique(fault.kind for fault in self.faults))

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        verdict = counted(len(self.faults), "fault") if self.faults else "No faults"
        lines = [
            f"{verdict} in {counted(self.nodes, 'node')}{', but not all was checked' * bool(self.unchecked)}."
        ]
        places = range(len(self.faults))
        firsts = list(unique(places, key=lambda place: self.faults[place].kind))
        shown = list(unique([*firsts, *places]))[: max(SHOWN, len(firsts))]
        lines += [str(self.faults[place]) for place in sorted(shown)]
        if others := [self.faults[place] for place in places if place not in shown]:
            lines.append(f"... and {len(others):,} more: {_by_kind(others)}")
        lines += [f"Waived: {_by_kind(self.waived)}"] * bool(self.waived)
        for heading, items in (("Not checked", self.unchecked), ("Note", self.notes)):
            lines += [f"{heading}: {item}" for item in items[:SHOWN]]
            lines += [f"... and {len(items) - SHOWN:,} more"] * (len(items) > SHOWN)
        return "\n".join(lines)


def merged(reports: Sequence[Report]) -> Report:
    """One report for the trees of a forest."""
    numbered = list(enumerate(reports))
    return Report(
        faults=tuple(evolve(fault, tree=i) for i, report in numbered for fault in report.faults),
        waived=tuple(evolve(fault, tree=i) for i, report in numbered for fault in report.waived),
        unchecked=tuple(f"in tree {i}, {text}" for i, report in numbered for text in report.unchecked),
        notes=tuple(f"in tree {i}, {text}" for i, report in numbered for text in report.notes),
        nodes=sum(report.nodes for report in reports),
        ties=sum(report.ties for report in reports),
    )


def _by_kind(faults: Sequence[Fault]) -> str:
    return ", ".join(f"{kind} ({count:,})" for kind, count in Counter(f.kind for f in faults).items())


def require(holds: object, fault: str) -> None:
    """`assert`, which `python -O` cannot turn off."""
    __tracebackhide__ = True
    if not holds:
        raise AssertionError(fault)


def location(path: Sequence[str], rows: Sequence[int]) -> str:
    """A node, by the way there and its rows."""
    steps = [*path[: LISTED // 2], "...", *path[-LISTED // 2 :]] if len(path) > LISTED else path
    listed = ", ".join(map(str, rows[:LISTED])) + f" and {len(rows) - LISTED:,} more" * (len(rows) > LISTED)
    where = f"Where {' and '.join(steps)}" if steps else "At the root"
    return f"{where} ({f'rows {listed}' if len(rows) > 1 else f'row {listed}' if rows else 'no rows'})"


def answer(question: Question, schema: Schema[object], child: int, has_missing: bool) -> str:
    """What leads to one child, as a step of a path, whose "and" would bind tighter than an "or"."""
    words, is_either = _answer(question, schema, child, has_missing)
    return f"({words})" if is_either else words


def _answer(question: Question, schema: Schema[object], child: int, has_missing: bool) -> tuple[str, bool]:
    """The words, and whether they hold an "or". Missing values are only mentioned if the node has any."""
    outcome = outcomes(question, schema, LISTED)[child]
    missing = ["missing"] * (has_missing and question.missing == child)
    return f"{subject(question)} {alternatives(outcome, missing)}", bool(outcome and missing)


def asked(question: Question, schema: Schema[object], has_missing: bool) -> str:
    """A question in brief."""
    count = len(outcomes(question, schema, 0))
    if count > 2:
        return f"{count} ways on {subject(question)}"
    return f"[{_answer(question, schema, 0, has_missing)[0]}]"


def apart(first: Fraction, second: Fraction) -> tuple[str, str]:
    """Two numbers, with as many digits as it takes to tell them apart."""
    digits = next((n for n in range(4, 18) if rounded(first, n) != rounded(second, n)), 4)
    return figure(first, digits), figure(second, digits)


def figure(number: Fraction, digits: int = 4) -> str:
    near = rounded(number, digits)
    return f"{float(near):.{digits}g}" if abs(near.adjusted()) < 300 else f"{near:e}"
