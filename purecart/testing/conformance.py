"""The conformance suite: our laws, tried on anyone's learner."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from operator import length_hint
from random import Random
from typing import TYPE_CHECKING

from purecart._support import options
from purecart._support.threads import with_progress
from purecart.errors import OptionError
from purecart.learn.recipes import Recipe
from purecart.testing.cases import EXAMPLES, SMALL, generated, honoured
from purecart.testing.cases.recipes import fields_of, varied
from purecart.testing.cases.scope import Scope
from purecart.testing.conventions import DEFAULT, Conventions
from purecart.testing.failures import Conformance, Failure
from purecart.testing.laws import LAWS, OF_CHANGES, OF_WEIGHTS, Law, Learner
from purecart.testing.raw import RawTable
from purecart.testing.report import require
from purecart.testing.trials import Symptom, Trials

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

EVERYTHING = Scope()


def check_learner(
    learner: Learner,
    *,
    laws: Iterable[Law] = LAWS,
    tables: "Scope | SearchStrategy[RawTable]" = EVERYTHING,
    vary: Collection[str] | None = None,
    recipe: Recipe | None = None,
    conventions: Conventions = DEFAULT,
    examples: int = EXAMPLES,
    seed: int = 0,
    max_failures: int | None = None,
) -> Conformance:
    """Try laws on a learner with generated tables, small and large, and shrink each kind of failure.

    Args:
        learner: A function of a `RawTable` and a `Recipe`. It returns a `Tree`, or only a function from a
            `RawTable` to the predictions for its rows. It may raise `Inapplicable` to decline a case. Any
            other exception is a failure.
        laws: Those to try.
        tables: What the learner can take. Or a Hypothesis strategy, whose tables are then the only ones.
        vary: The options that the learner honours, from `strategies.OPTIONS`. By default they are max_depth,
            min_leaf, min_split, min_gain and "entropy", or none if there is a `recipe`.
        recipe: What the learner does in all that is not varied, such as `id3()`.
        conventions: How the learner settles the details, and which kinds of fault are waived.
        examples: The number of tables.
        seed: Which tables.
        max_failures: Stop once so many are found and shrunk.

    >>> import purecart as pc
    >>> print(check_learner(lambda table, recipe: pc.grow(table.data, recipe), laws=LAWS[:1], examples=20))
    grows_a_right_tree held on 20 cases
    """
    vary = honoured(vary, recipe)
    base, trials = recipe or Recipe(), _trials(learner, vary, conventions)
    options.whole("examples", examples, 1)
    options.whole("seed", seed, 0)
    most = math.inf if max_failures is None else options.whole("max_failures", max_failures, 1)
    if not isinstance(tables, Scope):
        from purecart.testing import strategies

        pick, drawn = Random(seed).choice, strategies.sample(tables, examples, seed=seed)
        cases = [(table, varied(pick, table.data, vary, base)) for table in drawn]
        return _run(trials, cases, list(laws), most)
    suited = [law for law in laws if tables.weights or law not in OF_WEIGHTS]
    cases = list(generated(tables, vary, base, examples, seed))
    return _run(trials, cases, suited, most, _is_affordable)


def _is_affordable(law: Law, position: int, table: RawTable) -> bool:
    """Laws that fit or predict many times over take every other small table."""
    is_small = len(table) in SMALL.rows and len(table.columns) in SMALL.columns
    return law not in OF_CHANGES or (is_small and position % 2 == 0)


def check_cases(
    learner: Learner,
    cases: Iterable[tuple[RawTable, Recipe]],
    *,
    laws: Iterable[Law] = LAWS,
    vary: Collection[str] = (),
    conventions: Conventions = DEFAULT,
) -> Conformance:
    """`check_learner` on tables and recipes of your own, such as real ones.

    `vary` names the options that the learner honours. Only those may be changed, by a law or by shrinking.
    """
    return _run(_trials(learner, vary, conventions), cases, list(laws))


def assert_conforms(outcome: Conformance) -> None:
    """For a test: raise an AssertionError with the outcome of `check_learner`, unless it is `ok`."""
    __tracebackhide__ = True
    require(outcome.ok, str(outcome))


def _trials(learner: Learner, vary: Collection[str], conventions: Conventions) -> Trials:
    if not callable(learner):
        raise OptionError(f"learner must be a function of a table and a recipe, not {learner!r:.60}")
    options.instance("conventions", conventions, Conventions, "from purecart.testing")
    fields_of(vary)
    return Trials(learner, vary, conventions)


def _run(
    trials: Trials,
    cases: Iterable[tuple[RawTable, Recipe]],
    laws: Sequence[Law],
    max_failures: float = math.inf,
    suits: Callable[[Law, int, RawTable], bool] = lambda *_: True,
) -> Conformance:
    passes, failures = Counter[str](), dict[Symptom, Failure]()

    def attempts() -> Iterator[tuple[Law, Learner, RawTable, Recipe]]:
        shown = with_progress(iter(cases), length_hint(cases) or math.inf, "cases")
        for position, (table, recipe) in enumerate(shown):
            learner = trials.on(table, recipe)
            for law in laws:
                # After a timeout, each further attempt may be a long wait.
                if len(failures) >= max_failures or any(symptom.kind == "timeout" for symptom in failures):
                    return
                if suits(law, position, table) and Symptom("law", law.__name__) not in failures:
                    yield law, learner, table, recipe

    for law, learner, table, recipe in attempts():
        found = trials.symptoms(law, learner, table, recipe)
        passes[law.__name__] += found == {}
        for symptom, problem in (found or {}).items():
            if symptom not in failures and len(failures) < max_failures:
                failures[symptom] = trials.shrunk(law, table, recipe, symptom, problem)
    broken = {failure.law for failure in failures.values()}
    return Conformance(
        failures=tuple(failures.values()),
        passes=tuple((law.__name__, passes[law.__name__]) for law in laws if law.__name__ not in broken),
    )
