"""With many classes the zeros are not stored. Nothing but memory may show it."""

import copy
import json
import pickle
import time
import timeit
import tracemalloc
from functools import cache, partial

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import purecart as pc
from purecart._support.loading import WORTH_LOADING
from purecart.backends import choice
from purecart.forests import polls
from purecart.tree import counts, packing
from purecart.tree.counts import SparseMatrix
from tests.export import zoo

WIDTH = 40
PLACES = [3, 17, 39]  # of a small tree's classes, among those of its wide twin


def widened(model):
    """The model with more classes, which no node holds."""
    if isinstance(model, pc.Forest):
        return attrs.evolve(model, trees=map(widened, model.trees))
    schema, places = model.schema, PLACES[: len(model.classes)]

    def spread(numbers, blank):
        return [numbers[places.index(i)] if i in places else blank for i in range(WIDTH)]

    def combine(node, children):
        summary = attrs.evolve(node.summary, counts=spread(node.summary.counts, 0))
        return attrs.evolve(node, summary=summary, children=children) if children else pc.Leaf(summary)

    costs = np.array(schema.costs and spread([spread(row, 9) for row in schema.costs], [9] * WIDTH))
    if schema.costs:
        np.fill_diagonal(costs, 0)
    priors = schema.prior_weights and spread(schema.prior_weights, 1)
    wide = pc.Schema(schema.columns, range(WIDTH), costs=costs.tolist(), prior_weights=priors)
    return pc.Tree(pc.fold(combine, model.root), wide)


CLASSIFIERS = ("text", "costs", "priors")


@zoo.share(0.3)
@given(zoo.models(tasks=CLASSIFIERS))
def test_absent_classes_change_no_prediction(backend, model):
    wide, rows, places = widened(model), zoo.rows()[:30], PLACES[: len(model.classes)]
    found = zoo.outputs(wide, rows, backend)
    assert np.array_equal(found[:, places], zoo.outputs(model, rows))
    assert not np.delete(found, places, axis=1).any()
    labels = [places[model.classes.index(label)] for label in pc.predict(model, rows, backend="definition")]
    assert pc.predict(wide, rows, backend=backend).tolist() == labels
    assert np.array_equal(pc.leaf_of(wide, rows, backend=backend), pc.leaf_of(model, rows, backend=backend))


@zoo.share(0.3)
@given(zoo.trees(tasks=CLASSIFIERS), st.sampled_from([None, pc.gini, pc.entropy, lambda c: pc.gini(c) ** 2]))
def test_absent_classes_change_no_pruning_or_importance(tree, risk):
    if tree.schema.costs:  # which tilt a criterion by the sum of each class's costs
        risk = None
    wide = widened(tree)
    path, wide_path = (pc.pruning_path(each, risk=risk, backend="definition") for each in (tree, wide))
    assert wide_path.risks == pytest.approx(path.risks)
    assert list(wide_path.trees) == list(map(widened, path.trees))
    if risk:
        assert pc.importance(wide, criterion=risk) == pytest.approx(pc.importance(tree, criterion=risk))


@zoo.share(0.2)
@given(zoo.models(tasks=CLASSIFIERS).map(widened))
def test_a_wide_model_is_a_value(model):
    for same in (pickle.loads(pickle.dumps(model)), pc.from_json(pc.to_json(model))):
        assert same == model and hash(same) == hash(model)
        trees = zip(getattr(same, "trees", [same]), getattr(model, "trees", [model]), strict=True)
        assert all(a.root == b.root for a, b in trees)


@pytest.mark.parametrize("width", [3, 5000])
def test_counts_are_a_tuple_with_a_weight_for_each_class(width):
    weights = (0.0, 2.5, *[0.0] * (width - 3), 1.0)
    summary = pc.ClassSummary(4, iter(weights))
    assert type(summary.counts) is tuple and summary.counts == weights and summary.weight == 3.5
    assert attrs.asdict(summary, recurse=False) == {"rows": 4, "counts": weights, "estimate": None}
    assert attrs.evolve(summary, rows=5) == pc.ClassSummary(5, np.array(weights)) != summary
    assert attrs.evolve(summary, counts=weights[::-1]) != summary
    assert {summary} == {pickle.loads(pickle.dumps(summary)), copy.deepcopy(summary)}
    assert repr(summary) == f"ClassSummary(rows=4, counts={weights})"
    match summary:
        case pc.ClassSummary(rows, found):
            assert (rows, found) == (4, weights)
    with pytest.raises(AttributeError):
        summary.rows = 1


