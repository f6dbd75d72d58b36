"""A tree as a collapsible view in HTML, with no scripts and nothing to fetch."""

import heapq
from collections.abc import Iterator
from html import escape
from typing import assert_never

import numpy as np

from purecart._support import options
from purecart.export import colours, wording
from purecart.export.excerpts import Top, top_opened
from purecart.export.models import check_single, headline
from purecart.tree.model import Tree
from purecart.tree.nodes import Branch, Node, preorder
from purecart.tree.outline import ends_of, weights_of
from purecart.tree.summaries import ClassSummary, Summary, ValueSummary, VectorSummary

MAX_DEPTH = 100  # browsers flatten elements that nest 512 deep
SHOWN = 20  # of the categories in a set, of the classes in the legend, and of those in a node

STYLE = """
.purecart{font:14px/1.7 system-ui,sans-serif;overflow-x:auto;text-align:left}
.purecart details>:not(summary){margin-left:.45em;padding-left:1.1em;border-left:1px solid #8886}
.purecart summary,.purecart .pc-end{display:block;white-space:pre;list-style:none}
.purecart summary{cursor:pointer}
.purecart summary:hover{background:#8882}
.purecart summary::-webkit-details-marker{display:none}
.purecart summary::before,.purecart .pc-end::before{display:inline-block;width:1.2em;content:"";opacity:.6}
.purecart summary::before{content:"\\25B6";font-size:.75em;width:1.6em}
.purecart details[open]>summary::before{content:"\\25BC"}
.purecart .pc-bar{display:inline-flex;width:4em;height:.75em;margin-right:.6em;background:#8883}
.purecart .pc-key{display:inline-block;width:.75em;height:.75em;margin:0 .35em 0 1em}
.purecart .pc-says{color:#000;padding:.05em .45em;border-radius:.3em}
.purecart .pc-note{opacity:.7;font-size:.9em}
""".replace("\n", "")


def to_html(
    tree: Tree[object], *, open_depth: int = 3, max_nodes: int = 1000, positive: object = None
) -> str:
    """A self-contained fragment of HTML, in ASCII, in which each branch opens and closes.

    Args:
        tree: The tree.
        open_depth: How many levels of questions start open.
        max_nodes: A larger tree shows about this many nodes, those with most weight, and marks the cuts.
        positive: The class whose rate colours the leaves, as in `plot.tree`.

    >>> import purecart as pc
    >>> to_html(pc.grow(pc.iris())).count("<details")
    8
    """
    check_single(tree, "to_html")
    options.whole("open_depth", open_depth, 0)
    top = _heaviest(tree, options.whole("max_nodes", max_nodes, 1))
    schema, root, hidden = tree.schema, top.tree.root, iter(top.hidden)
    shown = [node.summary for node in preorder(root)]
    digits, shading = wording.digits_for(root.summary), colours.shading_of(shown, schema, positive)
    shared = wording.is_shared(tree)

    def view(node: Node, depth: int, answer: str) -> Iterator[str]:
        summary = node.summary
        evidence = _note(wording.evidence(summary, schema, digits, SHOWN))
        start = _bar(summary, shading) + escape(answer)
        if next(hidden):
            yield f'<div class="pc-end">{start}  {evidence}  {_note("… more not shown")}</div>'
        elif not isinstance(node, Branch):
            colour, said = shading.fill(summary), wording.predicted(summary, schema, digits)
            says = f'<b class="pc-says" style="background:{colour}">{escape(said)}</b>'
            yield f'<div class="pc-end">{start} → {says}  {evidence}</div>'
        else:
            yield f"<details{' open' * (depth < open_depth)}><summary>{start}  {evidence}</summary>"
            if lines := wording.surrogate_lines(node, schema, SHOWN):
                title = wording.counted(len(lines), "surrogate")
                yield f'<details class="pc-note"><summary>{title}</summary>'
                yield from (f"<div>{escape(line)}</div>" for line in lines)
                yield "</details>"
            subject = wording.subject(node.question)
            for i, text in enumerate(wording.answers(node, schema, SHOWN, shared=shared, digits=digits)):
                yield from view(node.children[i], depth + 1, f"{subject} {text}")
            yield "</details>"

    notes = [*wording.terms_of_decision(schema), *wording.conventions(tree)]
    if len(shown) < tree.n_nodes:
        notes.append(f"Showing {len(shown):,} of {tree.n_nodes:,} nodes. to_text gives them all.")
    parts = [
        f'<div class="purecart"><style>{STYLE}</style>',
        f"<div><b>{headline(tree)}</b>{_legend(shading)}</div>",
        *(f"<div>{_note(note)}</div>" for note in notes),
        *view(root, 0, "all rows"),
        "</div>",
    ]
    return "\n".join(parts).encode("ascii", "xmlcharrefreplace").decode()


def _heaviest(tree: Tree[object], budget: int) -> Top:
    """The nodes to show: branches are opened in order of weight, until there are enough."""
    weights, ends, is_open = weights_of(tree), ends_of(tree), np.zeros(tree.n_nodes, bool)
    shown, frontier = 1, [(0.0, 0, 0)]
    while frontier and shown < budget:
        _, node, depth = heapq.heappop(frontier)
        child = node + 1
        while child < ends[node] and depth < MAX_DEPTH:
            heapq.heappush(frontier, (-weights[child], child, depth + 1))
            is_open[node], shown, child = True, shown + 1, int(ends[child])
    return top_opened(tree, is_open)


def _note(text: str) -> str:
    return f'<span class="pc-note">{escape(text)}</span>'


def _legend(shading: colours.Shading) -> str:
    keys = [colours.class_colour(i, shading.event) for i in range(len(shading.schema.classes[:SHOWN]))]
    return "".join(
        f' <span class="pc-key" style="background:{colour}"></span>{escape(wording.show(label))}'
        for colour, label in zip(keys, shading.schema.classes, strict=False)
    )


def _bar(summary: Summary, shading: colours.Shading) -> str:
    """The mix of classes, or where the value lies among those that are shown."""
    if not summary.rows:
        return '<span class="pc-bar"></span>'
    match summary:
        case ClassSummary():
            parts = [(colour, share) for colour, share in shading.mix(summary) if share >= 0.005]
        case ValueSummary():
            parts = [(colours.BLUE, colours.place_on(summary.predicted, shading.low, shading.high))]
        case VectorSummary():  # no one scale suits several targets
            return ""
        case _:
            assert_never(summary)
    spans = (f'<span style="background:{colour};width:{share:.1%}"></span>' for colour, share in parts)
    return f'<span class="pc-bar">{"".join(spans)}</span>'
