"""A model's metrics on some rows, all together."""

from functools import partial
from itertools import chain, product
from typing import Any, overload

import numpy as np
from attrs import asdict, evolve, field, frozen

from purecart import metrics
from purecart._support.arrays import Bools, Floats
from purecart._support.lazy import is_partitioned
from purecart._support.plurals import counted
from purecart._support.tabular import Columns, Report, Sheet, Tabular
from purecart.data.dataset import SAME, Dataset
from purecart.data.read.tables import Table
from purecart.data.schema import Loss, Value
from purecart.errors import OptionError
from purecart.inspection.judging import judged, sources_in
from purecart.inspection.partition_scores import ClassTotals, ValueTotals, totals_of
from purecart.metrics import Confusion
from purecart.metrics.blocks import Blocks
from purecart.metrics.losses import area
from purecart.metrics.survival import concordance_of
from purecart.tree.forest import Model, elect, trees_of
from purecart.tree.summaries import values_in
from purecart.trees.prediction import outputs


@frozen(repr=False)
class ClassScores(Tabular):
    """How well a model classifies. `confusion` gives the scores of each class. As a frame it is one line.

    Attributes:
        positive: The label that precision, recall and F1 are for, or None for their mean over labels.
        expected_cost: The mean cost of a row under the model's costs: the error rate, if it has none.
        brier: The Brier score of its probabilities, over all the classes.
        log_loss: Their log loss.
        auc: The AUC of `positive`, or its mean over labels. NaN if the rows are all of one class.
    """

    rows: int
    confusion: Confusion
    positive: object
    accuracy: float
    precision: float
    recall: float
    f1: float
    expected_cost: float
    brier: float
    log_loss: float
    auc: float = field(eq=SAME, hash=False)

    def _columns(self) -> Columns:
        scores = asdict(self, recurse=False)
        return {name: [score] for name, score in scores.items() if name not in ("confusion", "positive")}

    def _report(self) -> Report:
        confusion = self.confusion
        scores = (confusion.precision, confusion.recall, confusion.f1)
        lines = [
            ["mean" if label is None else str(label), *(f"{score(label):.3f}" for score in scores)]
            for label in (*confusion.labels, None)
        ]
        has_costs = abs(self.expected_cost + self.accuracy - 1) > 1e-9
        cost = f", expected cost {self.expected_cost:.4g}" if has_costs else ""
        headline = f"accuracy {self.accuracy:.3f}{cost} on {counted(self.rows, 'row')}"
        by_class = Sheet(["class", "precision", "recall", "F1"], lines, "<>")
        by_shares = f"Brier score {self.brier:.4g}, log loss {self.log_loss:.4g}, AUC {self.auc:.3f}"
        return [headline, by_shares, "", by_class, "", *confusion._report()]


@frozen(repr=False)
class ValueScores(Tabular):
    """How well a model predicts a number. As a frame it is one line.

    Attributes:
        poisson_deviance: The mean Poisson deviance, for a model of counts or rates. Otherwise None.
        concordance: For survival, Harrell's C. It is then the only score, and `mse`, `mae` and `r2` are NaN.
        by_target: For several targets, each one's name and scores. The others are then the means of those.
    """

    rows: int
    mse: float = field(eq=SAME, hash=False)
    mae: float = field(eq=SAME, hash=False)
    r2: float = field(eq=SAME, hash=False)
    poisson_deviance: float | None = None
    concordance: float | None = None
    by_target: tuple[tuple[str, "ValueScores"], ...] = ()

    def _columns(self) -> Columns:
        if self.concordance is not None:
            return {"rows": [self.rows], "concordance": [self.concordance]}
        scores = asdict(self, filter=lambda key, score: key.name != "by_target" and score is not None)
        return {name: [score] for name, score in scores.items()}

    def __repr__(self) -> str:
        if self.concordance is not None:
            return f"concordance {self.concordance:.3f} on {counted(self.rows, 'row')}"
        lines = [f"  {name}: {scores._in_words()}" for name, scores in self.by_target]
        means = f", as means over {len(lines):,} targets" if lines else ""
        return "\n".join([f"{self._in_words()} on {counted(self.rows, 'row')}{means}", *lines])

    def _in_words(self) -> str:
        deviance = "" if self.poisson_deviance is None else f"Poisson deviance {self.poisson_deviance:.6g}, "
        return f"{deviance}R² {self.r2:.3f}, MSE {self.mse:.6g}, MAE {self.mae:.6g}"


