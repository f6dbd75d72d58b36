"""Kernels that send rows down laid-out trees.

A table is flat here: row r has feature f in `cells[r * row_step + f * column_step]`.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as index  # an unsigned index needs no test for counting from the end

from purecart._engine.numba.compiler import entry, inline, kernel
from purecart._engine.numba.scratch import on_stack
from purecart._engine.prediction.layout import (
    BRANCH,
    FEATURE_SHIFT,
    FIRST,
    LABEL,
    MISSING_IS_SECOND,
    RECORDS,
    SHARE,
    SLOW,
    TABLED,
    Records,
    Slots,
    Walker,
)
from purecart._rules.conventions import outweighs
from purecart._support.arrays import Array, Codes, Floats, Ints
from purecart.learn.split import MISSING, UNSEEN
from purecart.tree.packed import OBLIQUE

LANES = 256  # walks in progress together, so that none waits for memory or for a mispredicted jump
ABREAST = 16  # walks that take their steps in turn
ROOM = LANES + ABREAST
WORTH_A_LOOK = 64  # columns for each tree, at most
CACHED = 2**14  # cells and totals that stay in the cache while every tree uses them

Cells = tuple[Floats, int, int, int]  # a flat table, its row step, its column step and its width


class Lanes(NamedTuple):
    """The walks in progress."""

    slots: Ints  # where each is
    rows: Ints  # where its row starts among the cells
    tasks: Ints  # where its result goes
    links: Ints  # its node's link and threshold, and the cell that the node asks about
    thresholds: Floats
    values: Floats


@inline
def quick_step(
    nodes: Records, tables: Array[np.uint8], cells: Floats, column_step: int, lanes: Lanes, count: int
) -> None:
    """Take every walk one step down. Fetching and comparing are apart, so that the latter is vectorised."""
    slots, rows, _, links, thresholds, values = lanes
    for lane in range(count):
        node = nodes[index(slots[lane])]
        link, threshold = node["link"], node["threshold"]
        values[lane] = cells[index(rows[lane] + (link >> FEATURE_SHIFT) * column_step)]
        links[lane], thresholds[lane] = link, threshold
    for lane in range(count):
        link, x = links[lane], values[lane]
        is_second = (x > thresholds[lane]) | (np.isnan(x) & (link & MISSING_IS_SECOND > 0))
        slots[lane] = (link & FIRST) + (is_second & (link & TABLED == 0))
    if len(tables):
        for lane in range(count):
            place = thresholds[lane] + (values[lane] if values[lane] >= 0 else -1.0)
            values[lane] = place if links[lane] & TABLED else 0.0
        for lane in range(count):
            slots[lane] += tables[index(int(values[lane]))]


@inline
def sprint(nodes: Records, cells: Floats, column_step: int, lanes: Lanes, count: int, steps: int) -> None:
    """Some steps down, if all questions are thresholds and no cell is missing.

    Spare lanes of the last group walk too, and are ignored.
    """
    for group in range(0, count, ABREAST):
        for _ in range(steps):
            for member in range(ABREAST):
                lane = index(group + member)
                node = nodes[index(lanes.slots[lane])]
                link = index(node["link"])
                x = cells[index(lanes.rows[lane]) + (link >> index(FEATURE_SHIFT)) * index(column_step)]
                # Unlike `>`, this is the processor's carry flag, which one instruction adds.
                lanes.slots[lane] = (link & index(FIRST)) + index(not x <= node["threshold"])


@inline
def retire(nodes: Records, lanes: Lanes, count: int, ends: Ints) -> int:
    """Record where each walk is, and keep only those that are not at a leaf."""
    slots, rows, tasks, links, _, _ = lanes
    for lane in range(count):  # apart, so that no move below waits for a node to be fetched
        ends[index(tasks[lane])], links[lane] = slots[lane], nodes[index(slots[lane])]["link"]
    kept = 0
    for lane in range(count):
        slots[index(kept)], rows[index(kept)], tasks[index(kept)] = slots[lane], rows[lane], tasks[lane]
        kept += links[lane] & BRANCH > 0
    return kept


@inline
def answer(question: np.void, terms: Records, cells: Floats, row: int, column_step: int) -> int:
    """`learn.split.answer` for the row that starts at `cells[row]`."""
    start, stop = question["start"], question["stop"]
    if question["feature"] == OBLIQUE:
        x = 0.0
        for term in range(start, stop):
            x += terms[index(term)]["value"] * cells[index(row + terms[index(term)]["key"] * column_step)]
    else:
        x = cells[index(row + question["feature"] * column_step)]
    if np.isnan(x):
        return MISSING
    if question["feature"] == OBLIQUE or start == stop:
        return int(x > question["threshold"])
    count, category = stop - start, int(x)
    while count > 1:
        start += count // 2 * (terms[index(start + count // 2)]["key"] <= category)
        count -= count // 2
    return int(terms[index(start)]["value"]) if terms[index(start)]["key"] == category else UNSEEN


@inline
def route(questions: Records, asked: int, terms: Records, cells: Floats, row: int, column_step: int) -> int:
    """`learn.split.route` for one row."""
    own = question = questions[index(asked)]
    is_own = True
    while True:
        child = answer(question, terms, cells, row, column_step)
        if child >= 0:
            return int(child ^ question["flipped"])
        if is_own and child == UNSEEN:
            return int(own["unseen"])
        if not question["surrogate"]:
            return int(own["missing"])
        question, is_own = questions[index(question["surrogate"])], False


@kernel
def descend(
    model: Slots, roots: Ints, strides: int, table: Cells, start: int, stop: int, is_plain: bool, ends: Ints
) -> None:
    """Fill `ends`, tree by tree, with the slot of the leaf that each of some rows reaches: LANES at most."""
    nodes, details, tables, questions, terms, _ = model
    cells, row_step, column_step, _ = table
    slots, rows, tasks = on_stack(ROOM, np.intp), on_stack(ROOM, np.intp), on_stack(ROOM, np.intp)
    links, thresholds, values = on_stack(ROOM, np.intp), on_stack(ROOM, np.double), on_stack(ROOM, np.double)
    lanes = Lanes(slots, rows, tasks, links, thresholds, values)
    count, steps = 0, strides if is_plain else strides - strides // 7  # waste fewer of the dearer steps
    for root in roots:
        for row in range(stop - start):
            lane = index(count + row)
            slots[lane], rows[lane], tasks[lane] = root, (start + row) * row_step, lane
        count += stop - start
    for spare in range(count, count + ABREAST):
        slots[spare], rows[spare] = slots[0], rows[0]
    while count:
        if is_plain and column_step == 1:  # a constant spares each step a multiplication
            sprint(nodes, cells, 1, lanes, count, steps)
        elif is_plain:
            sprint(nodes, cells, column_step, lanes, count, steps)
        else:
            for _ in range(steps):
                quick_step(nodes, tables, cells, column_step, lanes, count)
        for waiting in range(count if len(questions) else 0):
            if nodes[index(slots[waiting])]["link"] & SLOW:
                asked = details[index(slots[waiting])]
                child = route(questions, asked, terms, cells, rows[waiting], column_step)
                slots[waiting] = questions[asked]["first"] + child
        count, steps = retire(nodes, lanes, count, ends), min(max(steps, 1), 3)


@inline
def may_sprint(model: Slots, trees: int, table: Cells, start: int, stop: int) -> bool:
    """Whether `sprint` suits some rows. Reading them in order also fetches them sooner than walks would."""
    cells, row_step, column_step, width = table
    if width > WORTH_A_LOOK * trees:
        return False
    missing = 0
    for column in range(1 if column_step == 1 else width):  # rows that lie together are one stretch
        for place in range(start * row_step, stop * row_step):
            missing += np.isnan(cells[index(column * column_step + place)])
    return missing + len(model.tables) + len(model.questions) == 0


@entry
def walk(walker: Walker, table: Cells, marks: Codes, found: Ints) -> None:
    """Fill `found` with the mark of the leaf that each row reaches in the first tree."""
    model, roots, strides = Slots(*walker[0]), walker[1][:1], walker[2]
    ends = on_stack(LANES, np.intp)
    for start in range(0, len(found), LANES):
        stop = min(start + LANES, len(found))
        descend(model, roots, strides, table, start, stop, may_sprint(model, 1, table, start, stop), ends)
        for row in range(start, stop):
            found[index(row)] = marks[index(ends[index(row - start)])]


@inline
def add_sparse(ballots: Floats, first: int, share: float, totals: Floats) -> None:
    """Add to one row's totals a share of a ballot that has a record for each class that it names."""
    for record in range(first, first + int(ballots[index(first), RECORDS])):
        totals[index(int(ballots[index(record), LABEL]))] += share * ballots[index(record), SHARE]


