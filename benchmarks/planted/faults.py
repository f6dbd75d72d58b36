"""Learners with one realistic bug each. None may be dropped or softened because the suite misses it."""

import itertools
import math

import numpy as np

import purecart as pc
from benchmarks.planted.textbook import Learner, Predictor

FAULTS = {}


def planted(learner):
    FAULTS[learner.__name__] = learner.fit
    return learner


# Size


@planted
class CountsIn8Bits(Learner):
    def leaf(self, rows):
        if self.is_regression or self.table.weights:
            return super().leaf(rows)
        return {"prediction": self.classes[np.bincount(self.y[rows]).astype(np.uint8).argmax()]}


@planted
class ChildSizesIn16Bits(Learner):
    def allowed(self, left, right, rows):
        sizes = np.column_stack([left[:, 0], right[:, 0]]).astype(int).astype(np.int16)
        return sizes.min(1) >= self.recipe.min_leaf


@planted
class TriesAtMost32Cuts(Learner):
    def boundaries(self, values):
        return np.arange(0, len(values) - 1, max(1, math.ceil((len(values) - 1) / 32)))


@planted
class BinsInto255(Learner):
    def boundaries(self, values):
        if len(values) <= 255:
            return super().boundaries(values)
        return np.linspace(0, len(values) - 2, 254).astype(int)


@planted
class SearchesOnly1000Rows(Learner):
    def searched(self, rows):
        return rows[:1000]


