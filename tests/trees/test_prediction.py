import gc
import math
import subprocess
import sys
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import purecart as pc
from purecart.tree.forest import Forest
from purecart.trees.prediction import leaves, outputs, predictions

NUMBERS = [-math.inf, -1e308, -2.0, -0.0, 0.1, 0.3, 1.0, 2.0, 1e308, math.inf]
COLUMNS = [
    *(pc.Column(name) for name in "abc"),
    pc.Column("few", "category", range(5)),
    pc.Column("widest tabled", "ordered", range(254)),
    pc.Column("many", "category", range(3000)),
]
NO, YES = pc.Leaf(pc.ClassSummary(3, (3, 0))), pc.Leaf(pc.ClassSummary(1, (0, 1)))
BOTH = pc.ClassSummary(4, (3, 1))
SCHEMA = pc.Schema([pc.Column("x"), pc.Column("y"), pc.Column("k", "category", "pqr")], ["no", "yes"])


def random_question(rng, kinds, binary=False):
    kind = rng.choice([kind for kind in kinds if kind in ("a", "b", "oblique") or kind in SIZES])
    answers = (
        2
        if binary or kind not in SIZES
        else rng.choice([2, 2, 3, min(SIZES[kind], 300)], p=[0.4, 0.4, 0.17, 0.03])
    )
    missing = None if "fractional" in kinds and rng.random() < 0.7 else int(rng.integers(answers))
    if kind == "oblique":
        return pc.Oblique(["c", "a", "b"], rng.normal(size=3).tolist(), rng.normal(), missing)
    if kind not in SIZES:
        return pc.Threshold(str(kind), float(rng.choice(NUMBERS)), missing)
    seen = rng.permutation(SIZES[kind])[: rng.integers(answers, SIZES[kind] + 1)]
    groups = [group.tolist() for group in np.array_split(seen, answers)]
    return pc.Partition(str(kind), groups, missing, int(rng.integers(answers)))


SIZES = {column.name: len(column.categories) for column in COLUMNS[3:]}


def random_node(rng, kinds, classes, size):
    counts = rng.random(classes) * (rng.random(classes) < 0.3)
    if classes:
        counts[rng.integers(classes)] += 1
    summary = (
        pc.ClassSummary(9, counts.tolist())
        if classes
        else pc.ValueSummary(9, rng.random() + 0.1, rng.normal())
    )
    if size < 1 or rng.random() < 0.1:
        return pc.Leaf(summary)
    question = random_question(rng, kinds)
    answers = len(question.groups) if isinstance(question, pc.Partition) else 2
    count = rng.integers(4) if "surrogates" in kinds and answers == 2 else 0
    surrogates = [
        pc.Surrogate(random_question(rng, kinds, True), bool(rng.integers(2))) for _ in range(count)
    ]
    children = [random_node(rng, kinds, classes, size // answers) for _ in range(answers)]
    return pc.Branch(summary, question, children, surrogates)


@st.composite
def cases(draw):
    """A random tree or forest with every kind of question, and encoded rows with gaps and unseen values."""
    kinds = [
        "a",
        *sorted(draw(st.sets(st.sampled_from(["b", "oblique", "surrogates", "fractional", *SIZES])))),
    ]
    rng, classes = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.sampled_from([0, 2, 3, 11]))
    costs = rng.random((classes, classes)).tolist() if draw(st.booleans()) else ()
    priors = (rng.random(classes) + 0.1).tolist() if draw(st.booleans()) else ()
    schema = pc.Schema(COLUMNS, range(classes), costs=costs, prior_weights=priors)
    trees = [pc.Tree(random_node(rng, kinds, classes, 12), schema) for _ in range(draw(st.integers(1, 4)))]
    vote = draw(st.sampled_from(["average", "majority"])) if classes else "average"
    model = Forest(trees, vote=vote, weights=rng.random(len(trees)) + 0.1) if trees[1:] else trees[0]
    rows = draw(st.sampled_from([300, 1, 7, 0]))
    matrix = np.array(
        [*rng.choice(NUMBERS, (3, rows)), *(rng.integers(n + 1, size=rows) for n in SIZES.values())]
    )
    matrix[rng.random(matrix.shape) < draw(st.sampled_from([0.2, 0]))] = np.nan
    return model, np.array(matrix.T, order=draw(st.sampled_from("CF")))


@given(cases())
@settings(max_examples=100)
def test_the_engine_gives_the_same_bits_as_the_definition(case):
    model, matrix = case
    for function, subject in [
        (outputs, model),
        (predictions, model),
        (leaves, getattr(model, "trees", [model])[0]),
    ]:
        ours, expected = function(subject, matrix, "compiled"), function(subject, matrix, "definition")
        assert (ours.dtype, ours.shape, ours.tobytes()) == (
            expected.dtype,
            expected.shape,
            expected.tobytes(),
        )


@pytest.mark.parametrize("classes", [0, 2, 11])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, lambda x: x[::-2]])
def test_a_forest_of_thresholds_gives_the_same_bits_in_blocks_with_and_without_gaps(classes, form):
    rng, schema = np.random.default_rng(classes), pc.Schema(COLUMNS[:3], range(classes))
    forest = Forest([pc.Tree(random_node(rng, ["a", "b"], classes, 30), schema) for _ in range(6)])
    matrix = rng.choice([x for x in NUMBERS if abs(x) != 1e308], (30_011, 3))
    matrix[:50:3, :2] = np.nan
    for function in (predictions, outputs):
        expected = function(forest, form(matrix), "definition")
        assert function(forest, form(matrix), "compiled", 2).tobytes() == expected.tobytes()


