"""The gains at the edges of a batch's bins, and a bound on the gain of any cut inside each bin."""

from collections.abc import Callable

import numpy as np

from purecart._engine.growth.ordering.bins import PLANE
from purecart._engine.growth.parts import Case, part_for
from purecart._engine.growth.rating.deviance import least_gain, most_gain
from purecart._engine.growth.setup.columns import BINS
from purecart._engine.growth.workspace import Job, Work
from purecart._engine.numba.compiler import inline
from purecart._engine.numba.lanes import (
    LANES,
    Lanes,
    as_floats,
    as_places,
    everywhere,
    load,
    maximum,
    minimum,
    store,
    take,
    where,
)
from purecart._engine.numba.views import onward
from purecart._rules.estimates import POISSON
from purecart.criteria import LOG_2

# The least and the most that the cut at a bin's right edge gains, and the most that any inside it does.
Bounds = tuple[Lanes, Lanes, Lanes]


@inline
def rate_bins(work: Work, job: Job) -> None:
    """Bound each bin, its edges included. A column's best edge is its floor; its best bound, its ceiling."""
    if work.recipe.loss == POISSON:
        _rate_by_deviance(work, job)
    elif not work.classes:
        _rate_by_variance(work, job)
    elif len(work.roots.x_log_x):
        _rate_by_entropy(work, job)
    else:
        _rate_by_gini(work, job)


@part_for(Case.VALUES)
def _rate_by_variance(work: Work, job: Job) -> None:
    _rate(work, job, _by_variance)


@part_for(Case.RATES)
def _rate_by_deviance(work: Work, job: Job) -> None:
    _rate(work, job, _by_deviance)


@part_for(Case.GINI)
def _rate_by_gini(work: Work, job: Job) -> None:
    _rate(work, job, _by_gini)


@part_for(Case.ENTROPY)
def _rate_by_entropy(work: Work, job: Job) -> None:
    _rate(work, job, _by_entropy)


@inline
def _rate(work: Work, job: Job, pass_bin: Callable[[Work, int, Lanes, Lanes], Bounds]) -> None:
    at, bounds, least, size = work.at, work.bins.bounds, work.limits.min_leaf, float(job.size)
    floor, ceiling, columns = everywhere(-np.inf), everywhere(-np.inf), load(work.batch.columns, 0) * BINS
    for run in range(at.runs):
        work.node.runs[run].share = work.node.runs[run].mass / at.mass
    for missing_first in range(1 + at.has_missing):
        for run in range(at.runs):
            store(work.batch.running, run * LANES, everywhere(0.0))
        left, rows, edge = everywhere(0.0), everywhere(0.0), everywhere(-np.inf)
        for step in range(-missing_first, at.bins):
            cell, tally, mass = step % BINS * LANES, everywhere(0), everywhere(0.0)
            for run in range(at.runs):
                tally += load(work.bins.tallies, run * PLANE + cell)
                mass += _mass_in(work, run, cell)
            least_at_edge, most_at_edge, inside = pass_bin(work, cell, left, mass)
            bound, later = edge, size - rows
            left, rows = left + mass, rows + as_floats(tally >> 32)
            is_cut = minimum(rows, size - rows) >= least
            floor, edge = (
                maximum(floor, where(is_cut, least_at_edge, -np.inf)),
                where(is_cut, most_at_edge, -np.inf),
            )
            bound = maximum(bound, edge)
            if at.has_wide:
                is_wide = take(onward(work.table.is_wide, step % BINS), columns) > 0
                may_hold = is_wide & (minimum(rows, later) > least)
                bound = maximum(bound, where(may_hold, inside, -np.inf))
            bound = where(mass > 0, bound, -np.inf)
            store(bounds, cell, maximum(bound, load(bounds, cell)) if missing_first and step >= 0 else bound)
            ceiling = maximum(ceiling, bound)
    store(work.batch.floors, 0, floor)
    store(work.batch.ceilings, 0, ceiling)


@inline
def _mass_in(work: Work, run: int, cell: int) -> Lanes:
    place = run * PLANE + cell
    return as_floats(load(work.bins.tallies, place)) if work.roots.is_whole else load(work.bins.masses, place)


@inline
def _sides(work: Work, left: Lanes) -> tuple[Lanes, Lanes]:
    """The two masses at the nearest place that leaves a row on either side, as every cut does."""
    left = minimum(maximum(left, work.roots.lightest), work.at.mass - work.roots.lightest)
    return left, work.at.mass - left


