"""Trees from the `frame`, `splits` and `csplit` of R's rpart."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any

from attrs import evolve

from purecart._support import options
from purecart.data.dataset import Dataset
from purecart.data.schema import Label
from purecart.errors import DataError, ModelError
from purecart.learn.recipes import Recipe
from purecart.testing.conventions import RPART, Conventions
from purecart.testing.dumps import Plain, column_named, on_numbers, reading, translated
from purecart.testing.importers import from_dicts
from purecart.tree.model import Tree

LEFT, RIGHT = 1, 3  # in `csplit`


def from_rpart(
    fit: Mapping[str, object],
    data: Dataset[Label],
    recipe: Recipe | None = None,
    *,
    conventions: Conventions = RPART,
) -> Tree[Label]:
    """An rpart tree with its surrogates, from the JSON that this writes in R:

        fit$splits[] <- sprintf("%.17g", fit$splits); fit$frame$yval <- sprintf("%.17g", fit$frame$yval)
        parts <- c(fit[c("frame", "splits", "csplit", "control")], attributes(fit))
        jsonlite::write_json(c(parts, list(variables = rownames(fit$splits))), "fit.json", digits = NA)

    The first line keeps the digits past the 15th, which jsonlite may drop.

    Its `cp` becomes the conventions' `alpha` unless they have one, and its `maxsurrogate` their `surrogates`.
    The recipe needs `missing="surrogates"`.
    """
    options.instance("data", data, Dataset, "from classification or regression")
    options.instance("conventions", conventions, Conventions, "from purecart.testing")
    parts: Any = fit  # `reading` reports whatever is out of shape

    def question(row: int) -> tuple[Plain, bool]:
        """One row of `splits`, and whether its first answer leads to the right child."""
        column, (_, ncat, _, index, _) = column_named(parts["variables"][row], data.schema), splits[row]
        if ncat < 2:  # the low side is x < index
            return on_numbers(column, math.nextafter(index, -math.inf)), ncat > 0
        values = _values(parts["xlevels"][column.name], column.categories)
        sides = list(zip(values, parts["csplit"][int(index) - 1], strict=False))
        groups = [[value for value, side in sides if side == wanted] for wanted in (LEFT, RIGHT)]
        return {"feature": column.name, "groups": groups}, False

    def surrogate(row: int, is_reversed: bool) -> Plain:
        (keys, is_flipped), (_, _, agreement, _, adjusted) = question(row), splits[row]
        keys.pop("unseen", None)
        return keys | {"flipped": is_flipped != is_reversed, "agreement": agreement, "adjusted": adjusted}

    def read(position: int) -> tuple[Plain, list[int]]:
        node = frame[position]
        keys = {"rows": node["n"], "prediction": float(node["yval"])}
        if labels:
            counts = dict(zip(labels, node["yval2"][1:], strict=False))
            keys |= {
                "prediction": labels[int(node["yval"]) - 1],
                "counts": [counts.get(c, 0) for c in data.classes],
            }
        if position not in children:
            return keys, []
        asked, is_reversed = question(starts[position])
        rows = range(starts[position + 1] - node["nsurrogate"], starts[position + 1])
        keys |= asked | {"surrogates": [surrogate(row, is_reversed) for row in rows]}
        return keys, children[position][:: -1 if is_reversed else 1]

    with reading("an rpart fit as the docstring of from_rpart writes it"):
        frame, labels = parts["frame"], _values(parts.get("ylevels") or [], data.classes)
        if bool(labels) != bool(data.classes):
            task = "classification" if labels else "regression"
            raise DataError(f"the tree is for {task}, so make the data with {task}()")
        children, splits = _children(frame), [list(map(float, row)) for row in parts.get("splits") or []]
        sizes = ((i in children) + node["ncompete"] + node["nsurrogate"] for i, node in enumerate(frame))
        starts = list(accumulate(sizes, initial=0))
        root, (cp,), (most,) = translated(read, 0), parts["control"]["cp"], parts["control"]["maxsurrogate"]
        alpha = cp * frame[0]["dev"] / math.fsum(data.weights) if cp >= 0 else None
        if all(node["wt"] == node["n"] for node in frame):  # an exposure is no weight to rpart's surrogates
            conventions = evolve(conventions, agreement="rows")
    alpha = alpha if conventions.alpha is None else conventions.alpha
    return from_dicts(root, data, recipe, conventions=evolve(conventions, alpha=alpha, surrogates=most))


def _children(frame: Sequence[Mapping[str, Any]]) -> dict[int, list[int]]:
    """The positions of each branch's left and right child. The frame lists the nodes in preorder."""
    children: dict[int, list[int]] = {}
    waiting: list[int] = []
    for position, node in enumerate(frame):
        if position:
            children[waiting.pop()].append(position)
        if node["var"] != "<leaf>":
            children[position] = []
            waiting += [position] * 2
    if waiting:
        raise ModelError("the frame ends before every branch has two children")
    return children


def _values(levels: Iterable[str], values: Iterable[object]) -> list[object]:
    """A factor's levels as the data's own values. One that the data lacks stays text."""
    known: dict[str, object] = {}
    for value in values:
        known[str(value)] = value
        if isinstance(value, bool | float):
            known[str(value).upper() if isinstance(value, bool) else f"{value:.15g}"] = value
    return [known.get(level, level) for level in levels]