@pytest.mark.parametrize("classes", [0, 3])
def test_rows_that_a_large_forest_sorts_come_back_in_their_order(classes, monkeypatch):
    monkeypatch.setattr("purecart._engine.prediction.driver.WORTH_SORTING", 0)
    rng, schema = np.random.default_rng(classes), pc.Schema(COLUMNS[:3], range(classes))
    forest = Forest([pc.Tree(random_node(rng, ["a", "b"], classes, 30), schema) for _ in range(9)])
    for rows, order in [(3_000, "F"), (20_001, "C")]:
        matrix = np.array(rng.choice([*NUMBERS, np.nan], (rows, 3)), order=order)
        for function in (predictions, outputs):
            expected = function(forest, matrix, "definition")
            assert function(forest, matrix, "compiled", 2).tobytes() == expected.tobytes()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("rows", [15, 129, 256, 257, 700])
def test_one_gap_is_found_in_the_first_or_last_row_of_any_column(order, rows):
    rng, schema = np.random.default_rng(rows), pc.Schema(COLUMNS[:3], range(3))
    forest = Forest([pc.Tree(random_node(rng, ["a", "b"], 3, 30), schema) for _ in range(20)])
    for row, column in product([0, -1], [0, 1]):
        matrix = np.array(rng.normal(size=(rows, 3)), order=order)
        matrix[row, column] = np.nan
        for model in (forest, *forest.trees[:3]):
            assert np.array_equal(outputs(model, matrix, "compiled"), outputs(model, matrix, "definition"))


@pytest.mark.parametrize("rows", [1, 70_000])
def test_float32_is_widened_before_it_meets_a_threshold(backend, rows):
    root = pc.Branch(BOTH, pc.Threshold("x0", 0.1), (NO, YES))
    tree = pc.Tree(root, pc.Schema([pc.Column("x0")], ["no", "yes"]))
    table = np.full((rows, 1), 0.1, np.float32)  # a little over 0.1
    assert set(pc.leaf_of(tree, table, backend=backend).tolist()) == {2}
    for model in (tree, Forest([tree, tree])):
        assert set(pc.predict(model, table, backend=backend).tolist()) == {"yes"}


def stump(question, surrogates=()):
    return pc.Tree(pc.Branch(BOTH, question, (NO, YES), surrogates), SCHEMA)


def test_a_threshold_is_exact_and_gaps_take_the_named_child(backend):
    table = {"x": [1.5, math.nextafter(1.5, 2), -math.inf, math.inf, None], "y": [0] * 5, "k": ["p"] * 5}
    for missing in (0, 1):
        found = pc.leaf_of(stump(pc.Threshold("x", 1.5, missing)), table, backend=backend)
        assert found.tolist() == [1, 2, 1, 2, 1 + missing]


def test_a_category_that_the_node_or_the_model_never_saw_takes_the_unseen_child(backend):
    tree = stump(pc.Partition("k", ["p", "q"], missing=0, unseen=1))
    table = {"x": [0] * 5, "y": [0] * 5, "k": ["p", "q", "r", "new", None]}
    assert pc.predict(tree, table, backend=backend).tolist() == ["no", "yes", "yes", "yes", "no"]


def test_surrogates_are_asked_in_order_until_one_applies(backend):
    stand_ins = [
        pc.Surrogate(pc.Partition("k", ["p", "q"]), flipped=True),
        pc.Surrogate(pc.Threshold("y", 0)),
    ]
    table = {"x": [9, None, None, None], "y": [0, 0, 1, None], "k": ["q", "p", "r", None]}
    assert pc.leaf_of(stump(pc.Threshold("x", 0), stand_ins), table, backend=backend).tolist() == [2, 2, 2, 1]


def test_a_fractional_row_is_shared_as_the_training_weight_was(backend):
    tree, table = stump(pc.Threshold("x", 0, None)), {"x": [None, 1], "y": [0, 0], "k": ["p", "p"]}
    assert pc.predict_proba(tree, table, backend=backend).tolist() == [[0.75, 0.25], [0, 1]]
    assert pc.leaf_of(tree, table, backend=backend).tolist() == [1, 2]


def test_one_leaf_used_twice_has_two_positions(backend):
    tree = pc.Tree(pc.Branch(BOTH, pc.Threshold("x", 0), (NO, NO)), SCHEMA)
    assert pc.leaf_of(tree, {"x": [0, 1], "y": [0, 0], "k": ["p", "p"]}, backend=backend).tolist() == [1, 2]


