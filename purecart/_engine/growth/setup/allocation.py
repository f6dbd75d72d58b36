"""Making a workspace. Much of its scratch is for cases that seldom arise, and is never touched."""

import mmap
from typing import Any

import numpy as np

from purecart._engine.growth import workspace as w
from purecart._engine.growth.ordering import networks
from purecart._engine.growth.ordering.bins import AHEAD, PLANE
from purecart._engine.growth.parts import PARTS
from purecart._engine.growth.scoring.scans import BLOCK
from purecart._engine.growth.setup.columns import BINS, columns_of
from purecart._engine.growth.setup.roots import Roots
from purecart._engine.growth.setup.specialising import BUILT_IN
from purecart._engine.growth.setup.strategy import strategy_of
from purecart._engine.growth.workspace import Work
from purecart._engine.numba.lanes import LANES
from purecart._rules import estimates
from purecart._rules.agreement import MOST
from purecart._rules.conventions import ENUMERATED
from purecart._support.arrays import Array
from purecart.learn.training import Training

MAX_CELLS = 2**16
FIRST_ROOM = 2**22  # items in each of the trees' lists, which double when they are full
MAPPED_FROM = 2**18  # rows


def allocate(training: Training, roots: Roots) -> Work:
    """A workspace for some trees."""
    data, recipe = training.data, training.recipe
    classes, features = len(data.classes), len(data.features)
    columns, trees = columns_of(data), len(roots.keys)
    strategy, size = strategy_of(training, columns, roots), len(roots.rows)
    derived = size if recipe.terms > 1 or recipe.thresholds == "random" else 0
    has_surrogates, is_one_vs_rest = recipe.missing == "surrogates", recipe.categories == "one_vs_rest"
    most_terms = (columns.categories + 1) * (MOST + 1 if has_surrogates else 1) + features
    groups = min(columns.unordered, size) + 2 if columns.unordered >= 0 else 0
    places = columns.vectors.shape[1]
    medians = 2 * len(data.schema.targets) * (training.loss == estimates.ABSOLUTE)
    width, cells, subsets = (
        classes or max(3, 1 + places),
        min(MAX_CELLS, 4 * size + 64),
        2 ** min(groups, ENUMERATED + 1),
    )
    room = min(min(size, 2 ** min(training.limits.max_depth, 32)) * trees, FIRST_ROOM) + 8
    # A rated node enters only a few of its rows, at scattered places in the scratch.
    sparse: Any = _mapped if strategy.is_rated and size >= MAPPED_FROM else np.empty
    pairs, spans = networks.networks()
    sorted_rows, runs = int(spans[min(size, networks.LARGEST), 2]), strategy.most_runs
    return Work(
        classes=classes,
        limits=training.limits,
        roots=roots,
        strategy=strategy,
        addresses=np.zeros(len(PARTS), np.intp),
        at=np.zeros(1, w.STATE)[0],
        table=w.Table(
            codes=data.codes,
            levels=data.all_levels,
            starts=data.starts,
            targets=data.target_keys,
            columns=columns.traits,
            binned=columns.binned,
            is_wide=columns.is_wide,
            numbers=columns.numbers if derived else np.empty((0, 0)),
        ),
        recipe=w.Options(
            loss=training.loss,
            unit=float(training.unit),
            factors=training.factors.copy(),
            signs=training.signs.copy(),
            is_guarded=training.is_guarded.copy(),
            spreads=training.spreads.copy(),
            most_terms=most_terms,
            draws=int(training.draws),
            terms=int(recipe.terms),
            max_leaves=int(recipe.max_leaves or 0),
            quantiles=int(recipe.quantiles or 0),
            is_random=recipe.thresholds == "random",
            is_one_vs_rest=is_one_vs_rest,
            is_monotonic=bool(training.signs.any()),
            learns_missing=recipe.missing == "learn",
            is_built_in=training.criterion in BUILT_IN,
            compares_children=training.compares_children,
        ),
        lookup=w.Lookup(
            pairs=pairs,
            networks=spans,
            lane_numbers=np.arange(LANES, dtype=np.uint32),
        ),
        tree=w.TreeRows(
            rows=np.empty(2 * size + 1 + AHEAD, np.uint32),
            weights=np.empty(2 * size + 1),
            targets=np.empty(2 * size + 1),
            copies=np.empty(len(data) if roots.copies.size else 0, np.uint32),
            squares=np.empty(len(data) if roots.squares.size else 0),
            orders=np.empty((features, size) if strategy.keeps_orders else (0, 0), np.uint32),
            pool=np.empty(roots.pools.shape[1], np.intp),
        ),
        lists=w.Lists(
            current=np.empty(1, w.JOB),
            jobs=np.empty(64, w.JOB),
            ready=np.empty(64, w.JOB),
            nodes=np.empty(2 * room, w.NODE),
            figures=np.empty((2 * room, 2 * places)),
            counts=np.empty(4 * room * (classes > 0) + 2 * classes, w.COUNT),
            questions=np.empty(room, w.QUESTION),
            terms=np.empty(2 * most_terms + 64, w.TERM),
            ends=np.empty((trees, 2), np.intp),
        ),
        node=w.NodeScratch(
            entries=sparse(2 * size, w.ENTRY),
            masses=sparse(2 * size),
            residuals=np.empty(size if training.loss == estimates.ABSOLUTE else 0),
            runs=np.zeros(width, w.RUN),
            labels=np.zeros(width, np.uint32),
            totals=np.empty(width, np.intp),
            passed=np.empty(width, np.intp),
            statistics=np.empty((2, width)),
            suffixes=np.empty((min(size, BLOCK) + size // BLOCK + 2, width * training.compares_children)),
        ),
        cells=w.CellScratch(
            tallies=np.empty(cells, np.intp),
            sums=np.empty(cells),
            masses=np.empty(cells),
            rows=sparse(size, np.uint32),
            codes=sparse(size, np.uint32),
        ),
        batch=w.BatchScratch(
            columns=np.zeros(w.BATCH + LANES, np.intp),
            lanes=np.empty(features, np.intp),
            thresholds=np.empty(w.BATCH + 1),
            floors=np.empty(w.BATCH),
            ceilings=np.array([np.inf] * (w.BATCH + 1) + [-np.inf]),
            keys=_aligned(2 * sorted_rows * w.BATCH, np.uint32),
            gains=np.empty(sorted_rows * w.BATCH),
            running=np.empty(width * LANES),
            excesses=np.empty(sorted_rows),
            places=np.empty(sorted_rows, np.uint32),
        ),
        bins=w.BinScratch(
            tallies=_aligned(runs * PLANE, np.intp),
            sums=_aligned(2 * PLANE, float),
            masses=np.empty(0 if roots.is_whole else runs * PLANE),
            bounds=np.empty(PLANE),
            opened=np.empty(BINS, np.uint32),
        ),
        groups=w.GroupScratch(
            starts=np.empty(groups, np.uint32),
            order=np.empty(groups, np.uint32),
            sides=np.empty(columns.categories + 1, np.uint8),
            table=np.empty((2 * (groups if is_one_vs_rest else min(groups, ENUMERATED + 2)) + 5, 2 + width)),
            by_subset=np.empty((4, subsets)),
            by_category=np.zeros((columns.unordered + 1) * training.is_guarded.any(), w.CATEGORY_SUMS),
        ),
        vectors=w.Vectors(
            targets=len(data.schema.targets),
            table=columns.vectors,
            amounts=_aligned(2 * size * places, float).reshape(-1, places) if places else np.empty((0, 0)),
            by_target=np.zeros((w.SUMS + 1, places)),
            column=np.empty((LANES + 1) * size if places else 0),
            ranks=np.empty((medians, size), np.uint32),
            by_rank=np.empty((medians, size)),
        ),
        scratch=w.Scratch(
            sequence=sparse(size + 1, np.uint32),
            reordered=sparse(size + 1, np.uint32),
            rotated=sparse(size + 1, np.uint32),
            gains=sparse(max(size, subsets) + 1),
            other_gains=sparse(max(size, subsets) + 1),
            values=np.empty(max(groups and size, LANES * derived)),
            sort_keys=sparse(2 * size, np.intp),
            moves=np.empty(size + 1, np.uint32),
            cells=sparse(size + 1, np.uint32),
            imitation=np.empty((4, (size + 1) * has_surrogates)),
            extra=np.empty(size * (10 if training.loss == estimates.ABSOLUTE else 1)),
            sides=np.full(max(columns.categories + 1, BINS), w.MISSING, np.uint8),
            constant_over=np.zeros((features, 2), np.intp),
            candidates=np.empty(features, np.intp),
            coefficients=np.empty(features),
            ranking=np.empty((2, MOST)),
            digits=np.empty(2**11, np.uint32),
        ),
    )


def _mapped(length: int, kind: Any = float) -> Array[Any]:
    """Memory of which only the small pages that are written count. numpy's comes in huge pages, or used."""
    return np.frombuffer(mmap.mmap(-1, length * np.dtype(kind).itemsize, access=mmap.ACCESS_COPY), kind)


def _aligned(length: int, kind: Any) -> Array[Any]:
    """Lanes that straddle two cache lines are slow."""
    spare = np.empty(length + 16, kind)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][:length]


def for_another_thread(work: Work, training: Training) -> Work:
    """A workspace for the same tree, with scratch and lists of its own."""
    other = allocate(training, work.roots)._replace(tree=work.tree, addresses=work.addresses)
    other.at["trees"], other.at["root_mass"] = work.at["trees"], work.at["root_mass"]
    return other


def without_scratch(work: Work) -> Work:
    """A finished workspace, with only what it takes to pack its trees."""
    freed: dict[str, Any] = dict.fromkeys(("tree", "node", "cells", "scratch"))
    return work._replace(**freed)


def enlarged(work: Work) -> Work:
    """The workspace with more room in whichever of its lists are nearly full."""
    at, larger = work.at, {}
    needs = {
        "nodes": at["nodes"],
        "figures": at["nodes"],
        "counts": at["counts"] + work.classes,
        "questions": at["questions"] + MOST,
        "terms": at["terms"] + work.recipe.most_terms,
        **dict.fromkeys(("jobs", "ready"), max(at["jobs"], at["ready"])),
    }
    for name, needed in needs.items():
        if 4 * needed > 3 * len(old := getattr(work.lists, name)):
            larger[name] = np.empty((2 * len(old), *old.shape[1:]), old.dtype)
            larger[name][: len(old)].view(np.uint8)[:] = old.view(np.uint8)
    return work._replace(lists=work.lists._replace(**larger))
