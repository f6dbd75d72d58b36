"""Write docs/api.md from the source's signatures and docstrings: `python docs/reference.py`."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from inspect import cleandoc
from itertools import pairwise
from pathlib import Path
from textwrap import fill

ROOT = Path(__file__).parents[1]
# Each public name, under the one task that it serves. `{a b}` stands for several names with one prefix.
TASKS = {
    "Prepare the data": (
        "classification regression survival iris train_test_split Dataset PartitionedDataset Schema Column"
    ),
    "Grow a tree": "grow cart id3 c45 Recipe",
    "Search for a better tree": (
        "beam_search rival_trees optimal_search Optimum cross_validate_search SearchValidation"
    ),
    "Choose a criterion": """
        gini entropy misclassification twoing hellinger squared_error absolute_error poisson Criterion
        SplitCriterion highest_gain highest_gain_ratio""",
    "Prune a tree": """
        cross_validate CrossValidation prune pruning_path PruningPath prune_to_depth prune_to_leaves
        prune_reduced_error prune_pessimistic pessimistic_errors collapse merge_leaves training_risk""",
    "Edit a tree": "cut_node force_question grow_below refit one_target",
    "Grow a forest": """
        grow_forest bootstrap subsample Sampling random_combinations out_of_bag OutOfBag weigh_by_accuracy
        prune_forest merge_forests Forest Origin""",
    "Predict": "predict predict_proba predict_quantiles predict_interval predict_survival leaf_of Model",
    "Score predictions": """
        evaluate ClassScores ValueScores accuracy precision recall f1 auc brier log_loss expected_cost
        confusion_matrix Confusion mse mae r2 poisson_deviance concordance""",
    "Explain a model": """
        explain Explanation shapley contributions Contributions importance Importances
        permutation_importance PermutationImportance partial_dependence PartialDependence
        proximities Proximities impurity""",
    "Report on the leaves": "leaf_table LeafTable LeafLine LeafFigures",
    "Compare features and splits": """
        gain_table GainTable FeatureGain threshold_gains ThresholdGains entropy_of conditional_entropy
        information_gain split_information gain_ratio gini_index""",
    "Print, export and save": """
        to_text rules Rules Rule round_thresholds to_html to_dot to_sql to_python to_onnx
        to_json from_json""",
    "Draw pictures": """
        plot.{tree regions steps splits player Player importance partial_dependence confusion_matrix
        roc lift calibration cross_validation out_of_bag gains impurity waterfall beeswarm survival}""",
    "Work with scikit-learn": """
        sklearn.{TreeClassifier TreeRegressor ForestClassifier ForestRegressor from_sklearn}""",
    "Take a tree apart": """
        Tree Node Leaf Branch Question Threshold Partition Oblique Surrogate Summary ClassSummary ValueSummary
        VectorSummary
        preorder fold unfold descend done flatten unflatten FlatNode""",
    "Write your own variant": """
        learn.{Stop Sample Choice Filter Offers Splitter Axis Cuts Subsets thresholds_at}
        Selector Candidate""",
    "Run the steps by hand": """
        learn.{start split route surrogates score Candidate Selector highest_gain choose Chooser build
        build_tree leaf_risk prune weakest_links encode reach predict}""",
    "Check a tree": """
        testing.{check_tree assert_tree Report Fault diff Difference from_dicts from_arrays Conventions
        check_forest from_xgboost from_lightgbm from_rpart XGBOOST LIGHTGBM RPART
        PURECART SCIKIT_LEARN restate check_prune check_pruning_path every_pruning is_pruning_of
        check_monotonic gives_shapley_values finds_the_best_tree}""",
    "Check a learner": """
        testing.{check_learner check_cases assert_conforms Scope Conformance Failure Learner Law Inapplicable
        LAWS
        grows_a_right_tree fits_consistent_rows summaries_add_up is_repeatable ignores_row_order
        ignores_weight_zero counts_weight_as_copies ignores_weight_scale ignores_increasing_maps
        ignores_target_shift ignores_target_scale predicts_new_rows ignores_other_rows
        finds_columns_by_name FOREST_LAWS ForestGrower one_tree_is_cart
        forest_ignores_workers forest_ignores_row_order merging_is_associative}""",
    "Check a criterion": """
        testing.{check_criterion CRITERION_LAWS is_bounded is_zero_just_when_pure is_symmetric
        depends_on_shares_alone is_concave}""",
    "Generate test cases": """
        testing.strategies.{tables datasets recipes problems trees class_counts sample}
        testing.{RawTable shrink}""",
    "Handle errors and warnings": """
        PurecartError DataError KindError ModelError OptionError PurecartWarning DataWarning SpeedWarning""",
}
OPENING = """<!-- Written by reference.py from the docstrings. -->

# API reference

