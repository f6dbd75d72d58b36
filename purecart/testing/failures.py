"""What the conformance suite finds, as values that also read as a report."""

import numpy as np
from attrs import fields, frozen

from purecart._support.plurals import counted
from purecart.learn.recipes import Recipe
from purecart.testing.conventions import DEFAULT, Conventions
from purecart.testing.laws import LAWS
from purecart.testing.raw import RawTable

SHOWN_CELLS = 400  # of a table in a report's text


@frozen(kw_only=True)
class Failure:
    """One kind of fault in a learner, on the smallest case that was found.

    Attributes:
        law: The name of the law that met it.
        kind: The checker's kind of fault; "crash", "timeout" or "nonsense"; or else "law".
        problem: What went wrong. For a crash, it has the traceback.
    """

    law: str
    kind: str = "law"
    problem: str
    table: RawTable
    recipe: Recipe
    conventions: Conventions

    @property
    def code(self) -> str:
        """Python that fails in the same way, given `learner`."""
        conventions = "" if self.conventions == DEFAULT else f", {_call('pt.Conventions', self.conventions)}"
        table = f"table = pt.{self.table!r}"
        return "\n".join(
            [
                *["import datetime"] * ("datetime." in table),
                "import purecart as pc, purecart.testing as pt",
                table,
                f"{'pt.' * any(self.law == law.__name__ for law in LAWS)}{self.law}"
                f"(learner, table, {_call('pc.Recipe', self.recipe)}{conventions})",
            ]
        )

    def __str__(self) -> str:
        return described(self, self.code, "the failure's `code`")


def described(failure: Failure, case: str, elsewhere: str) -> str:
    """A failure with its case, or with where to find one that is too large to show."""
    rows, columns = len(failure.table), len(failure.table.columns)
    if rows * columns > SHOWN_CELLS:
        case = f"The table has {counted(rows, 'row')} and {counted(columns, 'column')}: see {elsewhere}."
    return "\n".join([f"{failure.law} fails: {failure.problem}", *(f"    {s}" for s in case.split("\n"))])


def _call(name: str, value: Recipe | Conventions) -> str:
    """The call that makes a value, from the fields that differ from their defaults."""

    def code(given: object) -> str:
        if isinstance(given, frozenset):
            return repr(sorted(given))
        if isinstance(given, tuple) and any(map(callable, given)):
            return f"[{', '.join(map(code, given))}]"
        if not callable(given):
            return repr(dict(given) if isinstance(given, tuple) else given)
        is_ours = getattr(given, "__module__", "").startswith("purecart.")
        return "pc." * is_ours + getattr(given, "__name__", repr(given))

    changed = (f.name for f in fields(type(value)) if getattr(value, f.name) != f.default)
    return f"{name}({', '.join(f'{field}={code(getattr(value, field))}' for field in changed)})"


def _demands(failure: Failure) -> list[str]:
    """What a case has that not every learner takes."""
    table, recipe = failure.table, failure.recipe
    kinds = {column.kind for column in table.data.schema.columns} - {"number"}
    has = {
        table.task: table.task != "classification",
        **{f"{kind} columns": True for kind in sorted(kinds)},
        "gaps": np.isnan(table.matrix).any(),
        "weights": table.weights,
        **{name: getattr(recipe, name) for name in ("criterion", "min_gain")},
    }
    return [name for name, is_there in has.items() if is_there]


@frozen(kw_only=True)
class Conformance:
    """The outcome of the suite.

    Attributes:
        failures: One for each kind of fault that a law met, and one for each distinct crash.
        passes: For each other law, its name and the number of cases that it applied to and held on.
    """

    failures: tuple[Failure, ...]
    passes: tuple[tuple[str, int], ...]

    @property
    def ok(self) -> bool:
        """Whether no law was broken, and at least one was put to the test."""
        return not self.failures and any(count for _, count in self.passes)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return "\n".join([*held(self), *map(str, self.failures), *advice(self, "`tables` and `vary`")])


def held(outcome: Conformance) -> list[str]:
    counts = ((law, counted(count, "case") if count else None) for law, count in outcome.passes)
    return [f"{law} held on {cases}" if cases else f"{law} never applied" for law, cases in counts]


def advice(outcome: Conformance, how: str) -> list[str]:
    """A line for one whose learner was never meant for the cases that it fails on."""
    demands = dict.fromkeys(demand for failure in outcome.failures for demand in _demands(failure))
    line = f"These cases have {', '.join(demands)}. What the learner does not take, leave out with {how}."
    return [line] * bool(demands)
