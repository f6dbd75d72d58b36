"""A right CART learner that shares no code with purecart's, in steps that a planted fault can override."""

import itertools
import math
from typing import NamedTuple

import numpy as np

import purecart as pc
import purecart.testing as pt
from purecart.data.schema import to_number


class Cut(NamedTuple):
    gain: float
    question: dict


class Learner:
    """Grows nested dicts, by Gini, entropy or squared error, with weights, gaps and categories."""

    def __init__(self, table, recipe):
        self.table, self.recipe = table, recipe
        self.is_regression = table.task == "regression"
        self.classes = () if self.is_regression else table.data.classes
        self.x = {name: self.read(name, cells) for name, cells in table.columns.items()}
        self.y = self.targets()
        self.w = self.weights()
        self.unit = (
            2.0**500 if self.is_regression and abs(self.y).max() > 1e150 else 1.0
        )  # or squares overflow
        self.root = self.grow(self.rows(), 0)

    @classmethod
    def fit(cls, table, recipe):
        learner = cls(table, recipe)
        return pt.from_dicts(learner.exported(learner.root), table.data, recipe)

    def exported(self, node):
        """A threshold on ordered categories is written as the two groups that it makes."""
        if "children" not in node:
            return node
        node = node | {"children": [self.exported(child) for child in node["children"]]}
        if "threshold" in node and (order := self.table.data.schema.column(node["feature"]).categories):
            threshold = node.pop("threshold")
            count = sum(rank <= threshold for rank in range(len(order)))
            node["groups"] = [order[:count], order[count:]]
        return node

    # Reading

    def is_category(self, name):
        return self.table.data.schema.column(name).kind == "category"

    def read(self, name, cells):
        if self.is_category(name):
            return np.array(cells, dtype=object)
        order = self.table.ordered.get(name)
        number = order.index if order else to_number
        return np.array([math.nan if cell is None else number(cell) for cell in cells], dtype=float)

    def targets(self):
        if self.is_regression:
            return np.array(self.table.target, dtype=float)
        return np.array([self.classes.index(label) for label in self.table.target])

    def weights(self):
        return np.array(self.table.weights or [1] * len(self.table), dtype=float)

    def rows(self):
        return np.flatnonzero(self.w > 0)

    # Scoring

    def statistics(self, rows):
        """A line for each row: 1, its weight, then its weight in each class or its first two moments."""
        w = self.w[rows] / self.w[rows].sum()
        if self.is_regression:
            y = self.centred(self.y[rows] / self.unit, w)
            return np.column_stack([np.ones(len(rows)), w, w * y, w * y * y])
        return np.column_stack([np.ones(len(rows)), w, np.eye(len(self.classes))[self.y[rows]] * w[:, None]])

    def centred(self, y, w):
        y = y - y[w.argmax()]
        return y - w @ y

    def impurity(self, sums):
        shares = sums[..., 2:] / sums[..., 1:2]
        if self.is_regression:
            return shares[..., 1] - shares[..., 0] ** 2
        is_most = shares > 0.75  # one less such a share would lose the digits of a very rare class
        rest = np.where(is_most, (shares * ~is_most).sum(-1, keepdims=True), 1 - shares)
        if self.recipe.criterion is pc.entropy:
            logs = np.where(is_most, np.log1p(-rest * is_most), np.log(np.where(shares > 0, shares, 1)))
            return -(shares * logs).sum(-1) / np.log(2)
        return (shares * rest).sum(-1)

    def gains(self, left, right):
        after = left[:, 1] * self.impurity(left) + right[:, 1] * self.impurity(right)
        return self.impurity(left + right) - after / (left[:, 1] + right[:, 1])

    def allowed(self, left, right, rows):
        return np.minimum(left[:, 0], right[:, 0]) >= self.recipe.min_leaf

    # Searching

    def features(self, rows):
        return list(self.x)

    def searched(self, rows):
        return rows

    def is_gap(self, x):
        return np.equal(x, None) if x.dtype == object else np.isnan(x)

    def sides_for_gaps(self):
        return 0, 1

    def boundaries(self, values):
        """Each i such that a cut is tried between values i and i + 1."""
        return np.arange(len(values) - 1)

    def midpoint(self, low, high):
        middle = low / 2 + high / 2
        return middle if low <= middle < high else low

    def subsets(self, sums):
        """A line of flags for each subset of categories that is tried."""
        count = len(sums)
        if count <= 12:
            return np.array([(1, *rest) for rest in itertools.product((0, 1), repeat=count - 1)][:-1], bool)
        return self.prefixes(sums)

    def prefixes(self, sums):
        column = 2 if self.is_regression else 2 + sums[:, 2:].sum(0).argmax()
        ranks = np.argsort(np.argsort(sums[:, column] / sums[:, 1], kind="stable"))
        return ranks < np.arange(1, len(sums))[:, None]

    def by_value(self, x, statistics):
        values, which = np.unique(x, return_inverse=True)
        sums = np.zeros((len(values), statistics.shape[1]))
        np.add.at(sums, which, statistics)
        return values, sums

    def divisions(self, name, values, sums):
        """The sums on each side of each way to divide the values, and a function that words the i-th."""
        if self.is_category(name):
            flags = self.subsets(sums).reshape(-1, len(values))
            return (
                flags @ sums,
                ~flags @ sums,
                lambda i: {"groups": [values[flags[i]].tolist(), values[~flags[i]].tolist()]},
            )
        at = self.boundaries(values)
        return (
            np.cumsum(sums, 0)[at],
            np.cumsum(sums[::-1], 0)[::-1][at + 1],
            lambda i: {"threshold": self.midpoint(float(values[at[i]]), float(values[at[i] + 1]))},
        )

    def presence(self, name, values, present, absent):
        """The question "is it present?", in the form of `divisions`."""
        question = {"groups": [values.tolist(), []]} if self.is_category(name) else {"threshold": math.inf}
        return [(present[None], absent[None], lambda i: question, 1)]

    def cuts(self, name, rows, statistics):
        x = self.x[name][rows]
        gaps = self.is_gap(x)
        if gaps.all():
            return
        values, sums = self.by_value(x[~gaps], statistics[~gaps])
        left, right, word = self.divisions(name, values, sums)
        families = [(left, right, word, None)]
        if gaps.any():
            absent = self.sum_of_gaps(statistics[gaps])
            families = [
                (left + absent * (side == 0), right + absent * (side == 1), word, side)
                for side in self.sides_for_gaps()
            ] + self.presence(name, values, sums.sum(0), statistics[gaps].sum(0))
        for left, right, word, side in families:
            (open_,) = np.nonzero(self.allowed(left, right, rows))
            if len(open_):
                gains = self.gains(left[open_], right[open_])
                best = self.best_of(gains, statistics)
                missing = {} if side is None else {"missing": side}
                yield Cut(gains[best], {"feature": name, **word(open_[best]), **missing})

    def sum_of_gaps(self, statistics):
        return statistics.sum(0)

    def best_of(self, gains, statistics):
        return int(np.argmax(gains >= gains.max() - 5e-13 * self.impurity(statistics.sum(0))))

    def best_cut(self, rows):
        statistics = self.statistics(rows)
        cuts = [cut for name in self.features(rows) for cut in self.cuts(name, rows, statistics)]
        return cuts[self.best_of(np.array([cut.gain for cut in cuts]), statistics)] if cuts else None

    # Growing

    def is_pure(self, rows):
        return (self.y[rows] == self.y[rows[0]]).all()

    def is_too_deep(self, depth):
        return self.recipe.max_depth is not None and depth >= self.recipe.max_depth

    def is_too_small(self, rows):
        return len(rows) < self.recipe.min_split

    def is_worth_it(self, cut, rows):
        share = self.w[rows].sum() / self.w.sum()
        least = self.recipe.min_gain / self.unit**2
        return not least or cut.gain * share >= least * (1 - 1e-12)

    def leaf(self, rows):
        y, w = self.y[rows], self.w[rows]
        if self.is_regression:
            return {"prediction": float(y[w.argmax()] + w / w.sum() @ (y - y[w.argmax()]))}
        return {"prediction": self.classes[np.bincount(y, w).argmax()]}

    def goes_left(self, question, rows):
        x = self.x[question["feature"]][rows]
        if "groups" in question:
            left = np.array([value in question["groups"][0] for value in x])
        else:
            left = x <= question["threshold"]
        return np.where(self.is_gap(x), question.get("missing") == 0, left)

    def grow(self, rows, depth):
        if self.is_pure(rows) or self.is_too_deep(depth) or self.is_too_small(rows):
            return self.leaf(rows)
        with np.errstate(all="ignore"):
            cut = self.best_cut(self.searched(rows))
        if cut is None or not self.is_worth_it(cut, rows):
            return self.leaf(rows)
        left = self.goes_left(cut.question, rows)
        if left.all() or not left.any():
            return self.leaf(rows)
        heavier = int(self.w[rows[~left]].sum() > self.w[rows[left]].sum() * (1 + 1e-12))
        defaults = {"missing": heavier} | ({"unseen": heavier} if "groups" in cut.question else {})
        children = [self.grow(rows[side], depth + 1) for side in (left, ~left)]
        return defaults | cut.question | {"children": children}


class Predictor(Learner):
    """The same learner, which shows only its predictions."""

    @classmethod
    def fit(cls, table, recipe):
        return cls(table, recipe).predict

    def predict(self, table):
        columns = self.columns_of(table)
        return [self.answer({name: x[row] for name, x in columns.items()}) for row in range(len(table))]

    def columns_of(self, table):
        return {name: self.read(name, table.columns[name]) for name in self.x}

    def answer(self, row):
        node = self.root
        while "children" in node:
            node = node["children"][self.child(node, row[node["feature"]])]
        return node["prediction"]

    def child(self, node, value):
        if value is None or value != value:
            return node["missing"]
        if "groups" in node:
            return next((i for i, group in enumerate(node["groups"]) if value in group), node["unseen"])
        return int(value > node["threshold"])
