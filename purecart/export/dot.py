"""A tree in Graphviz's DOT language."""

from collections.abc import Iterable, Iterator
from functools import cache

from purecart._support.garbage import uncollected
from purecart.export import colours, wording
from purecart.export.excerpts import outline, top_to_depth
from purecart.export.models import check_single
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch
from purecart.tree.summaries import Summary

WIDTH = 48  # a longer line is broken after its commas
PIECE = 2000  # Graphviz reads at most 16,384 bytes in one pair of quotes
ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


@uncollected()
def to_dot(tree: Tree[object], *, max_depth: int | None = None, positive: object = None) -> str:
    """The whole tree as a Graphviz graph: questions in the branches, and exact answers on the edges.

    Nodes are numbered as in `leaf_of`. For shorter numbers, pass it `round_thresholds(tree, data)`.
    Colours are those of `plot.tree`: by the rate of the `positive` class, with the same default.

    >>> import purecart as pc
    >>> print(to_dot(pc.grow(pc.classification({"x": [1, 2]}, ["a", "b"]))).splitlines()[-3])
      2 [label="b\\n1 row\\nb: 1", fillcolor="#e08640", style="filled,rounded"];
    """
    check_single(tree, "to_dot")
    schema, places = tree.schema, list(outline(top_to_depth(tree, max_depth)))
    digits = wording.digits_for(places[0].node.summary)
    shading = colours.shading_of([place.node.summary for place in places], schema, positive)
    notes, shared = [*wording.terms_of_decision(schema), *wording.conventions(tree)], wording.is_shared(tree)
    lines = [
        "digraph tree {",
        f"  graph [ordering=out, fontname=Helvetica, label={_label(notes, 2 * WIDTH)}];",
        '  node [shape=box, style=filled, color="#555555", fontname=Helvetica, fontsize=12];',
        '  edge [color="#555555", arrowsize=0.7, fontname=Helvetica, fontsize=11];',
    ]

    @cache  # in a large tree, most counts recur
    def looks(summary: Summary) -> tuple[list[str], str]:
        mix = ", ".join(wording.mix(summary, schema, digits))
        return [wording.size(summary), *filter(None, [mix])], shading.fill(summary)

    answers: list[str] = []
    for place in places:
        node, summary = place.node, place.node.summary
        answer = answers.pop() if answers else ""
        text, colour = looks(summary)
        if isinstance(node, Branch):
            text = [f"{wording.subject(node.question)}?", *text, *wording.surrogate_lines(node, schema)]
            style = ""
            answers += reversed(wording.answers(node, schema, shared=shared, digits=digits))
        elif place.hidden:
            text, style = [f"… {place.hidden:,} leaves not shown", *text], ', style="filled,dashed"'
        else:
            text, style = [wording.predicted(summary, schema, digits), *text], ', style="filled,rounded"'
        lines.append(f'  {place.number} [label={_label(text)}, fillcolor="{colour}"{style}];')
        if place.parent is not None:
            lines.append(f"  {place.parent} -> {place.number} [label={_label([f' {answer} '])}];")
    return "\n".join([*lines, "}"])


def _wrapped(line: str, width: int) -> Iterator[str]:
    current, *parts = line.split(", ")
    for part in parts:
        if len(current) + len(part) > width:
            yield f"{current},"
            current = part
        else:
            current += f", {part}"
    yield current


def _label(lines: Iterable[str], width: int = WIDTH) -> str:
    text = "\n".join(part for line in lines for part in _wrapped(line, width))
    pieces = (text[start : start + PIECE] for start in range(0, len(text) or 1, PIECE))
    return " + ".join('"' + piece.translate(ESCAPES).replace("\n", "\\n") + '"' for piece in pieces)
