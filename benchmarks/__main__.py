"""Print the table of ratios: `python -m benchmarks [topic ...]`. A ratio above 1 means that we are ahead."""

import argparse
import importlib
import os
import platform
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from toolz import groupby

from benchmarks.harness import Row, line, mean_ratio

TOPICS = (
    "scripts",
    "growth",
    "kinds",
    "forests",
    "text",
    "prediction",
    "intervals",
    "shapley",
    "survival",
    "targets",
    "interfaces",
    "pruning",
    "c45",
    "optimal",
    "estimators",
    "processes",
    "memory",
    "partitions",
)
PACKAGES = (
    "numpy",
    "numba",
    "onnxruntime",
    "scikit-learn",
    "scikit-learn-intelex",
    "scikit-survival",
    "snapml",
    "ydf",
    "pycontree",
    "pystreed",
    "pytrees-rs",
    "quantile-forest",
    "shap",
    "xgboost-cpu",
)


def versions() -> str:
    installed = {found.name.lower().replace("_", "-"): found.version for found in metadata.distributions()}
    named = ", ".join(f"{name} {installed.get(name, 'absent')}" for name in PACKAGES)
    return f"Python {platform.python_version()} on {platform.machine()}, {os.cpu_count()} cores; {named}"


def amount(value: float | None, unit: str) -> str:
    if value is None:
        return "absent"
    scales = {"s": ((1, "s"), (1e-3, "ms"), (1e-6, "µs")), "bytes": ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"))}
    fitting = scales.get(unit, ((1, unit),))
    scale, name = next((pair for pair in fitting if value >= pair[0]), fitting[-1])
    return f"{value / scale:.3g} {name}"


def summary(rows: Sequence[Row]) -> str:
    """For each kind of work and peer, the geometric mean of the ratios over the tables, and the lowest."""
    lines = [line("Work", "Peer", "Tables", "Mean", "Lowest", "On"), line(*["---"] * 6)]
    for (work, peer), group in groupby(lambda row: (row.work, row.peer), rows).items():
        if (mean := mean_ratio(group)) is None:
            lines.append(line(work, peer, len(group), "absent", "", ""))
        else:
            worst = min((row for row in group if row.ratio), key=lambda row: row.ratio)
            lines.append(line(work, peer, len(group), f"{mean:.2f}", f"{worst.ratio:.2f}", worst.table))
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"some of {', '.join(TOPICS)}; by default all. Or accuracy")
    parser.add_argument("--save", type=Path, help="append the rows to this file, separated by tabs")
    arguments = parser.parse_args()
    print(versions(), end="\n\n")
    if arguments.topics == ["accuracy"]:  # it gives scores, and no ratios
        importlib.import_module("benchmarks.accuracy").main()
        return
    print(line("Work", "Table", "Peer", "Ours", "Theirs", "Ratio", "Check"), line(*["---"] * 7), sep="\n")
    rows = []
    for topic in arguments.topics or TOPICS:
        for row in importlib.import_module(f"benchmarks.{topic}").rows():
            rows.append(row)
            sides = (amount(side, row.unit) for side in (row.ours, row.theirs))
            print(line(*row[:3], *sides, f"{row.ratio:.2f}" if row.ratio else "", row.check), flush=True)
            if arguments.save:
                with arguments.save.open("a", encoding="utf-8") as file:
                    print(*row, sep="\t", file=file)
    print("", summary(rows), sep="\n")


if __name__ == "__main__":
    main()
