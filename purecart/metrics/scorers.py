"""The `score=` option: any metric, as a function of a model's outputs that knows which way is better."""

import inspect
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

import numpy as np
from attrs import evolve, frozen

from purecart import criteria
from purecart._support.arrays import Floats, Ints, Labels
from purecart.criteria import Criterion
from purecart.data.dataset import Dataset
from purecart.data.encode import unseen_classes
from purecart.data.follow_up import FollowUp
from purecart.data.schema import Schema
from purecart.errors import OptionError
from purecart.metrics.histories import History, accuracies, concordances, r2s
from purecart.metrics.labels import accuracy
from purecart.metrics.losses import (
    Loss,
    brier_losses,
    log_losses,
    mean_area,
    mean_areas,
    mean_of,
    verdict_losses,
)
from purecart.metrics.probabilities import auc, brier, log_loss
from purecart.metrics.regression import mae, mse, poisson_deviance, r2
from purecart.metrics.survival import concordance, concordance_of
from purecart.tree.summaries import values_in

Metric: TypeAlias = Callable[..., float]
Measure: TypeAlias = Callable[[Floats, Floats, Floats], float]  # of outputs, targets and weights
Decide: TypeAlias = Callable[[Floats], Ints]
Reading: TypeAlias = Callable[[Floats], Floats | Labels]
Parameters: TypeAlias = Mapping[str, inspect.Parameter]

NAMES: dict[Metric, str] = {
    brier: "Brier score",
    log_loss: "log loss",
    auc: "AUC",
    mse: "mean squared error",
    mae: "mean absolute error",
    poisson_deviance: "mean Poisson deviance",
}
TRIAL_ROWS = 101


@frozen(eq=False)
class Score:
    """A metric, made ready for the outputs of models with one schema.

    Attributes:
        measure: The score of some rows' outputs, given their targets and weights. NaN if they have none.
        loss: Each row's part, if the score is the mean of those.
        risk: The risk whose pruning path suits the score, or None for the tree's own.
        truth: What `measure` is given for each row of the data, if that is not the row's target.
        at_each_step: `measure` for all the steps of a history, if there is a quicker way than one by one.
    """

    name: str
    measure: Measure
    higher_is_better: bool = False
    loss: Loss | None = None
    risk: Criterion | None = None
    truth: Floats | None = None
    at_each_step: Callable[[History, Floats, Floats], Floats] | None = None

    def truth_in(self, targets: Floats) -> Floats:
        return targets if self.truth is None else self.truth

    @property
    def sign(self) -> int:
        """What makes the score a loss."""
        return -1 if self.higher_is_better else 1


def of_losses(name: str, loss: Loss, risk: Criterion | None = None) -> Score:
    """The score that is the mean of a loss."""
    return Score(name, partial(mean_of, loss), loss=loss, risk=risk)


def score_of(metric: Metric, schema: Schema[object], data: Dataset[object], decide: Decide) -> Score:
    """Read `score=`, for a model that is to be judged on some data, and picks classes with `decide`."""
    if not callable(metric):
        raise OptionError(f"score must be a function, such as purecart.brier, not {metric!r:.60}")
    if metric is concordance:
        return _concordance(data)
    name = next((name for ours, name in NAMES.items() if ours is metric), None)
    if name and (metric in (brier, log_loss, auc)) != bool(schema.classes):
        cure = "brier, log_loss or auc" if schema.classes else "mse, mae or poisson_deviance"
        task = "classification" if schema.classes else "regression"
        raise OptionError(f"score {metric.__name__} is not for {task}: use {cure}")
    if name is None:
        usual, at_each_step = (accuracy, partial(accuracies, decide)) if schema.classes else (r2, r2s)
        score = _by_trial(metric, schema, data, decide)
        return evolve(score, at_each_step=at_each_step) if metric is usual else score
    if metric is auc:
        return Score(name, mean_area, higher_is_better=True, risk=criteria.gini, at_each_step=mean_areas)
    if metric is brier:
        return of_losses(name, brier_losses, criteria.gini)
    if metric is log_loss:
        return of_losses(name, log_losses, criteria.entropy)
    if metric is poisson_deviance and data.targets[data.weights > 0].min() < 0:
        raise OptionError("score poisson_deviance needs targets of 0 or more")
    loss = "squared_error" if metric is mse else "absolute_error" if metric is mae else "poisson"
    scored: Schema[object] = Schema((), targets=schema.targets, loss=loss)  # type: ignore[arg-type]
    return of_losses(name, partial(verdict_losses, scored, 1.0))