@pytest.mark.parametrize(
    "weights", [[1] * 39, [1] * 41, [1, 1], [0] * 40, [-1] + [1] * 39, [np.nan] + [1] * 39, ["a"] * 40]
)
def test_bad_counts_are_refused(weights):
    good, schema = pc.Leaf(pc.ClassSummary(1, [1] * WIDTH)), pc.Schema([pc.Column("x")], range(WIDTH))
    for make in (lambda bad: bad, lambda bad: pc.Branch(good.summary, pc.Threshold("x", 0), (good, bad))):
        with pytest.raises(pc.ModelError):
            pc.Tree(make(pc.Leaf(pc.ClassSummary(1, weights))), schema)


def table(rows, classes, gaps=0.0, weighted=False):
    random = np.random.default_rng(0)
    numbers = random.normal(size=(rows, 2))
    columns = {"x": numbers[:, 0], "y": np.where(random.random(rows) < gaps, np.nan, numbers[:, 1])}
    columns |= {"few": random.integers(0, 5, rows), "many": random.integers(0, 30, rows)}
    labels = numbers.sum(axis=1).argsort().argsort() * classes // rows
    weights = random.random(rows) + 0.1 if weighted else None
    return pc.classification(columns, labels, weights=weights, categorical=["few", "many"])


RECIPES = [pc.cart(max_depth=4), pc.cart(max_leaves=9, missing="surrogates"), pc.id3(max_depth=2), pc.c45()]


@pytest.mark.parametrize("recipe", RECIPES, ids=repr)
def test_both_backends_grow_and_predict_alike(recipe):
    data = table(160, WIDTH, gaps=0.1, weighted=True)
    grown = [
        (pc.grow(data, recipe, backend=way), pc.grow_forest(data, recipe, trees=3, backend=way, workers=1))
        for way in ("definition", "compiled")
    ]
    assert grown[0] == grown[1]
    for model in grown[1]:
        assert np.array_equal(zoo.outputs(model, data), zoo.outputs(model, data, "compiled"))
    assert grown[1][0].root.summary.counts == pytest.approx(np.bincount(data.labels, data.weights))


@pytest.mark.parametrize("recipe", [pc.id3(max_depth=3), pc.c45()], ids=repr)
def test_a_scan_that_has_no_room_for_every_count_grows_an_equal_tree(recipe, monkeypatch):
    monkeypatch.setattr("purecart._engine.c45.columns.CELLS", 0)
    data = table(300, 100, gaps=0.1, weighted=True)
    tree = pc.grow(data, recipe, backend="compiled")
    assert tree == pc.grow(data, recipe, backend="definition") and tree.depth > 1
    pruned = [pc.prune_pessimistic(tree, data, backend=way) for way in ("definition", "compiled")]
    assert pruned[0] == pruned[1]


