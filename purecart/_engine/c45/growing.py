"""Growing the trees of ID3 and C4.5: whole, or by scanning each node for the definition's `choose`."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from purecart._engine.c45.columns import (
    COLUMN,
    FIELDS,
    GAIN,
    HIGH,
    IMPURITY,
    LOW,
    SPLIT_INFORMATION,
    Rules,
    Scratch,
    make_scratch,
    scan_node,
)
from purecart._engine.c45.dividing import branch, pop, write_leaf
from purecart._engine.c45.workspace import (
    ASKED,
    CELLS_PER_CALL,
    COUNTS,
    DIVIDED,
    DONE,
    LEAF,
    NEW,
    NODES,
    PAUSED,
    TOP,
    Table,
    Work,
    categories_of,
    finish,
    tree_of,
    work_on,
)
from purecart._engine.numba.compiler import entry, inline, kernel
from purecart._rules.conventions import gains_enough, midpoint, tie_bar
from purecart._rules.estimates import total_of
from purecart._rules.quinlan import AVERAGE_SLACK, errors_of, saves_errors
from purecart._support.arrays import Bools, Floats, Ints
from purecart._support.threads import Report
from purecart.learn.choose import choose
from purecart.learn.method import Chooser
from purecart.learn.parts.c45.fractions import in_canonical_order
from purecart.learn.parts.c45.rules import lowered
from purecart.learn.sample import Sample
from purecart.learn.select import Candidate, highest_gain_ratio
from purecart.learn.training import Training
from purecart.tree.model import Tree
from purecart.tree.questions import Partition, Question, Threshold
from purecart.tree.summaries import heaviest


class Selection(NamedTuple):
    """How a question is picked from the columns' best, and whether it is kept."""

    is_by_ratio: bool
    is_many_valued: Bools
    root_mass: float
    collapses: bool


def grow(sample: Sample, report: Report) -> Tree[object]:
    """`build_tree`, for a built-in selector and any number of leaves."""
    training, recipe, schema = sample.training, sample.recipe, sample.schema
    is_many_valued = np.array([name in training.many_valued for name in schema.features], bool)
    selection = Selection(
        recipe.select is highest_gain_ratio, is_many_valued, training.root_mass, recipe.collapse
    )
    sample = in_canonical_order(sample)
    work = work_on(sample.rows, sample.weights, schema, sample.depth)
    work = finish(_grow, work, *_setting(training), selection, report=report)
    nodes = work.nodes[: work.at[NODES]]
    cuts = np.append(categories_of(schema) == 0, False)[nodes["feature"]]
    flanks = (nodes[name][cuts].tolist() for name in ("feature", "low", "high"))
    nodes["low"][cuts] = list(map(partial(_threshold, training), *flanks))
    return tree_of(work, schema)


def scanning(training: Training) -> Chooser:
    """A `choose` for one tree, on one thread."""
    table, rules, scratch, results = _setting(training)

    def candidate(
        sample: Sample, place: float, impurity: float, gain: float, bits: float, *flanks: float
    ) -> Candidate:
        name, ask = training.schema.features[int(place)], partial(_question, sample, int(place), *flanks)
        return Candidate(gain, impurity, name, training, ask, bits.__float__)

    def score(sample: Sample) -> tuple[Candidate, ...]:
        found = _scan(table, rules, sample.rows, sample.weights, sample.depth, scratch, results)
        return tuple(candidate(sample, *result) for result in results[:found].tolist())

    return partial(choose, score=score)


def _setting(training: Training) -> tuple[Table, Rules, Scratch, Floats]:
    data, recipe = training.data, training.recipe
    categories, labels = categories_of(data.schema), data.targets.astype(np.intp)
    return (
        Table(data.codes, data.all_levels, data.starts, categories, labels, training.whole_weights),
        Rules(training.limits, float(recipe.min_cases), recipe.thresholds == "c45"),
        make_scratch(len(training.rows), int(np.diff(data.starts).max(initial=1)), len(data.classes)),
        np.empty((len(categories), FIELDS)),
    )


