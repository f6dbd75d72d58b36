"""The grower's parts, which are compiled one by one and call each other by address.

So one compiled grower serves every criterion, and the parts that a tree does not need stay uncompiled.
"""

from collections.abc import Callable
from enum import Flag, auto
from functools import partial
from typing import Any, get_type_hints

from numba import from_dtype, typeof, types

from purecart._engine.growth.workspace import JOB, Job, Work
from purecart._engine.numba.compiler import Function, callback
from purecart._engine.numba.linking import link
from purecart._engine.numba.references import Reference
from purecart._engine.numba.views import View
from purecart._support.arrays import Codes, Floats


class Case(Flag):
    """What some trees have, and the rest need no code for."""

    ANY = 0
    CLASSES = auto()
    VALUES = auto()
    VECTORS = auto()  # several targets
    MEDIANS = auto()  # of several targets
    REAL_WEIGHTS = auto()
    GINI = auto()
    ENTROPY = auto()
    RATES = auto()
    MISSING = auto()
    FILTERED = auto()  # some cuts are struck out or discounted
    CATEGORIES = auto()
    PAIRS = auto()  # subsets of categories under Gini
    GUARDED = auto()
    DERIVED = auto()  # sums of features, or random thresholds
    RANDOM = auto()
    TERMS = auto()  # questions that list categories or features
    SURROGATES = auto()
    ORDERS = auto()
    BEST_FIRST = auto()
    CONTRAST = auto()  # a criterion of both children
    NEVER = auto()  # the part depends on the criterion, and `specialising` supplies it


PARTS: dict[Callable[..., Any], Case] = {}  # in the order of their places in `Work.addresses`

_TYPES = {
    Codes: View(types.uint32),
    Floats: View(types.float64),
    Job: from_dtype(JOB),
    int: types.int64,
    float: types.float64,
    bool: types.boolean,
    type(None): types.none,
}


def signature_of(function: Callable[..., Any], work: Any) -> Any:
    """The numba signature that a part's annotations state."""
    *arguments, result = (
        work if hint is Work else _TYPES[hint] for hint in get_type_hints(function).values()
    )
    return result(*arguments)


def part(function: Function, case: Case = Case.ANY) -> Function:
    """A part of the grower. Its first argument is the workspace."""
    function.place = len(PARTS)  # type: ignore[attr-defined]
    link(function, len(PARTS), partial(signature_of, function))
    PARTS[function] = case
    return function


def part_for(case: Case) -> Callable[[Function], Function]:
    """A part that is called only in some cases."""
    return partial(part, case=case)


@part_for(Case.NEVER)
def scan(work: Work, sequence: Codes, gains: Floats) -> float:
    """The gain of each cut along a sequence: see `scans`."""
    raise NotImplementedError


@part_for(Case.NEVER)
def impurity_of(work: Work, statistics: Floats) -> float:
    """The criterion itself, if it is an impurity."""
    raise NotImplementedError


@part_for(Case.NEVER)
def gain_of(work: Work, first: Floats, second: Floats) -> float:
    """The criterion itself, if it compares two children."""
    raise NotImplementedError


_reference: list[Any] = []


def reference_to(work: Work) -> Any:
    """The numba type of a reference to a workspace, which is the same for all of them."""
    if not _reference:
        _reference.append(Reference(typeof(work)))
    return _reference[0]


def compile_part(function: Callable[..., Any], work: Any, name: str | None = "part") -> Any:
    return callback(function, signature_of(function, work), name)
