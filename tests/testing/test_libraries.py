"""The trees that XGBoost, LightGBM, rpart and J48 grow now."""

import copy
import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from attrs import evolve

import purecart as pc
import purecart.testing as pt
from benchmarks import weka
from benchmarks.libraries import programs
from purecart.tree.nodes import preorder


def mixed(seed, rows=120):
    """Numbers with and without gaps, whole numbers, booleans, and categories in an order of their own."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"a": rng.normal(size=rows), "b": rng.integers(-3, 5, rows), "c": rng.random(rows) < 0.5}
    )
    table["k"] = pd.Categorical(rng.choice(list("uvwxyz"), rows), list("zyxwvut"))
    y = table.a + table.b / 3 + table.c + 2 * table.k.isin(["u", "x"]) + rng.normal(size=rows)
    table["d"] = table.a + rng.normal(size=rows)
    return table.assign(a=table.a.mask(rng.random(rows) < 0.15)), y


TABLE, Y = mixed(0)
NUMBERS = TABLE.drop(columns="k")
NEW = mixed(1)[0].assign(
    d=lambda table: table.d.mask(table.b > 2), k=lambda table: table.k.mask(table.b < -1)
)
DATA, DEPTH = pc.regression(NUMBERS, Y), pc.cart(max_depth=4)
LEAVES = pc.cart(max_leaves=8, min_leaf=5)


def xgboost(table=NUMBERS, y=Y, rounds=1, **settings):
    xgb = pytest.importorskip("xgboost")
    matrix = xgb.DMatrix(table, y, enable_categorical=True)
    booster = xgb.train({"max_depth": 4, "nthread": 1} | settings, matrix, rounds)

    def predict(rows, **options):
        return booster.predict(xgb.DMatrix(rows, enable_categorical=True), **options)

    return booster.get_dump(dump_format="json"), predict, matrix


def lightgbm(table=NUMBERS, **settings):
    lgb = pytest.importorskip("lightgbm")
    usual = {"verbose": -1, "num_threads": 1, "min_data_in_bin": 1, "num_leaves": 8, "min_data_in_leaf": 5}
    return lgb.train(usual | settings, lgb.Dataset(table, Y), 2)


@pytest.mark.parametrize("method", ["exact", "hist"])
def test_xgboosts_tree_is_right_under_its_own_settings_alone(method):
    dump, predict, _ = xgboost(tree_method=method)
    tree, rows = pt.from_xgboost(dump, DATA), pd.concat([TABLE, NEW]).drop(columns="k")
    assert pc.predict(tree, rows) == pytest.approx(predict(rows), abs=1e-6)
    pt.assert_tree(tree, DATA, DEPTH)
    dump, _, _ = xgboost(tree_method=method, reg_lambda=20, base_score=-1)
    own = evolve(pt.XGBOOST, l2=20, base_score=-1)
    pt.assert_tree(pt.from_xgboost(dump, DATA, conventions=own), DATA, DEPTH)
    wrong = pt.from_xgboost(dump, DATA, conventions=evolve(own, l2=1))
    assert {"prediction", "stopped early"} <= set(pt.check_tree(wrong, DATA, DEPTH).kinds)


def test_xgboosts_bins_and_gamma_are_thresholds_and_a_least_gain():
    dump, _, matrix = xgboost(max_bin=6, gamma=3)
    starts, cuts = matrix.get_quantile_cut()
    bins = dict(zip(DATA.features, np.split(cuts, starts[1:-1].astype(int)), strict=True))
    tree, recipe = pt.from_xgboost(dump, DATA), evolve(DEPTH, min_gain=3 / len(DATA))
    pt.assert_tree(tree, DATA, recipe, thresholds=bins)
    assert "gain" in pt.check_tree(tree, DATA, recipe).kinds
    assert pt.check_tree(tree, DATA, DEPTH, thresholds=bins).kinds == ("stopped early",)


def test_a_later_tree_of_any_loss_is_a_regression_on_its_gradients():
    matrix, labels = NUMBERS.to_numpy(float), (Y > 1).to_numpy()
    dump, predict, _ = xgboost(matrix, labels, 3, objective="binary:logistic")
    chances = predict(matrix, iteration_range=(0, 2)).astype(float)
    hessians = chances * (1 - chances)
    data = pc.regression(matrix, (labels - chances) / hessians, weights=hessians)
    recipe = evolve(DEPTH, min_leaf_weight=1)
    assert [pt.check_tree(pt.from_xgboost(dump, data, tree=i), data, recipe).ok for i in (1, 2)] == [
        False,
        True,
    ]


def test_xgboosts_categories_are_named_by_the_user():
    (dump, predict, _), data = xgboost(TABLE), pc.regression(TABLE, Y)
    tree = pt.from_xgboost(list(map(json.loads, dump)), data, categories={"k": TABLE.k.cat.categories})
    assert pc.predict(tree, NEW) == pytest.approx(predict(NEW), abs=1e-6)
    with pytest.raises(pc.ModelError, match="only codes for 'k'"):
        pt.from_xgboost(dump, data)


def test_lightgbms_trees_are_right_under_their_own_settings_alone():
    booster = lightgbm(lambda_l2=5)
    dump, own = booster.dump_model(), evolve(pt.LIGHTGBM, l2=5)
    pt.assert_tree(pt.from_lightgbm(dump, DATA, conventions=own), DATA, LEAVES)
    assert "prediction" in pt.check_tree(pt.from_lightgbm(dump, DATA), DATA, LEAVES).kinds
    residuals = pc.regression(NUMBERS, Y - booster.predict(NUMBERS, num_iteration=1))
    pt.assert_tree(pt.from_lightgbm(dump, residuals, tree=1, conventions=own), residuals, LEAVES)


@pytest.mark.parametrize("settings", [{"max_bin": 5}, {"min_data_in_bin": 3, "num_leaves": 31}])
def test_unknown_bins_leave_a_tree_unchecked_and_not_accused(settings):
    recipe = evolve(LEAVES, max_leaves=settings.get("num_leaves", 8))
    tree = pt.from_lightgbm(lightgbm(**settings).dump_model(), DATA)
    report = pt.check_tree(tree, DATA, recipe)
    assert not report.faults and "may have binned" in report.unchecked[0]
    assert (
        "gain" in pt.check_tree(tree, DATA, recipe, conventions=evolve(pt.LIGHTGBM, binned_above=None)).kinds
    )


def test_xgboost_bins_only_features_of_many_values():
    table, y = mixed(2, 1500)
    table = table.drop(columns="k")
    data = pc.regression(table, y)
    report = pt.check_tree(pt.from_xgboost(xgboost(table, y)[0], data), data, DEPTH)
    assert not report.faults and report.unchecked


@pytest.mark.parametrize("kind", ["category", "ordered", "codes"])
def test_lightgbms_trees_route_new_rows_alike(kind):
    recast = {
        "category": lambda k: k,
        "ordered": lambda k: k.cat.as_ordered(),
        "codes": lambda k: k.cat.codes.mask(k.isna()),
    }
    table, new = (rows.assign(k=recast[kind](rows.k)) for rows in (TABLE, NEW))
    booster = lightgbm(
        table,
        min_data_per_group=1,
        cat_smooth=0,
        num_leaves=20,
        **{"categorical_column": [3]} if kind == "codes" else {},
    )
    data = pc.regression(table, Y, categorical=["k"] * (kind == "codes"))
    tree = pt.from_lightgbm(booster.dump_model(), data)
    assert {"k", "d"} <= {
        node.question.feature for node in preorder(tree.root) if isinstance(node, pc.Branch)
    }
    assert pc.predict(tree, new) == pytest.approx(booster.predict(new, num_iteration=1))


def test_what_a_tree_cannot_hold_is_refused():
    for setting in ("zero_as_missing", "linear_tree"):
        with pytest.raises(pc.ModelError, match=setting):
            pt.from_lightgbm(lightgbm(**{setting: True}).dump_model(), DATA)


@pytest.mark.parametrize(
    ("importer", "dump", "words"),
    [
        (pt.from_xgboost, ["0:[a<1] yes=1,no=2"], "dump_format"),
        (pt.from_xgboost, {"leaf": 1}, "whole list"),
        (pt.from_xgboost, [{"split": "z", "yes": 1, "no": 2}], "asks about 'z'"),
        (pt.from_lightgbm, {"tree_info": []}, "feature_names"),
        (pt.from_lightgbm, {"feature_names": ["a"]}, "1 features, and the data 4"),
        (pt.from_rpart, {"splits": []}, "frame"),
        (pt.from_rpart, {"frame": [{"var": "a"}]}, "two children"),
    ],
)
def test_a_dump_of_another_shape_is_named(importer, dump, words):
    with pytest.raises(pc.ModelError, match=words):
        importer(dump, DATA)


@pytest.fixture(scope="module")
def rpart():
    if not programs.has_rpart():
        pytest.skip("needs R with rpart and jsonlite")
    with programs.running(programs.RPART) as ask:
        yield ask


RPART = pc.cart(missing="surrogates", min_leaf=7, min_split=20)


@pytest.mark.parametrize("make", [pc.regression, pc.classification])
def test_rparts_default_tree_is_right_and_a_changed_one_is_not(rpart, make):
    data = make(TABLE, Y if make is pc.regression else Y > 1)
    fit = programs.fit_rpart(rpart, data, RPART)

    def kinds(fit):
        return pt.check_tree(pt.from_rpart(fit, data, RPART), data, RPART).kinds

    tree = pt.from_rpart(fit, data, RPART)
    pt.assert_tree(tree, data, RPART)
    assert tree.n_leaves > 3 and any(getattr(node, "surrogates", ()) for node in preorder(tree.root))
    assert kinds(fit | {"control": fit["control"] | {"cp": [0.5]}}) == ("pruning",)
    assert kinds(programs.fit_rpart(rpart, data, RPART, cp=0.5) | {"control": fit["control"]}) == ("pruning",)
    assert kinds(programs.fit_rpart(rpart, data, RPART, maxsurrogate=1)) == ()
    assert "surrogate" in kinds(
        programs.fit_rpart(rpart, data, RPART, maxsurrogate=1) | {"control": fit["control"]}
    )
    moved = copy.deepcopy(fit)
    moved["frame"][-1]["n"] += 1
    assert kinds(moved) == ("summary",)


def test_rpart_drops_a_categorical_surrogate_that_is_perfect(rpart):
    data = pc.regression({"x": range(40), "k": ["a"] * 20 + ["b"] * 20}, [0] * 20 + [1] * 20)
    (fault,) = pt.check_tree(
        pt.from_rpart(programs.fit_rpart(rpart, data, RPART), data, RPART), data, RPART
    ).faults
    assert "lacks the surrogate [k = a], which agrees on 1 of the weight" in fault.problem


def test_rparts_survival_tree_is_judged_when_written_as_the_docs_say(rpart, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "checking.md").read_text()
    script = [
        'library(rpart); write.csv(stagec, "stagec.csv", row.names = FALSE)',
        "fit <- rpart(survival::Surv(pgtime, pgstat) ~ ., stagec)",
        page.split("```r\n")[1].split("```")[0],
    ]
    subprocess.run(["Rscript", "-"], input="\n".join(script), text=True, cwd=tmp_path, check=True)
    data = pc.survival(pd.read_csv(tmp_path / "stagec.csv"), "pgtime", "pgstat")
    tree = pt.from_rpart(json.loads((tmp_path / "fit.json").read_text()), data, RPART)
    (dropped,) = pt.check_tree(tree, data, RPART).faults
    assert "lacks the surrogate [ploidy" in dropped.problem  # which errs on one row of 47
    by_weight = evolve(tree.conventions, agreement="weight")
    assert "records the agreement" in str(pt.check_tree(tree, data, RPART, conventions=by_weight))


def test_rparts_single_leaf_is_imported(rpart):
    tree = pt.from_rpart(programs.fit_rpart(rpart, DATA, RPART, cp=1), DATA, RPART)
    assert tree.n_leaves == 1 and pt.check_tree(tree, DATA, RPART).ok


@pytest.mark.skipif(not weka.is_installed(), reason="needs Weka and a Java development kit")
def test_j48s_unpruned_tree_is_right_with_its_empty_leaves(credit):
    data, recipe = pc.classification(credit[:250], "Status"), pc.c45()
    with programs.running(programs.J48) as ask:
        tree, pruned = (programs.j48(ask, data, recipe, options) for options in ("-U", "-C 0.25"))
    assert any(node.summary.rows == 0 for node in preorder(tree.root))
    pt.assert_tree(tree, data, recipe)
    assert "stopped early" in pt.check_tree(pruned, data, recipe).kinds
    (theirs,) = weka.fit([(data, "J48 -U")])
    assert pc.predict_proba(tree, data) == pytest.approx(theirs.probabilities, abs=1e-9)
