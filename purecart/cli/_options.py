"""Options for the fields of a recipe, of conventions and of a scope, taken from those classes themselves."""

import json
import re
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Collection
from contextlib import suppress
from inspect import getdoc, signature
from typing import Any

from attrs import evolve, fields

import purecart.testing as pt
from purecart.cli._documents import FUNCTIONS, NO_DATA, recipe_option
from purecart.learn.recipes import Recipe, c45, cart, id3
from purecart.testing.cases import EXAMPLES, TEXTBOOK_OPTIONS
from purecart.testing.cases.recipes import OPTIONS

RECIPES: dict[str, Callable[..., Recipe]] = {"cart": cart, "id3": id3, "c45": c45}
IMPORTERS = {name.removeprefix("from_"): getattr(pt, name) for name in pt.__all__ if name.startswith("from_")}
CONVENTIONS = {
    name.lower().replace("_", "-"): value
    for name in pt.__all__
    if isinstance(value := getattr(pt, name), pt.Conventions)
}


def _value(word: str) -> object:
    """A number, null, a list or a mapping as in JSON. Anything else is a word."""
    with suppress(ValueError, RecursionError):
        return json.loads(word)
    with suppress(ValueError):
        return float(word)  # JSON has no .5
    return word


def _words(listed: str) -> list[str]:
    return [word.strip() for word in listed.split(",") if word.strip()]


def _add_fields(
    parser: ArgumentParser, title: str, kind: Any, documented: object, without: Collection[str] = ()
) -> None:
    """An option for each field of a class, with the help that a docstring has for it."""
    group = parser.add_argument_group(title)
    helps = dict(re.findall(r"(?m)^    (\w+): (.*(?:\n {8}.*)*)", f"{getdoc(documented)}\n{getdoc(kind)}"))
    for field in fields(kind):
        if field.name in without:
            continue
        form: dict[str, Any] = {"type": _value, "metavar": "VALUE"}
        if isinstance(field.default, bool):
            form = {"action": BooleanOptionalAction}
        elif isinstance(field.default, tuple | frozenset):
            form = {"type": _words, "metavar": "A,B"}
        flag, text = f"--{field.name.replace('_', '-')}", helps.get(field.name, "").replace("%", "%%")
        group.add_argument(flag, dest=f"{kind.__name__}.{field.name}", default=SUPPRESS, help=text, **form)


def _given(arguments: Namespace, kind: type) -> dict[str, Any]:
    pairs = ((key.partition("."), value) for key, value in vars(arguments).items())
    return {name: value for (owner, _, name), value in pairs if owner == kind.__name__}


def add_recipe(parser: ArgumentParser, without: Collection[str] = ()) -> None:
    parser.add_argument("--recipe", choices=RECIPES, help="the algorithm; by default cart")
    title = f"the recipe (functions: {', '.join(FUNCTIONS)})"
    _add_fields(parser, title, Recipe, cart, [*NO_DATA, *without])


def recipe_of(arguments: Namespace) -> Recipe | None:
    """The recipe, or None if no option says anything of it."""
    given = {name: recipe_option(name, value) for name, value in _given(arguments, Recipe).items()}
    if not (given or arguments.recipe):
        return None
    make = RECIPES[arguments.recipe or "cart"]
    own = {name: given.pop(name) for name in signature(make).parameters if name in given}
    return evolve(make(**own), **given)


def add_conventions(parser: ArgumentParser, other_forms: Collection[str] = ()) -> None:
    """The form that trees come in, and the conventions, which by default are that form's."""
    forms = [*IMPORTERS, *other_forms]
    parser.add_argument(
        "--from", dest="form", choices=forms, default="dicts", help="a tree's form (%(default)s)"
    )
    parser.add_argument("--conventions", choices=CONVENTIONS, help="a library's, which other options change")
    _add_fields(parser, "the conventions", pt.Conventions, pt.Conventions)


def conventions_of(arguments: Namespace) -> pt.Conventions:
    default = signature(IMPORTERS.get(arguments.form, pt.check_tree)).parameters["conventions"].default
    return evolve(CONVENTIONS.get(arguments.conventions, default), **_given(arguments, pt.Conventions))


def add_cases(parser: ArgumentParser) -> None:
    """The options that say which cases are generated."""
    parser.add_argument("--examples", type=int, default=EXAMPLES, help="the number of cases (%(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="which cases (%(default)s)")
    parser.add_argument(
        "--vary",
        type=_words,
        metavar="A,B",
        help=f"the options that the learner honours, from {', '.join(OPTIONS)}. By default they are "
        f"{', '.join(TEXTBOOK_OPTIONS)}, or none if any part of the recipe is given",
    )
    _add_fields(parser, "what the learner takes", pt.Scope, pt.Scope)
    add_recipe(parser, without=["seed"])


def scope_of(arguments: Namespace) -> pt.Scope:
    return pt.Scope(**_given(arguments, pt.Scope))


def vary_of(arguments: Namespace) -> list[str] | None:
    return None if arguments.vary is None else [name.replace("-", "_") for name in arguments.vary]
