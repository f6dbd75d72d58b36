"""Every public function of a model or a Dataset works with several targets, or refuses them by name."""

import inspect
import pickle
import sqlite3

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import purecart as pc
from purecart import plot

plt.switch_backend("agg")

random = np.random.default_rng(0)
X = pd.DataFrame({"a": random.normal(size=60).round(2), "b": random.integers(0, 5, 60), "c": [*"xyz"] * 20})
Y = pd.DataFrame({"u": (2 * X.a + random.normal(size=60) + 9).round(1), "v": X.b + 3.0 * (X.c == "x")})
FRAME, NAMES, RECIPE, ROW = X.join(Y), ["u", "v"], pc.cart(max_depth=3), X.iloc[0]
DATA = pc.regression(FRAME, NAMES)
TREE, FOREST = pc.grow(DATA, RECIPE), pc.grow_forest(DATA, RECIPE, trees=12)
ALONE = [pc.one_target(TREE, name) for name in NAMES]


def stacked(find, model, axis=-1):
    return np.stack([find(pc.one_target(model, name)) for name in NAMES], axis)


def error(model, rows=slice(None)):
    return np.mean((pc.predict(model, X[rows]) - Y[rows].to_numpy()) ** 2)


def prunings(node):
    yield pc.Leaf(node.summary)
    if isinstance(node, pc.Branch):
        first, second = map(list, map(prunings, node.children))
        yield from (pc.Branch(node.summary, node.question, (a, b)) for a in first for b in second)


PRUNINGS = [TREE.with_root(root) for root in prunings(TREE.root)]


def split_up(split):
    found = split(FOREST, X)
    assert found.baseline + found.values.sum(axis=1) == approx(pc.predict(FOREST, X))
    assert found.to_frame()["target"].tolist()[:3] == ["u", "v", "u"]
    return found.values == approx(stacked(lambda model: split(model, X).values, FOREST))


def cross_validated():
    folds, risks = np.arange(60) // 20, []
    found = pc.cross_validate(DATA, RECIPE, folds=folds)
    for fold in range(3):
        risks.append(error(pc.grow(DATA.subset(folds != fold), RECIPE), folds == fold))
    by_mse, by_own = (
        [trial.cv_risk for trial in pc.cross_validate(DATA, RECIPE, folds=folds, score=score).table]
        for score in (pc.mse, lambda true, said: np.mean((true - said) ** 2))
    )
    assert by_mse == approx(by_own) == [trial.cv_risk for trial in found.table]
    return found.table[0].cv_risk == approx(np.mean(risks))


def out_of_bag():
    found = pc.out_of_bag(FOREST, DATA)
    assert found == pc.out_of_bag(FOREST, pc.regression(FRAME, NAMES[::-1]))
    first = pc.out_of_bag(FOREST.first(1), DATA)
    assert first.predictions[first.votes > 0] == approx(pc.predict(FOREST.trees[0], X[first.votes > 0]))
    return found.error == approx(np.nanmean((found.predictions - Y.to_numpy()) ** 2))


def evaluated():
    found = pc.evaluate(TREE, FRAME)
    assert found.by_target == tuple(zip(NAMES, (pc.evaluate(own, DATA) for own in ALONE), strict=True))
    for table, target in (
        (DATA, None),
        (FRAME, NAMES[::-1]),
        (FRAME, Y),
        (X, Y.to_numpy()),
        (X, Y[["v", "u"]]),
    ):
        assert pc.evaluate(TREE, table, target=target) == found
    assert found.to_frame().shape == (1, 4)
    return found.mse == approx(error(TREE))


def permuted():
    assert pc.permutation_importance(FOREST, FRAME).out_of_bag
    assert pc.permutation_importance(TREE, DATA, score=pc.r2).mean["a"] > 0
    twice = pc.regression(X, np.c_[Y.u, Y.u])
    tree = pc.grow(twice, RECIPE)
    alone = pc.permutation_importance(pc.one_target(tree, "y0"), twice)
    return pc.permutation_importance(tree, twice).mean == approx(alone.mean)


