import datetime as dt
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from hypothesis import assume, given, settings

import purecart as pc
import purecart.testing as pt
from purecart.testing.strategies import OPTIONS, problems, sample, tables
from tests.sklearn.versions import IS_RECENT
from tests.testing.learners import MISTAKES, fit_scikit_learn, plain_cart, scikit_learn, suits_scikit_learn

PLAIN = {"task": "classification", "kinds": ["number"], "gaps": False, "weights": False, "extreme": False}
LIMITS = ["max_depth", "min_leaf", "min_split"]


@cache
def cases(count, **needs):
    """Generating tables costs more than checking them, so the learners share theirs."""
    return sample(problems(tables(**PLAIN | needs), vary=LIMITS), count)


def purecart(table, recipe):
    return pc.grow(table.data, recipe, backend="definition")


@pytest.mark.parametrize("mistake", MISTAKES)
def test_each_faulty_learner_is_caught_with_at_most_twelve_rows(mistake):
    learner = plain_cart(mistake)
    laws = [pt.grows_a_right_tree]
    # Each release of Hypothesis draws other cases, and the first few may lack a rare kind.
    drawn = (case for count in (120, 600) for case in cases(count, **MISTAKES[mistake]))
    failure = next(f for case in drawn for f in pt.check_cases(learner, [case], laws=laws).failures)
    assert len(failure.table) <= 12
    assert "raises" not in failure.problem
    pt.grows_a_right_tree(plain_cart(), failure.table, failure.recipe)  # the mistake is the cause
    with pytest.raises(AssertionError):
        exec(failure.code, {"learner": learner})


@pytest.mark.parametrize("needs", [{}, {"task": "regression"}, {"weights": True}, {"gaps": True}], ids=str)
def test_the_same_learner_without_a_mistake_passes(needs):
    pt.assert_conforms(pt.check_cases(plain_cart(), cases(120, **needs), laws=[pt.grows_a_right_tree]))


