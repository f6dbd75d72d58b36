"""Compiling the two functions through which the grower uses a criterion: a scan, and the criterion itself."""

import math
import warnings
from collections.abc import Callable
from functools import cache, lru_cache
from inspect import isfunction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import njit, types

from purecart import criteria
from purecart._engine.growth import vectors
from purecart._engine.growth.parts import compile_part, reference_to
from purecart._engine.growth.scoring import medians, scans
from purecart._engine.growth.workspace import Work
from purecart._rules import estimates
from purecart._support.arrays import Floats

AnyCriterion: TypeAlias = Callable[..., float]  # of one node, or of both children

BUILT_IN = *criteria.FOR_CLASSES, *criteria.FOR_VALUES, *criteria.FOR_SPLITS
# What the grower calls in a criterion's place. Absolute error has no statistics, so it is never called.
STAND_INS: dict[AnyCriterion, AnyCriterion] = {
    criteria.poisson: estimates.relative_poisson,
    criteria.absolute_error: criteria.squared_error,
}
MOST_MEAN_WEIGHT = 16


class Uncompilable(Exception):
    """numba cannot compile a user's criterion."""


class Compiled(NamedTuple):
    """Holding these keeps their machine code alive."""

    scan: Any
    criterion: Any


def specialise(criterion: AnyCriterion, work: Work) -> Compiled:
    """The compiled form of a criterion."""
    nodes, classes = 1 + work.recipe.compares_children, work.classes
    if work.vectors.targets and criterion is not criteria.absolute_error:
        return _of_vectors(
            work.recipe.loss == estimates.POISSON, work.recipe.learns_missing, reference_to(work)
        )
    if work.recipe.is_built_in:
        return _built_in(criterion, nodes, classes, _shortcut(criterion, work), reference_to(work))
    criterion = getattr(criterion, "py_func", criterion)
    if not isfunction(criterion):
        raise Uncompilable("it is not a plain function")
    # numba freezes the variables that a function reads, so its answers are part of its identity.
    compiled = _users(criterion, _answers(criterion, nodes, classes), nodes, classes, reference_to(work))
    if isinstance(compiled, str):
        raise Uncompilable(compiled)
    return compiled


def _shortcut(criterion: AnyCriterion, work: Work) -> scans.Scan | None:
    if work.roots.is_whole and criterion in (criteria.gini, criteria.squared_error):
        return scans.by_gini if work.classes not in (0, 2) else scans.by_variance
    if criterion is criteria.absolute_error:
        is_light = work.roots.is_whole and work.roots.heaviest <= MOST_MEAN_WEIGHT * len(work.roots.rows)
        return medians.by_whole_median if is_light else medians.by_median
    if criterion is criteria.poisson:
        return scans.by_deviance
    return scans.by_entropy if len(work.roots.x_log_x) else None


def _compile(
    scan: scans.Scan, criterion: AnyCriterion, nodes: int, work_type: Any, name: str | None
) -> Compiled:
    """With a name, the functions are cached on disk."""

    def impurity_of(work: Work, statistics: Floats) -> float:
        value = criterion(statistics)
        work.at.failed |= not abs(value) < math.inf
        return value

    def gain_of(work: Work, first: Floats, second: Floats) -> float:
        value = criterion(first, second)
        work.at.failed |= not abs(value) < math.inf
        return value

    alone = compile_part(impurity_of if nodes == 1 else gain_of, work_type, name and criterion.__name__)
    return Compiled(compile_part(scan, work_type, name), alone)


def _general_scan(criterion: AnyCriterion, nodes: int, classes: int) -> scans.Scan:
    width = (classes or 3) if classes <= scans.UNROLLED else 0
    return (scans.by_criterion if nodes == 1 else scans.by_contrast)(criterion, width, not classes)


@cache
def _built_in(
    criterion: AnyCriterion, nodes: int, classes: int, shortcut: scans.Scan | None, work_type: Any
) -> Compiled:
    criterion = STAND_INS.get(criterion, criterion)
    name = "shortcut" if shortcut else f"{criterion.__name__}_{min(classes, scans.UNROLLED + 1)}"
    return _compile(shortcut or _general_scan(criterion, nodes, classes), criterion, nodes, work_type, name)


@cache
def _of_vectors(is_rate: bool, scans_all_rows: bool, work_type: Any) -> Compiled:
    shortcut = vectors.by_deviances if is_rate else vectors.by_variances
    scan = shortcut if scans_all_rows else vectors.by_impurities
    impurity = compile_part(vectors.mean_over_targets(is_rate), work_type, "rates" if is_rate else "means")
    return Compiled(compile_part(scan, work_type), impurity)


def _answers(criterion: AnyCriterion, nodes: int, classes: int) -> bytes:
    """A criterion's values on a few nodes, pure and mixed, large and small."""
    shapes = np.random.default_rng(0).integers(0, [[2], [4], [30], [1000]], (4, classes or 5)) + 1.0
    probes = shapes if classes else np.array([[len(y), y.sum(), y @ y] for y in shapes])
    with np.errstate(all="ignore"):
        return np.array([criterion(*np.roll(probes, i, 0)[:nodes]) for i in range(4)], float).tobytes()


@lru_cache(maxsize=256)
def _users(
    criterion: AnyCriterion, answers: bytes, nodes: int, classes: int, work_type: Any
) -> Compiled | str:
    """A user's criterion compiled, or the reason why it cannot be."""
    read_only = types.float64(*[types.float64[::1].copy(readonly=True)] * nodes)
    try:
        with warnings.catch_warnings(action="ignore"):
            jitted = njit(read_only, error_model="numpy", forceinline=True)(criterion)
    except Exception:  # numba's refusals have no common type
        return "it must use only the Python and numpy that numba knows, and must not change its argument"

    def guarded(*statistics: Floats) -> float:
        try:
            return float(jitted(*statistics))
        except Exception:  # the definition then runs it, and raises the error where it can be seen
            return math.nan

    safe = njit(forceinline=True)(guarded)
    theirs = np.frombuffer(_answers(safe, nodes, classes))
    if not np.allclose(theirs, np.frombuffer(answers), rtol=1e-9, atol=0, equal_nan=True):
        return "numba's version of it gives other answers"
    return _compile(_general_scan(safe, nodes, classes), safe, nodes, work_type, None)