def pruned_forest():
    noise = pc.regression(X, random.normal(size=(60, 2)))
    exact = pc.regression(X[["b"]], np.c_[np.zeros(60), X.b])
    noisy, clean = (pc.grow_forest(data, trees=30, backend="compiled") for data in (noise, exact))
    return (
        pc.prune_forest(noisy, noise).n_leaves < noisy.n_leaves / 2 and pc.prune_forest(clean, exact) == clean
    )


def intervals():
    found = pc.predict_interval(FOREST, DATA, X, coverage=0.8)
    return (((found[..., 0] <= Y) & (found[..., 1] >= Y)).mean() >= 0.8).all()


def leaves_in_sql():
    with sqlite3.connect(":memory:") as database:
        X.to_sql("x", database)
        found = database.execute(f"SELECT {pc.to_sql(TREE, dialect='sqlite', output='leaf')} FROM x")
        return [leaf for (leaf,) in found] == pc.leaf_of(TREE, X).tolist()


def saved():
    rates = pc.grow(DATA, pc.cart(criterion=pc.poisson, max_depth=2))
    assert rates.root.summary.estimate
    return all(
        pc.from_json(pc.to_json(m)) == m == pickle.loads(pickle.dumps(m)) for m in (TREE, FOREST, rates)
    )


STUMP = pc.grow(DATA, pc.cart(max_depth=1))
GAIN = Y.var(ddof=0).mean() - error(STUMP)
WORDS = "u = {:g}, v = {:g}".format(*pc.predict(TREE, X)[0])

