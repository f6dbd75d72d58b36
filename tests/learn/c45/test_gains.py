import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score
from wcwidth import wcswidth

import purecart as pc
from purecart._support.printing import text_table
from purecart.testing.strategies import datasets, problems, tables

HOUSING = {
    "地区": ["呈贡", "呈贡", "呈贡", "盘龙", "西山", "盘龙", "五华"],
    "楼层": ["低", "中", "高", "高", "低", "中", "高"],
    "装修": ["毛坯", "精装", "精装", "毛坯", "精装", "精装", "毛坯"],
    "离学校距离": ["10KM", "2KM", "<1KM", "2KM", "10KM", "10KM", "<1KM"],
}
PRICES = [30, 50, 80, 50, 50, 80, 80]
GAINS = [0.4838, 0.4838, 0.1981, 0.7695]

ROWS = st.lists(
    st.tuples(st.integers(0, 3), st.sampled_from([*"abcd", None]), st.sampled_from([1, 2, 0.1, 7])),
    min_size=1,
)


def test_the_housing_table_has_its_known_gains():
    assert round(pc.entropy_of(PRICES), 4) == 1.4488
    assert [round(pc.information_gain(PRICES, column), 4) for column in HOUSING.values()] == GAINS
    table = pc.gain_table(pc.classification(HOUSING, PRICES))
    assert round(dict(table.impurities)["entropy"], 4) == 1.4488
    assert [round(table[name].gain, 4) for name in HOUSING] == GAINS
    assert [(line.rank, line.feature, round(line.margin, 4), line.tied) for line in table] == [
        (1, "离学校距离", 0, False),
        (2, "地区", 0.2857, True),
        (2, "楼层", 0.2857, True),
        (4, "装修", 0.5714, False),
    ]


def test_chinese_lines_up():
    _, *lines = str(pc.gain_table(pc.classification(HOUSING, PRICES))).splitlines()
    assert len(set(map(wcswidth, lines))) == 1 < len(set(map(len, lines)))


def test_a_cell_stays_on_its_line():
    assert text_table(["a", "b"], [["x\ny\x1b", 1]]) == "a         b\nx\\ny\\x1b  1"


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 5)), min_size=1))
def test_the_measures_are_those_of_scipy_and_scikit_learn(rows):
    target, column = zip(*rows, strict=True)
    assert pc.entropy_of(target, base=10) == pytest.approx(entropy(np.bincount(target), base=10))
    gain = pc.information_gain(target, column, base=math.e)
    assert gain == pytest.approx(mutual_info_score(target, column), abs=1e-12)
    rest = pc.conditional_entropy(target, column, base=math.e)
    assert gain + rest == pytest.approx(pc.entropy_of(target, base=math.e))


@given(ROWS)
def test_the_measures_keep_their_bounds_and_agree_with_the_table(rows):
    target, column, weights = zip(*rows, strict=True)
    gain, ratio = (
        measure(target, column, weights=weights) for measure in (pc.information_gain, pc.gain_ratio)
    )
    assert 0 <= gain <= pc.entropy_of(target, weights=weights) + 1e-12
    assert 0 <= ratio <= 1
    assert gain == pytest.approx(ratio * pc.split_information(column, weights=weights), abs=1e-12)
    table = pc.gain_table(pc.classification({"x": column}, target, weights=weights, categorical=["x"]))
    assert (table[0].gain, table[0].gain_ratio) == pytest.approx((gain, ratio), abs=1e-12)
    before = pc.gini_index(target, weights=weights)
    assert dict(table.impurities)["gini"] == pytest.approx(before)
    if None not in column:
        after = pc.gini_index(target, column, weights=weights)
        assert dict(table[0].gains)["gini"] == pytest.approx(before - after, abs=1e-12)


def test_two_id_columns_need_no_square_table():
    ids = np.arange(2**17)
    assert pc.information_gain(ids, pd.Series(ids)) == pytest.approx(17)


@given(problems(tables(extreme=False), vary=["criterion", "min_leaf", "missing", "categories"]))
def test_the_first_line_at_each_branch_is_the_branchs_question(problem):
    data, recipe = problem[0].data, problem[1]
    tree = pc.grow(data, recipe, backend="definition")
    criterion = (recipe.criterion or (pc.gini if data.classes else pc.squared_error)).__name__
    for position, node in enumerate(pc.preorder(tree.root)):
        if isinstance(node, pc.Branch):
            table = pc.gain_table(data, recipe, tree=tree, node=position)
            assert (table.rows, len(table)) == (node.summary.rows, len(data.features))
            assert table[0].feature == node.question.feature
            assert node.surrogates or table[0].question == node.question
            for line in table:
                assert dict(line.gains).get(criterion, line.gain) == pytest.approx(
                    line.gain, rel=1e-12, abs=1e-9
                )