def _threshold(training: Training, position: int, low: float, high: float) -> float:
    column = training.schema.columns[position]
    if training.recipe.thresholds == "c45":
        return lowered(training, column.name, low, high, column.grain)
    return midpoint(low, high, column.grain)


def _question(sample: Sample, position: int, low: float, high: float) -> Question:
    column = sample.schema.columns[position]
    if not column.is_categorical:
        return Threshold(column.name, column.point(_threshold(sample.training, position, low, high)), None)
    codes = sample.training.data.codes[position][sample.rows]
    weights = np.bincount(codes, sample.weights)[: len(column.categories)]
    groups = ([column.categories[code]] for code in np.flatnonzero(weights).tolist())
    return Partition(column.name, groups, None, heaviest(weights[weights > 0].tolist()))


@entry
def _scan(
    table: Table, rules: Rules, rows: Ints, weights: Floats, depth: int, scratch: Scratch, results: Floats
) -> int:
    return scan_node(table, rules, rows, weights, depth, scratch, results)


@entry
def _grow(
    work: Work, table: Table, rules: Rules, scratch: Scratch, results: Floats, selection: Selection
) -> int:
    """Write the nodes in preorder. A subtree that collapses was the last to be written, and is cut off."""
    cells = 0
    while work.at[TOP] and cells < CELLS_PER_CALL:
        task = work.tasks[work.at[TOP]]
        if task["stage"] == NEW:
            status = write_leaf(work, table)
            if status:
                return status
            task["other_errors"] = task["errors"] = errors_of(work.tally)
            rows, weights = work.rows[task["start"] : task["end"]], work.weights[task["start"] : task["end"]]
            found = scan_node(table, rules, rows, weights, task["depth"], scratch, results)
            _ask(work.nodes[task["node"]], results[:found], total_of(work.tally), rules, selection)
            cells += (len(rows) + len(work.tally)) * len(results)
        node = work.nodes[task["node"]]
        if task["stage"] == ASKED and node["feature"] != LEAF:
            status = branch(work, table)
            if status:
                return status
            continue
        if (
            task["stage"] == DIVIDED
            and selection.collapses
            and not saves_errors(task["errors"], task["other_errors"])
        ):
            work.at[NODES], work.at[COUNTS] = task["node"] + 1, node["counts"]
            node["arity"], node["feature"] = 0, LEAF
        pop(work, task["errors"])
    return PAUSED if work.at[TOP] else DONE


@kernel
def _ask(node: Any, results: Floats, weight: float, rules: Rules, selection: Selection) -> None:
    """`learn.select`, and the veto on small gains. The node gets the question, if there is one."""
    average, best = _average_gain(results, selection), -np.inf
    for i in range(len(results)):
        best = max(best, _merit(results[i], average, selection))
    for i in range(len(results) if best > -np.inf else 0):
        result, share = results[i], weight / selection.root_mass
        if _merit(result, average, selection) >= tie_bar(best, result[IMPURITY]):
            if gains_enough(rules.limits, result[GAIN] * share, result[IMPURITY] * share):
                node["feature"], node["low"], node["high"] = int(result[COLUMN]), result[LOW], result[HIGH]
            return


@inline
def _average_gain(results: Floats, selection: Selection) -> float:
    total, count = 0.0, 0
    for i in range(len(results)):
        if not selection.is_many_valued[int(results[i, COLUMN])]:
            total, count = total + results[i, GAIN], count + 1
    return total / count if count else np.inf


@inline
def _merit(result: Floats, average: float, selection: Selection) -> float:
    """The gain; or the gain ratio, which is -inf if the gain is below the average."""
    gain: float = result[GAIN]
    if not selection.is_by_ratio:
        return gain
    if not gain + AVERAGE_SLACK >= tie_bar(average, result[IMPURITY]):
        return -np.inf
    return gain / float(result[SPLIT_INFORMATION]) if tie_bar(gain, result[IMPURITY]) > 0 else 0.0