@entry
def expand(ballots: Floats, firsts: Ints, totals: Floats) -> None:
    """Add such a ballot to each row of `totals`."""
    for row in range(len(firsts)):
        add_sparse(ballots, firsts[row], 1.0, totals[row])


@inline
def tally(model: Slots, sole: Ints, ends: Ints, start: int, stop: int, totals: Floats) -> None:
    """Add to some rows' totals the ballots of the leaves that they reached, tree by tree."""
    ballots, width, following = model.ballots, totals.shape[1], start
    for task in range(len(ends)):  # apart, as in `retire`
        ends[task] = model.details[index(ends[task])]
    for task in range(len(ends)):
        ballot, row = index(ends[task]), index(following)
        following = following + 1 if following + 1 < stop else start
        if width <= 2:  # a loop would cost more than its work
            totals[row, 0] += ballots[ballot, 0]
            if width == 2:
                totals[row, 1] += ballots[ballot, 1]
        elif width > ballots.shape[1]:  # the classes are many
            add_sparse(ballots, ends[task], 1.0, totals[row])
        elif sole[ballot] >= 0:  # adding its zeros would change no bit
            totals[row, index(sole[ballot])] += ballots[ballot, index(sole[ballot])]
        else:
            for column in range(width):
                totals[row, column] += ballots[ballot, column]


