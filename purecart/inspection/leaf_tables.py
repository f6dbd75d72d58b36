"""A tree as a table of segments: how large each leaf is, how risky, and whether that holds on new rows."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from attrs import cmp_using, evolve, field, frozen

from purecart._support import options
from purecart._support.arrays import Floats
from purecart._support.garbage import uncollected
from purecart._support.plurals import counted
from purecart._support.tabular import Columns, Report, Sheet, Tabular, cell, cut_short
from purecart.data.dataset import Dataset
from purecart.data.read.tables import Table
from purecart.data.schema import check_one_target
from purecart.errors import OptionError
from purecart.export.models import check_single
from purecart.export.rulebook import all_of, notes_on, rules
from purecart.export.wording import digits_for, figure, show
from purecart.inspection import tallies
from purecart.inspection.judging import judged, sources_in, without_target
from purecart.inspection.tallies import Tally
from purecart.metrics.events import event_among
from purecart.tree.model import Tree
from purecart.tree.summaries import ClassSummary, Summary, output

Measure: TypeAlias = Literal["rate", "mean", "median"]

SHOWN = 100  # leaves


class LeafFigures(NamedTuple):
    """One leaf's rows, on one side of a `LeafTable`. A figure that cannot be known is NaN.

    Attributes:
        weight: Their weight, which for rates is the exposure.
        share: The leaf's share of all the weight.
        events: The weight of the event's class, or for rates the count. NaN for means and medians.
        value: The rate of events, the mean or the median: the table's `measure`.
        low, high: The ends of the value's confidence interval.
        lift: The value over that of all the rows, if that is positive.
    """

    rows: int
    weight: float
    share: float
    events: float
    value: float
    low: float
    high: float
    lift: float


class LeafLine(NamedTuple):
    """One line of a `LeafTable`.

    Attributes:
        node: The leaf's number, as `leaf_of` gives it.
        clauses: Its rule's conditions in words. One with a star also takes a missing or unseen value.
        prediction: What `predict` gives there.
        risk: The tree's probability of the event, or its predicted value. Priors, shrinkage and monotonic
            constraints set it apart from the value that was observed.
        new: The figures of the data, if any was given.
        psi: The leaf's part in the population stability index, if data was given.
    """

    node: int
    clauses: tuple[str, ...]
    prediction: object
    risk: float
    training: LeafFigures
    new: LeafFigures | None
    psi: float | None

    @property
    def rule(self) -> str:
        """Its rule's `premise`."""
        return all_of(self.clauses)


