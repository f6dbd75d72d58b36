"""What every export needs to know of a tree or a forest."""

from typing import Literal, TypeAlias, get_args

from purecart._support import options
from purecart.data.schema import check_one_target
from purecart.errors import ModelError
from purecart.export.wording import counted
from purecart.tree.forest import Forest, Model, columns_used, trees_of
from purecart.tree.outline import shares_rows

Output: TypeAlias = Literal["prediction", "probability", "leaf"]  # what an exported program may return


def check_single(model: Model[object], verb: str) -> None:
    """Refuse anything but a tree."""
    if trees_of(model)[0] is not model:
        raise ModelError(f"{verb} takes one tree, not a forest: pass one of forest.trees")


def check_output(model: Model[object], output: Output, verb: str) -> None:
    """Refuse an output that a model does not have."""
    trees = trees_of(model)
    options.one_of("output", output, get_args(Output))
    if output == "probability" and not model.classes:
        raise ModelError("a regression model has no probabilities: use output='prediction'")
    if output == "prediction":
        check_one_target(model.schema, verb)
    if output == "leaf":
        check_single(model, "output='leaf'")
        if shares_rows(trees[0]):
            raise ModelError(
                "output='leaf' cannot be exported for a tree with fractional rows, since a row with a gap "
                "reaches several leaves: use leaf_of, or another output"
            )


def headline(model: Model[object]) -> str:
    """A model's task and size."""
    task = model.schema.task.capitalize()
    leaves = counted(model.n_leaves, "leaf", "leaves")
    if isinstance(model, Forest):
        return f"{task} forest: {counted(len(model.trees), 'tree')}, {leaves}, {model.vote} vote"
    return f"{task} tree: {leaves}, depth {model.depth:,}"


def features_used(model: Model[object]) -> list[str]:
    """The features that some question or surrogate reads, in the schema's order."""
    return [model.features[position] for position in columns_used(model)]