@inline
def _balance(work: Work, left: Lanes) -> Lanes:
    left, right = _sides(work, left)
    balance: Lanes = left * right
    return balance


@inline
def _by_variance(work: Work, cell: int, left: Lanes, mass: Lanes) -> Bounds:
    """The gain is W · excess² / (left · right)."""
    at, right_edge = work.at, left + mass
    following, high, low, rising, falling = _pass_residuals(work, cell)
    gain = following * following / _balance(work, right_edge) * at.mass
    if not at.has_wide:
        return gain, gain, gain
    top = high * high / minimum(_balance(work, left + rising), _balance(work, right_edge - falling))
    bottom = low * low / minimum(_balance(work, left + falling), _balance(work, right_edge - rising))
    return gain, gain, maximum(top, bottom) * at.mass


@inline
def _by_deviance(work: Work, cell: int, left: Lanes, mass: Lanes) -> Bounds:
    following, high, low, rising, falling = _pass_residuals(work, cell)
    edge, inside = left + mass, everywhere(0.0)
    if work.at.has_wide:
        for place, excess in (  # the corners, but for the two edges, which gain less than their neighbours
            (left + rising, high),
            (edge - falling, high),
            (left + falling, low),
            (edge - rising, low),
        ):
            inside = maximum(inside, most_gain(*_sides(work, place), excess))
    left, right = _sides(work, edge)
    return least_gain(left, right, following), most_gain(left, right, following), inside


@inline
def _pass_residuals(work: Work, cell: int) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    """Add a bin to the excess, which is the sum of the residuals on the left, and bound its path in the bin.

    Return the excess after the bin; the highest and the lowest that the bin's residuals of one sign take it;
    and the least mass that can make all that rise, and all that fall, given the node's extreme residuals.
    So each cut in the bin lies in a polygon of mass and excess, and a convex gain is highest at a corner.
    """
    at, excess = work.at, load(work.batch.running, 0)
    fall, rise = load(work.bins.sums, cell), load(work.bins.sums, PLANE + cell)
    following = excess + (rise + fall)
    store(work.batch.running, 0, following)
    return following, excess + rise, excess + fall, rise * (1 / at.highest), fall * (1 / at.lowest)


@inline
def _by_gini(work: Work, cell: int, left: Lanes, mass: Lanes) -> Bounds:
    """Gini is the sum of each class's variance, and a class's corners are where it comes first or last."""
    at, squares, inside = work.at, everywhere(0.0), everywhere(0.0)
    channels, scale = (1, 2 * at.mass) if at.runs == 2 else (at.runs, at.mass)  # two mirror each other
    for run in range(channels):
        share = work.node.runs[run].share
        excess, own = load(work.batch.running, run * LANES), _mass_in(work, run, cell)
        high, low = excess + own * (1 - share), excess - (mass - own) * share
        following = excess + (own - mass * share)
        store(work.batch.running, run * LANES, following)
        squares += following * following
        if at.has_wide:
            top = high * high / _balance(work, left + own)
            bottom = low * low / _balance(work, left + mass - own)
            inside += maximum(top, bottom)
    gain = squares / _balance(work, left + mass) * scale
    return gain, gain, inside * scale


@inline
def _by_entropy(work: Work, cell: int, left: Lanes, mass: Lanes) -> Bounds:
    """Rows add least to a side's loss when no other class comes with them.

    So the loss of a cut inside a bin is at least that of the rows outside it, plus what each class in it
    would add to its cheaper side.
    """
    at, right = work.at, work.at.mass - left - mass
    left_term, right_term = _x_log_x(work, left), _x_log_x(work, right)
    loss, least = _x_log_x(work, left + mass) + right_term, left_term + right_term
    for run in range(at.runs):
        own, before = _mass_in(work, run, cell), load(work.batch.running, run * LANES)
        after = work.node.runs[run].mass - before - own
        store(work.batch.running, run * LANES, before + own)
        through_term, after_term = _x_log_x(work, before + own), _x_log_x(work, after)
        loss -= through_term + after_term
        if at.has_wide:
            to_left = _x_log_x(work, left + own) - left_term - through_term - after_term
            to_right = (
                _x_log_x(work, right + own)
                - right_term
                - _x_log_x(work, after + own)
                - _x_log_x(work, before)
            )
            least += minimum(to_left, to_right)
    gain = at.loss - loss * (1 / LOG_2)
    return gain, gain, at.loss - least * (1 / LOG_2)


@inline
def _x_log_x(work: Work, weights: Lanes) -> Lanes:
    return take(work.roots.x_log_x, as_places(weights))
