"""From grown nodes to a Tree: what each node predicts, where its own rows are not the best guide."""

import numpy as np

from purecart._support.arrays import Floats, Ints
from purecart.learn.method import Grower
from purecart.learn.training import Training
from purecart.tree.model import Tree
from purecart.tree.outline import mentions_of, outputs_of, parents_of, summaries_of, with_estimates


def estimating(grow: Grower) -> Grower:
    return lambda sample, choose: estimated(Tree(grow(sample, choose), sample.schema), sample.training).root


def estimated(tree: Tree[object], training: Training) -> Tree[object]:
    """A grown tree, with the estimates that its loss and its constraints call for."""
    if training.shrinks:
        tree = with_estimates(tree, shrunk_rates(tree, training))
    elif training.signs.any():
        tree = with_estimates(tree, np.empty(0))
    return within_bounds(tree, training.signs) if training.signs.any() else tree


def within_bounds(tree: Tree[object], signs: Ints) -> Tree[object]:
    """Make a tree and all its prunings monotonic, a level at a time from the root.

    A constrained question keeps its two sides apart, at the midpoint of its children's predictions. A node
    that would reach past such a bound predicts the bound.
    """
    parents, own = parents_of(tree), outputs_of(tree)[:, -1]
    branches, features, _ = mentions_of(tree, surrogates=False)
    sign_of, is_branch = np.zeros(len(own), np.intp), np.zeros(len(own), bool)
    sign_of[branches], is_branch[branches] = signs[features], True
    second_of = np.zeros(len(own), np.intp)
    np.maximum.at(second_of, parents[1:], np.arange(1, len(own)))
    low, high, level = np.full(len(own), -np.inf), np.full(len(own), np.inf), branches[:1]
    while len(level):
        children = np.array([level + 1, second_of[level]])
        middle = (own[children].clip(low[level], high[level]) / 2).sum(axis=0).clip(low[level], high[level])
        side = np.outer([-1, 1], sign_of[level])
        low[children] = np.where(side > 0, middle, low[level])
        high[children] = np.where(side < 0, middle, high[level])
        level = children[is_branch[children]]
    earlier = summaries_of(tree).estimates
    is_free = (low < own) & (own < high)
    return with_estimates(tree, np.where(is_free, earlier if len(earlier) else np.nan, own.clip(low, high)))


def shrunk_rates(tree: Tree[object], training: Training) -> Floats:
    """Each node's rate, as if it also held a little of the root: one event, and the exposure that takes.

    This is the posterior mean under a gamma prior (Therneau and Atkinson, 1997). A fold or a bootstrap
    sample with no events at all borrows the rate of the whole table.
    """
    summaries = summaries_of(tree)
    rates = summaries.values
    exposures = summaries.weights if tree.schema.targets else summaries.weights[:, 0]
    overall = np.where(rates[0], rates[0], training.overall_rate)
    with np.errstate(over="ignore"):  # a target with no events has no prior, and every rate of it is 0
        pull: Floats = 1 / (
            1 + exposures * (overall / np.where(training.prior_events, training.prior_events, 1))
        )
    return np.asarray(rates + pull * (overall - rates))