@planted
class DropsTheLastBlockOf128(Learner):
    def searched(self, rows):
        return rows if len(rows) < 128 else rows[: len(rows) // 128 * 128]


@planted
class HasRoomFor255Nodes(Learner):
    nodes = 1

    def is_worth_it(self, cut, rows):
        if not super().is_worth_it(cut, rows):
            return False
        self.nodes += 2
        return self.nodes <= 255


@planted
class LeavesNeedOnePercent(Learner):
    def allowed(self, left, right, rows):
        least = max(self.recipe.min_leaf, len(self.y) // 100)
        return np.minimum(left[:, 0], right[:, 0]) >= least


@planted
class SkipsTheLastCut(Learner):
    def boundaries(self, values):
        return np.arange(max(len(values) - 2, min(len(values) - 1, 1)))


# Width


@planted
class SkipsTheFourthColumn(Learner):
    def features(self, rows):
        return [name for i, name in enumerate(self.x) if i != 3]


@planted
class ColumnMaskOf64Bits(Learner):
    def features(self, rows):
        return list(self.x)[:64]


@planted
class DropsTheLastLaneOf8Columns(Learner):
    def features(self, rows):
        return list(self.x)[: len(self.x) // 8 * 8 or None]


@planted
class NamesColumnsInTextOrder(Learner):
    """Positions are looked up among sorted names, where the eleventh comes before the third."""

    def best_cut(self, rows):
        if (cut := super().best_cut(rows)) is None:
            return None
        names = list(self.x)
        name = names[sorted(range(len(names)), key=str)[names.index(cut.question["feature"])]]
        return cut._replace(question=cut.question | {"feature": name})


@planted
class ForgetsAColumnThatWasConstantInASibling(Learner):
    constant = frozenset()

    def features(self, rows):
        self.constant |= {name for name, x in self.x.items() if len(set(map(repr, x[rows]))) == 1}
        return [name for name in self.x if name not in self.constant]


@planted
class ScoresOnlyFourClasses(Learner):
    def impurity(self, sums):
        return super().impurity(sums[..., :6])


@planted
class ClassesIn4Bits(Learner):
    def targets(self):
        return super().targets() if self.is_regression else super().targets() % 16


@planted
class ClassesIn8Bits(Learner):
    def targets(self):
        return super().targets() if self.is_regression else super().targets() % 256


# Depth and limits


@planted
class StopsAtDepth10(Learner):
    def is_too_deep(self, depth):
        return depth >= 10 or super().is_too_deep(depth)


@planted
class StopsAtDepth30(Learner):
    def is_too_deep(self, depth):
        return depth >= 30 or super().is_too_deep(depth)


@planted
class PathsIn64Bits(Learner):
    def is_too_deep(self, depth):
        return depth >= 64 or super().is_too_deep(depth)


@planted
class CountsDepthFromOne(Learner):
    def is_too_deep(self, depth):
        return super().is_too_deep(depth + 1)


@planted
class TakesDepthZeroForNoLimit(Learner):
    def is_too_deep(self, depth):
        return bool(self.recipe.max_depth) and super().is_too_deep(depth)


@planted
class MinLeafOnTheLeftOnly(Learner):
    def allowed(self, left, right, rows):
        return left[:, 0] >= self.recipe.min_leaf


@planted
class MinSplitOffByOne(Learner):
    def is_too_small(self, rows):
        return len(rows) <= self.recipe.min_split > 2


@planted
class MinGainIsNotWeighted(Learner):
    def is_worth_it(self, cut, rows):
        return not self.recipe.min_gain or cut.gain >= self.recipe.min_gain * (1 - 1e-12)


@planted
class RefusesZeroGain(Learner):
    def is_worth_it(self, cut, rows):
        return cut.gain > 1e-12 * self.impurity(self.statistics(rows).sum(0)) and super().is_worth_it(
            cut, rows
        )


@planted
class EntropyInNats(Learner):
    def impurity(self, sums):
        return super().impurity(sums) * (math.log(2) if self.recipe.criterion is pc.entropy else 1)


# Precision


@planted
class NeedsAMarginOf1e4(Learner):
    def best_of(self, gains, statistics):
        return int(np.argmax(gains >= gains.max() - 1e-4 * self.impurity(statistics.sum(0))))


@planted
class ComparesGainsInFloat32(Learner):
    def best_of(self, gains, statistics):
        return int(np.argmax((gains / self.impurity(statistics.sum(0))).astype(np.float32)))


@planted
class FeaturesInFloat32(Learner):
    def read(self, name, cells):
        x = super().read(name, cells)
        with np.errstate(over="ignore"):
            return x if x.dtype == object else x.astype(np.float32).astype(float)


@planted
class ThresholdsOfSixDigits(Learner):
    def midpoint(self, low, high):
        return float(f"{super().midpoint(low, high):g}")


@planted
class CloseValuesAreEqual(Learner):
    def boundaries(self, values):
        return np.flatnonzero(values[1:] > values[:-1] + 1e-7)


@planted
class MidpointOverflows(Learner):
    def midpoint(self, low, high):
        is_finite = math.isfinite(low) and math.isfinite(high)
        return low + high if is_finite and math.isinf(low + high) else super().midpoint(low, high)


@planted
class MidpointRoundsUp(Learner):
    def midpoint(self, low, high):
        return low / 2 + high / 2 if math.isfinite(high - low) else super().midpoint(low, high)


@planted
class NearlyPureIsPure(Learner):
    def is_pure(self, rows):
        return super().is_pure(rows) or (not self.is_regression and self.gini(rows) < 1e-3)

    def gini(self, rows):
        return 1 - ((np.bincount(self.y[rows], self.w[rows]) / self.w[rows].sum()) ** 2).sum()


# Weights


@planted
class LeavesIgnoreWeights(Learner):
    def leaf(self, rows):
        weights, self.w = self.w, np.ones(len(self.w))
        leaf, self.w = super().leaf(rows), weights
        return leaf


@planted
class ChildrenCountByRows(Learner):
    def gains(self, left, right):
        after = left[:, 0] * self.impurity(left) + right[:, 0] * self.impurity(right)
        return self.impurity(left + right) - after / (left[:, 0] + right[:, 0])


@planted
class RoundsWeightsUp(Learner):
    def weights(self):
        return np.ceil(super().weights())


@planted
class RowsOfWeightZeroPlaceThresholds(Learner):
    def cuts(self, name, rows, statistics):
        self.absent = self.x[name][self.w == 0]
        return super().cuts(name, rows, statistics)

    def midpoint(self, low, high):
        return super().midpoint(low, min([high, *(float(x) for x in self.absent if x > low)]))


@planted
class MinLeafCountsWeight(Learner):
    def allowed(self, left, right, rows):
        if self.recipe.min_leaf == 1:
            return super().allowed(left, right, rows)
        return np.minimum(left[:, 1], right[:, 1]) * self.w[rows].sum() >= self.recipe.min_leaf - 1e-9


@planted
class TinyWeightsAreZero(Learner):
    def rows(self):
        rows = np.flatnonzero(self.w > 1e-8)
        return rows if len(rows) else super().rows()


# Regression


@planted
class VarianceFromRawSquares(Learner):
    def centred(self, y, w):
        return y


@planted
class SmallVarianceIsPure(Learner):
    def is_pure(self, rows):
        with np.errstate(all="ignore"):
            return super().is_pure(rows) or (self.is_regression and self.y[rows].var() < 1e-12)


@planted
class ReducesStandardDeviation(Learner):
    def impurity(self, sums):
        return np.sqrt(np.abs(super().impurity(sums))) if self.is_regression else super().impurity(sums)


@planted
class SampleVariance(Learner):
    def impurity(self, sums):
        bessel = sums[..., 0] / np.maximum(sums[..., 0] - 1, 1)
        return super().impurity(sums) * (bessel if self.is_regression else 1)


@planted
class LeavesInFloat32(Learner):
    def leaf(self, rows):
        value = super().leaf(rows)["prediction"]
        return {"prediction": float(np.float32(value)) if self.is_regression and abs(value) < 1e38 else value}


@planted
class MeansOfIntegersAreIntegers(Learner):
    def leaf(self, rows):
        value = super().leaf(rows)["prediction"]
        return {"prediction": round(value) if self.is_regression and not (self.y % 1).any() else value}


# Gaps


@planted
class GapsAlwaysGoRight(Learner):
    def sides_for_gaps(self):
        return (1,)


@planted
class NeverAsksWhetherPresent(Learner):
    def presence(self, name, values, present, absent):
        return []


@planted
class GapsDoNotCountInTheGain(Learner):
    def sum_of_gaps(self, statistics):
        return np.eye(statistics.shape[1])[0] * len(statistics)


@planted
class InfinityIsAGap(Learner):
    def is_gap(self, x):
        return super().is_gap(x) if x.dtype == object else ~np.isfinite(x)


@planted
class Minus999IsAGap(Learner):
    def is_gap(self, x):
        return super().is_gap(x) if x.dtype == object else np.isnan(x) | (x == -999)


# Categories


@planted
class OneCategoryAgainstTheRest(Learner):
    def subsets(self, sums):
        return np.eye(len(sums), dtype=bool)[: len(sums) * (len(sums) > 1)]


@planted
class OrdersCategoriesForManyClasses(Learner):
    def subsets(self, sums):
        return self.prefixes(sums)


@planted
class EnumeratesOnlyEightCategories(Learner):
    def subsets(self, sums):
        return super().subsets(sums) if len(sums) <= 8 else self.prefixes(sums)


@planted
class CategoryMaskOf32Bits(Learner):
    def subsets(self, sums):
        flags = super().subsets(sums).reshape(-1, len(sums)) & (np.arange(len(sums)) < 32)
        return flags[flags.any(1)]


@planted
class OrdersCategoriesBySumNotMean(Learner):
    def subsets(self, sums):
        if not self.is_regression:
            return super().subsets(sums)
        return np.argsort(np.argsort(sums[:, 2], kind="stable")) < np.arange(1, len(sums))[:, None]


@planted
class OrderedCategoriesGoByAlphabet(Predictor):
    def read(self, name, cells):
        if name not in self.table.ordered:
            return super().read(name, cells)
        order = sorted(self.table.ordered[name], key=str)
        return np.array([math.nan if cell is None else order.index(cell) for cell in cells], dtype=float)


# Prediction on new rows


@planted
class KnowsOnlyItsTrainingRows(Predictor):
    def answer(self, row):
        if not hasattr(self, "known"):
            self.known = set(zip(*(map(repr, x) for x in self.x.values()), strict=True))
        return super().answer(row) if tuple(map(repr, row.values())) in self.known else self.table.target[0]


@planted
class PredictsWithStrictComparison(Predictor):
    def child(self, node, value):
        is_unseen = "threshold" in node and value not in self.x[node["feature"]]
        return 1 if is_unseen and value == node["threshold"] else super().child(node, value)


@planted
class PredictsFromTheLowerValue(Predictor):
    def midpoint(self, low, high):
        return low


@planted
class PredictsInFloat32(Predictor):
    def child(self, node, value):
        with np.errstate(over="ignore"):
            return super().child(node, float(np.float32(value)) if "threshold" in node else value)


@planted
class OutOfRangeIsAGap(Predictor):
    """Its bins end at the training values."""

    def child(self, node, value):
        if "threshold" in node and value > np.nanmax(self.x[node["feature"]]):
            return node["missing"]
        return super().child(node, value)


@planted
class NewGapsGoLeft(Predictor):
    def child(self, node, value):
        if (value is None or value != value) and not self.is_gap(self.x[node["feature"]]).any():
            return 0
        return super().child(node, value)


@planted
class NewCategoriesGoRight(Predictor):
    def child(self, node, value):
        if "groups" in node and value is not None and value not in self.table.columns[node["feature"]]:
            return 1
        return super().child(node, value)


@planted
class NewCategoriesCrash(Predictor):
    def child(self, node, value):
        if "groups" in node and value is not None:
            self.table.columns[node["feature"]].index(value)
        return super().child(node, value)


@planted
class EncodesCategoriesAnewAtPrediction(Predictor):
    def columns_of(self, table):
        columns = super().columns_of(table)
        for name in filter(self.is_category, columns):
            old, new = (sorted(set(x) - {None}) for x in (self.x[name], columns[name]))
            recoded = dict(zip(new, old, strict=False))
            columns[name] = np.array([recoded.get(value, value) for value in columns[name]], dtype=object)
        return columns


@planted
class TakesColumnsByPosition(Predictor):
    def columns_of(self, table):
        cells = zip(self.x, table.columns.values(), strict=False)
        return {name: self.read(name, column) for name, column in cells}


@planted
class ReusesABatchOf256(Predictor):
    def predict(self, table):
        return list(itertools.islice(itertools.cycle(super().predict(table)[:256]), len(table)))


@planted
class OneRowGivesNoList(Predictor):
    def predict(self, table):
        return np.squeeze(np.array(super().predict(table), dtype=object)).tolist()


@planted
class WalksAtMost16Steps(Predictor):
    def answer(self, row):
        node = self.root
        for step in itertools.count():
            if "children" not in node:
                return node["prediction"]
            node = node["children"][self.child(node, row[node["feature"]]) if step < 16 else 0]
        return None


# State


@planted
class BreaksTiesByAnUnseededDraw(Learner):
    draws = np.random.default_rng(0)

    def features(self, rows):
        return self.draws.permutation(list(self.x)).tolist()