WORKS = {
    "beam_search": lambda: error(pc.beam_search(DATA, RECIPE, width=1)) <= error(TREE),
    "cross_validate_search": lambda: pc.cross_validate_search(DATA, depths=[0, 1], folds=2).best_step == 1,
    "optimal_search": lambda: pc.optimal_search(DATA, pc.cart(max_depth=2)).is_proven,
    "rival_trees": lambda: pc.rival_trees(DATA, pc.cart(max_depth=1), width=2)[0] == STUMP,
    "contributions": lambda: split_up(pc.contributions),
    "cross_validate": cross_validated,
    "cut_node": lambda: error(pc.cut_node(TREE, 0)) == approx(Y.var(ddof=0).mean()),
    "evaluate": evaluated,
    "force_question": lambda: (
        pc.predict(pc.force_question(TREE, DATA, 0, pc.Threshold("b", 0.5)), X[X.b == 0])[0]
        == approx(Y[X.b == 0].mean().to_numpy())
    ),
    "gain_table": lambda: pc.gain_table(DATA)[0].gain == approx(GAIN),
    "grow": lambda: pc.grow(pickle.loads(pickle.dumps(DATA)), RECIPE) == TREE,
    "grow_below": lambda: pc.grow_below(STUMP, pc.regression(FRAME, NAMES[::-1]), 0, RECIPE) == TREE,
    "grow_forest": lambda: pc.grow_forest(DATA, RECIPE, trees=12, backend="compiled") == FOREST,
    "importance": lambda: sum(pc.importance(TREE).values()) == approx(Y.var(ddof=0).mean() - error(TREE)),
    "impurity": lambda: pc.impurity(TREE.root.summary, TREE.schema) == approx(Y.var(ddof=0).mean()),
    "leaf_of": lambda: (pc.leaf_of(TREE, X) == pc.leaf_of(ALONE[0], X)).all() and leaves_in_sql(),
    "merge_forests": lambda: (
        pc.merge_forests(FOREST.first(5), pc.grow_forest(DATA, RECIPE, trees=range(5, 12))) == FOREST
    ),
    "merge_leaves": lambda: (
        pc.merge_leaves(pc.grow(pc.regression(X[["b"]], np.c_[X.b * 0, X.b]))).n_leaves == 5
    ),
    "one_target": lambda: (pc.predict(FOREST, X) == stacked(lambda m: pc.predict(m, X), FOREST)).all(),
    "out_of_bag": out_of_bag,
    "permutation_importance": permuted,
    "predict": lambda: pc.predict(TREE, X) == approx(Y.groupby(pc.leaf_of(TREE, X)).transform("mean").values),
    "predict_interval": intervals,
    "predict_quantiles": lambda: np.array_equal(
        pc.predict_quantiles(TREE, DATA, X, [0.1, 0.5, 0.9]),
        stacked(lambda model: pc.predict_quantiles(model, DATA, X, [0.1, 0.5, 0.9]), TREE, 1),
    ),
    "proximities": lambda: pc.proximities(FOREST, X) == pc.proximities(pc.one_target(FOREST, "u"), X),
    "prune": lambda: pc.prune(TREE, alpha=0.3) == min(PRUNINGS, key=lambda t: error(t) + 0.3 * t.n_leaves),
    "prune_forest": pruned_forest,
    "prune_reduced_error": lambda: (
        error(pc.prune_reduced_error(TREE, DATA.subset(slice(9))), slice(9))
        == approx(min(error(tree, slice(9)) for tree in PRUNINGS))
    ),
    "prune_to_depth": lambda: pc.prune_to_depth(TREE, max_depth=1) == STUMP,
    "prune_to_leaves": lambda: (
        pc.prune_to_leaves(TREE, max_leaves=4) == min((t for t in PRUNINGS if t.n_leaves <= 4), key=error)
    ),
    "pruning_path": lambda: (
        (path := pc.pruning_path(TREE)).risks == approx([error(tree) for tree in path.trees])
    ),
    "refit": lambda: pc.refit(TREE, DATA) == TREE and pc.refit(ALONE[0], DATA).n_leaves == TREE.n_leaves,
    "round_thresholds": lambda: (pc.predict(pc.round_thresholds(TREE, X), X) == pc.predict(TREE, X)).all(),
    "rules": lambda: WORDS in str(pc.rules(TREE)) and len(pc.rules(TREE).to_frame()) == TREE.n_leaves,
    "shapley": lambda: split_up(pc.shapley),
    "threshold_gains": lambda: (
        max(pc.threshold_gains(DATA, "b").gains) == approx(pc.gain_table(DATA)["b"].gain)
    ),
    "to_dot": lambda: WORDS in pc.to_dot(TREE),
    "to_html": lambda: WORDS in pc.to_html(TREE),
    "to_json": saved,
    "to_text": lambda: WORDS in pc.to_text(TREE) and "v = " in pc.to_text(FOREST),
    "train_test_split": lambda: (
        [part.targets.shape for part in pc.train_test_split(DATA)] == [(45, 2), (15, 2)]
    ),
    "training_risk": lambda: pc.training_risk(TREE) == approx(error(TREE)),
    "plot.cross_validation": lambda: plot.cross_validation(pc.cross_validate(DATA, RECIPE, folds=2)).lines,
    "plot.gains": lambda: plot.gains(pc.threshold_gains(DATA, "b")).has_data(),
    "plot.importance": lambda: len(plot.importance(pc.importance(FOREST)).get_yticklabels()) == 3,
    "plot.out_of_bag": lambda: plot.out_of_bag(pc.out_of_bag(FOREST, DATA)).lines,
    "plot.tree": lambda: any("v = " in text.get_text() for text in plot.tree(TREE, row=ROW).texts),
}