@given(datasets(tables(task="classification", max_rows=40)), st.sampled_from([pc.id3(), pc.c45(min_leaf=1)]))
def test_the_same_holds_for_multiway_trees(data, recipe):
    tree = pc.grow(data, recipe)
    for node in pc.preorder(tree.root):
        if isinstance(node, pc.Branch):
            table = pc.gain_table(data, recipe, tree=tree, node=node)
            assert table[0].question == node.question
            assert len(repr(table).splitlines()) == len(table) + 2


def test_a_gain_within_range_is_found_where_the_variance_overflows():
    big = 1e155
    data = pc.regression({"x": [0, 0, 1, 1]}, [-big, big, -0.99 * big, 1.01 * big])
    table = pc.gain_table(data)
    assert dict(table.impurities)["squared_error"] == math.inf
    assert dict(table["x"].gains)["squared_error"] == pytest.approx((0.005 * big) ** 2)


def test_a_position_tells_apart_the_places_of_one_shared_node():
    data = pc.classification({"x": [1, 2, 3, 4, 5]}, list("ababa"))
    leaf = pc.Leaf(pc.ClassSummary(2, (1, 1)))
    tree = pc.Tree(pc.Branch(pc.ClassSummary(4, (2, 2)), pc.Threshold("x", 2.5), (leaf, leaf)), data.schema)
    assert [pc.gain_table(data, tree=tree, node=position).rows for position in (1, 2)] == [2, 3]


def test_a_feature_without_a_question_comes_last():
    table = pc.gain_table(pc.regression({"same": [1, 1, 1, 1], "x": [1, 2, 3, 4]}, [0, 0, 10, 10]))
    assert [(line.feature, line.question, line.gain, line.margin) for line in table] == [
        ("x", pc.Threshold("x", 2.5), 25, 0),
        ("same", None, 0, 25),
    ]
    assert table[0].gains == (("squared_error", 25), ("absolute_error", 5))


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_tables_convert_to_data_frames(library):
    frame = pc.gain_table(pc.classification(HOUSING, PRICES)).to_frame(library)
    assert type(frame).__module__.startswith(library)
    assert np.round(np.array(frame["gain"]), 4).tolist() == sorted(GAINS, reverse=True)
    assert pc.threshold_gains(pc.iris(), "petal_width").to_frame(library).shape == (21, 2)


def test_each_thresholds_gain_is_that_of_its_question():
    data = pc.iris()
    scan, widths = pc.threshold_gains(data, "sepal_width"), data.numbers("sepal_width")
    assert len(scan.thresholds) == len(set(widths)) - 1
    assert scan.gains == pytest.approx(
        [pc.information_gain(data.labels, widths <= t) for t in scan.thresholds]
    )


def test_an_ordered_category_has_thresholds_and_a_constant_has_none():
    sizes = pd.Categorical([*"SMLL"], [*"SML"], ordered=True)
    data = pc.classification(pd.DataFrame({"size": sizes, "same": 1}), [0, 0, 1, 1])
    assert pc.threshold_gains(data, "size").thresholds == ("S", "M")
    assert pc.threshold_gains(data, "same").gains == ()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pc.entropy_of([]), "no rows"),
        (lambda: pc.entropy_of([1, None]), "missing in row 1"),
        (lambda: pc.entropy_of([1, 2], base=1), "base"),
        (lambda: pc.entropy_of([1, "1"]), "mixes"),
        (lambda: pc.information_gain([1, 2], [1]), "given"),
        (lambda: pc.gini_index([1, 2], weights=[1, -1]), "negative"),
        (lambda: pc.gain_table(HOUSING), "Dataset"),
        (lambda: pc.gain_table(pc.iris(), node=1), "tree="),
        (lambda: pc.gain_table(pc.iris(), tree=pc.grow(pc.iris()), node=99), "position from 0 to 16"),
        (lambda: pc.gain_table(pc.iris().subset([60]), tree=pc.grow(pc.iris()), node=1), "no row reaches"),
        (lambda: pc.gain_table(pc.iris()).to_frame("excel"), "library"),
        (lambda: pc.threshold_gains(pc.iris(), "petal_widht"), "petal_width"),
        (lambda: pc.threshold_gains(pc.classification(HOUSING, PRICES), "楼层"), "unordered"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(pc.PurecartError, match=message):
        call()
