"""The glue that makes each library a learner: a function of a table and a recipe."""

from attrs import evolve

import purecart.testing as pt
from benchmarks.libraries import programs

# With no penalty and a full step, a booster's first tree is a plain regression tree, and every law applies.
XGBOOST = evolve(pt.XGBOOST, binned_above=None, l2=0, learning_rate=1)
LIGHTGBM = evolve(pt.LIGHTGBM, binned_above=None, learning_rate=1)
FLOAT32 = pt.Conventions(comparison="<", float32=True, zero_gain="either", unseen="anywhere", tolerance=1e-5)
SNAP_ML = evolve(FLOAT32, placement="anywhere")  # only its regressor takes midpoints
DEEPEST = 1000


def scikit_learn(table, recipe):
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    from purecart.sklearn import from_sklearn

    kind = DecisionTreeClassifier if table.task == "classification" else DecisionTreeRegressor
    model = kind(max_depth=_depth(recipe), min_samples_leaf=recipe.min_leaf, random_state=0)
    return from_sklearn(model.fit(table.matrix, table.target, table.weights), features=list(table.columns))


def _depth(recipe):
    """Each library refuses a depth of 0, or takes it for no limit."""
    if recipe.max_depth == 0:
        raise pt.Inapplicable("it has no depth of 0")
    return recipe.max_depth or DEEPEST


def xgboost(table, recipe):
    import xgboost as xgb

    settings = {"tree_method": "exact", "eta": 1, "lambda": 0, "min_child_weight": 0, "nthread": 1}
    rows = xgb.DMatrix(table.matrix, table.target, weight=table.weights, nthread=1)
    booster = xgb.train(settings | {"max_depth": _depth(recipe)}, rows, 1)
    return pt.from_xgboost(booster.get_dump(dump_format="json"), table.data, conventions=XGBOOST)


def lightgbm(table, recipe):
    import lightgbm as lgb

    settings = {"learning_rate": 1, "min_sum_hessian_in_leaf": 0, "num_threads": 1, "verbose": -1}
    settings |= {"max_bin": 2 * len(table) + 2, "min_data_in_bin": 1, "num_leaves": len(table) + 1}
    settings |= {"max_depth": _depth(recipe), "min_data_in_leaf": recipe.min_leaf}
    booster = lgb.train(settings, lgb.Dataset(table.matrix, table.data.targets, weight=table.data.weights), 1)
    return pt.from_lightgbm(booster.dump_model(), table.data, conventions=LIGHTGBM)


def ydf(table, recipe):
    import ydf

    data, task = table.data, ydf.Task[table.task.upper()]
    rows = dict(zip(data.features, table.matrix.T, strict=True)) | {"w": data.weights}
    rows["y"] = data.targets.astype(int if data.classes else float)
    depth = _depth(recipe) + 1
    limits = {"max_depth": depth, "min_examples": recipe.min_leaf, "validation_ratio": 0.0}
    model = ydf.CartLearner("y", task, weights="w", num_threads=1, **limits).train(rows, verbose=0)

    def plain(node):
        if node.is_leaf:
            return {} if data.classes else {"prediction": node.value.value}
        feature, children = (
            model.data_spec().columns[node.condition.attribute],
            (node.neg_child, node.pos_child),
        )
        return {
            "feature": feature.name,
            "threshold": node.condition.threshold,
            "children": [*map(plain, children)],
        }

    return pt.from_dicts(plain(model.get_tree(0).root), data, recipe, conventions=FLOAT32)


def snap_ml(table, recipe):
    import snapml

    data, limits = table.data, {"max_depth": _depth(recipe), "min_samples_leaf": recipe.min_leaf}
    kind = snapml.DecisionTreeClassifier if data.classes else snapml.DecisionTreeRegressor
    model = kind(use_histograms=False, random_state=0, **limits).fit(
        table.matrix, data.targets, data.weights.copy()
    )
    say = (lambda found: data.schema.labels()[found.astype(int)]) if data.classes else (lambda found: found)
    return lambda rows: say(model.predict(rows.matrix))


def rpart(ask, table, recipe):
    return pt.from_rpart(
        programs.fit_rpart(ask, table.data, recipe, cp=-1, maxdepth=min(_depth(recipe), 30)),
        table.data,
        recipe,
    )


def j48(ask, table, recipe):
    return programs.j48(ask, table.data, recipe)
