"""Check one tree against its training table.

It exits with 0 for a right tree, 1 for faults or if not all could be checked, and 2 for bad input.
"""

import json
from argparse import ArgumentParser, Namespace
from inspect import signature
from pathlib import Path
from typing import Any
from unicodedata import normalize

from attrs import asdict

import purecart.testing as pt
from purecart.cli import _options, _tables
from purecart.cli._documents import dumps, loads
from purecart.data.dataset import Dataset
from purecart.errors import DataError, ModelError, OptionError
from purecart.export.storage.documents import from_json
from purecart.learn.recipes import Recipe
from purecart.testing.imported import remembering
from purecart.tree.model import Tree


def add_arguments(parser: ArgumentParser) -> None:
    _tables.add_table(parser)
    parser.add_argument("file", type=Path, metavar="tree", help="the tree, in JSON")
    parser.add_argument("--tree", type=int, help="which tree of a booster's dump; by default the first, 0")
    parser.add_argument(
        "--codes",
        type=Path,
        metavar="FILE",
        help="JSON with each feature's categories, in the order of their codes",
    )
    parser.add_argument(
        "--bins",
        type=Path,
        metavar="FILE",
        help="JSON with each feature's thresholds, for a learner that bins",
    )
    parser.add_argument("--json", action="store_true", help="write the report as JSON")
    _options.add_recipe(parser)
    _options.add_conventions(parser, ["purecart"])


def run(arguments: Namespace) -> int:
    recipe, data = _options.recipe_of(arguments), _tables.data_of(arguments)
    tree = _tree(arguments, data, recipe)
    report = pt.check_tree(tree, data, recipe, thresholds=_read(arguments.bins))
    without_questions = asdict(report, filter=lambda field, _: field.name not in ("taken", "better"))
    print(dumps({"ok": report.ok, **without_questions}) if arguments.json else report)
    return int(not report.ok)


def _read(path: Path | None) -> Any:
    return path and loads(path.read_bytes(), str(path))


def _tree(arguments: Namespace, data: Dataset[object], recipe: Recipe | None) -> Tree[object]:
    """The tree, which remembers the conventions that it is judged by."""
    importer, conventions = _options.IMPORTERS.get(arguments.form), _options.conventions_of(arguments)
    given = {"tree": arguments.tree, "categories": _read(arguments.codes)}
    extras = {name: value for name, value in given.items() if value is not None}
    if extras.keys() - signature(importer or from_json).parameters.keys():
        raise OptionError(f"--tree or --codes does not apply to --from {arguments.form}")
    written = _read(arguments.file)
    model = (
        importer(written, data, recipe, conventions=conventions, **extras)
        if importer
        else from_json(json.dumps(written))
    )
    _check_spellings(json.dumps(written), data)
    if not isinstance(model, Tree):
        raise ModelError(f"{arguments.file} holds a forest, and this command checks one tree")
    return model if importer else remembering(model, conventions)


def _check_spellings(document: str, data: Dataset[object]) -> None:
    """An accent may be part of its letter or follow it. The two look alike, and would be two categories."""
    for column in data.schema.columns:
        for text in (value for value in column.categories if isinstance(value, str) and not value.isascii()):
            others = {normalize("NFC", text), normalize("NFD", text)} - {text}
            if any(dumps(other) in document for other in others) and dumps(text) not in document:
                raise DataError(
                    f"the table and the tree encode the accents of {text!r}, in column {column.name!r}, in "
                    "different ways: give the very file that the tree was grown on"
                )
