import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
OPTIONAL = (
    "dask",
    "distributed",
    "hypothesis",
    "matplotlib",
    "onnx",
    "pandas",
    "polars",
    "pyarrow",
    "sklearn",
)


def without_extras(code):
    hide = f"import sys; sys.modules.update(dict.fromkeys({OPTIONAL}))\n"
    command = [sys.executable, "-X", "utf8", "-c", hide + code]
    return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")


def test_the_main_job_needs_no_extra():
    done = without_extras("import runpy; runpy.run_path('tests/release/main_job.py')")
    assert done.stdout == "done\n", done.stderr


def test_the_checker_needs_no_extra():
    done = without_extras(
        "import purecart as pc, purecart.testing as pt;print(pt.check_tree(pc.grow(pc.iris()), pc.iris()).ok)"
    )
    assert done.stdout == "True\n", done.stderr


@pytest.mark.parametrize(
    ("code", "extra"),
    [
        ("import purecart.plot", "plot"),
        ("import purecart.sklearn", "sklearn"),
        ("import purecart as pc; pc.to_onnx(pc.grow(pc.iris()))", "onnx"),
        ("from purecart.testing import strategies", "testing"),
        ("import purecart as pc, purecart.testing as pt; pt.check_criterion(pc.gini)", "testing"),
        ("import purecart as pc, purecart.testing as pt; pt.check_criterion(pc.gini)", "testing"),
    ],
)
def test_a_missing_extra_gives_the_install_command(code, extra):
    message = without_extras(code).stderr.splitlines()[-1]
    assert message.startswith("ImportError") and f'pip install ".[{extra}]"' in message
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert extra in project["optional-dependencies"]
