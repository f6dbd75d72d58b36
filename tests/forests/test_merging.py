import pytest

import purecart as pc
from tests.forests.examples import classes, values

SHALLOW = pc.cart(max_depth=2)


def grow(data=None, recipe=SHALLOW, trees=2, **options):
    return pc.grow_forest(classes() if data is None else data, recipe, trees=trees, **options)


def test_trees_0_to_49_and_50_to_99_make_the_forest_of_100():
    first, second, whole = grow(trees=50), grow(trees=range(50, 100)), grow(trees=100)
    assert pc.merge_forests(first, second) == whole
    assert whole.first(50) == first


def test_forests_of_other_seeds_and_recipes_keep_their_bags_and_weights():
    parts = grow(), grow(seed=1).with_vote("average", weights=[2, 3]), grow(recipe=pc.cart(max_depth=0))
    merged = pc.merge_forests(*parts)
    assert merged.weights == (1, 1, 2, 3, 1, 1)
    errors = [error for part in parts for error in pc.out_of_bag(part, classes()).tree_errors]
    assert pc.out_of_bag(merged, classes()).tree_errors.tolist() == errors


@pytest.mark.parametrize("options", [{"data": classes(seed=1)}, {"rows": pc.subsample(0.5)}])
def test_forests_on_other_rows_merge_but_have_no_bags(options):
    merged = pc.merge_forests(grow(), grow(**options))
    assert len(merged.trees) == 4
    with pytest.raises(pc.ModelError, match="held-out"):
        pc.out_of_bag(merged, classes())


def test_the_same_trees_again_are_refused_with_the_cure():
    with pytest.raises(pc.ModelError, match=r"range\(3, "):
        pc.merge_forests(grow(trees=3), grow())


def test_forests_that_cannot_vote_together_are_refused():
    with pytest.raises(pc.ModelError, match="columns, targets, classes"):
        pc.merge_forests(grow(), grow(values()))
    with pytest.raises(pc.ModelError, match="with_vote"):
        pc.merge_forests(grow(), grow(seed=1, vote="majority"))
    with pytest.raises(pc.OptionError, match=r"\*forests"):
        pc.merge_forests([grow()])
