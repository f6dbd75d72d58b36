"""rpart and J48, each kept running so that a fit costs no start-up."""

import json
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import purecart as pc
import purecart.testing as pt
from benchmarks import weka

HERE = Path(__file__).parent
RPART = ["Rscript", HERE / "serve_rpart.R"]
J48 = ["java", "-cp", weka.JAR, HERE / "ServeJ48.java"]

WEKA = pt.Conventions(unseen="anywhere", tolerance=1e-6)

Ask = Callable[[str], dict]


def has_rpart() -> bool:
    check = ["Rscript", "-e", "library(rpart); library(jsonlite)"]
    return bool(shutil.which("Rscript")) and not subprocess.run(check, capture_output=True).returncode


@contextmanager
def running(command: list) -> Iterator[Ask]:
    """A function that sends the program a line, and gives its answer."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:

        def ask(line: str) -> dict:
            print(line, file=program.stdin, flush=True)
            answer = json.loads(program.stdout.readline())
            if "error" in answer:
                raise RuntimeError(answer["error"])
            return answer

        yield ask


def fit_rpart(ask: Ask, data: pc.Dataset, recipe: pc.Recipe, **control: float) -> dict:
    columns = {name: data.column(name) for name in data.features}
    columns["y"] = [str(label) if data.classes else label for label in data.labels.tolist()]
    depth = 30 if recipe.max_depth is None else recipe.max_depth
    control = {
        "xval": 0,
        "maxdepth": depth,
        "minbucket": recipe.min_leaf,
        "minsplit": recipe.min_split,
    } | control
    method = "class" if data.classes else "anova"
    return ask(
        json.dumps(
            {"columns": columns, "weights": data.weights.tolist(), "method": method, "control": control}
        )
    )


def j48(ask: Ask, data: pc.Dataset, recipe: pc.Recipe, options: str = "-U") -> pc.Tree:
    def named(node: dict) -> dict:
        if "feature" not in node:
            return {"prediction": data.classes[node["prediction"]]}
        categories = data.schema.columns[node["feature"]].categories
        groups = {"groups": [[value] for value in categories]} if categories else {}
        return node | groups | {"children": list(map(named, node["children"]))}

    root = ask(f"{options} -M {recipe.min_cases:g}\t" + weka.arff(data).replace("\n", "\t"))
    return pt.from_dicts(named(root), data, recipe, conventions=WEKA)