@inline
def rows_in_cache(width: int, outputs: int) -> int:
    return CACHED // (width + outputs) + 1


@inline
def run_of(cached: int, nodes: int) -> int:
    """Each run of rows brings every tree into the cache again, so trees of many `nodes` need long runs."""
    return max(cached // LANES * LANES, LANES, nodes)


@inline
def winner(shares: Floats) -> int:
    """`summaries.decide`, without costs."""
    most, first = 0.0, 0
    for label in range(len(shares)):
        most = max(most, shares[label])
    for label in range(len(shares) - 1, -1, -1):
        first = first if outweighs(most, shares[index(label)]) else label
    return first


@entry
def poll(
    walker: Walker, table: Cells, sole: Ints, total_weight: float, totals: Floats, winners: Ints
) -> None:
    """Average the ballots, added in tree order, and fill in `winners` unless it is empty.

    All trees hear a run of rows, and then the next run.
    """
    model, roots, strides = Slots(*walker[0]), walker[1], walker[2]
    ends, (rows, outputs) = on_stack(LANES, np.intp), totals.shape
    run = run_of(rows_in_cache(table[3], outputs), len(model.nodes) // len(roots))
    for first in range(0, rows, run):
        last = min(first + run, rows)
        is_plain = may_sprint(model, len(roots), table, first, last)
        together = max(LANES // (last - first), 1)
        for tree in range(0, len(roots), together):
            voters = roots[tree : tree + together]
            for start in range(first, last, LANES):
                stop = min(start + LANES, last)
                descend(model, voters, strides, table, start, stop, is_plain, ends)
                tally(model, sole, ends[: len(voters) * (stop - start)], start, stop, totals)
        for row in range(first, last):
            for column in range(outputs):
                totals[index(row), column] /= total_weight
        for row in range(first, last if len(winners) else first):
            winners[index(row)] = winner(totals[index(row)])


@entry
def spread(
    model: Slots,
    shares: Floats,
    table: Cells,
    pending: Ints,
    pending_shares: Floats,
    totals: Floats,
    found: Ints,
) -> None:
    """Walk a fractional tree in preorder, adding up each row's output and finding its chief leaf's slot."""
    nodes, details, _, questions, terms, ballots = model
    cells, row_step, column_step, _ = table
    for row in range(len(found)):
        pending[0], pending_shares[0], height, largest = 0, 1.0, 1, 0.0
        while height:
            height -= 1
            slot, share = pending[height], pending_shares[height]
            if not nodes[slot]["link"] & BRANCH:
                if totals.shape[1] > ballots.shape[1]:
                    add_sparse(ballots, int(details[slot]), share, totals[row])
                else:
                    for column in range(totals.shape[1]):
                        totals[row, column] += share * ballots[details[slot], column]
                if share > largest:
                    found[row], largest = slot, share
                continue
            question = questions[details[slot]]
            child = route(questions, details[slot], terms, cells, row * row_step, column_step)
            if child != MISSING:
                pending[height] = question["first"] + child
                height += 1
                continue
            for below in range(question["first"] + question["arity"] - 1, question["first"] - 1, -1):
                pending[height], pending_shares[height] = below, share * shares[below]
                height += 1