@frozen(repr=False)
class LeafTable(Tabular):
    """What `leaf_table` finds: a line for each leaf. Index it by position.

    Attributes:
        positive: The class that counts as an event. None for regression.
        measure: What the lines' values are, and the name of their column.
        level: The confidence level of the intervals.
    """

    lines: tuple[LeafLine, ...] = field(eq=cmp_using(eq=lambda a, b: repr(a) == repr(b)), hash=False)  # NaN
    positive: object
    measure: Measure
    level: float
    _weight: str  # the name of that column
    _digits: int
    _heading: tuple[str, ...]
    _notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.lines)

    def __iter__(self) -> Iterator[LeafLine]:
        return iter(self.lines)

    def __getitem__(self, position: int) -> LeafLine:
        return self.lines[position]

    @property
    def psi(self) -> float | None:
        """The population stability index of the data's shares against those of training, or None."""
        return None if self[0].new is None else math.fsum(line.psi or 0.0 for line in self)

    def sorted(self, by: str = "risk", *, descending: bool = True) -> "LeafTable":
        """The table in the order of any column of its frame. Ties keep their order, and NaN comes last."""
        columns: Any = self._columns(has_rules=by == "rule")
        options.one_of("by", by, columns)
        keys = columns[by]
        known = sorted(
            (i for i, key in enumerate(keys) if key == key), key=keys.__getitem__, reverse=descending
        )
        order = known + [i for i, key in enumerate(keys) if key != key]
        return evolve(self, lines=tuple(self.lines[i] for i in order))

    def _sides(self) -> Iterator[tuple[str, list[LeafFigures], bool]]:
        """Each side's prefix, its figures, and whether it has a target."""
        for prefix, side in (
            ("", [line.training for line in self]),
            ("new_", [li.new for li in self if li.new]),
        ):
            if side:
                yield prefix, side, not (prefix and all(math.isnan(one.value) for one in side))

    def _columns(self, has_rules: bool = True) -> Columns:
        columns: dict[str, list[Any]] = {
            "node": [line.node for line in self],
            "rule": [line.rule for line in self] if has_rules else [],
            "prediction": [line.prediction for line in self],
            "risk": [line.risk for line in self],
        }
        titles = {"weight": self._weight, "value": self.measure}
        for prefix, side, has_target in self._sides():
            for name in LeafFigures._fields[: None if has_target else 3]:
                if name != "events" or self.measure == "rate":
                    columns[prefix + titles.get(name, name)] = [getattr(one, name) for one in side]
        return columns if self.psi is None else columns | {"psi": [line.psi for line in self]}

    def _report(self) -> Report:
        """Columns that only repeat another are left out."""
        lines, shown = self.lines[:SHOWN], dict[str, Sequence[object]]()
        shown["node"] = [line.node for line in lines]
        if self.positive is not None:
            shown["prediction"] = [show(line.prediction) for line in lines]
        if not all(math.isclose(line.risk, line.training.value) for line in lines):
            shown["risk"] = [self._value(line.risk) for line in lines]
        for prefix, side, has_target in self._sides():
            cells = self._cells(side[:SHOWN], has_target)
            shown |= {prefix.replace("_", " ") + name: column for name, column in cells.items()}
        if self.psi is not None:
            shown["psi"] = [f"{line.psi:.3f}" for line in lines]
        shown["rule"] = [line.rule for line in lines]
        align = "".join("<" if name in ("prediction", "rule") else ">" for name in shown)
        sheet = Sheet([*shown], [*zip(*shown.values(), strict=True)], align)
        return [*self._heading, sheet, *cut_short(len(lines), len(self)), *self._notes]

    def _cells(self, side: list[LeafFigures], has_target: bool) -> dict[str, list[str]]:
        cells = {"rows": [cell(one.rows) for one in side]}
        if any(one.weight != one.rows for one in side):
            cells[self._weight] = [cell(one.weight) for one in side]
        cells["share"] = [_percent(one.share) for one in side]
        if has_target and self.measure == "rate":
            cells["events"] = [cell(one.events) for one in side]
        if has_target:
            ends = [[*map(self._value, (one.low, one.high))] for one in side]
            cells[self.measure] = [self._value(one.value) for one in side]
            cells["interval"] = [f"{low} to {high}" if low else "" for low, high in ends]
            cells["lift"] = ["" if math.isnan(one.lift) else f"{one.lift:.2f}" for one in side]
        return {name: column for name, column in cells.items() if any(column)}

    def _value(self, value: float) -> str:
        return _written(value, self.positive is not None, self._digits)


def leaf_table(
    tree: Tree[object],
    data: Table | None = None,
    *,
    positive: object = None,
    level: float = 0.95,
    target: object = None,
    weights: object = None,
    exposure: object = None,
    copies: bool = False,
) -> LeafTable:
    """Each leaf's rule, size, rate or mean with an interval, and lift: in training, and beside it in `data`.

    A class's rate has Wilson's interval, a Poisson rate the score interval, and a mean Student's. With data,
    the population stability index `Σ (q − p)·ln(q / p)` compares each leaf's share p in training to its q.

    Args:
        tree: A single tree.
        data: A Dataset, or any table that `predict` takes. Without a target, only its shares are compared.
        positive: The class that counts as an event, against all the others. By default it is the one of two
            that the costs make dearer to miss, or True or 1 of flags, or else the rarest in training.
        level: The confidence level of the intervals.
        target, weights, exposure: For a table, as in `evaluate`.
        copies: Whether a weight of k stands for k observed rows. By default a row is one observation whatever
            it weighs. A tree keeps too little of weighted rows for that interval: pass them as `data`.

    >>> import purecart as pc
    >>> loans = {"debt": [1] * 80 + [9] * 20, "paid": ["yes"] * 76 + ["no"] * 16 + ["yes"] * 8}
    >>> leaf_table(pc.grow(pc.classification(loans, "paid"))).sorted()
    Rate of no by leaf, with 95% intervals: 16.0% in 100 training rows
    node  prediction  rows  share  events   rate        interval  lift  rule
       2  no            20  20.0%      12  60.0%  38.7% to 78.1%  3.75  debt > 5
       1  yes           80  80.0%       4   5.0%   2.0% to 12.2%  0.31  debt <= 5*
    * also takes a missing or unseen value.
    """
    check_single(tree, "leaf_table")
    check_one_target(tree.schema, "leaf_table")
    options.instance("copies", copies, bool, "True or False")
    level, event = options.real("level", level, 0.01, 0.9999), _event(tree, positive)
    given = {"target": target, "weights": weights, "exposure": exposure}
    if data is None and any(source is not None for source in given.values()):
        raise OptionError("target, weights and exposure are those of some data: pass data too")
    with np.errstate(
        divide="ignore", invalid="ignore", over="ignore"
    ):  # an empty leaf has NaN for its figures
        old, notes = tallies.of_training(tree, event, copies), list[str]()
        if is_weighted := np.isnan(old.units).any():
            notes.append("Weighted training rows have no intervals: pass them as data, or set copies=True.")
        sides, masses = [old], [old.weights]
        if data is not None:
            sources = sources_in(tree, data, **given)
            if isinstance(data, Dataset) or "target" in sources:
                new = tallies.of_rows(tree, judged(tree, data, sources), event, copies)
            else:
                new = tallies.of_rows(tree, without_target(tree, data, sources), event, True)
                new = new._replace(values=new.values * np.nan, overall=np.nan)
                if "target" not in dict(tree.schema.roles):
                    notes.append(
                        "If the data has a target, pass target=: the model does not know its column."
                    )
            if is_weighted and not isinstance(data, Dataset) and not sources.keys() & {"weights", "exposure"}:
                notes.append(
                    "The training rows had weights and the new ones have none: weights= gives them some."
                )
            sides, masses = [old, new], [old.weights, new.weights]
            if math.isnan(new.overall) and (
                tree.schema.task == "survival"
                or "exposure" in dict(tree.schema.roles).keys() - sources.keys()
            ):
                masses = [side.rows.astype(float) for side in sides]
                notes.append("The shares are of rows, as the data has no exposure.")
        return _table(tree, event, level, sides, [mass / mass.sum() for mass in masses], notes)


