"""Growing one tree from a raw array, beside scikit-learn and Snap ML's exact tree."""

import copy
import time
from collections.abc import Iterator, Sequence
from functools import partial

from sklearn import tree

import purecart as pc
from benchmarks.harness import Row, peer, timed
from benchmarks.tables import TUNED, UNTUNED, Table, load

LARGE = ("synthetic", "flights", "friedman")


def grow_ours(table: Table, workers: int = 1, **options) -> pc.Tree:
    data = (pc.regression if table.is_regression else pc.classification)(table.x, table.y, workers=workers)
    return pc.grow(data, pc.cart(**options), backend="compiled", workers=workers)


def grow_sklearn(table: Table, **options):
    learner = tree.DecisionTreeRegressor if table.is_regression else tree.DecisionTreeClassifier
    return learner(random_state=0, **options).fit(table.x, table.y)


def grow_snapml(snapml, table: Table, max_depth: int | None):
    learner = snapml.DecisionTreeRegressor if table.is_regression else snapml.DecisionTreeClassifier
    return learner(max_depth=max_depth, use_histograms=False, n_jobs=1, random_state=0).fit(table.x, table.y)


def beside_peers(table: Table, criterion: str, depth: int | None) -> Iterator[Row]:
    work = f"grow a tree, {criterion}, {f'depth {depth}' if depth else 'full'}"
    seconds, ours = timed(partial(grow_ours, table, criterion=getattr(pc, criterion), max_depth=depth))
    score = table.score(pc.predict(ours, table.test_x))
    their_seconds, theirs = timed(partial(grow_sklearn, table, criterion=criterion, max_depth=depth))
    check = f"score {score:.3f} vs {table.score(theirs.predict(table.test_x)):.3f}"
    leaves = f"leaves {ours.n_leaves:,} vs {theirs.get_n_leaves():,}"
    yield Row(work, table.title, "scikit-learn", seconds, their_seconds, f"{check}, {leaves}")
    if criterion == "entropy":  # Snap ML has none
        return
    if (snapml := peer("snapml")) is None:
        yield Row(work, table.title, "Snap ML", seconds, None)
        return
    their_seconds, theirs = timed(partial(grow_snapml, snapml, table, depth))
    check = f"score {score:.3f} vs {table.score(theirs.predict(table.test_x)):.3f}"
    yield Row(work, table.title, "Snap ML", seconds, their_seconds, check)


def with_other_losses(table: Table) -> Iterator[Row]:
    """scikit-learn refuses a Poisson split that leaves a child no events, so its trees may be smaller."""
    for loss in (pc.poisson, pc.absolute_error):
        grow_ours(table, criterion=loss, max_depth=1)  # loads the engine
        seconds, ours = timed(partial(grow_ours, table, criterion=loss), 0.3)
        their_seconds, theirs = timed(partial(grow_sklearn, table, criterion=loss.__name__), 0.3)
        scores = table.score(pc.predict(ours, table.test_x)), table.score(theirs.predict(table.test_x))
        check = "score {:.3f} vs {:.3f}, leaves {:,} vs {:,}".format(
            *scores, ours.n_leaves, theirs.get_n_leaves()
        )
        yield Row(f"grow by {loss.__name__}", table.title, "scikit-learn", seconds, their_seconds, check)


def own_gini(counts):
    total = squares = 0.0
    for count in counts:
        total += count
        squares += count * count
    return 1 - squares / (total * total)


def own_variance(moments):
    return moments[2] / moments[0] - (moments[1] / moments[0]) ** 2


def own_misclassification(counts):
    total = largest = 0.0
    for count in counts:
        total += count
        largest = max(largest, count)
    return 1 - largest / total


def _users_copy(work: str, table: Table, own, built_in, **options) -> Row:
    sides = [partial(grow_ours, table, criterion=each, **options) for each in (own, built_in)]
    for side in sides:
        side(max_depth=1)  # compiles the criterion
    (own_seconds, own_tree), (seconds, ours) = map(timed, sides)
    return Row(
        f"grow with a user's {work}", table.title, "the built-in", own_seconds, seconds, _same(own_tree, ours)
    )


def with_users_criteria(table: Table) -> Iterator[Row]:
    """The engine has bounds for Gini and squared error. It has none for any other criterion here."""
    pair = (own_variance, pc.squared_error) if table.is_regression else (own_gini, pc.gini)
    yield _users_copy("Gini or variance", table, *pair)
    if not table.is_regression:
        yield _users_copy(
            "misclassification, depth 6", table, own_misclassification, pc.misclassification, max_depth=6
        )


def beside_ourselves(table: Table) -> Iterator[Row]:
    seconds, ours = timed(partial(grow_ours, table))
    both, again = timed(partial(grow_ours, table, workers=2))
    yield Row("grow a tree on two threads", table.title, "one thread", both, seconds, _same(again, ours))
    unbuilt, started = copy.copy(ours), time.perf_counter()
    nodes = sum(1 for _ in pc.preorder(unbuilt.root))
    yield Row(
        "build tree.root",
        table.title,
        "growing it",
        time.perf_counter() - started,
        seconds,
        f"{nodes:,} nodes",
    )


def _same(tree: pc.Tree, other: pc.Tree) -> str:
    return "equal trees" if tree == other else f"leaves {tree.n_leaves:,} vs {other.n_leaves:,}"


def rows(names: Sequence[str] = (*TUNED, *UNTUNED)) -> Iterator[Row]:
    for table in map(load, names):
        for criterion in ("squared_error",) if table.is_regression else ("gini", "entropy"):
            grow_ours(table, criterion=getattr(pc, criterion), max_depth=1)  # loads the engine
            for depth in (None, 6):
                yield from beside_peers(table, criterion, depth)
        if table.is_regression and table.y.min() >= 0:
            yield from with_other_losses(table)
        if table.name in LARGE:
            yield from beside_ourselves(table)
            yield from with_users_criteria(table)
