"""Check one tree against its training table.

It exits with 0 for a right tree, 1 for faults or if not all could be checked, and 2 for bad input.
"""

from argparse import ArgumentParser, Namespace
from inspect import signature
from pathlib import Path
from typing import Any

from attrs import asdict

import purecart.testing as pt
from purecart.cli import _options, _tables
from purecart.cli._documents import dumps, loads
from purecart.errors import ModelError, OptionError
from purecart.export.storage.documents import from_json
from purecart.testing.conventions import DEFAULT
from purecart.tree.model import Tree

IMPORTERS = {name.removeprefix("from_"): getattr(pt, name) for name in pt.__all__ if name.startswith("from_")}


def add_arguments(parser: ArgumentParser) -> None:
    _tables.add_table(parser)
    parser.add_argument("file", type=Path, metavar="tree", help="the tree, in JSON")
    forms = [*IMPORTERS, "purecart"]
    parser.add_argument("--from", dest="form", choices=forms, default="dicts", help="its form (%(default)s)")
    parser.add_argument("--tree", type=int, help="which tree of a booster's dump; by default the first, 0")
    parser.add_argument(
        "--codes",
        type=lambda text: loads(text.encode(), "--codes"),
        metavar="JSON",
        help='for a dump with codes for categories, their order: {"colour": ["blue", "red"]}',
    )
    parser.add_argument("--json", action="store_true", help="write the report as JSON")
    _options.add_recipe(parser)
    _options.add_conventions(parser)


def run(arguments: Namespace) -> int:
    recipe, data, text = (
        _options.recipe_of(arguments),
        _tables.data_of(arguments),
        arguments.file.read_bytes(),
    )
    written, importer = loads(text, str(arguments.file)), IMPORTERS.get(arguments.form)
    takes = signature(importer or from_json).parameters
    given = {"tree": arguments.tree, "categories": arguments.codes}
    extras: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if extras.keys() - takes.keys():
        raise OptionError(f"--tree or --codes does not apply to --from {arguments.form}")
    if importer:
        conventions = _options.conventions_of(arguments, takes["conventions"].default)
        report = pt.check_tree(
            importer(written, data, recipe, conventions=conventions, **extras), data, recipe
        )
    elif isinstance(tree := from_json(dumps(written)), Tree):
        report = pt.check_tree(tree, data, recipe, conventions=_options.conventions_of(arguments, DEFAULT))
    else:
        raise ModelError(f"{arguments.file} holds a forest, and this command checks one tree")
    without_questions = asdict(report, filter=lambda field, _: field.name not in ("taken", "better"))
    print(dumps({"ok": report.ok, **without_questions}) if arguments.json else report)
    return int(not report.ok)
