"""The generated cases, the planted faults, and how the suite reports what it finds."""

from functools import cache

import numpy as np
import pytest
from attrs import evolve

import purecart as pc
import purecart.testing as pt
from benchmarks.planted.faults import FAULTS
from benchmarks.planted.textbook import Learner, Predictor
from purecart.testing.cases import EXAMPLES, TEXTBOOK_OPTIONS, generated
from purecart.testing.new_rows import new_rows
from purecart.testing.settled import settled

RIGHT_TREE = [pt.grows_a_right_tree]
NUMBERS = pt.Scope(tasks=["classification"], kinds=["number"], gaps=False, extreme=False, max_rows=24)


def purecart(table, recipe):
    return pc.grow(table.data, recipe, backend="definition")


@cache
def default_cases():
    return list(generated(pt.Scope(), TEXTBOOK_OPTIONS, pc.cart(), EXAMPLES, 0))


def is_small(table):
    return len(table) <= 24 and len(table.columns) <= 3


# `python -m benchmarks.faults` runs the suite on every fault. Here each meets the cases of its size.
@pytest.mark.parametrize(
    ("fault", "law", "size"),
    [
        ("CountsIn8Bits", pt.grows_a_right_tree, 5000),
        ("ChildSizesIn16Bits", pt.grows_a_right_tree, 40_000),
        ("BinsInto255", pt.grows_a_right_tree, 1500),
        ("SkipsTheFourthColumn", pt.grows_a_right_tree, None),
        ("ColumnMaskOf64Bits", pt.grows_a_right_tree, 8),
        ("ScoresOnlyFourClasses", pt.grows_a_right_tree, None),
        ("StopsAtDepth30", pt.fits_consistent_rows, 140),
        ("NeedsAMarginOf1e4", pt.grows_a_right_tree, range(900, 1100)),
        ("EntropyInNats", pt.grows_a_right_tree, 0),
        ("OrderedCategoriesGoByAlphabet", pt.grows_a_right_tree, 0),
        ("KnowsOnlyItsTrainingRows", pt.predicts_new_rows, 0),
        ("PredictsWithStrictComparison", pt.predicts_new_rows, 0),
        ("PredictsFromTheLowerValue", pt.predicts_new_rows, 0),
        ("PredictsInFloat32", pt.predicts_new_rows, 0),
        ("OutOfRangeIsAGap", pt.predicts_new_rows, 0),
        ("NewGapsGoLeft", pt.predicts_new_rows, 0),
        ("NewCategoriesGoRight", pt.predicts_new_rows, 0),
        ("EncodesCategoriesAnewAtPrediction", pt.ignores_other_rows, 0),
        ("ReusesABatchOf256", pt.ignores_other_rows, 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_default_case_exposes_a_planted_fault(fault, law, size):
    def is_of_size(table):
        sizes = size if isinstance(size, range) else [size]
        return is_small(table) if size == 0 else not is_small(table) and (size is None or len(table) in sizes)

    def breaks(learner, case):
        try:
            law(learner, *case)
        except (AssertionError, pt.Inapplicable) as error:
            return isinstance(error, AssertionError)
        return False

    case = next(case for case in default_cases() if is_of_size(case[0]) and breaks(FAULTS[fault], case))
    assert not breaks(Learner.fit if law is pt.grows_a_right_tree else Predictor.fit, case)


def each(kind, change):
    return lambda cells: [change(cell) if isinstance(cell, kind) else cell for cell in cells]


def guesses_whole_numbers(cells):
    is_whole = len(cells) > 1000 and all(isinstance(cell, int) for cell in cells[:1000])
    return each(float, int)(cells) if is_whole else cells


def takes_sparse_for_counts(cells):
    return each(int | float, lambda x: max(x, 0))(cells) if cells.count(0) > 0.9 * len(cells) > 50 else cells


@pytest.mark.parametrize(
    "read",
    [
        each(str, str.lower),
        each(str, str.strip),
        each(str, lambda text: text[:255]),
        each(str, lambda text: text.encode("ascii", "replace").decode()),
        each(str, lambda text: None if text == "NA" else text),
        each(str, lambda text: text or None),
        guesses_whole_numbers,
        takes_sparse_for_counts,
    ],
)
def test_an_odd_table_exposes_a_misread_column(read):
    def fits(table):
        misread = evolve(table, columns={name: read(cells) for name, cells in table.columns.items()})
        return pt.check_tree(purecart(misread, pc.cart()), table.data).ok

    assert not all(fits(table) for table, _ in default_cases()[-6:] if len(table) < 1500)


def test_odd_tables_have_many_nodes_and_awkward_labels_and_accuse_no_right_learner():
    odd = default_cases()[-6:]
    assert max(purecart(*case).n_nodes for case in odd) > 1024
    assert {"low", "Low", "", "1", "01"} <= set(odd[-1][0].data.classes)
    pt.assert_conforms(pt.check_cases(Learner.fit, odd, laws=RIGHT_TREE))


@pytest.mark.parametrize("learner", [Learner, Predictor])
def test_the_learner_of_the_faults_passes_without_one(learner):
    pt.assert_conforms(pt.check_learner(learner.fit, examples=20, seed=1))


def test_a_wide_table_shrinks_to_the_column_that_is_skipped():
    outcome = pt.check_learner(FAULTS["SkipsTheFourthColumn"], laws=RIGHT_TREE, examples=9)
    assert {len(failure.table.columns) for failure in outcome.failures} in ({4}, {4, 5})
    assert max(len(failure.table) for failure in outcome.failures) <= 4


def test_a_long_table_shrinks_to_the_rows_that_the_fault_needs():
    def reads_40_rows(table, recipe):
        return purecart(table.take(range(min(len(table), 40))), recipe)

    (case, *_) = (case for case in default_cases() if len(case[0]) == 1500)
    (failure,) = pt.check_cases(reads_40_rows, [case], laws=[pt.summaries_add_up]).failures
    assert (len(failure.table), len(failure.table.columns)) == (41, 1)


@pytest.mark.parametrize(
    "scope",
    [
        pt.Scope(tasks=["classification"], kinds=["category"], max_classes=2, max_values=5, max_rows=9000),
        pt.Scope(tasks=["regression"], kinds=["boolean"], gaps=False, weights=False, max_columns=20),
        pt.Scope(tasks=["survival"], kinds=["ordered"], max_rows=200, max_columns=2),
    ],
)
def test_cases_keep_within_their_scope(scope):
    tables = [table for table, _ in generated(scope, (), pc.cart(), 100, 0)]
    assert len(tables) == 100
    assert max(map(len, tables)) > 60
    for table in tables:
        columns = [column for column in table.data.schema.columns if not column.is_blank]
        assert table.task in scope.tasks
        assert {column.kind for column in columns} <= {"category" if scope.max_values else "ordered"}
        assert len(table) <= (scope.max_rows or np.inf)
        assert len(table.columns) <= (scope.max_columns or np.inf)
        assert len(table.data.classes) <= (scope.max_classes or 0)
        assert all(len(column.categories) <= (scope.max_values or np.inf) for column in columns)
        assert scope.weights or table.weights is None
        assert scope.gaps or not np.isnan(table.matrix).any()


def test_a_seed_gives_the_same_cases():
    first, again, other = (list(generated(pt.Scope(), ["min_leaf"], pc.cart(), 9, s)) for s in (1, 1, 2))
    assert first == again != other


def two_faults(table, recipe):
    """Its thresholds are on the lower value, and from five rows up it stops at the root's children."""
    tree = purecart(table, evolve(recipe, max_depth=1) if len(table) > 4 else recipe)

    def written(node):
        if not isinstance(node, pc.Branch):
            return {}
        feature, value = node.question.feature, node.question.value
        return {"feature": feature, "threshold": value - 0.01, "children": list(map(written, node.children))}

    return pt.from_dicts(written(tree.root), table.data, recipe)


def test_each_kind_of_fault_is_reported_and_keeps_its_kind_as_it_shrinks():
    def found(*waive):
        conventions = pt.Conventions(waive=waive, zero_gain="either")
        settings = {"laws": RIGHT_TREE, "tables": NUMBERS, "vary": [], "examples": 8}
        return pt.check_learner(two_faults, conventions=conventions, **settings)

    failures = {failure.kind: failure for failure in found().failures}
    assert {kind: len(failure.table) for kind, failure in failures.items()} == {
        "threshold": 2,
        "stopped early": 5,
    }
    assert "placement" not in failures["stopped early"].problem
    (failure,) = found("threshold").failures
    with pytest.raises(AssertionError, match="it is a leaf"):
        exec(failure.code, {"learner": two_faults})
    assert found("threshold", "stopped early").ok


def test_shrinking_resets_only_the_options_that_the_learner_honours():
    def entropy_stump(table, recipe):
        return purecart(table, pc.cart(criterion=pc.entropy, max_depth=1, min_leaf=recipe.min_leaf))

    table = pt.RawTable("classification", {"x": range(12)}, "aaabbbaaabbb")
    recipe = pc.cart(criterion=pc.entropy, min_leaf=2, min_split=3)
    (failure,) = pt.check_cases(entropy_stump, [(table, recipe)], laws=RIGHT_TREE, vary=["min_leaf"]).failures
    assert failure.recipe == pc.cart(criterion=pc.entropy, min_split=3)


def test_no_law_lifts_a_limit_that_the_learner_has_built_in():
    recipe = pc.cart(max_depth=1, min_leaf=2)
    outcome = pt.check_learner(lambda table, _: purecart(table, recipe), recipe=recipe, examples=8)
    pt.assert_conforms(outcome)
    assert dict(outcome.passes)["fits_consistent_rows"] == 0


def test_each_crash_is_shown_once_with_its_traceback():
    def learner(table, recipe):
        assert len(table) != 1, "one row"
        return purecart(table, recipe) if len(table) < 4 else 1 / 0

    cases = [(pt.RawTable("regression", {"x": range(rows)}, range(rows)), pc.cart()) for rows in (9, 7, 1, 1)]
    outcome = pt.check_cases(learner, cases)
    assert [(failure.kind, len(failure.table)) for failure in outcome.failures] == [
        ("crash", 4),
        ("crash", 1),
    ]
    assert str(outcome).count("Traceback") == 2
    assert len(pt.check_learner(learner, examples=8, max_failures=1).failures) == 1
    assert "else 1 / 0" in outcome.failures[0].problem
    assert "These cases have regression" in str(outcome)


def test_a_learner_may_decline_a_case():
    def learner(table, recipe):
        if table.task == "regression":
            raise pt.Inapplicable
        return purecart(table, recipe)

    outcome = pt.check_learner(learner, laws=RIGHT_TREE, examples=8)
    assert outcome.ok
    assert dict(outcome.passes)["grows_a_right_tree"] < 8


@pytest.mark.parametrize(
    ("conventions", "wanted"),
    [
        (pt.Conventions(), "aaaabbb"),
        (pt.Conventions(comparison="<"), "aaabbbb"),
        (pt.Conventions(placement="lower"), "aabbbbb"),
        (pt.Conventions(placement="upper", comparison="<"), "aaaaabb"),
        (pt.Conventions(placement="anywhere", unseen="anywhere"), "aa???b?"),
    ],
)
def test_what_is_settled_follows_the_conventions(conventions, wanted):
    table = pt.RawTable("classification", {"x": [0, 4, 5]}, "abb")
    rows = pt.RawTable("classification", {"x": [-9, 0, 1, 2, 3, 9, None]}, "a" * 7)
    found = settled(table, pc.cart(), conventions, rows)
    assert "".join(found.get(row, "?") for row in range(7)) == wanted


def test_garbage_on_new_rows_is_caught_even_among_ties():
    table = pt.RawTable("regression", {"x": [0, 1, 2, 3]}, [0, 1, 0, 1])
    assert settled(table, pc.cart(), pt.Conventions(), new_rows(table)) == {}
    with pytest.raises(AssertionError, match="and for no training row"):
        pt.predicts_new_rows(lambda *_: lambda rows: rows.matrix[:, 0] % 2, table, pc.cart())


def test_a_predictor_that_reads_the_matrix_finds_its_columns_and_one_that_counts_them_does_not():
    table = pt.RawTable("regression", {"x0": [0, 1], "x1": [1, 0]}, [0, 1])
    pt.finds_columns_by_name(lambda *_: lambda rows: rows.matrix[:, 0], table, pc.cart())
    with pytest.raises(AssertionError, match="reverse order"):
        pt.finds_columns_by_name(FAULTS["TakesColumnsByPosition"], table, pc.cart())


@pytest.mark.parametrize(("comparison", "threshold"), [("<=", -1.5), ("<", -1.5), ("<=", -2), ("<", -1)])
def test_a_threshold_between_two_microseconds_routes_as_it_says(comparison, threshold):
    data = pc.regression({"t": np.array([-2, -1], "m8[us]")}, [0, 1])
    root = {"feature": "t", "threshold": threshold, "children": [{"rows": 1}, {"rows": 1}]}
    pt.assert_tree(pt.from_dicts(root, data, conventions=pt.Conventions(comparison=comparison)), data)


@pytest.mark.parametrize(
    ("scope", "drawn"),
    [
        (pt.Scope(tasks=["survival"], max_rows=24), {"task": "survival"}),
        (
            pt.Scope(tasks=["regression"], max_targets=3, max_rows=24),
            {"task": "regression", "max_targets": 3},
        ),
    ],
    ids=["survival", "several targets"],
)
def test_the_laws_cover_other_kinds_of_target(scope, drawn):
    def muddled(table, recipe):
        """It takes every time for an event, or repeats the first target."""
        change = (
            (lambda y: (y[0], True))
            if table.task == "survival"
            else lambda y: np.full_like(y, np.ravel(y)[0]).tolist()
        )
        return purecart(evolve(table, target=map(change, table.target)), recipe)

    for tables in scope, pt.strategies.tables(**drawn):
        pt.assert_conforms(pt.check_learner(purecart, tables=tables, conventions=pt.PURECART, examples=5))
    assert pt.check_learner(muddled, laws=RIGHT_TREE, tables=scope, examples=4).failures


def test_a_pruned_learner_need_not_fit_its_rows():
    def learner(table, recipe):
        return pc.prune(purecart(table, recipe), alpha=0.1)

    pt.assert_conforms(
        pt.check_learner(learner, tables=NUMBERS, conventions=pt.Conventions(alpha=0.1), examples=6)
    )
