"""Check anyone's tree, and give anyone's learner our laws.

Only `strategies` and `check_criterion` need Hypothesis.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from purecart.testing.boosters import from_lightgbm, from_xgboost
from purecart.testing.cases.scope import Scope
from purecart.testing.checker import assert_tree, check_tree
from purecart.testing.conformance import assert_conforms, check_cases, check_learner
from purecart.testing.conventions import (
    LIGHTGBM,
    PURECART,
    RPART,
    SCIKIT_LEARN,
    XGBOOST,
    Conventions,
    restate,
)
from purecart.testing.criterion_laws import (
    CRITERION_LAWS,
    check_criterion,
    depends_on_shares_alone,
    is_bounded,
    is_concave,
    is_symmetric,
    is_zero_just_when_pure,
)
from purecart.testing.differences import Difference, diff
from purecart.testing.failures import Conformance, Failure
from purecart.testing.forest_checks import check_forest
from purecart.testing.forests import (
    FOREST_LAWS,
    ForestGrower,
    forest_ignores_row_order,
    forest_ignores_workers,
    merging_is_associative,
    one_tree_is_cart,
)
from purecart.testing.importers import from_arrays, from_dicts
from purecart.testing.laws import (
    LAWS,
    Inapplicable,
    Law,
    Learner,
    counts_weight_as_copies,
    finds_columns_by_name,
    fits_consistent_rows,
    grows_a_right_tree,
    ignores_increasing_maps,
    ignores_other_rows,
    ignores_row_order,
    ignores_target_scale,
    ignores_target_shift,
    ignores_weight_scale,
    ignores_weight_zero,
    is_repeatable,
    predicts_new_rows,
    summaries_add_up,
)
from purecart.testing.optimality import finds_the_best_tree
from purecart.testing.pruning import (
    check_monotonic,
    check_prune,
    check_pruning_path,
    every_pruning,
    is_pruning_of,
)
from purecart.testing.raw import RawTable
from purecart.testing.report import Fault, Report
from purecart.testing.rpart import from_rpart
from purecart.testing.shapley import gives_shapley_values
from purecart.testing.shrinking import shrink

if TYPE_CHECKING:
    from purecart.testing import strategies as strategies
else:

    def __getattr__(name):
        if name != "strategies":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module(f"{__name__}.strategies")


__all__ = [
    "CRITERION_LAWS",
    "FOREST_LAWS",
    "LAWS",
    "LIGHTGBM",
    "PURECART",
    "RPART",
    "SCIKIT_LEARN",
    "XGBOOST",
    "Conformance",
    "Conventions",
    "Difference",
    "Failure",
    "Fault",
    "ForestGrower",
    "Inapplicable",
    "Law",
    "Learner",
    "RawTable",
    "Report",
    "Scope",
    "assert_conforms",
    "assert_tree",
    "check_cases",
    "check_criterion",
    "check_forest",
    "check_learner",
    "check_monotonic",
    "check_prune",
    "check_pruning_path",
    "check_tree",
    "counts_weight_as_copies",
    "depends_on_shares_alone",
    "diff",
    "every_pruning",
    "finds_columns_by_name",
    "finds_the_best_tree",
    "fits_consistent_rows",
    "forest_ignores_row_order",
    "forest_ignores_workers",
    "from_arrays",
    "from_dicts",
    "from_lightgbm",
    "from_rpart",
    "from_xgboost",
    "gives_shapley_values",
    "grows_a_right_tree",
    "ignores_increasing_maps",
    "ignores_other_rows",
    "ignores_row_order",
    "ignores_target_scale",
    "ignores_target_shift",
    "ignores_weight_scale",
    "ignores_weight_zero",
    "is_bounded",
    "is_concave",
    "is_pruning_of",
    "is_repeatable",
    "is_symmetric",
    "is_zero_just_when_pure",
    "merging_is_associative",
    "one_tree_is_cart",
    "predicts_new_rows",
    "restate",
    "shrink",
    "summaries_add_up",
]
