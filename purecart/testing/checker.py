"""The checker: is this a right tree for these rows and this recipe?"""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction

from attrs import evolve

from purecart._support.threads import with_progress
from purecart.data.dataset import Dataset
from purecart.data.schema import Point
from purecart.learn.recipes import Recipe
from purecart.testing.candidates import Candidate
from purecart.testing.conventions import DEFAULT, Conventions
from purecart.testing.pruning_checks import excuse, judge_branches
from purecart.testing.report import Fault, Report, apart, location, require
from purecart.testing.samples import Sample
from purecart.testing.split_checks import (
    Finding,
    Note,
    Split,
    Tie,
    Unchecked,
    judge_leaf,
    judge_split,
    stopped_early,
)
from purecart.testing.subtrees import Subtree, start, used_thresholds, walk
from purecart.testing.summary_checks import judge_summary
from purecart.testing.surrogate_checks import judge_surrogates
from purecart.tree.model import Tree
from purecart.tree.nodes import FlatNode

MOST_FAULTS = 100  # of one kind
UNKNOWN_BINS = (
    "a threshold that the tree never uses would do better, but the learner may have binned that feature: "
    "give its thresholds, or binned_above=None in the conventions if it tried every one"
)


def check_tree(
    tree: Tree[object],
    data: Dataset[object],
    recipe: Recipe | None = None,
    *,
    thresholds: Mapping[str, Iterable[Point]] | None = None,
    conventions: Conventions = DEFAULT,
) -> Report:
    """Judge a tree on its own terms, by brute force in exact arithmetic.

    Two right trees may differ wherever gains tie, so no reference tree is grown. At each node, with the rows
    that the tree itself sends there, the split must be among the best, its threshold must lie where the
    conventions put it, the stopping rules must hold in both directions, and the summary must be right.

    Args:
        tree: From `grow` or an importer. If it was pruned, the conventions must give the `alpha`.
        data: The rows that it was grown on.
        recipe: The options that it was grown with. By default, those of a full CART tree.
        thresholds: For a learner that bins, the only thresholds that it tried on each of some features.
        conventions: How its learner settles the details. An imported tree has its own by default.

    >>> import purecart as pc
    >>> data = pc.classification({"x": [1, 2, 3, 4], "z": [1, 1, 1, 2]}, ["a", "a", "b", "b"])
    >>> check_tree(pc.grow(data), data).ok
    True
    >>> print(check_tree(pc.grow(data, pc.cart(max_depth=0)), data))
    1 fault in 1 node.
    At the root (rows 0, 1, 2, 3):
      it is a leaf, but [x <= 2.5] is allowed and gains 0.5 (stopped early)
    """
    root = start(tree, data, recipe, conventions, thresholds=thresholds)
    report = judge(root)
    if not (report.faults and (used := used_thresholds(root))):
        return report
    problem = root.sample.problem
    known = judge(evolve(root, sample=evolve(problem, thresholds={**problem.thresholds, **used}).root))
    is_excused = {(f.node, f.kind) for f in report.faults} - {(f.node, f.kind) for f in known.faults}
    return evolve(known, unchecked=(*known.unchecked, *[UNKNOWN_BINS] * bool(is_excused)))


def judge(root: Subtree) -> Report:
    faults: list[Fault] = []
    remarks: dict[Unchecked | Note, str] = {}
    visited, tied = set[int](), set[int]()
    counts = Counter[str]()
    for subtree, findings in _findings(root):
        visited.add(subtree.position)
        for finding in findings:
            if isinstance(finding, Fault):
                counts[finding.kind] += 1
                if counts[finding.kind] <= MOST_FAULTS:
                    faults.append(
                        evolve(finding, node=subtree.position, path=subtree.path, rows=subtree.rows)
                    )
            elif isinstance(finding, Tie):
                tied.add(subtree.position)
            elif finding not in remarks:
                remarks[finding] = f"{finding.text}. First seen: {location(subtree.path, subtree.rows)}"
    for kind, count in counts.items():
        if count > MOST_FAULTS:
            remarks[Note(kind)] = f"only {MOST_FAULTS} of the {count:,} faults of kind {kind!r} are counted"
    faults.sort(key=lambda fault: len(fault.path))
    waive = root.sample.problem.conventions.waive
    return Report(
        faults=tuple(fault for fault in faults if fault.kind not in waive),
        waived=tuple(fault for fault in faults if fault.kind in waive),
        unchecked=tuple(text for remark, text in remarks.items() if isinstance(remark, Unchecked)),
        notes=tuple(text for remark, text in remarks.items() if isinstance(remark, Note)),
        nodes=len(visited),
        ties=len(tied),
    )


