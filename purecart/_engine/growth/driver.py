"""Growing binary trees on the engine, on one thread or several."""

import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, ThreadPoolExecutor, wait
from functools import reduce
from operator import or_
from threading import Event

from purecart._engine.growth.addresses import addresses
from purecart._engine.growth.collecting import Piece, collect, lengths_of, piece_of, separate
from purecart._engine.growth.grower import DONE, FULL, run
from purecart._engine.growth.parts import PARTS, Case, gain_of, impurity_of, reference_to, scan
from purecart._engine.growth.scoring.restrictions import has_restrictions
from purecart._engine.growth.setup.allocation import allocate, enlarged, for_another_thread, without_scratch
from purecart._engine.growth.setup.columns import columns_of
from purecart._engine.growth.setup.roots import roots_of
from purecart._engine.growth.setup.specialising import Uncompilable, specialise
from purecart._engine.growth.workspace import Job, Work
from purecart._rules.estimates import POISSON
from purecart._support.threads import Report, unreported, worker_count
from purecart.learn.training import Draw, Training
from purecart.tree.packed import Packed

__all__ = ["Uncompilable", "grow"]

# Ctrl-C is heard between calls of the grower. A cell takes from nanoseconds to microseconds, by the recipe.
SECONDS_PER_CALL = 0.1
FIRST_CELLS, MOST_CELLS = 500_000, 50_000_000
CELLS_PER_THREAD = 100_000  # a smaller table is not worth a second thread
PIECES_PER_THREAD = 8
MAX_SHARED_DEPTH = 24  # a chain of large nodes has nothing to share


def grow(
    training: Training, draws: Sequence[Draw], workers: int | None, stop: Event, report: Report = unreported
) -> list[Packed] | None:
    """The trees, or None if the criterion gives something other than a finite number.

    Python's work for a small tree can outlast the grower's, so trees that come out in preorder and without
    surrogates are grown into the same lists, and then cut apart.
    """
    recipe = training.recipe
    if draws[1:] and (recipe.max_leaves or recipe.missing != "learn"):
        grown = [grow(training, [draw], workers, stop, report) for draw in draws]
        return [trees[0] for trees in grown if trees] if all(grown) else None
    workers = worker_count(workers) if len(training.rows) * len(training.pool) >= CELLS_PER_THREAD else 1
    work = _linked(training, draws, workers)
    threads = min(workers, len(work.roots.rows) * len(work.tree.pool) // CELLS_PER_THREAD)
    if threads > 1 and not (draws[1:] or work.recipe.max_leaves):
        pieces = _in_threads(work, training, threads, report)
    else:
        work = _finish(work, stop, report)
        pieces = None if work.at["failed"] else [piece_of(work)]
    if stop.is_set():
        raise CancelledError
    if pieces is None:
        return None
    work = without_scratch(work)
    packed = collect(work, pieces)
    return separate(packed, work.lists.ends.tolist()) if draws[1:] else [packed]


def _linked(training: Training, draws: Sequence[Draw], workers: int) -> Work:
    """A workspace, with the addresses of the parts that its trees need."""
    work = allocate(training, roots_of(training, draws, columns_of(training.data, workers)))
    compiled = specialise(training.criterion, work)
    work.addresses[:] = addresses(reference_to(work), _cases(work))
    alone = gain_of if work.recipe.compares_children else impurity_of
    for part, supplied in (scan, compiled.scan), (alone, compiled.criterion):
        work.addresses[[*PARTS].index(part)] = supplied.address
    return work


def _cases(work: Work) -> Case:
    """Every case that these trees may meet. A part that is left out has no code to call."""
    is_derived, has_logarithms = work.table.numbers.size > 0, len(work.roots.x_log_x) > 0
    holds = {
        Case.CLASSES if work.classes else Case.VECTORS if work.vectors.targets else Case.VALUES: True,
        Case.MEDIANS: work.vectors.ranks.size,
        Case.REAL_WEIGHTS: not work.roots.is_whole,
        Case.ENTROPY if has_logarithms else Case.GINI: work.classes and work.strategy.is_rated,
        Case.RATES: work.recipe.loss == POISSON and work.strategy.is_rated,
        Case.MISSING: work.recipe.terms > 1 or work.table.columns["has_missing"].any(),
        Case.FILTERED: has_restrictions(work),
        Case.GUARDED | Case.FILTERED: work.recipe.is_guarded.any(),
        Case.CATEGORIES: len(work.groups.starts),
        Case.PAIRS: len(work.groups.starts) and work.strategy.counts_pairs,
        Case.DERIVED: is_derived,
        Case.RANDOM: work.recipe.is_random,
        Case.TERMS: work.recipe.terms > 1 or work.table.columns["kind"].any(),
        Case.SURROGATES: not work.recipe.learns_missing,
        Case.ORDERS: work.strategy.keeps_orders,
        Case.BEST_FIRST: work.recipe.max_leaves,
        Case.CONTRAST: work.recipe.compares_children,
    }
    return reduce(or_, (case for case, is_so in holds.items() if is_so))


def _finish(work: Work, stop: Event, report: Report, is_one_node: bool = False) -> Work:
    """Do all that there is to do, or only the top node, leaving its children's jobs on the stack."""
    cells: float = FIRST_CELLS
    while not stop.is_set():
        started = time.perf_counter()
        status = run(work, 1 if is_one_node else int(cells) // max(len(work.tree.pool), 8) + 1)
        cells = min(cells / max((time.perf_counter() - started) / SECONDS_PER_CALL, 1 / 16), MOST_CELLS)
        if status == FULL:
            work = enlarged(work)
        elif status == DONE or is_one_node:
            break
        report(_share_grown(work), 1)
    return work


def _share_grown(work: Work) -> float:
    """The share of the rows that have reached their leaves, or of the leaves that there may be."""
    if work.recipe.max_leaves:
        return float(work.at["branches"] / work.recipe.max_leaves)
    return float(1 - work.lists.jobs["size"][: work.at["jobs"]].sum() / len(work.roots.rows))


def _in_threads(first: Work, training: Training, workers: int, report: Report) -> list[Piece] | None:
    """Large nodes are taken one at a time, so that their children can go to any thread."""
    large, stop, pieces = len(first.roots.rows) // (PIECES_PER_THREAD * workers), Event(), list[Piece]()
    idle = [first]

    def take(job: Job | None) -> list[Job]:
        work = idle.pop()
        if job is not None:
            work.lists.jobs[0], work.at["jobs"] = job, 1
        since = lengths_of(work)
        is_large = job is None or (job["size"] > large and job["depth"] < MAX_SHARED_DEPTH)
        work = _finish(work, stop, unreported, is_large)
        children = [] if work.at["failed"] else [*work.lists.jobs[: work.at["jobs"]].copy()]
        pieces.append(piece_of(work, since))
        idle.append(work)
        return children

    children = take(None)
    idle += [for_another_thread(idle[0], training) for _ in range(workers - 1)]
    with ThreadPoolExecutor(workers) as pool:
        running = {pool.submit(take, child): child["size"] for child in children}
        try:
            while running:
                for future in wait(running, SECONDS_PER_CALL, FIRST_COMPLETED).done:
                    del running[future]
                    running |= {pool.submit(take, child): child["size"] for child in future.result()}
                report(1 - sum(running.values()) / len(first.roots.rows), 1)
        finally:
            stop.set()
    return None if any(work.at["failed"] for work in idle) else pieces
