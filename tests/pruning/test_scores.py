"""Cross-validation by a score, and what the default says of a rare class."""

from functools import partial

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as theirs

import purecart as pc
from purecart.pruning import held_out, validation
from tests.pruning.shapes import noisy

NAMES, WEIGHTS = np.arange(120) % 3, [1, 2, 0, 0.5, 1] * 24
RISKS = pc.classification({"x": [0] * 500 + [1] * 500}, [1] * 10 + [0] * 490 + [1] * 150 + [0] * 350)


def scored(score, tree, rows):
    if score in (pc.brier, pc.log_loss, pc.auc):
        shares = pc.predict_proba(tree, rows).round(12)  # blends that differ only by rounding are tied
        return score(rows.labels, shares, classes=tree.classes, weights=rows.weights)
    return score(rows.labels, pc.predict(tree, rows), weights=rows.weights)


@pytest.mark.parametrize(
    ("task", "missing", "score", "risk"),
    [
        ("classes", "learn", pc.brier, pc.gini),
        ("classes", "fractional", pc.brier, pc.gini),
        ("classes", "learn", pc.log_loss, pc.entropy),
        ("classes", "surrogates", pc.auc, pc.gini),
        ("classes", "fractional", pc.auc, pc.gini),
        ("classes", "learn", pc.accuracy, None),
        ("values", "learn", pc.mae, None),
        ("values", "learn", pc.r2, None),
    ],
)
def test_the_table_is_what_pruning_and_scoring_would_give(task, missing, score, risk):
    data, recipe = noisy(task, gaps=0.15, weights=WEIGHTS), pc.cart(missing=missing, max_depth=3)
    result = pc.cross_validate(data, recipe, folds=NAMES, score=score)
    assert result.path == pc.pruning_path(pc.grow(data, recipe), risk=risk)
    alphas, trained, found = np.array(result.table)[:, [0, 2, 3]].T
    folds = [(pc.grow(data.subset(name != NAMES), recipe), data.subset(name == NAMES)) for name in range(3)]
    each = [
        [scored(score, pc.prune(tree, alpha=alpha, risk=risk), rows) for tree, rows in folds]
        for alpha in [*np.sqrt(alphas[:-1] * alphas[1:]), np.inf]
    ]
    assert found == approx(np.average(each, axis=1, weights=[rows.weights.sum() for _, rows in folds]))
    assert trained == approx([scored(score, tree, data) for tree in result.path.trees])
    assert result.higher_is_better == (score in (pc.auc, pc.accuracy, pc.r2))
    assert found[result.best_step] == approx(max(found) if result.higher_is_better else min(found))


def test_a_score_of_whole_folds_has_the_standard_error_of_their_mean():
    data, names = noisy("values"), np.arange(120) % 4
    means = [data.targets[names != name].mean() for name in range(4)]
    each = [pc.r2(data.targets[names == name], [mean] * 30) for name, mean in enumerate(means)]
    root = pc.cross_validate(data, pc.cart(max_depth=1), folds=names, score=pc.r2).table[-1]
    assert root.standard_error == approx(np.std(each, ddof=1) / 2)


@pytest.mark.parametrize(
    ("function", "ours", "sign"),
    [
        (lambda true, shares, weights: pc.brier(true, shares, weights=weights), pc.brier, 1),
        (lambda *rows, **options: -pc.brier(*rows, **options), pc.brier, -1),
        (lambda true, share: np.mean((true - share) ** 2), pc.brier, 1),
        (partial(pc.brier, positive=0), pc.brier, 1),
        (theirs.brier_score_loss, pc.brier, 1),
        (theirs.roc_auc_score, pc.auc, 1),
        (theirs.accuracy_score, pc.accuracy, 1),
        (lambda true, label: np.mean(true == label), pc.accuracy, 1),
    ],
)
def test_a_users_function_chooses_as_ours_does_whichever_way_it_runs(function, ours, sign):
    x = np.random.default_rng(0).normal(size=(120, 2))
    data, recipe = pc.classification(x, 1 * (x[:, 0] + np.sin(9 * x[:, 1]) > 0.5)), pc.cart(max_depth=3)
    found, expected = (pc.cross_validate(data, recipe, folds=NAMES, score=s) for s in (function, ours))
    assert [sign * row.cv_risk for row in found.table] == approx([row.cv_risk for row in expected.table])
    assert found.best == expected.best


def test_priors_weigh_the_rows_that_a_function_is_given():
    def wrapped(true, shares, sample_weight):
        return pc.brier(true, shares, weights=sample_weight)

    results = (pc.cross_validate(RISKS, pc.cart(priors="balanced"), score=s) for s in (wrapped, pc.brier))
    found, expected = (np.array(result.table)[:, :4] for result in results)
    assert found == approx(expected) and found[-1, 3] == approx(0.25)


@pytest.mark.parametrize("score", [pc.brier, pc.log_loss, pc.auc])
def test_a_score_of_probabilities_keeps_a_split_that_changes_no_label(score):
    result = pc.cross_validate(RISKS, score=score)
    assert pc.predict_proba(result.one_se, {"x": [0, 1]})[:, 1] == approx([0.02, 0.3])
    assert f"CV {result.score}" in repr(result) and not result.note