@overload
def evaluate(model: Model[object], data: Dataset[int], *, positive: object = None) -> ClassScores: ...  # type: ignore[overload-overlap]
@overload
def evaluate(model: Model[object], data: Dataset[float]) -> ValueScores: ...  # type: ignore[overload-overlap]
@overload
def evaluate(model: Model[object], data: Dataset[Value], *, positive: object = None) -> ClassScores: ...  # type: ignore[overload-overlap]
@overload
def evaluate(
    model: Model[int], data: Table, *, target: object = None, weights: object = None, positive: object = None
) -> ClassScores: ...
@overload
def evaluate(  # type: ignore[overload-overlap]
    model: Model[float],
    data: Table,
    *,
    target: object = None,
    weights: object = None,
    exposure: object = None,
) -> ValueScores: ...
@overload
def evaluate(
    model: Model[Value],
    data: Table,
    *,
    target: object = None,
    weights: object = None,
    positive: object = None,
) -> ClassScores: ...
@overload
def evaluate(
    model: Model[object],
    data: Table,
    *,
    target: object = None,
    weights: object = None,
    exposure: object = None,
    positive: object = None,
) -> ClassScores | ValueScores: ...
def evaluate(
    model: Model[object],
    data: Table,
    *,
    target: object = None,
    weights: object = None,
    exposure: object = None,
    positive: object = None,
) -> ClassScores | ValueScores:
    """Score a tree or a forest on some rows, under their weights. The result prints as a report.

    Args:
        model: A tree or a forest.
        data: A Dataset, or any table that `predict` takes. A Dask DataFrame is scored partition by
            partition, and for its AUC, odds within 1 part in 4,096 of each other may count as tied.
        target: For a table, a column's name or the values. By default, the column that was named in training.
        weights: The same, for the weights. If the table lacks that column, each row counts once.
        exposure: The same, for the exposure of a model of rates.
        positive: The class that precision, recall, F1 and AUC are for. By default they are means over all.

    >>> import purecart as pc
    >>> evaluate(pc.grow(pc.iris(), pc.cart(max_depth=2)), pc.iris()).accuracy
    0.96
    >>> tree = pc.grow(pc.regression({"area": [40, 90], "rent": [500, 900]}, "rent"))
    >>> evaluate(tree, {"area": [45, 80], "rent": [520, 860]}).mae
    30.0
    """
    if positive is not None and not trees_of(model)[0].classes:
        raise OptionError(f"positive names a class, but the model is for {model.schema.task}")
    given = {"target": target, "weights": weights, "exposure": exposure}
    if is_partitioned(data):
        totals = totals_of(model, data, given)
        return (
            _of_classes(model, totals, positive)
            if isinstance(totals, ClassTotals)
            else _of_values(model, totals)
        )
    sources = sources_in(model, data, **given)
    matrix, targets, data = judged(model, data, sources)
    said = Blocks(lambda run: outputs(model, matrix[run], workers=None), len(data), len(model.classes))
    if model.classes:
        return _class_scores(model, data, said, targets, positive)
    values = said.map(lambda block: values_in(block, model.schema))
    if follow_up := data.follow_up:  # only the risks' order means the same under these rows' own hazard
        rows = int(np.count_nonzero(follow_up.weights))
        return ValueScores(rows, np.nan, np.nan, np.nan, concordance=concordance_of(follow_up, values))
    scores = partial(_value_scores, model.schema.loss, data.weights)
    each = [(name, scores(targets[:, i], values[:, i])) for i, name in enumerate(model.schema.targets)]
    return evolve(scores(targets, values), by_target=tuple(each))


def _value_scores(loss: Loss, weights: Floats, targets: Floats, values: Floats) -> ValueScores:
    scores: list[Any] = [
        metrics.mse,
        metrics.mae,
        metrics.r2,
        *[metrics.poisson_deviance] * (loss == "poisson"),
    ]
    return ValueScores(int(np.count_nonzero(weights)), *(s(targets, values, weights=weights) for s in scores))


def _class_scores(
    model: Model[object], data: Dataset[object], said: Blocks, targets: Floats, positive: object
) -> ClassScores:
    labels, weights = model.schema.labels(), data.weights
    # A class may be the model's in another type, such as float32, so the model's own label stands for it.
    true = np.where(targets < len(labels), labels.take(targets.astype(np.intp), mode="clip"), data.labels)
    predicted = labels[said.map(lambda block: elect(block, model))]
    confusion = metrics.confusion_matrix(true, predicted, weights=weights)
    brier, log_loss, auc = said.scores(targets, weights)
    auc = auc if positive is None else _auc_of(positive, model, said, true == positive, weights)
    return _with_confusion(model, int(np.count_nonzero(weights)), confusion, positive, brier, log_loss, auc)


def _of_classes(model: Model[object], totals: ClassTotals, positive: object) -> ClassScores:
    true, predicted = zip(*totals.pairs, strict=True)
    confusion = metrics.confusion_matrix(true, predicted, weights=[*totals.pairs.values()])
    position = {label: i for i, label in enumerate(model.classes)}
    asked = totals.classes.nonzero()[0] if positive is None else [position.get(positive, len(position))]
    is_one_sided = np.count_nonzero(totals.classes) < 2 if positive is None else {*true} <= {positive}
    is_one_sided |= positive is not None and positive not in true
    auc = np.nan if is_one_sided else float(np.mean([totals.area(int(k)) for k in asked]))
    brier, log_loss = (totals.losses / totals.classes.sum()).tolist()
    return _with_confusion(model, totals.rows, confusion, positive, brier, log_loss, auc)


def _of_values(model: Model[object], totals: ValueTotals) -> ValueScores:
    scores = np.insert(totals.losses, 2, totals.r2, axis=0)
    each = [
        (name, ValueScores(totals.rows, *scores[:, i].tolist()))
        for i, name in enumerate(model.schema.targets)
    ]
    return evolve(ValueScores(totals.rows, *scores.mean(axis=1).tolist()), by_target=tuple(each))


def _with_confusion(
    model: Model[object],
    rows: int,
    confusion: Confusion,
    positive: object,
    brier: float,
    log_loss: float,
    auc: float,
) -> ClassScores:
    costs = zip(product(model.classes, model.classes), chain(*model.schema.costs), strict=False)
    return ClassScores(
        rows,
        confusion,
        positive,
        confusion.accuracy(),
        confusion.precision(positive),
        confusion.recall(positive),
        confusion.f1(positive),
        confusion.expected_cost(dict(costs)),
        brier,
        log_loss,
        auc,
    )


def _auc_of(label: object, model: Model[object], said: Blocks, is_positive: Bools, weights: Floats) -> float:
    if len(np.unique(is_positive[weights > 0])) < 2:
        return np.nan
    if label not in model.classes:
        return 0.5
    return area(said.map(lambda block: block[:, model.classes.index(label)]), is_positive, weights)
