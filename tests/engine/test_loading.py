"""When the engine is loaded or compiled, and what happens if it cannot be. Each check needs a new process."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import purecart as pc
from purecart._support import loading
from purecart.cli import main

PACKAGE = Path(pc.__file__).parent


def run(code, folder=PACKAGE.parent, **variables):
    environment = {**os.environ, "PYTHONUTF8": "1", **variables}
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode(), done.stderr.decode()


def test_the_demonstration_runs_without_numba_or_any_extra():
    out, _ = run(
        "import atexit, runpy, sys;"
        "extras = {'numba', 'hypothesis', 'matplotlib', 'sklearn', 'pandas', 'joblib'};"
        "atexit.register(lambda: print(sys.modules.keys() & extras));"
        "runpy.run_module('purecart', run_name='__main__')"
    )
    assert "petal" in out and "Accuracy on 45 held-out rows: 0.9" in out and out.endswith("set()\n")


def test_a_large_fit_loads_the_engine():
    out, _ = run(
        "import sys, numpy as np, purecart as pc; x = np.random.default_rng(0).random((100_000, 3));"
        "pc.grow(pc.classification(x, x.sum(axis=1) > 1.5)); print('numba' in sys.modules)"
    )
    assert out == "True\n"


@pytest.mark.parametrize(
    ("rows", "recipe", "is_loaded"),
    [(20_000, "id3(max_depth=1)", False), (2_000, "id3()", False), (100_000, "c45()", True)],
)
def test_only_a_long_job_of_id3_or_c45_loads_the_engine(rows, recipe, is_loaded):
    out, _ = run(
        f"import sys, numpy as np, purecart as pc; x = np.random.default_rng(0).random(({rows}, 10));"
        f"data = pc.classification(x, x[:, 0] > 0.5); pc.grow(data, pc.{recipe});"
        "print('numba' in sys.modules)"
    )
    assert out == f"{is_loaded}\n"


def test_pruning_some_thousands_of_nodes_does_not_load_the_engine():
    out, _ = run(
        "import sys, purecart as pc; data = pc.classification({'x': [*map(str, range(9000))]}, [0, 1] * 4500,"
        "categorical=['x']); tree = pc.grow(data, pc.id3(), backend='definition');"
        "pc.prune_pessimistic(tree, data); print(tree.n_leaves, 'numba' in sys.modules)"
    )
    assert out == "9000 False\n"


def test_a_little_work_adds_compiled_code_to_an_engine_that_is_loaded():
    pc.predict(pc.grow_forest(pc.iris(), trees=2), pc.iris(), backend="compiled")
    code = (
        "import sys, purecart as pc; forest = pc.grow_forest(pc.iris(), trees={}, backend='compiled');"
        "pc.predict(forest, pc.iris()); print('purecart._engine.prediction.driver' in sys.modules)"
    )
    assert [run(code.format(trees))[0] for trees in (2, 1000)] == ["False\n", "True\n"]


@pytest.mark.parametrize("predict", [pc.predict, pc.predict_proba])
def test_a_prediction_counts_once_towards_loading_the_engine(predict, monkeypatch):
    forest, asked = pc.grow_forest(pc.iris(), trees=3), []
    monkeypatch.setattr(loading, "_imported", set())
    monkeypatch.setattr(loading, "_is_worth_it", lambda part, _: asked.append(part))
    predict(forest, pc.iris())
    assert asked.count("prediction.driver") == 1


@pytest.mark.parametrize(("save", "opener"), [(pickle.dumps, "pickle.loads"), (pc.to_json, "pc.from_json")])
def test_opening_a_forest_loads_the_engine_but_never_compiles_it(save, opener, tmp_path):
    forest = pc.grow_forest(pc.iris(), trees=2)
    pc.predict(forest, pc.iris(), backend="compiled")
    code = f"import pickle, sys, purecart as pc; {opener}({save(forest)!r}); print('numba' in sys.modules)"
    assert run(code) == ("True\n", "")
    assert run(code, NUMBA_CACHE_DIR=str(tmp_path)) == ("False\n", "")


COMPILE = """
import gc, pkgutil, numba, purecart._engine as engine
from purecart.cli import main
assert main(["compile"]) == 0
for found in pkgutil.walk_packages(engine.__path__, "purecart._engine."):
    __import__(found.name)
from purecart._engine.growth.parts import PARTS, Case
entries = [each for each in gc.get_objects() if type(each) is numba.core.registry.CPUDispatcher]
entries = [each for each in entries if each.py_func.__qualname__.endswith("_cached")]
unused = [each for each in entries if not each.signatures]
unused += [part for part, case in PARTS.items() if case != Case.NEVER and "_cached" not in part.__qualname__]
print(len(entries) > 15, unused)
"""


def test_one_command_compiles_every_kernel():
    assert run(COMPILE)[0].endswith("True []\n")


def test_the_command_refuses_a_cache_that_it_cannot_write(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    assert main(["compile"]) == 2 and "set NUMBA_CACHE_DIR" in capsys.readouterr().err


PROBE = {
    "far.py": "UNIT = 1",
    "near.py": "from purecart.far import UNIT\nHUNDRED = 100 * UNIT",
    "_rules/more/__init__.py": "",
    "_rules/more/rule.py": "def ten(): return 10",
    "_engine/deep/er/helper.py": """
