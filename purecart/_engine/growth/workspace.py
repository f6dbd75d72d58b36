"""All that the grower reads and writes. `allocation` makes it."""

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from purecart._engine.growth.ordering.networks import WIDTH
from purecart._engine.growth.setup.roots import Roots
from purecart._engine.growth.setup.strategy import Strategy
from purecart._rules.conventions import Limits
from purecart._support.arrays import Array, Bools, Codes, Floats, Ints


def _record(**kinds: str) -> np.dtype[np.void]:
    return np.dtype([(name, kind) for kind, names in kinds.items() for name in names.split()], align=True)


# A row, or a cell that stands for several. `count` is its weight if weights are whole, and `amount` is what
# it adds to its class's mass, or to the sum of the residuals.
ENTRY = _record(u4="label count", f8="amount")

# A stretch of a node's rows that have one class, or one sign of residual. `factor` turns weight into mass.
RUN = _record(i8="start end label", f8="factor mass share")

# A node that is yet to be visited or divided. It has `size` of the tree's rows, from `start` on, which lie
# in `rows` from `first` on. `node` and `question` are its places in the tree's lists.
JOB = _record(i8="start size first depth key node question", f8="urgency")

if TYPE_CHECKING:
    Job: TypeAlias = Any
else:
    Job = np.record

# The tree's lists. A count is one class's weight in one node, at a place in a table of nodes by classes.
NODE = _record(f8="weight value spread", u4="start rows")
COUNT = _record(i8="place", f8="weight")
TERM = _record(i8="key", f8="value")
# A threshold lies between the values whose codes are `code` and `next_code`.
QUESTION = _record(
    f8="threshold agreement adjusted",
    i8="node first_term",
    u4="terms code next_code",
    i4="feature",
    i1="role missing flipped",
)
UNASKED, ASKED, SURROGATE = range(3)  # in `role`
HEAVIER = -2  # in `missing`, where training saw no missing value

# One category's sums, for the guard. They are 0 between uses.
CATEGORY_SUMS = _record(f8="mass excess rest")

# Where the grower is: how full its lists are; then the node, the batch and the axis that it is at.
# Gains and `loss` are mass times impurity. Some cut is sure to gain `floor`; `best` is the highest gain that
# has been offered, and `chosen` is that of the first cut to be tied with it.
# Of a cut's gain, `share` counts.
STATE = _record(
    i8="trees jobs ready nodes counts questions terms branches failed "
    "runs width count cells method is_entered is_rated is_in_doubt "
    "batched bins has_missing has_wide is_scanned "
    "feature size",
    f8="root_mass root_impurity share "
    "mass sum pairs loss unit shrink centre stretch scale lowest highest reach margin floor best chosen",
)

# Where a node's stretch of a column's order starts, this may stand in place of a step.
UNSORTED = 2**32 - 1

SHARES, IMPURITIES, REACHES, SUMS = range(4)  # the rows of `Vectors.by_target`

MISSING = 2  # the answer of a row that has no value, or a category that the question does not know
ALONE, SORTED, BINNED = range(3)  # how a node's columns are put in order
BATCH = WIDTH  # the most columns that are drawn at once, and the lane of one that is tried alone
CONSTANT = BATCH + 1  # the lane of one that has no cut


class Table(NamedTuple):
    """The Dataset, and its Columns."""

    codes: Codes
    levels: Floats
    starts: Ints
    targets: Floats
    columns: Array[np.void]
    binned: Array[np.uint8]
    is_wide: Array[np.uint8]
    numbers: Floats  # only for sums and random thresholds


class Options(NamedTuple):
    """The Training, as plain numbers."""

    loss: int
    unit: float
    factors: Floats
    signs: Ints
    is_guarded: Bools
    spreads: Floats
    most_terms: int  # that one node can add to the tree
    draws: int
    terms: int
    max_leaves: int  # 0 grows depth first
    quantiles: int
    is_random: bool
    is_one_vs_rest: bool
    is_monotonic: bool
    learns_missing: bool
    is_built_in: bool
    compares_children: bool


class Lookup(NamedTuple):
    """Constant arrays."""

    pairs: Array[np.uint16]  # see networks.py
    networks: Ints
    lane_numbers: Codes


class TreeRows(NamedTuple):
    """The current tree. A node's rows are a stretch in one half of these, and its children's in the other."""

    rows: Codes
    weights: Floats
    targets: Floats
    copies: Codes  # by row of the table
    squares: Floats  # likewise
    orders: Codes
    pool: Ints


class Vectors(NamedTuple):
    """Several targets. The next three have a column for each, and more up to a whole number of lanes."""

    targets: int  # 0 for one target
    table: Floats  # by key
    amounts: Floats  # by entry: weight times residual
    by_target: Floats
    column: Floats  # one block of the node's rows
    ranks: Codes  # for medians, two rows for each target: the node's rows in its order, and their ranks
    by_rank: Floats  # likewise: their residuals and their masses


class Lists(NamedTuple):
    """The jobs to do, and the trees so far."""

    current: Array[np.void]
    jobs: Array[np.void]
    ready: Array[np.void]
    nodes: Array[np.void]
    figures: Floats  # for each node, the values of several targets and then their spreads
    counts: Array[np.void]
    questions: Array[np.void]
    terms: Array[np.void]
    ends: Ints  # the numbers of nodes and terms after each tree


class NodeScratch(NamedTuple):
    """The current node, by entry (its rows, then its cells), by run and by class."""

    entries: Array[np.void]
    masses: Floats
    residuals: Floats
    runs: Array[np.void]
    labels: Codes
    totals: Ints
    passed: Ints
    statistics: Floats
    suffixes: Floats


class CellScratch(NamedTuple):
    """A histogram of one column."""

    tallies: Ints
    sums: Floats
    masses: Floats
    rows: Codes
    codes: Codes


class BatchScratch(NamedTuple):
    """The columns that are rated together, by lane."""

    columns: Ints
    lanes: Ints
    thresholds: Floats
    floors: Floats
    ceilings: Floats
    keys: Codes
    gains: Floats
    running: Floats
    excesses: Floats
    places: Codes


class BinScratch(NamedTuple):
    """The batch's histograms."""

    tallies: Ints
    sums: Floats
    masses: Floats
    bounds: Floats
    opened: Codes


class GroupScratch(NamedTuple):
    """The values of a category that the node has."""

    starts: Codes
    order: Codes
    sides: Array[np.uint8]
    table: Floats
    by_subset: Floats  # losses, and then what they are made of
    by_category: Array[np.void]


class Scratch(NamedTuple):
    """By position in a node, and then by code, column, rank and digit."""

    sequence: Codes
    reordered: Codes
    rotated: Codes
    gains: Floats
    other_gains: Floats
    values: Floats
    sort_keys: Ints
    moves: Codes
    cells: Codes
    imitation: Floats
    extra: Floats
    sides: Array[np.uint8]
    constant_over: Ints  # for each column, a stretch of the rows where it is known to have no cut
    candidates: Ints  # the node's columns, in the order of their turns
    coefficients: Floats
    ranking: Floats
    digits: Codes


class Work(NamedTuple):
    """Threads share the fields before `at`."""

    table: Table
    classes: int
    recipe: Options
    limits: Limits
    roots: Roots
    strategy: Strategy
    lookup: Lookup
    addresses: Ints  # see parts.py
    tree: TreeRows
    at: Any
    lists: Lists
    node: NodeScratch
    cells: CellScratch
    batch: BatchScratch
    bins: BinScratch
    groups: GroupScratch
    vectors: Vectors
    scratch: Scratch