The names are grouped by task. Each is in `purecart`: `plot.tree` is `purecart.plot.tree`.
`help(name)` shows the same text, with examples. [Terms](terms.md) explains the words that recur."""


@cache
def statements(module: str) -> list[ast.stmt]:
    path = ROOT.joinpath(*module.split("."))
    body = ast.parse((path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()).body
    for node, after in pairwise(body):
        match after:
            case ast.Expr(value=ast.Constant(value=str(text))):  # the docstring of an alias follows it
                node.docstring = cleandoc(text)
            case ast.FunctionDef(name=name, returns=ast.Name(id="Any")) if name_of(node) == name:
                after.returns = node.returns  # the last overload is the usual case
    return body


def name_of(node: ast.stmt) -> str:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return ""


def public(body: list[ast.stmt]) -> dict[str, ast.stmt]:
    """What some statements define. Of overloads, the last is kept: it has the docstring."""
    return {name: node for node in body if (name := name_of(node)) and not name.startswith("_")}


def definition(module: str, name: str) -> ast.stmt:
    """The statement that makes a name, followed through imports."""
    body = statements(module)
    for node in body:
        for alias in node.names if isinstance(node, ast.ImportFrom) else ():
            if (alias.asname or alias.name) == name:
                return definition(node.module, alias.name)
    return public(body)[name]


def names_in(listing: str) -> list[str]:
    groups = re.findall(r"([\w.]+)(?:\{(.*?)\})?", listing, re.DOTALL)
    return [prefix + name for prefix, names in groups for name in names.split() or [""]]


def signature(node: ast.stmt) -> str:
    match node:
        case ast.FunctionDef(decorator_list=marks) if any("property" in ast.unparse(m) for m in marks):
            return f"{node.name}: {ast.unparse(node.returns)}"
        case ast.FunctionDef():
            arguments = re.sub(
                r"^(self|draw: st.DrawFn)(, )?", "", ast.unparse(node.args)
            )  # not the caller's
            return f"{node.name}({arguments})" + (f" -> {ast.unparse(node.returns)}" if node.returns else "")
        case ast.ClassDef():
            bases = ", ".join(
                ast.unparse(base) for base in node.bases if not re.match("_|Tabular", ast.unparse(base))
            )
            return f"class {node.name}" + (f"({bases})" if bases else "")
        case ast.AnnAssign(annotation=annotation) if ast.unparse(annotation) != "TypeAlias":
            return f"{name_of(node)}: {ast.unparse(annotation)}"
    return f"{name_of(node)} = {ast.unparse(node.value)}"


def prose(node: ast.stmt) -> str:
    """A docstring without its examples, and with its `Args:` and the like as lists."""
    text = ast.get_docstring(node) if isinstance(node, ast.FunctionDef | ast.ClassDef) else None
    text = text or getattr(node, "docstring", None)
    text = "\n\n".join(part for part in (text or "").split("\n\n") if not part.startswith(">>>"))
    text = re.sub(r"(?m)^ {4}(\w[\w, ]*): ", r"- `\1`: ", text)
    return re.sub(r"(?m)^ {8}", "  ", text)


def wrapped(line: str) -> str:
    """A long signature, broken only after commas."""
    glued = re.sub(r"(?<!,) ", "\0", line)
    return fill(glued, 110, subsequent_indent=" " * 8, break_on_hyphens=False).replace("\0", " ")


def members_of(node: ast.ClassDef) -> list[ast.stmt]:
    is_tabular = "Tabular" in map(ast.unparse, node.bases)
    inherited = definition("purecart._support.tabular", "Tabular").body if is_tabular else []
    return [*public(node.body + inherited).values()]


def entry(name: str) -> Iterator[str]:
    node = definition(*f"purecart.{name}".rsplit(".", 1))
    members = members_of(node) if isinstance(node, ast.ClassDef) else []
    lines = [signature(node), *(f"    {signature(member)}" for member in members)]
    code = "\n".join(map(wrapped, lines))
    yield f'<a id="purecart.{name}"></a>\n\n### {name}\n\n```python\n{code}\n```'
    yield prose(node)
    yield from (f"**`.{name_of(member)}`**: {prose(member)}" for member in members if prose(member))


def paragraphs() -> Iterator[str]:
    yield OPENING
    tasks = {task: names_in(listing) for task, listing in TASKS.items()}
    for task, names in tasks.items():
        yield f"**{task}**: " + ", ".join(f"[{name}](#purecart.{name})" for name in names)
    for task, names in tasks.items():
        yield f"## {task}"
        for name in names:
            yield from entry(name)


def page() -> str:
    return "\n\n".join(filter(None, paragraphs())) + "\n"


if __name__ == "__main__":
    (ROOT / "docs" / "api.md").write_text(page(), encoding="utf-8")