def assert_tree(
    tree: Tree[object],
    data: Dataset[object],
    recipe: Recipe | None = None,
    *,
    thresholds: Mapping[str, Iterable[Point]] | None = None,
    conventions: Conventions = DEFAULT,
) -> None:
    """`check_tree` for a test: raise an AssertionError with the report, unless it is `ok`."""
    __tracebackhide__ = True
    report = check_tree(tree, data, recipe, thresholds=thresholds, conventions=conventions)
    require(report.ok, str(report))


def _findings(root: Subtree) -> Iterator[tuple[Subtree, list[Finding]]]:
    recipe, leaves = root.sample.problem.recipe, sum(not node.children for node in root.nodes)
    room = None if recipe.max_leaves is None else recipe.max_leaves - leaves
    is_cut = recipe.collapse or root.sample.problem.conventions.alpha is not None
    gains: dict[int, Fraction] = {}
    waiting: dict[int, tuple[Subtree, Candidate]] = {}
    visited: list[Subtree] = []
    for subtree in with_progress(walk(root), len(root.nodes), "nodes"):
        node, sample = subtree.node, subtree.sample
        if node.question is None:
            findings, candidate = judge_leaf(sample)
            if candidate and is_cut:
                findings, candidate = excuse(candidate)
            if candidate and (room is None or room >= len(candidate.family.sides) - 1):
                findings.append(stopped_early(candidate))
            elif candidate and len(candidate.family.sides) == 2:
                waiting[subtree.position] = subtree, candidate
                gains[subtree.position] = sample.weighted(candidate.gain)
        else:
            split = Split(sample, node.question, subtree.schema, node.surrogates)
            findings = [*judge_split(split), *judge_surrogates(split)]
            if room is not None and split.separates and not sample.is_pure:
                gains[subtree.position] = sample.weighted(split.gain)
        visited += [subtree] * is_cut
        yield subtree, [*findings, *judge_summary(sample, node.summary, subtree.schema, not node.children)]
    if room is not None and room < 0:
        problem = f"it has {leaves} leaves, but max_leaves is {recipe.max_leaves}"
        yield root, [Fault("limit", problem)]
    yield from _best_first(root.nodes, root.sample, gains, waiting)
    yield from judge_branches(visited) if is_cut else ()


def _best_first(
    nodes: Sequence[FlatNode],
    root: Sample,
    gains: Mapping[int, Fraction],
    waiting: Mapping[int, tuple[Subtree, Candidate]],
) -> Iterator[tuple[Subtree, list[Finding]]]:
    """Replay best-first growth: no branch may have been split while a leaf of higher gain was waiting."""
    if not waiting or 0 not in gains:
        return
    slack = 2 * root.slack
    # Among tied branches, one that leads to a waiting leaf by higher gains alone must have come last.
    reach: dict[int, Fraction] = {position: gains[position] for position in waiting}
    keys = dict(reach)
    for position in sorted(gains.keys() - waiting.keys(), reverse=True):
        below, gain = [reach[child] for child in nodes[position].children if child in reach], gains[position]
        keys[position] = gain - slack * bool(below and max(below) > gain + slack)
        reach |= {position: min(gain, max(below))} if below else {}
    heap = [(-keys[0], 0)]
    passed_over: list[int] = []
    while heap:
        _, position = heapq.heappop(heap)
        if position in waiting:
            passed_over.append(position)
        elif passed_over:
            (subtree, candidate), own, other = waiting[passed_over[0]], gains[passed_over[0]], gains[position]
            if own > other + 2 * slack:
                because = ", which weighted is {}, while a split of {} was taken".format(*apart(own, other))
                yield subtree, [stopped_early(candidate, "order", because)]
                return
        for child in filter(gains.__contains__, nodes[position].children):
            heapq.heappush(heap, (-keys[child], child))
    taken = [gain for position, gain in gains.items() if position not in waiting]
    for position, (subtree, _) in waiting.items():
        yield subtree, [Tie()] * any(abs(gains[position] - gain) <= 2 * slack for gain in taken)
