"""One law tried on one case: what it finds, and the smallest case on which it still finds that."""

import traceback
from collections.abc import Callable, Collection, Hashable
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

from attrs import fields, frozen

from purecart.learn.recipes import Recipe
from purecart.testing.cases.recipes import fields_of
from purecart.testing.conventions import Conventions
from purecart.testing.failures import Failure
from purecart.testing.laws import Faulty, Inapplicable, Law, Learner
from purecart.testing.raw import RawTable
from purecart.testing.shrinking import shrink
from purecart.tree.model import Tree

# Shrinking ends once attempts that led nowhere have cost this much. Each costs its cells, within bounds.
PATIENCE, LEAST_COST, MOST_COST = 8_000, 10, 300
TIMEOUT_COST = 2_000
# A law that resets one of these still holds for a learner that takes no notice.
HARMLESS = ("categories", "thresholds", "missing", "select", "seed", "shrink")


class Breakdown(Exception):
    """A learner gave no model. Those of one kind and `place` are taken for one fault, whatever the law."""

    def __init__(self, kind: str, problem: str, place: Hashable = None) -> None:
        super().__init__(problem)
        self.kind, self.place = kind, place


class _OutOfPatience(Exception):
    pass


class Symptom(NamedTuple):
    """What tells one fault from another."""

    kind: str
    law: str | None = None
    place: Hashable = None


def _crash(error: Exception) -> Breakdown:
    """An exception with its traceback, less the frame that caught it."""
    frames = error.__traceback__ and error.__traceback__.tb_next
    lines = "".join(traceback.format_exception(type(error), error, frames, limit=-12)).splitlines()
    # The same mistake may raise from several places in a library, but it calls from one.
    stack = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(frames)]
    own = [place for place in stack if place[0] == stack[0][0]]
    problem = "\n  ".join([f"it raises {type(error).__name__}", *lines])
    return Breakdown(
        "timeout" if isinstance(error, TimeoutError) else "crash", problem, (type(error), *own[-1:])
    )


def _guarded(function: Callable[..., Any], *arguments: object) -> Any:
    """Call a learner or its predictor. Its own failed `assert` is a crash, and no broken law."""
    try:
        return function(*arguments)
    except (Inapplicable, Breakdown):
        raise
    except Exception as error:
        raise _crash(error) from error


@frozen(eq=False)
class Trials:
    """A learner, the options that it honours, and its conventions."""

    learner: Learner
    vary: Collection[str]
    conventions: Conventions

    def on(self, table: RawTable, recipe: Recipe) -> Learner:
        """The learner as the laws get it for one case. It fits that case only once."""
        free = {*fields_of(self.vary), *HARMLESS}
        fixed = [f.name for f in fields(Recipe) if f.name not in free]

        def fit(rows: RawTable, asked: Recipe) -> Any:
            model = _guarded(self.learner, rows, asked)
            return partial(_guarded, model) if callable(model) and not isinstance(model, Tree) else model

        @cache
        def first() -> Any:
            try:
                return fit(table, recipe)
            except (Inapplicable, Breakdown) as error:
                return error

        def learner(rows: RawTable, asked: Recipe) -> Any:
            if any(getattr(asked, name) != getattr(recipe, name) for name in fixed):
                raise Inapplicable("the law would change an option that the learner may not honour")
            if rows is not table or asked != recipe:
                return fit(rows, asked)
            if isinstance(first(), Exception):
                raise first()
            return first()

        return learner

    def symptoms(
        self, law: Law, learner: Learner, table: RawTable, recipe: Recipe
    ) -> dict[Symptom, str] | None:
        """Each fault that a law finds, in words, or None if it does not apply."""
        try:
            law(learner, table, recipe, self.conventions)
        except Inapplicable:
            return None
        except Faulty as error:
            return {Symptom(kind, law.__name__): problem for kind, problem in error.problems.items()}
        except AssertionError as error:
            return {Symptom("law", law.__name__): str(error)}
        except Exception as error:
            crash = error if isinstance(error, Breakdown) else _crash(error)
            return {Symptom(crash.kind, place=crash.place): str(crash)}
        return {}

    def shrunk(self, law: Law, table: RawTable, recipe: Recipe, symptom: Symptom, problem: str) -> Failure:
        """The smallest case, within `PATIENCE`, on which a law finds the same kind of fault."""
        smallest, spent = (table, recipe, problem), 0

        def fails(table: RawTable, recipe: Recipe) -> bool:
            nonlocal smallest, spent
            if spent >= PATIENCE:
                raise _OutOfPatience
            found = self.symptoms(law, self.on(table, recipe), table, recipe) or {}
            spent += TIMEOUT_COST * any(other.kind == "timeout" for other in found)
            if symptom in found:
                smallest = table, recipe, found[symptom]
            else:
                spent += min(LEAST_COST + len(table) * len(table.columns), MOST_COST)
            return symptom in found

        with suppress(_OutOfPatience):
            shrink(table, recipe, fails, vary=self.vary)
        table, recipe, problem = smallest
        return Failure(
            law=law.__name__,
            kind=symptom.kind,
            problem=problem,
            table=table,
            recipe=recipe,
            conventions=self.conventions,
        )