def test_a_forest_weighs_its_trees_votes(backend):
    forest = Forest([stump(pc.Threshold("x", 0)), stump(pc.Threshold("y", 0))], weights=[1, 3])
    table = {"x": [1, 0], "y": [0, 1], "k": ["p", "p"]}
    assert pc.predict_proba(forest, table, backend=backend).tolist() == [[0.75, 0.25], [0.25, 0.75]]
    assert pc.predict(forest, table, backend=backend).tolist() == ["no", "yes"]
    assert pc.leaf_of(forest, table, backend=backend).tolist() == [[2, 1], [1, 2]]


@pytest.mark.parametrize(("excess", "winner"), [(0, "a"), (1e-14, "a"), (1e-10, "b")])
def test_a_forest_elects_the_first_of_the_classes_that_differ_only_by_rounding(excess, winner, backend):
    schema = pc.Schema([pc.Column("x")], "abc")
    forest = Forest([pc.Tree(pc.Leaf(pc.ClassSummary(3, (1, 1 + excess, 0.5))), schema)] * 3)
    assert pc.predict(forest, {"x": [0, 1]}, backend=backend).tolist() == [winner] * 2


def test_a_model_without_features_predicts(backend):
    tree = pc.Tree(YES, pc.Schema([], ["no", "yes"]))
    for model in (tree, Forest([tree, tree])):
        assert pc.predict(model, {"other": [1, 2]}, backend=backend).tolist() == ["yes", "yes"]


def test_a_chain_of_depth_100_000_is_walked():
    node = YES
    for level in reversed(range(100_000)):
        node = pc.Branch(BOTH, pc.Threshold("x0", level), (NO, node))
    tree = pc.Tree(node, pc.Schema([pc.Column("x0")], ["no", "yes"]))
    assert pc.leaf_of(tree, [[0], [70_000], [1e9]], backend="compiled").tolist() == [1, 140_001, 200_000]


@pytest.fixture(scope="module")
def large():
    x = np.random.default_rng(0).normal(size=(140_001, 8))
    trees = [
        pc.grow(pc.regression(x[start : start + 40], x[start : start + 40, 0] ** 2))
        for start in range(0, 200, 40)
    ]
    return Forest(trees), x


def test_any_number_of_workers_and_any_memory_order_give_the_same_bits(large):
    forest, x = large
    for model in (forest, forest.trees[0]):
        expected = pc.predict(model, x, backend="definition").tobytes()
        for workers, table in [
            (1, x),
            (2, np.asfortranarray(x)),
            (3, np.repeat(x, 2, axis=1)[:, ::2]),
            (None, x),
        ]:
            assert pc.predict(model, table, backend="compiled", workers=workers).tobytes() == expected


def test_a_float64_array_is_neither_copied_nor_locked(large):
    forest, x = large
    pc.predict(forest.trees[0], x[:1], backend="compiled")
    tracemalloc.start()
    pc.predict(forest.trees[0], x, backend="compiled")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 3 and x.flags.writeable


def test_many_threads_can_use_a_new_model_at_once(large):
    forest, x = Forest(large[0].trees), large[1][:500]
    with ThreadPoolExecutor(8) as pool:
        results = set(pool.map(lambda _: pc.predict(forest, x, backend="compiled").tobytes(), range(32)))
    assert results == {pc.predict(forest, x, backend="definition").tobytes()}


def test_changing_a_result_changes_no_later_one(backend):
    tree, row = stump(pc.Threshold("x", 0)), [{"x": 0, "y": 0, "k": "p"}]
    for function in (pc.predict, pc.predict_proba, pc.leaf_of):
        expected = function(tree, row, backend=backend).tolist()
        function(tree, row, backend=backend)[:] = 7
        assert function(tree, row, backend=backend).tolist() == expected


def test_a_layout_dies_with_its_model():
    from purecart._engine.prediction.layout import layout_of

    tree = stump(pc.Threshold("x", 0))
    nodes = weakref.ref(layout_of(tree).slots.nodes)
    assert nodes() is layout_of(tree).slots.nodes
    del tree
    gc.collect()
    assert nodes() is None


def test_a_small_first_prediction_does_not_import_numba():
    code = (
        "import sys, purecart as pc; d = pc.iris(); pc.predict(pc.grow(d), d); print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_bad_arguments_are_named():
    tree = pc.grow(pc.regression([[0], [1]], [0, 1]))
    with pytest.raises(pc.OptionError, match="must be a Tree"):
        pc.predict([[0]], tree)
    with pytest.raises(pc.OptionError, match="workers"):
        pc.predict(tree, [[0]], workers=0)
    with pytest.raises(pc.OptionError, match="backend"):
        pc.predict(tree, [[0]], backend="fast")
    with pytest.raises(pc.ModelError, match="no probabilities"):
        pc.predict_proba(tree, [[0]])


def test_a_forest_averages_huge_values_without_overflow(backend):
    tree = pc.Tree(pc.Leaf(pc.ValueSummary(1, 1.0, 1.7e308)), pc.Schema([pc.Column("x")]))
    assert pc.predict(Forest([tree, tree]), {"x": [0]}, backend=backend).tolist() == [1.7e308]
