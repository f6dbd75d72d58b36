"""Exact, immutable and fast decision trees and forests."""

from purecart.criteria import (
    Criterion,
    SplitCriterion,
    absolute_error,
    entropy,
    gini,
    hellinger,
    misclassification,
    poisson,
    squared_error,
    twoing,
)
from purecart.data.dataset import Dataset, train_test_split
from purecart.data.iris import iris
from purecart.data.partitions.dataset import PartitionedDataset
from purecart.data.schema import Column, Schema
from purecart.errors import (
    DataError,
    DataWarning,
    KindError,
    ModelError,
    OptionError,
    PurecartError,
    PurecartWarning,
    SpeedWarning,
)
from purecart.export.code.python import to_python
from purecart.export.code.sql import to_sql
from purecart.export.dot import to_dot
from purecart.export.html import to_html
from purecart.export.onnx.exporting import to_onnx
from purecart.export.rounding import round_thresholds
from purecart.export.rulebook import Rule, Rules, rules
from purecart.export.storage.documents import from_json, to_json
from purecart.export.text import to_text
from purecart.forests.bags import OutOfBag, out_of_bag, weigh_by_accuracy
from purecart.forests.growth import grow_forest, random_combinations
from purecart.forests.intervals import predict_interval
from purecart.forests.merging import merge_forests
from purecart.forests.node_size import prune_forest
from purecart.forests.quantiles import predict_quantiles
from purecart.forests.sampling import bootstrap, subsample
from purecart.forests.survival import predict_survival
from purecart.inspection.contribution import Contributions, contributions
from purecart.inspection.evaluation import ClassScores, ValueScores, evaluate
from purecart.inspection.explanation import Explanation, explain
from purecart.inspection.gain_tables import (
    FeatureGain,
    GainTable,
    ThresholdGains,
    gain_table,
    threshold_gains,
)
from purecart.inspection.importances import Importances, importance
from purecart.inspection.information import (
    conditional_entropy,
    entropy_of,
    gain_ratio,
    gini_index,
    information_gain,
    split_information,
)
from purecart.inspection.leaf_tables import LeafFigures, LeafLine, LeafTable, leaf_table
from purecart.inspection.partial_dependence import PartialDependence, partial_dependence
from purecart.inspection.permutation import PermutationImportance, permutation_importance
from purecart.inspection.proximity import Proximities, proximities
from purecart.inspection.shapley_values import shapley
from purecart.learn.recipes import Recipe, c45, cart, id3
from purecart.learn.risks import impurity, training_risk
from purecart.learn.select import Candidate, Selector, highest_gain, highest_gain_ratio
from purecart.metrics import (
    Confusion,
    accuracy,
    auc,
    brier,
    concordance,
    confusion_matrix,
    expected_cost,
    f1,
    log_loss,
    mae,
    mse,
    poisson_deviance,
    precision,
    r2,
    recall,
)
from purecart.pruning.error_based import pessimistic_errors
from purecart.pruning.paths import PruningPath, pruning_path
from purecart.pruning.pessimism import collapse, prune_pessimistic
from purecart.pruning.validation import CrossValidation, cross_validate
from purecart.pruning.verbs import merge_leaves, prune, prune_reduced_error, prune_to_depth, prune_to_leaves
from purecart.search.optimal import Optimum, optimal_search
from purecart.search.searching import beam_search, rival_trees
from purecart.search.validation import SearchValidation, cross_validate_search
from purecart.tree.forest import Forest, Model, Origin, Sampling
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch, FlatNode, Leaf, Node, flatten, fold, preorder, unflatten
from purecart.tree.questions import Oblique, Partition, Question, Surrogate, Threshold
from purecart.tree.recursion import descend, done, unfold
from purecart.tree.summaries import ClassSummary, Summary, ValueSummary, VectorSummary
from purecart.trees.editing import cut_node, force_question, grow_below
from purecart.trees.growing import grow
from purecart.trees.prediction import leaf_of, predict, predict_proba
from purecart.trees.reading import classification, regression, survival
from purecart.trees.refitting import refit
from purecart.trees.targets import one_target

__all__ = [
    "Branch",
    "Candidate",
    "ClassScores",
    "ClassSummary",
    "Column",
    "Confusion",
    "Contributions",
    "Criterion",
    "CrossValidation",
    "DataError",
    "DataWarning",
    "Dataset",
    "Explanation",
    "FeatureGain",
    "FlatNode",
    "Forest",
    "GainTable",
    "Importances",
    "KindError",
    "Leaf",
    "LeafFigures",
    "LeafLine",
    "LeafTable",
    "Model",
    "ModelError",
    "Node",
    "Oblique",
    "Optimum",
    "OptionError",
    "Origin",
    "OutOfBag",
    "PartialDependence",
    "Partition",
    "PartitionedDataset",
    "PermutationImportance",
    "Proximities",
    "PruningPath",
    "PurecartError",
    "PurecartWarning",
    "Question",
    "Recipe",
    "Rule",
    "Rules",
    "Sampling",
    "Schema",
    "SearchValidation",
    "Selector",
    "SpeedWarning",
    "SplitCriterion",
    "Summary",
    "Surrogate",
    "Threshold",
    "ThresholdGains",
    "Tree",
    "ValueScores",
    "ValueSummary",
    "VectorSummary",
    "absolute_error",
    "accuracy",
    "auc",
    "beam_search",
    "bootstrap",
    "brier",
    "c45",
    "cart",
    "classification",
    "collapse",
    "concordance",
    "conditional_entropy",
    "confusion_matrix",
    "contributions",
    "cross_validate",
    "cross_validate_search",
    "cut_node",
    "descend",
    "done",
    "entropy",
    "entropy_of",
    "evaluate",
    "expected_cost",
    "explain",
    "f1",
    "flatten",
    "fold",
    "force_question",
    "from_json",
    "gain_ratio",
    "gain_table",
    "gini",
    "gini_index",
    "grow",
    "grow_below",
    "grow_forest",
    "hellinger",
    "highest_gain",
    "highest_gain_ratio",
    "id3",
    "importance",
    "impurity",
    "information_gain",
    "iris",
    "leaf_of",
    "leaf_table",
    "log_loss",
    "mae",
    "merge_forests",
    "merge_leaves",
    "misclassification",
    "mse",
    "one_target",
    "optimal_search",
    "out_of_bag",
    "partial_dependence",
    "permutation_importance",
    "pessimistic_errors",
    "poisson",
    "poisson_deviance",
    "precision",
    "predict",
    "predict_interval",
    "predict_proba",
    "predict_quantiles",
    "predict_survival",
    "preorder",
    "proximities",
    "prune",
    "prune_forest",
    "prune_pessimistic",
    "prune_reduced_error",
    "prune_to_depth",
    "prune_to_leaves",
    "pruning_path",
    "r2",
    "random_combinations",
    "recall",
    "refit",
    "regression",
    "rival_trees",
    "round_thresholds",
    "rules",
    "shapley",
    "split_information",
    "squared_error",
    "subsample",
    "survival",
    "threshold_gains",
    "to_dot",
    "to_html",
    "to_json",
    "to_onnx",
    "to_python",
    "to_sql",
    "to_text",
    "train_test_split",
    "training_risk",
    "twoing",
    "unflatten",
    "unfold",
    "weigh_by_accuracy",
]
