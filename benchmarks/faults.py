"""The default conformance suite against planted faults: `python -m benchmarks.faults [part ...]`.

The parts are "faults", "alarms" and "reach", by default all. "faults" stops at each one's first failure; for
the whole suite's findings, give the names of some faults instead. It exits with 1 if a fault is missed or a
right learner is accused.
"""

import sys
import time
from collections import Counter
from functools import partial

import numpy as np
from attrs import evolve

import purecart as pc
import purecart.testing as pt
from benchmarks.harness import line
from benchmarks.planted.faults import FAULTS
from benchmarks.planted.reach import reached
from benchmarks.planted.textbook import Learner, Predictor
from purecart.testing.cases import EXAMPLES, TEXTBOOK_OPTIONS, generated
from purecart.testing.cases.recipes import OPTIONS


def catches(name: str, max_failures: int | None) -> bool:
    started = time.process_time()
    failures = pt.check_learner(FAULTS[name], max_failures=max_failures).failures
    seconds = time.process_time() - started
    found = dict.fromkeys(failure.law if failure.kind == "law" else failure.kind for failure in failures)
    shapes = [(len(failure.table), len(failure.table.columns)) for failure in failures]
    smallest = "{} × {}".format(*min(shapes, key=np.prod)) if shapes else ""
    print(line(name, f"{seconds:.1f}", smallest, ", ".join(found) or "MISSED"), flush=True)
    return bool(failures)


def faults(names: list[str], max_failures: int | None = None) -> bool:
    print(line("Fault", "CPU seconds", "Smallest case", "Found as"), line(*["---"] * 4), sep="\n")
    caught = sum(catches(name, max_failures) for name in names)
    print(f"\n{caught} of {len(names)} caught\n")
    return caught == len(names)


def grown(backend: str, table: pt.RawTable, recipe: pc.Recipe) -> pc.Tree:
    return pc.grow(table.data, recipe, backend=backend)


def hidden(backend: str, table: pt.RawTable, recipe: pc.Recipe):
    tree = grown(backend, table, recipe)
    return lambda rows: pc.predict(tree, rows.data, backend=backend)


def alarms() -> bool:
    """A thousand cases for each right learner. The definition has every option and kind of target."""
    everything = {
        "tables": evolve(pt.Scope(), tasks=[*pt.Scope().tasks, "survival"], max_targets=3),
        "vary": OPTIONS,
    }
    runs = {
        "definition": (partial(grown, "definition"), {"conventions": pt.PURECART, **everything}),
        "compiled": (partial(grown, "compiled"), {"conventions": pt.PURECART}),
        "definition, as a predictor": (partial(hidden, "definition"), {}),
        "compiled, as a predictor": (partial(hidden, "compiled"), {}),
        "the learner of the faults": (Learner.fit, {}),
        "the same, as a predictor": (Predictor.fit, {}),
    }
    passed = []
    for seed, (name, (learner, settings)) in enumerate(runs.items(), start=1):
        outcome = pt.check_learner(learner, examples=1000, seed=seed, **settings)
        print(f"{name}:\n{outcome}\n", flush=True)
        passed.append(outcome.ok)
    return all(passed)


def reach() -> bool:
    cases = generated(pt.Scope(), TEXTBOOK_OPTIONS, pc.cart(), EXAMPLES, 0)
    counts = Counter(what for case in cases for what in reached(*case))
    print(line(f"Of {EXAMPLES} cases", "Number"), line("---", "---"), sep="\n")
    print(*(line(*pair) for pair in counts.most_common()), "", sep="\n")
    return True


if __name__ == "__main__":
    parts = {"faults": partial(faults, list(FAULTS), 1), "alarms": alarms, "reach": reach}
    asked = sys.argv[1:] or list(parts)
    results = [parts[name]() for name in asked] if asked[0] in parts else [faults(asked)]
    sys.exit(not all(results))