@pytest.mark.parametrize(
    ("mistake", "law", "needs"),
    [
        ("the last threshold skipped", pt.fits_consistent_rows, {}),
        ("the first row's class predicted", pt.ignores_row_order, {}),
        ("float32", pt.ignores_increasing_maps, {}),
        ("an absolute epsilon between values", pt.ignores_increasing_maps, {}),
        ("rows of weight 0 kept", pt.ignores_weight_zero, {}),
        ("weights ignored in scoring", pt.counts_weight_as_copies, {}),
        ("the variance from raw sums", pt.ignores_target_shift, {"task": "regression"}),
        ("an absolute epsilon on impurity", pt.ignores_target_scale, {"task": "regression"}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_each_law_catches_its_mistake(mistake, law, needs):
    (failure,) = pt.check_cases(plain_cart(mistake), cases(120, **needs), laws=[law], vary=LIMITS).failures
    assert len(failure.table) <= 12
    assert "raises" not in failure.problem


def test_the_other_laws_can_fail_too():
    def forgets_a_row(table, recipe):
        return purecart(table.take(range(max(1, len(table) - 1))), recipe)

    def has_an_absolute_least_weight(table, recipe):
        return purecart(table, pc.cart(min_leaf_weight=1e-9))

    seeds = iter(range(10**6))

    def is_unseeded(table, recipe):
        return purecart(table, pc.cart(seed=next(seeds)))

    for learner, law in [
        (forgets_a_row, pt.summaries_add_up),
        (has_an_absolute_least_weight, pt.ignores_weight_scale),
        (is_unseeded, pt.is_repeatable),
    ]:
        (failure,) = pt.check_cases(learner, cases(120), laws=[law]).failures
        assert "raises" not in failure.problem


def test_a_predictor_is_enough():
    def hidden(learner):
        return lambda table, recipe: (
            lambda rows: pc.predict(learner(table, recipe), rows.data, backend="definition")
        )

    outcome = pt.check_cases(hidden(plain_cart()), cases(120)[:25])
    assert outcome.ok
    assert dict(outcome.passes)["grows_a_right_tree"] > 0
    assert "summaries_add_up never applied" in str(outcome)
    assert pt.check_cases(
        hidden(plain_cart("max_depth off by one")), cases(120), laws=[pt.grows_a_right_tree]
    ).failures


def test_a_crash_is_a_failure_and_is_shrunk():
    def crashes(table, recipe):
        return purecart(table, recipe) if len(table) < 3 else 1 / 0

    (failure,) = pt.check_learner(crashes, laws=[pt.grows_a_right_tree], examples=20).failures
    assert len(failure.table) == 3
    assert "ZeroDivisionError" in failure.problem


def test_a_suite_in_which_no_law_applied_is_not_ok():
    outcome = pt.check_learner(purecart, laws=[pt.predicts_new_rows], examples=5)
    with pytest.raises(AssertionError, match="never applied"):
        pt.assert_conforms(outcome)


def test_the_code_of_a_failure_makes_the_same_case():
    columns = {"when": [dt.date(2024, 1, 1), None], "x": [np.inf, 0.1], "size": ["a", "b'"]}
    table = pt.RawTable(
        "classification", columns, ["是", "否"], weights=[1, 2], ordered={"size": ["b'", "a"]}
    )
    for recipe in pc.c45(), pc.cart(criterion=pc.entropy, costs={("是", "否"): 2}):
        failure = pt.Failure(law="own", problem="", table=table, recipe=recipe, conventions=pt.SCIKIT_LEARN)
        seen = []
        exec(failure.code, {"learner": None, "own": lambda _, *case, seen=seen: seen.extend(case)})
        assert seen == [table, recipe, pt.SCIKIT_LEARN]


def test_purecart_keeps_every_law():
    examples = settings().max_examples // 4
    outcome = pt.check_learner(
        purecart, tables=tables(), vary=OPTIONS, conventions=pt.PURECART, examples=examples
    )
    pt.assert_conforms(outcome)


SHARED = ["criterion", "max_depth", "min_leaf", "min_split", "min_gain", "max_leaves"]


@given(problems(tables(kinds=["number"], gaps=IS_RECENT, extreme=False), vary=SHARED))
def test_no_false_alarm_on_scikit_learn(problem):
    table, recipe = problem
    assume(
        suits_scikit_learn(recipe)
        and (recipe.criterion is not pc.poisson or any(table.data.weighted().targets))
    )
    pt.assert_tree(scikit_learn(table, recipe), table.data, recipe, conventions=pt.SCIKIT_LEARN)


def test_no_false_alarm_on_scikit_learn_as_a_predictor():
    def learner(table, recipe):
        model = fit_scikit_learn(table, recipe)
        return lambda rows: model.predict(rows.matrix)

    suited = [case for case in cases(120) if suits_scikit_learn(case[1])]
    laws = [pt.grows_a_right_tree, pt.fits_consistent_rows, pt.ignores_row_order, pt.counts_weight_as_copies]
    pt.assert_conforms(pt.check_cases(learner, suited[: settings().max_examples // 3], laws=laws))


def test_only_the_strategies_need_hypothesis():
    code = """
import sys
sys.modules["hypothesis"] = sys.modules["sklearn"] = None
import purecart as pc, purecart.testing as pt
assert pt.check_tree(pc.grow(pc.iris()), pc.iris()).ok
assert pt.check_learner(lambda table, recipe: pc.grow(table.data, recipe), examples=3).ok
for use in lambda: pt.check_criterion(print), lambda: pt.strategies, lambda: __import__("purecart.sklearn"):
    try:
        use()
    except ImportError as error:
        print(error)
"""
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert said.count('pip install ".[testing]"') == 2
    assert said.count('pip install ".[sklearn]"') == 1


def test_a_fixed_recipe_survives_shrinking():
    def stops_early(table, _):
        return pc.grow(table.data, pc.id3(max_depth=1))

    categories = tables(**{**PLAIN, "kinds": ["category"]})
    outcome = pt.check_learner(stops_early, recipe=pc.id3(), laws=[pt.grows_a_right_tree], tables=categories)
    assert {failure.recipe for failure in outcome.failures} == {pc.id3()}


@pytest.mark.parametrize("law", [pt.grows_a_right_tree, pt.fits_consistent_rows, pt.ignores_target_scale])
@pytest.mark.parametrize(
    ("blur", "conventions"),
    [(np.float32, pt.Conventions(float32=True)), (lambda y: y * 1.0001, pt.Conventions(tolerance=0.01))],
)
def test_a_predictor_is_allowed_just_the_error_that_its_conventions_state(law, blur, conventions):
    def learner(table, recipe, blur=blur):
        return lambda rows: blur(pc.predict(pc.grow(table.data, recipe), rows.data))

    table = pt.RawTable("regression", {"x": [0, 1, 2]}, [0.1, 0.3, 1.7])
    law(learner, table, pc.cart(), conventions)
    if law is not pt.ignores_target_scale:  # whose exact scaling leaves a rounding as it was
        with pytest.raises(AssertionError, match="it predicts"):
            law(learner, table, pc.cart())
    with pytest.raises(AssertionError, match="it predicts"):
        law(lambda *case: learner(*case, lambda y: y + 0.1), table, pc.cart(), conventions)
