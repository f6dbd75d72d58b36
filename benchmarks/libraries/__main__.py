"""Put other tree libraries through the conformance suite: `python -m benchmarks.libraries [name ...]`."""

import argparse
import inspect
import subprocess
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from attrs import evolve
from sklearn import datasets

import purecart as pc
import purecart.testing as pt
from benchmarks import weka
from benchmarks.harness import line
from benchmarks.libraries import learners, programs

NUMBERS = pt.Scope(kinds=["number"], extreme=False, max_rows=500, max_columns=20, max_classes=20)
MIXED = evolve(NUMBERS, kinds=["number", "category"], max_values=12)
REGRESSION, COMPLETE = evolve(NUMBERS, tasks=["regression"]), evolve(NUMBERS, gaps=False)
LIMITS = ("max_depth", "min_leaf")


class Library(NamedTuple):
    """A library, and what it is asked to do.

    Attributes:
        version: The name of its Python distribution, or a command that prints its version.
        for_classes: Its criterion in classification, if that is not the recipe's.
        program: The command of the program that its learner asks, if it is not in Python.
        helpers: The rest of its glue.
    """

    version: str | list
    learner: Callable
    conventions: pt.Conventions
    scope: pt.Scope
    vary: Sequence[str] = LIMITS
    recipe: pc.Recipe = pc.cart()
    for_classes: Callable | None = None
    program: list | None = None
    helpers: Sequence[Callable] = ()


LIBRARIES = {
    "scikit-learn": Library("scikit-learn", learners.scikit_learn, pt.SCIKIT_LEARN, NUMBERS),
    "XGBoost": Library("xgboost-cpu", learners.xgboost, learners.XGBOOST, REGRESSION, ["max_depth"]),
    "LightGBM": Library("lightgbm", learners.lightgbm, learners.LIGHTGBM, REGRESSION),
    "YDF": Library("ydf", learners.ydf, learners.FLOAT32, COMPLETE, for_classes=pc.entropy),
    "Snap ML": Library("snapml", learners.snap_ml, learners.SNAP_ML, COMPLETE),
    "rpart": Library(
        ["Rscript", "-e", 'cat(format(packageVersion("rpart")))'],
        learners.rpart,
        pt.RPART,
        MIXED,
        recipe=pc.cart(missing="surrogates", max_depth=30),
        program=programs.RPART,
        helpers=[programs.fit_rpart],
    ),
    "J48": Library(
        ["java", "-cp", weka.JAR, "weka.core.Version"],
        learners.j48,
        programs.WEKA,
        evolve(MIXED, tasks=["classification"], weights=False),
        vary=[],
        recipe=pc.c45(),
        program=programs.J48,
        helpers=[programs.j48, weka.arff],
    ),
}


def version(library: Library) -> str:
    if isinstance(library.version, str):
        return metadata.version(library.version)
    return subprocess.run(library.version, capture_output=True, text=True, check=True).stdout.split()[0]


def glue(library: Library) -> int:
    """The lines that are not blank in its learner, its helpers and its program."""
    texts = [inspect.getsource(function) for function in (library.learner, *library.helpers)]
    texts += [Path(library.program[-1]).read_text()] if library.program else []
    return sum(bool(text.strip()) for text in "\n".join(texts).splitlines())


@contextmanager
def learner_of(library: Library) -> Iterator[pt.Learner]:
    def declining(learner: pt.Learner, table: pt.RawTable, recipe: pc.Recipe) -> object:
        if len(table.data.classes) == 1:
            raise pt.Inapplicable("most of them refuse one class")
        return learner(table, recipe)

    if library.program is None:
        yield partial(declining, library.learner)
    else:
        with programs.running(library.program) as ask:
            yield partial(declining, partial(library.learner, ask))


def recipe_for(library: Library, task: str) -> pc.Recipe:
    is_other = library.for_classes and task == "classification"
    return evolve(library.recipe, criterion=library.for_classes) if is_other else library.recipe


def conformance(library: Library, learner: pt.Learner, task: str, examples: int) -> pt.Conformance:
    return pt.check_learner(
        learner,
        tables=evolve(library.scope, tasks=[task]),
        vary=library.vary,
        recipe=recipe_for(library, task),
        conventions=library.conventions,
        examples=examples,
    )


def real_tables() -> Iterator[pt.RawTable]:
    """The five that come with scikit-learn and have one target, to 500 rows."""
    for name in ("iris", "wine", "breast_cancer", "digits", "diabetes"):
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        columns = {f"x{i}": column for i, column in enumerate(x[:500].T)}
        yield pt.RawTable("regression" if name == "diabetes" else "classification", columns, y[:500])


def on_real_tables(library: Library, learner: pt.Learner) -> str:
    """On how many it grows a right tree of depth 4. A booster takes the classes for numbers."""
    verdicts = []
    for table in real_tables():
        table = table if "classification" in library.scope.tasks else evolve(table, task="regression")
        if table.task in library.scope.tasks:
            recipe = evolve(recipe_for(library, table.task), max_depth=4 if library.vary else None)
            try:
                pt.grows_a_right_tree(learner, table, recipe, library.conventions)
                verdicts.append(True)
            except (AssertionError, pt.Inapplicable) as error:
                print(f"On a real table of {len(table)} rows: {error}")
                verdicts.append(False)
    return f"{sum(verdicts)} of {len(verdicts)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(LIBRARIES)}; by default all")
    parser.add_argument("--examples", type=int, default=129, help="tables for each library and task")
    arguments = parser.parse_args()
    if strangers := set(arguments.names) - set(LIBRARIES):
        parser.error(f"{strangers.pop()!r} is none of {', '.join(LIBRARIES)}")
    warnings.simplefilter("ignore")
    rows = [line("Library", "Version", "Glue", "Real tables", "Laws that hold", "Found"), line(*["---"] * 6)]
    for name in arguments.names or LIBRARIES:
        library = LIBRARIES[name]
        print(f"# {name}", flush=True)
        with learner_of(library) as learner:
            real = on_real_tables(library, learner)
            outcomes = [
                conformance(library, learner, task, arguments.examples) for task in library.scope.tasks
            ]
        print(*outcomes, sep="\n", end="\n\n", flush=True)
        failures = [failure for outcome in outcomes for failure in outcome.failures]
        broken = {failure.law for failure in failures}
        held = len({law for outcome in outcomes for law, cases in outcome.passes if cases} - broken)
        found = ", ".join(dict.fromkeys(f.law if f.kind == "law" else f.kind for f in failures))
        rows.append(
            line(name, version(library), glue(library), real, f"{held} of {held + len(broken)}", found)
        )
    print(*rows, sep="\n")


if __name__ == "__main__":
    main()
