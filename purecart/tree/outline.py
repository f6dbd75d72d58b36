"""A tree's shape and summaries as arrays, for sums over more nodes than it would pay to build."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from attrs import evolve

from purecart._support.arrays import Bools, Floats, Ints, sealed
from purecart.data.schema import Label
from purecart.tree.counts import SparseMatrix
from purecart.tree.model import Tree, from_packed, packed_form
from purecart.tree.packed import EVERY_CHILD, NOTHING, OBLIQUE, PER_QUESTION, PER_TERM, Packed
from purecart.tree.summaries import ClassSummary, Summary, stack_estimates, stack_weights, values_in


class Summaries(NamedTuple):
    """Many summaries. `weights` has a column for each class, or one; the next two are for regression.

    `estimates` has NaN for None, or is empty. With many classes, `sparse` stands in for `weights`.
    With several targets, `values`, `spreads` and `estimates` have a column for each.
    """

    weights: Floats
    values: Floats
    spreads: Floats
    estimates: Floats
    sparse: SparseMatrix | None = None


def stack(summaries: Sequence[Summary]) -> Summaries:
    """Summaries as arrays."""
    weights = stack_weights(summaries)
    values = [summary for summary in summaries if not isinstance(summary, ClassSummary)]
    centres, spreads = np.array([s.value for s in values], float), np.array([s.spread for s in values], float)
    dense, sparse = (NOTHING, weights) if isinstance(weights, SparseMatrix) else (weights, None)
    return Summaries(dense.astype(float), centres, spreads, stack_estimates(summaries), sparse)


def summaries_of(tree: Tree[object]) -> Summaries:
    """The summary of every node, in preorder."""
    packed = packed_form(tree)
    # numpy is slow along short rows. Up to seven numbers, it adds them in the same order either way.
    weights = packed.weights.astype(float, order="F" if packed.weights.shape[-1] < 8 else "C")
    values, spreads, estimates = (a.astype(float) for a in (packed.value, packed.spread, packed.estimate))
    return Summaries(weights, values, spreads, estimates, packed.sparse(tree.schema))


def with_estimates(tree: Tree[Label], estimates: Floats) -> Tree[Label]:
    """The tree with an estimate for each node, in preorder, or NaN for none."""
    return from_packed(evolve(packed_form(tree), estimate=estimates), tree.schema)


def outputs_of(tree: Tree[object]) -> Floats:
    """`summaries.output` of every node, in preorder."""
    return packed_form(tree).outputs(tree.schema)


def sparse_outputs_of(tree: Tree[object]) -> SparseMatrix | None:
    """`outputs_of` without the zeros, if the classes are many."""
    return packed_form(tree).sparse_outputs(tree.schema)


def weights_of(tree: Tree[object]) -> Floats:
    """The total weight of every node, in preorder."""
    summaries = summaries_of(tree)
    return summaries.sparse.totals() if summaries.sparse else summaries.weights.sum(axis=1)


def verdicts_of(tree: Tree[object]) -> Floats:
    """What every node predicts, in preorder: a value, a row of them, or the position of a class."""
    if tree.classes:
        return packed_form(tree).decisions(tree.schema).astype(float)
    return values_in(outputs_of(tree), tree.schema)


def ends_of(tree: Tree[object]) -> Ints:
    """The position just past each node's subtree, in preorder.

    That is the first node after it to find the stack of `parents_of` one place lower.
    """
    size, arity = tree.n_nodes + 1, packed_form(tree).arity.astype(np.intp)
    keys = np.append(0, np.cumsum(arity - 1)) * size + np.arange(size)
    order = keys.argsort()
    ends = np.empty(size, np.intp)
    ends[order] = order[keys[order].searchsorted(keys[order] - size)]
    return ends[:-1]


def depths_of(tree: Tree[object]) -> Ints:
    """The depth of each node, in preorder: how many subtrees have started before it and not ended."""
    depths: Ints = np.arange(tree.n_nodes) - np.bincount(ends_of(tree)).cumsum()[:-1]
    return depths


def are_branches(tree: Tree[object]) -> Bools:
    """Whether each node has children, in preorder."""
    is_branch: Bools = packed_form(tree).arity > 0
    return is_branch


def parents_of(tree: Tree[object]) -> Ints:
    """The preorder position of each node's parent. The root has -1.

    In a walk of the tree, each node takes the top place off a stack and adds a place for each of its
    children. So the k-th node to take a place at some height is the child of the k-th to add one there.
    In a binary tree, that makes a second child the next node to take the place that its parent took.
    """
    arity = packed_form(tree).arity.astype(np.intp)
    taken = np.cumsum(arity - 1) - (arity - 1)
    small = np.min_scalar_type(taken.max())  # numpy sorts small integers in linear time
    takers, parents = taken.astype(small).argsort(stable=True), np.full(len(arity), -1)
    if arity.max() == 2:
        branches = np.flatnonzero(arity > 0)
        parents[takers[1:]] = takers[:-1]
        parents[branches + 1] = branches
    else:
        adders = np.repeat(np.arange(len(arity)), arity)
        parents[takers[1:]] = adders[(np.arange(len(adders)) - adders).astype(small).argsort(stable=True)]
    return parents


def top_of(tree: Tree[Label], is_kept: Bools, is_branch: Bools) -> Tree[Label]:
    """The pruning with some of a tree's nodes, of which some stay branches. It builds no nodes."""
    packed = packed_form(tree)
    asks = is_branch[packed.arity > 0]
    stands_in = asks[packed.owner]
    questions = np.append(asks, stands_in)
    terms = np.repeat(questions, packed.terms)
    masks = {
        **dict.fromkeys(("arity", "rows", "weights", "value", "spread", "estimate", "present"), is_kept),
        **dict.fromkeys(("label", "count"), np.repeat(is_kept[: len(packed.present)], packed.present)),
        **dict.fromkeys((*PER_QUESTION, "learned"), questions),
        **dict.fromkeys(PER_TERM, terms),
    }
    arrays = {**packed.arrays(), "arity": packed.arity * is_branch, "owner": asks.cumsum()[packed.owner] - 1}
    kept = {name: sealed(a[masks.get(name, stands_in)]) if len(a) else NOTHING for name, a in arrays.items()}
    return from_packed(Packed(**kept), tree.schema)