@uncollected()
def _table(
    tree: Tree[object], event: int, level: float, sides: list[Tally], shares: list[Floats], notes: list[str]
) -> LeafTable:
    schema, nothing = tree.schema, list[Any]([None] * tree.n_leaves)
    is_rate = bool(tree.classes) or schema.loss == "poisson"
    measure: Measure = "rate" if is_rate else "median" if schema.loss == "absolute_error" else "mean"
    old, *new = (_figures(tree, *side, level, is_rate) for side in zip(sides, shares, strict=True))
    sizes = [side.size for side in sides]
    parts: list[Any] = tallies.stability(shares[0], shares[1], *sizes).tolist() if new else nothing

    def risk(summary: Summary) -> float:
        return float(output(summary, schema)[event])

    book = rules(tree)
    lines = tuple(
        LeafLine(rule.leaf, rule.clauses, rule.prediction, risk(rule.summary), own, other, part)
        for rule, own, other, part in zip(book, old, new[0] if new else nothing, parts, strict=True)
    )
    positive, digits = tree.classes[event] if tree.classes else None, digits_for(tree.root.summary, 4)
    what = f"Rate of {show(positive)}" if tree.classes else measure.capitalize()
    what = "Relative risk" if schema.task == "survival" else what
    overall = [_written(side.overall, bool(tree.classes), digits) for side in sides]
    training = counted(sizes[0], "training row")
    heading = [f"{what} by leaf, with {100 * level:g}% intervals: {overall[0]} in {training}"]
    if new:
        found = f"{overall[1]} in " * bool(overall[1]) + counted(sizes[1], "row")
        heading.append(f"New data: {found}, population stability index {sum(parts):.3f}")
    weight = "exposure" if dict(schema.roles).keys() & {"exposure", "time"} else "weight"
    return LeafTable(
        lines, positive, measure, level, weight, digits, tuple(heading), (*notes_on(book), *notes)
    )


def _figures(
    tree: Tree[object], tally: Tally, shares: Floats, level: float, is_rate: bool
) -> list[LeafFigures]:
    unknown = np.full(len(shares), np.nan)
    has_events = is_rate and not math.isnan(tally.overall)
    events = np.where(tally.rows, tally.weights * tally.values, 0.0) if has_events else unknown
    events = np.where(np.isclose(events, events.round(), 1e-12, 0), events.round(), events)
    lifts = tally.values / tally.overall if tally.overall > 0 else unknown
    columns = (
        tally.rows,
        tally.weights,
        shares,
        events,
        tally.values,
        *tallies.bounds(tree, tally, level),
        lifts,
    )
    return [*map(LeafFigures._make, zip(*(column.tolist() for column in columns), strict=True))]


def _event(tree: Tree[object], positive: object) -> int:
    """The position of the event among a node's outputs."""
    root = tree.root.summary
    counts = np.array(root.counts if isinstance(root, ClassSummary) else ())
    if (event := event_among(tree.classes, counts, tree.schema.costs, positive)) is not None:
        return event
    return min(reversed(range(len(counts))), key=lambda position: counts[position] or math.inf, default=0)


def _written(value: float, is_share: bool, digits: int) -> str:
    return "" if math.isnan(value) else _percent(value) if is_share else figure(value, digits)


def _percent(share: float) -> str:
    """To one decimal, or to as many as show two digits of a small share, or keep a large one from 100%."""
    gap = min(share, 10 * (1 - share))
    return f"{share:.{min(max(1, -1 - math.floor(math.log10(gap))), 6) if gap > 0 else 1}%}"