from purecart._engine.numba.compiler import kernel
@kernel
def one(): return 1""",
    "_engine/probe.py": """
from purecart._engine.numba.compiler import entry
from purecart._engine.deep.er.helper import one
from purecart.near import HUNDRED
from purecart._rules.more import rule
@entry
def probe(): return HUNDRED + rule.ten() + one()
""",
}
CALL = "from purecart._engine.probe import probe; print(probe())"


def install(folder):
    package = shutil.copytree(PACKAGE, folder / "purecart", ignore=shutil.ignore_patterns("*.nb[ic]"))
    for name, source in PROBE.items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(source)
    return package


def test_installations_share_a_kernel_until_something_that_it_reaches_differs(tmp_path):
    def call(package, before=""):
        out, said = run(before + CALL, package.parent, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
        return int(out), said.count("compiling")

    first, second = install(tmp_path / "first"), install(tmp_path / "second")
    assert call(first) == (111, 1)
    (second / "__main__.py").write_text((second / "__main__.py").read_text("utf-8") + "# new", "utf-8")
    assert call(second) == (111, 0)
    edits = {"far.py": 211, "_rules/more/rule.py": 221, "_engine/deep/er/helper.py": 222}
    for name, expected in edits.items():
        (second / name).write_text(PROBE[name].replace("1", "2") + "\n")
        assert call(second) == (expected, 1)

    # A process that outlives an upgrade must not file its old code under the new code's name.
    upgrade = "import purecart._rules.more.rule as r; open(r.__file__, 'w').write('def ten(): return 0');"
    assert [call(second, upgrade), call(second)] == [(222, 1), (202, 1)]
    assert call(first) == (111, 0)
    assert {path.suffix for path in first.rglob("__pycache__/*")} <= {".pyc"}  # which pip uninstalls


def test_the_engine_runs_from_a_zip(tmp_path):
    install(tmp_path / "source")
    archive = shutil.make_archive(str(tmp_path / "library"), "zip", tmp_path / "source")
    out, _ = run(CALL, tmp_path, PYTHONPATH=archive, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert out == "111\n" and len(list((tmp_path / "cache" / "purecart").iterdir())) == 1


JOBS = """
import warnings, purecart as pc
data = pc.iris()
jobs = [
    lambda **how: pc.grow_forest(data, pc.cart(max_depth=2), trees=4, workers=2, **how),
    lambda **how: pc.grow(data, **how),
    lambda **how: pc.grow(data, pc.c45(), **how),
    lambda **how: pc.predict(pc.grow(data, backend="definition"), data, **how).tolist(),
    lambda **how: pc.beam_search(data, pc.cart(max_depth=1), **how),
    lambda **how: pc.cross_validate(data, folds=2, **how).table,
    lambda **how: pc.pruning_path(pc.grow(data, backend="definition"), **how).alphas,
    lambda **how: pc.prune_pessimistic(pc.grow(data, pc.id3(), backend="definition"), data, **how),
    lambda **how: pc.regression({"x": [2, 1]}, [3, 4]),
]
pc._support.loading.WORTH_COMPILING = 0
with warnings.catch_warnings(record=True, action="always") as said:
    for job in jobs:
        pc._support.loading._failures.clear()  # so that each job meets the failure for itself
        assert job() == job(backend="definition")
print([each.category.__name__ for each in said], said[0].message)
try:
    pc.grow(data, backend="compiled")
except pc.PurecartError as error:
    print("raised", error)
"""
FAULTS = {
    "NUMBA_DISABLE_JIT": "import os; os.environ['NUMBA_DISABLE_JIT'] = '1'",
    "llvmlite": "import sys; sys.modules['llvmlite'] = None",
    "CFunc": "import numba.core.ccallback as moved; del moved.CFunc",
    "compile_extra": "import numba.core.compiler as moved; del moved.compile_extra",  # met only in compiling
}


@pytest.mark.parametrize("cause", FAULTS)
def test_without_a_working_engine_the_definition_answers_after_one_warning(cause, tmp_path):
    out, _ = run(FAULTS[cause] + JOBS, NUMBA_CACHE_DIR=str(tmp_path))
    warning, error = out.splitlines()
    assert warning.startswith("['SpeedWarning']") and cause in warning
    assert error.startswith("raised") and cause in error


LATE_FAULT = """
import warnings, numpy as np, purecart as pc, purecart._engine.links as links
from purecart._support.loading import building_engine
def uncompilable(*arguments):
    with building_engine():
        raise MemoryError
links.weigh_pairs = links.add_losses = uncompilable
pc.pruning.held_out.RANKINGS = 1e-9
pc.grow(pc.iris(), backend={grower!r})
def job(**how):
    return pc.{call}, folds=iter(np.arange(150) % 2), **how).table
with warnings.catch_warnings(record=True, action="always") as said:
    print(job() == job(backend="definition"), [each.category.__name__ for each in said])
"""


@pytest.mark.parametrize(
    ("grower", "call"),
    [
        ("compiled", "cross_validate(pc.iris()"),
        ("definition", "cross_validate(pc.iris(), score=pc.auc"),
        ("definition", "cross_validate_search(pc.iris(), depths=[1]"),
    ],
)
def test_cross_validation_outlives_a_kernel_that_fails_after_others_have_worked(grower, call):
    assert run(LATE_FAULT.format(grower=grower, call=call))[0] == "True ['SpeedWarning']\n"
