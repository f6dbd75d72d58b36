"""Two Gaussian clouds: what a tree does to a plane

The clouds are generated, with unit variance and centres at (0, 0) and (2, 1). The best border between them is
a slanted line, which is right for 86.8% of points.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.tree import DecisionTreeClassifier

import purecart as pc
from purecart import plot
from purecart.sklearn import from_sklearn

# %% The tree, split by split
# Each split cuts one rectangle in two, so the slanted border becomes a staircase.
rng = np.random.default_rng(0)


def clouds(size):
    points = np.vstack([rng.normal((0, 0), 1, (size, 2)), rng.normal((2, 1), 1, (size, 2))])
    return points.round(2), np.repeat(["a", "b"], size)


points, labels = clouds(100)
train, test = pc.classification(points, labels), pc.classification(*clouds(5000))
tree = pc.grow(train, pc.cart(max_leaves=7))
plot.tree(pc.round_thresholds(tree, train), fallbacks=False)
plot.splits(tree, train, train.features)

# %% Each size limit
# With no limit, the tree fences off single points. Each limit gives up some of that fit, and all but
# `min_split` do better on new points for it.
limits = [{}, {"max_depth": 3}, {"max_leaves": 6}, {"min_leaf": 10}, {"min_split": 40}, {"min_gain": 0.01}]
_, axes = plt.subplots(2, 3, figsize=(11, 6), layout="constrained")
for limit, ax in zip(limits, axes.flat, strict=True):
    tree = pc.grow(train, pc.cart(**limit))
    name = ", ".join(f"{option}={value}" for option, value in limit.items()) or "no limit"
    fit, held_out = (pc.evaluate(tree, rows).accuracy for rows in (train, test))
    print(f"{name:14} {tree.n_leaves:2} leaves, accuracy {fit:.3f} in training and {held_out:.3f} held out")
    plot.regions(tree, train, train.features, ax=ax).set_title(name)

# %% Importances
# The centres are twice as far apart in x0 as in x1. Shuffling a feature in held-out rows shows how much the
# tree relies on it.
full = pc.grow(train)
by_gain, by_shuffling = pc.importance(full, shares=True), pc.permutation_importance(full, test).mean
for name in train.features:
    print(f"{name}: {by_gain[name]:.0%} of the gain; shuffling it adds {by_shuffling[name]:.3f} to the error")

# %% Random tie-breaks
# In a small node, both features often part the rows equally well. The first column wins, unless there is
# a seed.
trees = {pc.grow(train, pc.cart(seed=seed)) for seed in range(20)}
scores = [pc.evaluate(tree, test).accuracy for tree in trees]
print(f"20 seeds give {len(trees)} trees, with held-out accuracy from {min(scores):.3f} to {max(scores):.3f}")

# %% Beside scikit-learn
# Above the ties, the two libraries grow the same tree. scikit-learn's thresholds have been through float32.
ours = pc.grow(train, pc.cart(max_depth=2))
theirs = from_sklearn(DecisionTreeClassifier(max_depth=2, random_state=0).fit(points, labels))
for one, other in zip(pc.preorder(ours.root), pc.preorder(theirs.root), strict=True):
    if isinstance(one, pc.Branch):
        print(*(f"{node.question.feature} <= {node.question.value:.9f}" for node in (one, other)), sep="   ")
print("same leaf for every row:", np.array_equal(pc.leaf_of(ours, points), pc.leaf_of(theirs, points)))

# %% Greedy against beam search
# At the same depth, beam search makes fewer training errors. Here that carries over to new
# points, though it need not.
_, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for learner, ax in zip([pc.grow, pc.beam_search], axes, strict=True):
    tree = learner(train, pc.cart(max_depth=2))
    fit, held_out = (pc.evaluate(tree, rows).accuracy for rows in (train, test))
    print(f"{learner.__name__:12} accuracy {fit:.3f} in training and {held_out:.3f} held out")
    plot.regions(tree, train, train.features, ax=ax).set_title(learner.__name__)

plt.show()