def test_the_default_names_the_cure_when_it_leaves_only_the_root(monkeypatch):
    result = pc.cross_validate(RISKS)
    better = pc.cross_validate(RISKS, score=pc.brier).table[0].cv_risk
    assert result.best.n_leaves == 1 and "score=pc.brier" in repr(result) and f"{better:.4g}" in result.note
    monkeypatch.setattr(validation, "KEPT", 0)
    assert pc.cross_validate(RISKS) == result


def test_the_default_says_nothing_of_noise_or_when_it_keeps_splits():
    for seed in range(5):
        random = np.random.default_rng(seed)
        noise = pc.classification(random.integers(0, 3, (600, 2)), random.random(600) < 0.05)
        result = pc.cross_validate(noise)
        assert result.best.n_leaves == 1 and not result.note
    assert not pc.cross_validate(pc.iris()).note


def test_folds_of_one_class_have_no_auc():
    data = pc.classification({"x": range(12)}, [0] * 9 + [1] * 3)
    assert pc.cross_validate(data, folds=6, score=pc.auc).table[-1].cv_risk == 0.5
    with pytest.raises(pc.OptionError, match="fewer folds"):
        pc.cross_validate(data, folds=12, score=pc.auc)


@pytest.mark.parametrize(
    ("task", "score", "message"),
    [
        ("classes", "brier", "must be a function"),
        ("classes", pc.mse, "not for classification"),
        ("values", pc.auc, "not for regression"),
        ("values", lambda true, said, weights: 1.0, "gave 1.0 for good predictions and 1.0 for bad"),
        ("values", lambda true, said, weights: 1 / 0, "ZeroDivisionError"),
        ("values", lambda true, said: abs(true - said).mean(), "parameter named weights"),
    ],
)
def test_a_bad_score_is_named_before_any_growth(task, score, message, monkeypatch):
    monkeypatch.delattr(validation, "grow_tree")
    with pytest.raises(pc.OptionError, match=message):
        pc.cross_validate(noisy(task, weights=WEIGHTS), score=score)


@pytest.mark.parametrize(
    ("rare", "common", "score"),
    [
        ("bad", "good", partial(theirs.average_precision_score, pos_label="bad")),
        ("ill", "fit", partial(theirs.average_precision_score, pos_label="ill")),
        (1, 2, theirs.average_precision_score),
    ],
)
def test_a_function_of_one_probability_gets_that_of_its_positive_class(rare, common, score):
    labels = [rare] * 2 + [common] * 18 + [rare] * 10 + [common] * 10
    result = pc.cross_validate(pc.classification({"x": [0] * 20 + [1] * 20}, labels), score=score, folds=2)
    assert result.higher_is_better
    assert result.table[0].training_risk == pytest.approx(10 / 12 * 10 / 20 + 2 / 12 * 12 / 40)


@pytest.mark.parametrize("is_compiled", [(False, True), (True, False)])
def test_the_second_look_judges_every_fold_if_the_backend_changes_before_it(monkeypatch, is_compiled):
    expected, answers = pc.cross_validate(RISKS).note, iter(is_compiled)
    monkeypatch.setattr("purecart.pruning.fold_trees.compiles_growth", lambda *_: next(answers))
    assert "from 0.1344 to" in expected and pc.cross_validate(RISKS, workers=2).note == expected


@pytest.mark.parametrize(
    ("score", "classes"), [(pc.auc, 2), (pc.auc, 4), (pc.accuracy, 4), (pc.concordance, 0), (pc.r2, 0)]
)
def test_a_score_is_the_same_from_the_history_as_step_by_step(score, classes, backend, monkeypatch):
    random = np.random.default_rng(0)
    x, y = random.integers(0, 6, (120, 3)), random.integers(0, classes or 40, 120)
    if classes:
        data = pc.classification(x, y, weights=WEIGHTS)
    elif score is pc.r2:  # the last target is constant in most folds
        data = pc.regression(x, {"a": 1e200 * y, "b": 1e200 * (np.arange(120) == 0)}, weights=WEIGHTS)
    else:
        data = pc.survival(x, y + x[:, 0], random.random(120) < 0.7, weights=WEIGHTS)
    recipe = pc.cart(priors="balanced" if classes else None)
    results = []
    for rankings in (1e-9, np.inf):
        monkeypatch.setattr(held_out, "RANKINGS", rankings)
        results.append(
            pc.cross_validate(data, recipe, folds=np.arange(120) % 4, score=score, backend=backend)
        )
    assert len(results[0].table) > 5 and results[0].best == results[1].best
    assert np.array(results[0].table) == approx(np.array(results[1].table), abs=1e-13)


def test_a_fold_of_one_class_has_no_auc_in_the_history_either(monkeypatch):
    data, names = pc.classification({"x": range(8)}, list("aaababbb")), [0, 0, 1, 1, 2, 2, 3, 3]
    expected = pc.cross_validate(data, folds=names, score=pc.auc)
    monkeypatch.setattr(held_out, "RANKINGS", 1e-9)
    assert pc.cross_validate(data, folds=names, score=pc.auc) == expected