def _concordance(data: Dataset[object]) -> Score:
    """A row's outcome is a time and an event, so it is given by its position. Its weight is an exposure."""
    if (seen := data.follow_up) is None:
        raise OptionError("score concordance is for data from survival()")

    def outcomes(positions: Floats, exposures: Floats) -> FollowUp:
        rows = positions.astype(np.intp)
        own, shares = seen.take(rows), exposures / data.weights[rows]
        return evolve(own, weights=own.weights * shares)

    def measure(outputs: Floats, positions: Floats, exposures: Floats) -> float:
        return concordance_of(outcomes(positions, exposures), outputs[:, 0])

    def at_each_step(history: History, positions: Floats, exposures: Floats) -> Floats:
        own = outcomes(positions, exposures)
        return concordances(history, 0, own.turns()[1], own.weights)

    truth = np.arange(len(data), dtype=float)
    return Score("concordance", measure, higher_is_better=True, truth=truth, at_each_step=at_each_step)


def _by_trial(metric: Metric, schema: Schema[object], data: Dataset[object], decide: Decide) -> Score:
    """Try a function on good and bad predictions, to see which form it takes them in and which way is up."""
    name = getattr(getattr(metric, "func", metric), "__name__", "score").replace("<lambda>", "score")
    try:
        parameters = inspect.signature(metric).parameters
    except ValueError:
        raise OptionError(f"score {name} does not say what it takes: wrap it in a lambda") from None
    call, readings = _caller(metric, name, parameters, schema, data), _readings(parameters, schema, decide)
    targets, *trials = _trial_rows(schema, data)
    faults = []
    for form, reading in readings.items():
        measure = partial(call, reading)
        try:
            with np.errstate(all="ignore"):
                good, bad = (measure(outputs, targets, np.ones(len(targets))) for outputs in trials)
        except Exception as error:  # whatever a user's function raises on a form that it does not take
            faults.append(f"on {form} it raised {error!r:.200}")
            continue
        differ = (good < bad or good > bad) and not math.isclose(good, bad)
        if differ or len(schema.classes) == 1:
            risk = criteria.gini if "probabilit" in form else None
            return Score(name, measure, higher_is_better=good > bad, risk=risk)
        faults.append(f"on {form} it gave {good} for good predictions and {bad} for bad ones")
    raise OptionError(
        "score must be a function of (true, predicted) that tells good predictions from bad ones, "
        f"but {'; '.join(faults)}"
    )


def _readings(parameters: Parameters, schema: Schema[object], decide: Decide) -> dict[str, Reading]:
    """The forms that predictions can take, in the order in which they are offered."""
    if not schema.classes:
        return {"values": lambda outputs: values_in(outputs, schema).copy()}
    labels = schema.labels()
    forms: dict[str, Reading] = {"probabilities": np.array}
    if len(labels) == 2:
        named = [parameters[k].default for k in ("positive", "pos_label") if k in parameters]
        column = 0 if schema.classes[0] in named else 1
        forms["the positive class's probability"] = lambda outputs: outputs[:, column].copy()
    return forms | {"labels": lambda outputs: labels[decide(outputs)]}


def _caller(
    metric: Metric, name: str, parameters: Parameters, schema: Schema[object], data: Dataset[object]
) -> Callable[[Reading, Floats, Floats, Floats], float]:
    """The function on encoded rows, with the keywords that it has."""
    is_open = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    keyword = next((k for k in ("weights", "sample_weight") if k in parameters), "weights" if is_open else "")
    if not keyword and (np.ptp(data.weights[data.weights > 0]) or schema.prior_weights):
        raise OptionError(f"the rows have unequal weights, so give {name} a parameter named weights")
    fixed = {"classes": schema.classes} if "classes" in parameters and schema.classes else {}
    labels = Schema((), [*schema.classes, *unseen_classes(schema, data)[:1]]).labels()

    def call(reading: Reading, outputs: Floats, targets: Floats, weights: Floats) -> float:
        true = labels[targets.astype(np.intp)] if schema.classes else targets.copy()
        return float(
            metric(true, reading(outputs), **fixed, **({keyword: weights.copy()} if keyword else {}))
        )

    return call


def _trial_rows(schema: Schema[object], data: Dataset[object]) -> tuple[Floats, Floats, Floats]:
    """Made-up targets, with outputs that are nearly right and outputs that are far wrong."""
    if count := len(schema.classes):
        targets = np.arange(max(TRIAL_ROWS, count + 1)) % count
        sure = 0.001 / count + 0.999 * np.eye(count)
        return targets.astype(float), sure[targets], sure[targets - 1]
    low, high = data.targets.min(), data.targets.max()
    span = high - low or abs(low) or 1.0
    values = np.outer(low + span * np.linspace(0, 1, TRIAL_ROWS), np.ones(schema.n_outputs))
    return values_in(values, schema), values + span * 1e-6, values[::-1] + span / 2