def test_a_threshold_costs_the_scan_no_more_for_there_being_many_classes():
    x = np.random.default_rng(0).random((40_000, 4))

    def seconds(classes):
        data = pc.classification(x, x[:, 0] * classes // 1)
        grow = partial(pc.grow, data, pc.c45(max_depth=1), backend="compiled")
        return min(timeit.repeat(grow, timer=time.process_time, repeat=3, number=1))

    assert seconds(3000) < 8 * seconds(40)


def test_cross_validation_is_as_with_every_zero_kept(monkeypatch):
    data, recipe = table(160, WIDTH), pc.cart(max_depth=4)
    monkeypatch.setattr(counts, "CELLS", 500)
    result = pc.cross_validate(data, recipe, folds=np.arange(160) % 2, backend="compiled", workers=1)
    halves = [data.subset(np.arange(160) % 2 == side) for side in (0, 1)]
    mistakes = [
        pc.predict(pc.prune(pc.grow(train, recipe)), test) != test.labels
        for train, test in (halves, halves[::-1])
    ]
    assert result.table[0].cv_risk == pytest.approx(np.mean(mistakes))


def by_metrics(labels, shares, classes, weights):
    return [
        score(labels, shares, classes=classes, weights=weights) for score in (pc.brier, pc.log_loss, pc.auc)
    ]


@pytest.mark.parametrize("recipe", [pc.cart(), pc.cart(max_depth=2), pc.c45()], ids=repr)
def test_scores_by_blocks_are_those_of_the_whole_matrix(recipe, monkeypatch):
    data = table(200, 50, gaps=0.2, weighted=True)
    tree = pc.grow(data.subset((np.arange(200) % 3 > 0) & (data.labels > 2)), recipe)
    data = attrs.evolve(data, weights=data.weights * (data.labels != 7))
    wanted = by_metrics(data.labels, pc.predict_proba(tree, data), tree.classes, data.weights)
    whole = pc.evaluate(tree, data, positive=9), pc.permutation_importance(tree, data, repeats=1)
    monkeypatch.setattr(counts, "CELLS", 500)
    found = pc.evaluate(tree, data)
    assert [found.brier, found.log_loss, found.auc] == pytest.approx(wanted, rel=1e-12)
    assert whole == (pc.evaluate(tree, data, positive=9), pc.permutation_importance(tree, data, repeats=1))


@pytest.mark.parametrize(
    ("recipe", "vote"),
    [
        (pc.cart(), "average"),
        (pc.cart(costs="balanced", max_depth=3), "majority"),
        (pc.id3(max_depth=2), "average"),
    ],
)
def test_out_of_bag_is_as_with_every_zero_kept(recipe, vote, monkeypatch):
    data = table(160, WIDTH, gaps=0.1, weighted=True)
    forest = pc.grow_forest(data, recipe, trees=3, vote=vote, workers=1).with_vote(vote, weights=[0.3, 1, 2])
    with monkeypatch.context() as patch:
        patch.setattr(polls, "FEW_CLASSES", WIDTH)
        wanted = pc.out_of_bag(forest, data)
    monkeypatch.setattr(counts, "CELLS", 500)
    found = pc.out_of_bag(forest, data)
    assert 0 in found.votes and found.predictions.tolist() == wanted.predictions.tolist()
    for name in ("probabilities", "errors", "tree_errors"):
        np.testing.assert_array_equal(getattr(found, name), getattr(wanted, name))
    assert [found.brier, found.log_loss, found.auc] == pytest.approx(
        [wanted.brier, wanted.log_loss, wanted.auc]
    )
    assert pickle.loads(pickle.dumps(found)) == found


@pytest.mark.parametrize("score", [pc.brier, pc.log_loss])
def test_cross_validation_scores_sparse_probabilities(score):
    data, recipe, halves = table(160, WIDTH), pc.cart(max_depth=3), np.arange(160) % 2
    result = pc.cross_validate(data, recipe, folds=halves, score=score, workers=1)
    parts = [data.subset(halves == side) for side in (0, 1)]
    trees = [pc.grow(part, recipe) for part in parts[::-1]]
    wanted = [
        score(p.labels, pc.predict_proba(t, p), classes=t.classes) for p, t in zip(parts, trees, strict=True)
    ]
    assert result.table[0].cv_risk == pytest.approx(np.mean(wanted))


def test_a_confusion_of_many_labels_prints_its_heaviest_mistakes():
    confusion = pc.confusion_matrix([*range(200), 5, 5, 9], [*range(200), 6, 6, 1])
    assert repr(confusion).splitlines() == [
        "200 labels; the heaviest 2 of 2 kinds of mistake",
        "true  predicted  weight",
        "5     6               2",
        "9     1               1",
    ]
    assert confusion == pc.Confusion(confusion.labels, confusion.counts) and confusion[5, 6] == 2


def test_the_sparse_form_of_json_is_checked():
    text = pc.to_json(widened(pc.grow(pc.classification({"x": [1, 2]}, ["a", "b"]))))
    saved = json.loads(text)["trees"][0]
    assert saved["nodes"]["classes"] == [2, 1, 1]
    assert saved["counts"] == {"class": [3, 17, 3, 17], "weight": [1, 1, 1, 1]}
    for old, new in [
        ("[3,17,3,17]", "[17,3,3,17]"),
        ("[3,17,3,17]", "[3,3,3,17]"),
        ("[3,17,3,17]", "[3,17,3,40]"),
        ("[3,17,3,17]", "[3,17,3,0.5]"),
        ('"classes":[2,1,1]', '"classes":[2,2,0]'),
        ('"classes":[2,1,1]', '"classes":[2,1,2]'),
        ("[1,1,1,1]", "[1,0,1,1]"),
        ("[1,1,1,1]", '[1,"inf",1,1]'),
        ("[1,1,1,1]", "[1,1,1]"),
    ]:
        assert old in text
        with pytest.raises(pc.ModelError):
            pc.from_json(text.replace(old, new))


def test_a_stump_on_many_classes_is_left_to_the_engine():
    """The definition would hold a float for each row and class."""
    few, many = (pc.learn.start(table(20_000, k), pc.cart(max_depth=1)).training for k in (2, 5000))
    assert choice.growth_seconds(few) < WORTH_LOADING < choice.growth_seconds(many)


@pytest.mark.parametrize("rows", [[], [7], [3, 50, 3, 199]])
def test_contributions_to_many_classes_add_up(rows):
    data = table(200, 100)
    trees = [pc.grow(data, pc.cart(max_depth=depth), backend="definition") for depth in (3, 6)]
    given = {name: np.take(data.column(name), rows) for name in data.features}
    for model in (trees[1], pc.Forest(trees, vote="majority")):
        found = pc.contributions(model, given)
        assert found.baseline.sum() == pytest.approx(1)
        assert found.baseline + found.values.sum(axis=1) == pytest.approx(pc.predict_proba(model, given))


@cache
def large():
    data = table(4000, 2000)
    return data, pc.grow(data, backend="compiled", workers=1)


JOBS = {
    "grow": lambda data, _: pc.grow(data, backend="compiled", workers=1),
    "id3": lambda data, _: pc.grow(data, pc.id3(max_depth=1), backend="compiled"),
    "c45": lambda data, _: pc.prune_pessimistic(pc.grow(data, pc.c45(), backend="compiled"), data),
    "forest": lambda data, _: pc.predict(pc.grow_forest(data, trees=2, workers=1), data.subset([0])),
    "out of bag": lambda data, _: pc.out_of_bag(pc.grow_forest(data, trees=2, workers=1), data),
    "evaluate": lambda data, tree: repr(pc.evaluate(tree, data)),
    "explain": lambda data, tree: pc.explain(tree, data.subset([0])),
    "importance": lambda _, tree: pc.importance(tree),
    "prune": lambda _, tree: pc.pruning_path(tree, backend="definition").trees[1].root,
    "text": lambda _, tree: pc.to_text(tree),
    "pickle": lambda _, tree: hash(pickle.loads(pickle.dumps(tree))),
    "json": lambda _, tree: pc.from_json(pc.to_json(tree)),
}


@pytest.mark.parametrize("job", JOBS)
def test_memory_follows_the_counts_that_are_not_zero(job, monkeypatch):
    """A float for each node and class would take 120 MB, and one for each row and class 64 MB."""
    monkeypatch.setattr(counts, "CELLS", 2**18)
    data, tree = large()
    small = table(200, 100)
    JOBS[job](small, pc.grow(small, backend="compiled"))  # so that nothing is left to import
    tracemalloc.start()
    try:
        JOBS[job](data, tree)
        assert tracemalloc.get_traced_memory()[1] < 40e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "show",
    [
        lambda tree: pc.to_text(tree, max_depth=2),
        lambda tree: pc.to_dot(tree, max_depth=2),
        lambda tree: pc.to_html(tree, max_nodes=7),
        lambda tree: pytest.importorskip("purecart.plot").tree(tree, max_depth=2, row={"x": 0}),
    ],
)
def test_showing_the_top_of_a_tree_builds_only_the_top(show, monkeypatch):
    tree, built = pickle.loads(pickle.dumps(zoo.chain(1000))), []
    monkeypatch.setattr(packing, "Leaf", lambda summary: built.append(summary) or pc.Leaf(summary))
    show(tree)
    assert 0 < len(built) < 10


@pytest.mark.parametrize("width", [3, 1000])
def test_cells_add_up_alike_in_a_crowded_matrix_and_in_an_empty_one(width):
    nodes, labels, weights = np.array([2, 0, 2, 2, 0]), np.array([1, 2, 0, 1, 0]), np.array([1.0, 0, 3, 4, 5])
    found = SparseMatrix.of_cells(nodes, labels, weights, (4, width))
    assert [part.tolist() for part in found[:3]] == [[2, 0, 2, 0], [0, 2, 0, 1], [5, 0, 3, 5]]