ONE_AT_A_TIME = {
    "explain": lambda model: pc.explain(model, ROW),
    "leaf_table": lambda model: pc.leaf_table(model, DATA),
    "partial_dependence": lambda model: pc.partial_dependence(model, X, "b"),
    "to_onnx": pc.to_onnx,
    "to_python": pc.to_python,
    "to_sql": pc.to_sql,
    "plot.beeswarm": lambda model: plot.beeswarm(model, X),
    "plot.player": lambda model: plot.player(model, DATA, count=1, resolution=4),
    "plot.regions": lambda model: plot.regions(model, DATA, resolution=4),
    "plot.splits": lambda model: plot.splits(model, DATA, count=1, resolution=4),
    "plot.steps": lambda model: plot.steps(model, DATA, feature="a"),
    "plot.waterfall": lambda model: plot.waterfall(model, X),
}

REFUSED = {
    "collapse": (lambda: pc.collapse(TREE), "for classification"),
    "predict_proba": (lambda: pc.predict_proba(TREE, X), "no probabilities"),
    "predict_survival": (lambda: pc.predict_survival(FOREST, DATA, X, [1]), "is for regression"),
    "prune_pessimistic": (lambda: pc.prune_pessimistic(TREE, DATA), "for classification"),
    "weigh_by_accuracy": (lambda: pc.weigh_by_accuracy(FOREST, DATA), "for classification"),
    "plot.calibration": (lambda: plot.calibration(TREE, DATA), "for classes"),
    "plot.confusion_matrix": (lambda: plot.confusion_matrix(pc.evaluate(TREE, DATA)), "ValueScores"),
    "plot.lift": (lambda: plot.lift(TREE, DATA), "for classes"),
    "plot.partial_dependence": (lambda: plot.partial_dependence(TREE), "partial_dependence"),
    "plot.roc": (lambda: plot.roc(TREE, DATA), "for classes"),
    "plot.survival": (lambda: plot.survival(TREE, DATA), "is for regression"),
}


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def test_no_function_is_left_out():
    public = {f"{prefix}{n}": getattr(m, n) for prefix, m in (("", pc), ("plot.", plot)) for n in m.__all__}
    takers = {"model", "tree", "forest", "others", "data", "summary", "source"}
    wanted = {
        name
        for name, function in public.items()
        if inspect.isfunction(function) and takers & inspect.signature(function).parameters.keys()
    }
    assert wanted - {*WORKS, *ONE_AT_A_TIME, *REFUSED} == set()


@pytest.mark.parametrize("name", WORKS)
def test_it_works(name):
    assert WORKS[name]()


@pytest.mark.parametrize("name", ONE_AT_A_TIME)
def test_it_is_refused_by_name_with_a_cure_that_works(name):
    with pytest.raises(
        pc.ModelError, match=rf"^{name} takes a model of one target.*one_target\(model, 'u'\)"
    ):
        ONE_AT_A_TIME[name](TREE)
    assert ONE_AT_A_TIME[name](ALONE[0]) is not None


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused(name):
    call, message = REFUSED[name]
    with pytest.raises(pc.PurecartError, match=message):
        call()


@pytest.mark.parametrize("score", [pc.mse, pc.mae, pc.r2, pc.poisson_deviance])
def test_a_score_of_numbers_is_the_mean_over_the_targets(score):
    said, weights = pc.predict(TREE, X), X.b
    mean = np.mean([score(Y[name], own, weights=weights) for name, own in zip(NAMES, said.T, strict=True)])
    for guesses in (said, said.tolist(), pd.DataFrame(said, columns=NAMES)[["v", "u"]]):
        assert score(Y, guesses, weights=weights) == approx(mean)
    with pytest.raises(pc.DataError, match="the predictions have one target, but the true values have the"):
        score(Y, said[:, 0])


@pytest.mark.parametrize(
    "score",
    [pc.accuracy, pc.auc, pc.brier, pc.confusion_matrix, pc.f1, pc.log_loss, pc.precision, pc.recall],
)
def test_a_score_of_labels_takes_one_column(score):
    with pytest.raises(pc.DataError, match="one value for each row"):
        score(np.eye(2), np.eye(2))