def root_rows(tree: Tree[object]) -> int:
    return int(packed_form(tree).rows[0])


def is_multiway(tree: Tree[object]) -> bool:
    """Whether a tree is like those of ID3 and C4.5: fractional rows, and a child for each category."""
    packed = packed_form(tree)
    if len(packed.owner) or (packed.missing != EVERY_CHILD).any() or (packed.feature == OBLIQUE).any():
        return False
    groups = packed.arity[packed.arity > 0].astype(np.intp) * (packed.terms > 0)
    members = np.repeat(groups.cumsum() - groups, packed.terms) + packed.term_value.astype(np.intp)
    return bool((np.bincount(members, minlength=groups.sum()) == 1).all())


def shares_rows(tree: Tree[object]) -> bool:
    """Whether some branch sends a row without a value to every child."""
    packed = packed_form(tree)
    return bool((packed.missing[: tree.n_nodes - tree.n_leaves] == EVERY_CHILD).any())


def weighs_rows(tree: Tree[object]) -> bool:
    """Whether some node's weight is not its number of rows."""
    rows = packed_form(tree).rows
    return bool(((weights_of(tree) != rows) & (rows > 0)).any())


class Mentions(NamedTuple):
    """Each time that a branch names a feature, with the feature's part in the branch.

    The part is 1 in a question of its own, equal among the terms of a sum, and a surrogate's is its
    adjusted agreement.
    """

    nodes: Ints
    features: Ints
    parts: Floats


def mentions_of(tree: Tree[object], *, surrogates: bool) -> Mentions:
    """The features that the branches ask about, by their own questions and perhaps their surrogates."""
    packed = packed_form(tree)
    branches, terms = np.flatnonzero(packed.arity > 0), packed.terms.astype(np.intp)
    nodes = np.concatenate([branches, branches[packed.owner]])
    parts = np.concatenate([np.ones(len(branches)), packed.adjusted * float(surrogates)])
    is_sum = packed.feature == OBLIQUE
    if not is_sum.any():
        return Mentions(nodes, packed.feature.astype(np.intp), parts)
    counts = np.where(is_sum, terms, 1)
    features = np.repeat(packed.feature.astype(np.intp), counts)
    features[features == OBLIQUE] = packed.term_key[np.repeat(is_sum, terms)]
    return Mentions(np.repeat(nodes, counts), features, np.repeat(parts / counts, counts))
